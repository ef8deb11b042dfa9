//! The DataPlane CRD. Doc comments on the types that derive `JsonSchema` become its descriptions.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::{Kind, Resource};

use super::engine::EngineKind;
use crate::api::Condition;
use crate::config::Managed;

#[derive(PartialEq, Deserialize)]
pub struct DataPlane {
    pub spec: DataPlaneSpec,
}

impl Resource for DataPlane {
    const KIND: Kind = Kind::namespaced("troupe.dev/v1alpha1", "DataPlane", "dataplanes");
    const FROZEN_BY_PAUSE: bool = true;
}

impl DataPlane {
    /// Returns `spec.external`, or an empty value for a managed DataPlane.
    pub fn external(&self) -> &External {
        static NONE: External = External {
            endpoints: None,
            service: None,
            credentials_ref: None,
            addresses: Vec::new(),
            ports: Vec::new(),
        };
        self.spec.external.as_ref().unwrap_or(&NONE)
    }
}

pub fn crd() -> CustomResourceDefinition {
    Whole::crd()
}

/// Which proxy to program, and how to reach it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "troupe.dev", version = "v1alpha1", kind = "DataPlane", root = "Whole", namespaced)]
#[kube(status = "DataPlaneStatus", doc = "A proxy that serves the Gateways whose parametersRef names it.")]
#[kube(printcolumn = r#"{"name": "Engine", "type": "string", "jsonPath": ".spec.engine"}"#)]
#[kube(
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#
)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.external) != has(self.managed)", "message": "set either external or managed"},
]))]
pub struct DataPlaneSpec {
    pub engine: EngineKind,
    pub external: Option<External>,
    pub managed: Option<Managed>,
}

/// A proxy that somebody else runs.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.endpoints) != has(self.service)", "message": "set either endpoints or service"},
]))]
pub struct External {
    /// The admin URL of each instance, such as `http://10.0.0.7:8080`.
    #[schemars(length(min = 1, max = 64), inner(length(max = 2048), pattern("^https?://")))]
    pub endpoints: Option<Vec<String>>,
    /// A Service in this namespace whose pods are the instances. Unready pods are configured too, over plain HTTP.
    pub service: Option<AdminService>,
    /// A Secret in this namespace, with `username` and `password`, or with a `token`: a bearer token for Traefik,
    /// the admin key for APISIX.
    pub credentials_ref: Option<SecretRef>,
    /// The IP addresses or hostnames at which clients reach the proxy. Gateways report them in their status.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(min = 1, max = 253)))]
    pub addresses: Vec<String>,
    /// Listener ports that reach the proxy on another port, as behind a Service that maps 80 to 8000.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["port"]))]
    pub ports: Vec<PortMapping>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct AdminService {
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
    /// The Service's port for the admin API.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub port: u16,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretRef {
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PortMapping {
    /// The port in a Gateway's listener.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub port: u16,
    /// The port that the proxy listens on.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub target_port: u16,
}

/// What troupe last saw of the proxy.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct DataPlaneStatus {
    /// `Accepted`: the spec is usable. `Ready`: every external instance holds the current configuration.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Vec<Condition>,
}
