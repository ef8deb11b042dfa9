//! How far the cluster had got when a configuration was made. A proxy carries that from one replica to the next, so
//! that a replica which is behind can tell.

use std::collections::BTreeMap;
use std::fmt::Write;

use envoy_types::pb::envoy::service::runtime::v3::Runtime;
use envoy_types::pb::google::protobuf::value::Kind;
use troupe_actors::WatchPosition;

use super::proto::one_field;

/// The runtime layer that a proxy's bootstrap subscribes to.
pub const RUNTIME_LAYER: &str = "troupe";
/// The key in that layer that is 100 once the proxy has had a whole configuration, and 0 before.
pub const READY_KEY: &str = "ready";

/// The content of a proxy's runtime layer. It is all in the layer's version, which the proxy repeats when it reconnects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layer {
    pub is_ready: bool,
    /// By kind, the resource version of the last change that the proxy's configuration reflects.
    pub changes: BTreeMap<String, u64>,
}

impl Layer {
    pub fn parse(version: &str) -> Self {
        let changes = version.split(' ').take(256).filter_map(|entry| {
            let (kind, version) = entry.split_once('=')?;
            Some((kind.into(), version.parse().ok()?))
        });
        Self { is_ready: version.starts_with(READY_KEY), changes: changes.collect() }
    }

    pub fn version(&self) -> String {
        let mut version = String::from(if self.is_ready { READY_KEY } else { "-" });
        self.changes.iter().for_each(|(kind, change)| _ = write!(version, " {kind}={change}"));
        version
    }

    pub fn resource(&self) -> Runtime {
        let percent = Kind::NumberValue(if self.is_ready { 100.0 } else { 0.0 });
        Runtime { name: RUNTIME_LAYER.into(), layer: Some(one_field(READY_KEY, percent)) }
    }

    pub fn set_position(&mut self, watches: &[WatchPosition]) {
        let changed = watches.iter().filter(|watch| watch.last_change > 0);
        self.changes = changed.map(|watch| (watch.kind.name().into(), watch.last_change)).collect();
    }

    /// Whether the proxy has been given a change that these watches have yet to see.
    pub fn is_ahead_of(&self, watches: &[WatchPosition]) -> bool {
        // A kind whose CRD is not installed has no version to compare.
        let mut served = watches.iter().filter(|watch| watch.reached > 0);
        served.any(|watch| self.changes.get(watch.kind.name()).is_some_and(|change| *change > watch.reached))
    }

    /// Whether the proxy has been given a change that the cluster no longer has, as after a restore from a backup.
    pub fn is_beyond(&self, cluster_version: u64) -> bool {
        self.changes.values().any(|change| *change > cluster_version)
    }
}
