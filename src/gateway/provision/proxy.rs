//! The inputs of one Gateway's managed proxy, and the names and labels of its objects.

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

/// Everything from which one Gateway's proxy objects are built.
pub struct Proxy<'a> {
    pub gateway: &'a Object<Gateway>,
    pub data_plane: &'a DataPlaneRef,
    pub managed: &'a ManagedRef,
    pub spec: Managed,
    /// The namespace and name that the proxy's Deployment, Service, Secret and other objects share.
    pub key: Key,
    pub sockets: BTreeMap<Socket, Transport>,
}

impl Proxy<'_> {
    /// Returns the engine's part of the pod template.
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

    /// Returns the labels and annotations for all of the proxy's objects and pods.
    pub fn metadata(&self) -> Json {
        let infrastructure = &self.gateway.spec.infrastructure;
        // A `troupe.dev/` annotation could pause the objects or replace the pods' configuration. The Deployment
        // controller writes `deployment.kubernetes.io/` annotations, and would fight troupe over them.
        let is_reserved =
            |name: &str| ["troupe.dev/", "deployment.kubernetes.io/"].iter().any(|prefix| name.starts_with(prefix));
        let annotations = infrastructure.annotations.iter().filter(|(name, _)| !is_reserved(name));
        let managed_labels =
            json!({ensure::MANAGED_BY: NAME, CLASS_LABEL: label_value(&self.gateway.spec.gateway_class_name)});
        json!({
            "labels": merged(merged(json!(infrastructure.labels), managed_labels), self.selector()),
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

/// Returns the name of a Gateway's proxy objects. It must be a valid Service name even with the suffix of
/// [`replacement_name`], so a Gateway name that does not fit is shortened and hashed.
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
    fn every_gateway_gets_a_unique_and_valid_service_name() {
        let gateways =
            ["edge".into(), "a.b".into(), "a-b".into(), "1st".into(), "a".repeat(52), "a".repeat(53), "a".repeat(253)];
        let names: BTreeSet<_> = gateways.iter().map(|gateway| name_for(gateway)).collect();
        assert_eq!(names.len(), gateways.len());
        for name in names.iter().map(|name| replacement_name(name)) {
            assert!(name.len() <= 63 && !name.contains('.') && name.starts_with(char::is_alphabetic), "{name}");
        }
    }
}
