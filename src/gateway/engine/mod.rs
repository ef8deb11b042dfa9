//! Engines: each encodes the routing model for one kind of proxy, and speaks its admin API.

mod abilities;
mod admin;
mod apisix;
pub mod traefik;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;
use troupe_actors::{Key, Permit};

pub use abilities::EngineKind;
pub use admin::{Admin, Failure};
pub use apisix::{Apisix, check_pcre};
pub use traefik::Traefik;

use super::model::{Config, Rule, Socket};
use crate::util::diff::Change;
use crate::util::impact::Impact;

/// One instance of a proxy. Pacing, retries, traces and last good versions are the caller's, and the same for all.
pub trait Engine: 'static {
    /// What the encoding depends on besides the configuration. It seldom changes.
    type Layout: Clone + PartialEq + Send;
    /// A configuration, ready to send.
    type Payload: Send;

    fn new(admin: Admin) -> Self;

    /// Finds a match that the proxy would reject, or never see. The error follows the rule's name.
    fn check(rule: &Rule) -> Result<(), String>;

    /// Names something that the rule does to its requests, and that the proxy cannot.
    fn lacks(rule: &Rule) -> Option<&'static str>;

    /// Asks what the proxy holds. This runs twice a second, so it must be cheap.
    async fn inspect(&mut self) -> Result<Inspection<Self::Layout>, Failure>;

    /// Runs on a worker thread. Equal configurations must give equal results, in any process.
    fn encode(config: &Config, layout: &Self::Layout) -> Self::Payload;

    /// What an empty proxy would be sent, with no secrets and no stamp; and what would be withheld, with the reason.
    fn preview(config: &Config) -> (Value, Vec<(Key, String)>);

    /// Whether the proxy, as last inspected, needs nothing more of `payload`.
    fn holds(&mut self, payload: &Self::Payload) -> bool;

    /// What a push would change, with no secrets, as far as the proxy shows what it holds.
    async fn changes(&self, config: &Config, payload: &Self::Payload) -> Result<Changes, Failure>;

    async fn push(&mut self, payload: &Self::Payload, permit: &Permit) -> Result<(), Failure>;

    /// When the last push must be made once more, because the proxy may have missed a part of it.
    fn repeat_at(&self) -> Option<Instant> {
        None
    }

    /// What the proxy would not take of a configuration that it has been given: each thing's id, and why.
    async fn rejections(&mut self, config: &Config, payload: &Self::Payload) -> Result<Vec<(Key, String)>, Failure>;
}

/// What a push would do to a proxy.
#[derive(Default)]
pub struct Changes {
    pub items: Vec<Change>,
    /// By kind and key, the objects that have a route among the items that change or go, with what those routes match.
    pub replaced: BTreeMap<(String, Key), BTreeSet<String>>,
    /// Where troupe serves a rule otherwise than the controller that wrote the proxy's items.
    pub differences: Vec<Impact>,
}

pub struct Inspection<Layout> {
    /// Absent if the proxy holds nothing of troupe's, as after a restart.
    pub note: Option<Note>,
    pub layout: Layout,
    pub abilities: Abilities,
}

/// What one proxy can do, beyond what its engine says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Abilities {
    /// The ports on which it can serve routes, if it tells.
    pub ports: Option<BTreeSet<Socket>>,
    /// Whether it is known to wait for h2c backends without a limit.
    pub lacks_h2c_timeouts: bool,
}

impl Abilities {
    pub fn shared_by<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        Self {
            ports: all.clone().filter_map(|one| one.ports.clone()).reduce(|shared, next| &shared & &next),
            lacks_h2c_timeouts: all.into_iter().any(|one| one.lacks_h2c_timeouts),
        }
    }
}

/// What a pushed configuration says about itself.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Note {
    pub owner: String,
    #[serde(default)]
    pub memo: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub proxy_digest: String,
}

impl Note {
    fn of(config: &Config) -> Self {
        Self { owner: config.owner.to_string(), memo: config.memo.clone(), proxy_digest: config.proxy_digest.clone() }
    }
}
