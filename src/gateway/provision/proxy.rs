//! One Gateway's proxy: what it is made from, and the names and labels of its objects.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Object};

use crate::api::gateway::Gateway;
use crate::api::manifest::{Manifest, label_value};
use crate::config::Managed;
use crate::gateway::ir::{ManagedProxy, ProxyContainer, Socket, Transport};
use crate::gateway::resolve::data_plane::{DataPlaneRef, ManagedRef};
use crate::module::ensure;
use crate::util::NAME;
use crate::util::json::merged;

pub const GATEWAY_LABEL: &str = "gateway.networking.k8s.io/gateway-name";
pub const CLASS_LABEL: &str = "gateway.networking.k8s.io/gateway-class-name";

/// All that one Gateway's proxy is made from.
pub struct Proxy<'a> {
    pub gateway: &'a Object<Gateway>,
    pub data_plane: &'a DataPlaneRef,
    pub managed: &'a ManagedRef,
    pub spec: Managed,
    /// That of its objects.
    pub key: Key,
    pub sockets: BTreeMap<Socket, Transport>,
}

impl Proxy<'_> {
    /// What the engine puts in the pod.
    pub fn container(&self) -> ProxyContainer {
        self.data_plane.engine.pod(&ManagedProxy {
            sockets: &self.sockets,
            trusted_proxies: self.spec.trusted(),
            proxy_protocol: self.spec.proxy_protocol == Some(true),
            merge_slashes: self.spec.merge_slashes != Some(false),
            access_logs: self.spec.access_logs == Some(true),
            metrics: self.spec.metrics == Some(true),
            drain_seconds: self.spec.drain(),
        })
    }

    pub fn selector(&self) -> Json {
        json!({"app.kubernetes.io/name": "troupe-proxy", GATEWAY_LABEL: label_value(self.gateway.key.name())})
    }

    /// The labels and annotations of all of its objects and pods.
    pub fn metadata(&self) -> Json {
        let given = &self.gateway.spec.infrastructure;
        // The first would pause the objects or replace the pods' configuration, and the second be fought over for ever.
        let is_reserved =
            |name: &str| ["troupe.dev/", "deployment.kubernetes.io/"].iter().any(|prefix| name.starts_with(prefix));
        let annotations = given.annotations.iter().filter(|(name, _)| !is_reserved(name));
        let ours = json!({ensure::MANAGED_BY: NAME, CLASS_LABEL: label_value(&self.gateway.spec.gateway_class_name)});
        json!({
            "labels": merged(merged(json!(given.labels), ours), self.selector()),
            "annotations": annotations.collect::<BTreeMap<_, _>>(),
        })
    }

    pub fn object(&self, kind: Kind, key: &Key, body: Json) -> Manifest {
        Manifest::bare(kind, key.clone(), merged(json!({"metadata": self.metadata()}), body))
    }
}

pub fn protocol((_, udp): Socket) -> &'static str {
    if udp { "UDP" } else { "TCP" }
}

/// The name of a Gateway's objects. A Service's is the most restricted, and needs room for a suffix.
pub fn name_for(gateway: &str) -> String {
    if gateway.len() <= 52 && !gateway.contains('.') && gateway.starts_with(char::is_alphabetic) {
        return format!("{gateway}-proxy");
    }
    let start = gateway[..gateway.floor_char_boundary(32)].replace('.', "-");
    format!("gw-{start}-{:016x}-proxy", xxhash_rust::xxh3::xxh3_64(gateway.as_bytes()))
}

/// The name of the Service that reserves a new cluster IP.
pub fn replacement_name(name: &str) -> String {
    format!("{name}-next")
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn every_gateway_has_a_name_of_its_own_that_a_service_can_have() {
        let gateways =
            ["edge".into(), "a.b".into(), "a-b".into(), "1st".into(), "a".repeat(52), "a".repeat(53), "a".repeat(253)];
        let names: BTreeSet<_> = gateways.iter().map(|gateway| name_for(gateway)).collect();
        assert_eq!(names.len(), gateways.len());
        for name in names.iter().map(|name| replacement_name(name)) {
            assert!(name.len() <= 63 && !name.contains('.') && name.starts_with(char::is_alphabetic), "{name}");
        }
    }
}
