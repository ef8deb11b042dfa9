//! What an engine whose proxies subscribe over xDS has to provide.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use serde_json::Value;

use super::report::Rejections;
use super::snapshot::Snapshot;
use crate::gateway::engine::metrics::ENCODED;
use crate::gateway::engine::translation::{Rejected, Translation, Translator};
use crate::gateway::ir::{Config, ProxyFeatures, XdsServer};

pub trait XdsEngine: Sync {
    /// Starts translating for one data plane.
    fn source(&self) -> Box<dyn Source>;

    /// Traces what a proxy has rejected of `config` to the objects and the ports that are at fault.
    fn trace(&self, config: &Config, rejections: &Rejections) -> Traced;

    /// The whole start-up configuration of a proxy that somebody else runs.
    fn bootstrap(&self, proxy: &ExternalProxy<'_>) -> Value;
}

pub struct Traced {
    pub rejected: Rejected,
    /// The routes with a backend that is rejected. Their rules are not at fault, and stay.
    pub backends: Rejected,
    pub features: ProxyFeatures,
}

pub struct ExternalProxy<'a> {
    pub server: &'a XdsServer,
    pub data_plane: &'a str,
    pub token: &'a str,
    pub listen_address: IpAddr,
    /// Where it serves its probes and metrics.
    pub probe_address: Option<SocketAddr>,
}

/// A snapshot, and what troupe has left out of it.
pub struct Translated {
    pub snapshot: Snapshot,
    pub skipped: Rejected,
}

pub trait Source: Send {
    fn translate(&mut self, config: &Arc<Config>) -> Arc<Translated>;
}

impl<T: Translator<Document = Translated>> Source for Translation<T> {
    fn translate(&mut self, config: &Arc<Config>) -> Arc<Translated> {
        ENCODED.with([&config.data_plane.key.to_string()]).inc_by(self.update(config) as u64);
        self.document(config)
    }
}
