//! The inputs of one managed proxy, and the labels of its objects.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Object, Resource};

use crate::api::gateway::Gateway;
use crate::api::manifest::{Manifest, label_value};
use crate::config::Managed;
use crate::gateway::ir::{Socket, Transport};
use crate::gateway::resolve::data_plane::{DataPlaneRef, ManagedRef, Xds};
use crate::module::ensure;
use crate::util::NAME;
use crate::util::json::merged;

pub const CLASS_LABEL: &str = "gateway.networking.k8s.io/gateway-class-name";
const GATEWAY_LABEL: &str = "gateway.networking.k8s.io/gateway-name";
const INGRESS_LABEL: &str = "troupe.dev/ingress-proxy";

/// Everything from which one proxy's objects are built.
pub struct Proxy<'a> {
    pub owner: Owner<'a>,
    pub data_plane: &'a DataPlaneRef,
    pub managed: &'a ManagedRef,
    pub spec: Managed,
    /// The namespace and name that the proxy's Deployment, Service, Secret and other objects share.
    pub key: Key,
    pub sockets: BTreeMap<Socket, Transport>,
    pub xds: &'a Xds,
}

/// The object that a proxy's objects go with: a Gateway, or else a DataPlane or an IngressClass that serves Ingresses.
pub struct Owner<'a> {
    pub reference: Json,
    pub is_deleting: bool,
    /// The label, and its value, that tells its pods from other proxies'.
    pub label: (&'static str, String),
    pub gateway: Option<&'a Gateway>,
}

impl<'a> Owner<'a> {
    pub fn gateway(gateway: &'a Object<Gateway>) -> Self {
        let label = (GATEWAY_LABEL, label_value(gateway.key.name()));
        Self { label, gateway: Some(gateway), ..Self::of_ingresses(gateway) }
    }

    pub fn of_ingresses<R: Resource>(object: &Object<R>) -> Self {
        let label = (INGRESS_LABEL, label_value(object.key.name()));
        Self { reference: ensure::owner(object), is_deleting: object.meta.deleting, label, gateway: None }
    }
}

impl Proxy<'_> {
    pub fn selector(&self) -> Json {
        let (name, value) = &self.owner.label;
        json!({"app.kubernetes.io/name": "troupe-proxy", *name: value})
    }

    /// Returns the labels and annotations for all of the proxy's objects and pods.
    pub fn metadata(&self) -> Json {
        let spec = self.owner.gateway.map(|gateway| &gateway.spec);
        // A `troupe.dev/` annotation could pause the objects or replace the pods' configuration. The Deployment
        // controller writes `deployment.kubernetes.io/` annotations, and would fight troupe over them.
        let is_reserved =
            |name: &str| ["troupe.dev/", "deployment.kubernetes.io/"].iter().any(|prefix| name.starts_with(prefix));
        let annotations =
            spec.iter().flat_map(|spec| &spec.infrastructure.annotations).filter(|(name, _)| !is_reserved(name));
        let labels = spec.map_or(json!({}), |spec| json!(spec.infrastructure.labels));
        let managed_labels =
            json!({ensure::MANAGED_BY: NAME, CLASS_LABEL: spec.map(|it| label_value(&it.gateway_class_name))});
        json!({
            "labels": merged(merged(labels, managed_labels), self.selector()),
            "annotations": annotations.collect::<BTreeMap<_, _>>(),
        })
    }

    pub fn object(&self, kind: Kind, key: &Key, body: Json) -> Manifest {
        Manifest::bare(kind, key.clone(), merged(json!({"metadata": self.metadata()}), body))
    }

    pub fn has_metrics(&self) -> bool {
        self.spec.metrics.unwrap_or(self.data_plane.capabilities().managed.metrics_by_default)
    }
}

pub fn protocol((_, udp): Socket) -> &'static str {
    if udp { "UDP" } else { "TCP" }
}
