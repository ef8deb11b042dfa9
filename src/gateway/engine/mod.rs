//! Engines: each encodes the routing model for one kind of proxy, and speaks its admin API.

mod admin;
mod traefik;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::{Key, Permit};

pub use admin::{Admin, Failure};
pub use traefik::Traefik;

use super::model::{Config, Rule};

/// The kind of proxy.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum EngineKind {
    Traefik,
}

impl EngineKind {
    /// Finds what the proxy is sure to reject, so that it is never sent.
    pub fn check(self, rules: &[Rule]) -> Result<(), String> {
        match self {
            Self::Traefik => Traefik::check(rules),
        }
    }
}

/// One instance of a proxy. Pacing, retries, traces and last good versions are the caller's, and the same for all.
pub trait Engine: 'static {
    /// What the encoding depends on besides the configuration, and only a restart of the proxy changes.
    type Layout: Clone + PartialEq + Send;
    /// A configuration, ready to send.
    type Payload: Send;

    fn new(admin: Admin) -> Self;

    fn check(rules: &[Rule]) -> Result<(), String>;

    /// Asks what the proxy holds. This runs twice a second, so it must be cheap.
    async fn inspect(&mut self) -> Result<Inspection<Self::Layout>, Failure>;

    /// Runs on a worker thread. Equal configurations must give equal revisions, in any process.
    fn encode(config: &Config, layout: &Self::Layout) -> Encoded<Self::Payload>;

    /// Returns once the proxy serves `encoded`, not when it has merely received it.
    async fn push(&mut self, encoded: &Encoded<Self::Payload>, permit: &Permit) -> Result<(), Failure>;

    /// The routes of `config`, which the proxy holds, that it would not serve: each one's id, and why.
    async fn rejections(&self, config: &Config) -> Result<Vec<(Key, String)>, Failure>;
}

pub struct Inspection<Layout> {
    /// Absent if the proxy holds nothing of troupe's, as after a restart.
    pub stamp: Option<Stamp>,
    pub layout: Layout,
    /// The ports on which it can serve routes.
    pub ports: BTreeSet<u16>,
}

/// What a pushed configuration says about itself.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Stamp {
    pub revision: String,
    pub owner: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub memo: String,
}

pub struct Encoded<Payload> {
    pub revision: String,
    pub payload: Payload,
}
