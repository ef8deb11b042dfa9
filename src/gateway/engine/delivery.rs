//! How a configuration reaches running proxies, whatever their engine. Pacing, retries and traces are the caller's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use tokio::time::Instant;
use troupe_actors::{Key, Permit, Worker};

use super::admin::Failure;
use super::endpoint::AdminEndpoint;
use super::marker::OwnershipMarker;
use super::translation::Rejected;
use crate::gateway::ir::{Config, ProxyFeatures};
use crate::util::diff::Change;
use crate::util::impact::Impact;

/// Delivers to the proxies of one data plane, which share their translation.
pub trait Delivery {
    fn connect(&self, endpoint: &AdminEndpoint) -> Result<Box<dyn Connection>, Failure>;
}

/// A connection to one proxy.
#[async_trait(?Send)]
pub trait Connection {
    /// Asks the proxy what it holds. This runs twice a second, so it must be cheap.
    async fn inspect(&mut self) -> Result<Inspection, Failure>;

    /// Translates `config` for the proxy as it was last inspected: on `worker`, if there is one.
    async fn prepare<'a>(
        &'a mut self,
        config: &Arc<Config>,
        worker: Option<&Worker>,
    ) -> Result<Box<dyn Update + 'a>, Failure>;

    /// When the last push must be made once more, because the proxy may have missed a part of it.
    fn repeat_at(&self) -> Option<Instant>;

    /// When the last push will be served, if that is later than its end.
    fn served_at(&self) -> Option<Instant>;
}

/// A configuration that is ready to be sent to one proxy.
#[async_trait(?Send)]
pub trait Update {
    /// Whether the proxy, as it was last inspected, already holds it.
    fn is_in_sync(&mut self) -> bool;

    /// What troupe itself leaves out of it.
    fn skipped(&self) -> Rejected;

    /// What a push would change, as far as the proxy shows what it holds. It has no secrets.
    async fn diff(&self) -> Result<Diff, Failure>;

    async fn push(&mut self, permit: &Permit) -> Result<(), Failure>;

    /// What the proxy does not serve of it, including what was skipped. Ask once the proxy is in sync.
    async fn rejections(&mut self) -> Result<Rejected, Failure>;
}

pub struct Inspection {
    /// `None` if the proxy holds nothing of troupe's, as after a restart.
    pub marker: Option<OwnershipMarker>,
    pub features: ProxyFeatures,
}

/// What a push would do to a proxy.
#[derive(Default)]
pub struct Diff {
    pub items: Vec<Change>,
    /// By kind and key, the objects whose routes in the proxy change or go, with the requests that those match now.
    pub replaced: BTreeMap<(String, Key), BTreeSet<String>>,
    /// The rules that troupe serves differently from the controller that programmed the proxy.
    pub impacts: Vec<Impact>,
}
