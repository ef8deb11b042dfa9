//! The DataPlane CRD. Doc comments on the types that derive `JsonSchema` become its descriptions.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::{Kind, Resource};

use super::engine::{ADMIN_API_RULE, EngineKind};
use super::xds::XdsStatus;
use crate::api::Condition;
use crate::config::{Managed, Traffic};

/// The keys of the Secret whose tokens admit the proxies that subscribe to a DataPlane.
pub const TOKEN: &str = "token";
pub const PREVIOUS_TOKEN: &str = "previous-token";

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
            trusted_proxies: None,
            proxy_protocol: None,
            merge_slashes: None,
            access_logs: None,
            traffic: None,
        };
        self.spec.external.as_ref().unwrap_or(&NONE)
    }

    /// The name of the Secret with the tokens of the proxies that subscribe to the DataPlane called `name`.
    pub fn token_secret(&self, name: &str) -> String {
        self.external().credentials_ref.as_ref().map_or_else(|| format!("{name}-xds"), |secret| secret.name.clone())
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
    printcolumn = r#"{"name": "Accepted", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Accepted\")].status"}"#
)]
#[kube(
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#
)]
#[kube(printcolumn = r#"{"name": "Addresses", "type": "string", "jsonPath": ".spec.external.addresses"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.external) != has(self.managed)", "message": "set either external or managed"},
    {"rule": ADMIN_API_RULE, "message": "set either endpoints or service", "fieldPath": ".external"},
]))]
pub struct DataPlaneSpec {
    pub engine: EngineKind,
    pub external: Option<External>,
    pub managed: Option<Managed>,
}

/// A proxy that somebody else runs.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct External {
    /// The admin URL of each instance, such as `http://10.0.0.7:8080`. An Envoy needs none: it connects to troupe.
    #[schemars(length(min = 1, max = 64), inner(length(max = 2048), pattern("^https?://")))]
    pub endpoints: Option<Vec<String>>,
    /// A Service in this namespace whose pods are the instances. Unready pods are configured too, over plain HTTP.
    pub service: Option<AdminService>,
    /// A Secret in this namespace, with `username` and `password`, or with a `token`: a bearer token for Traefik,
    /// the admin key for APISIX. For Envoy it is `NAME-xds` by default, and `troupe bootstrap` creates it.
    pub credentials_ref: Option<SecretRef>,
    /// The IP addresses or hostnames at which clients reach the proxy. Gateways report them in their status.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(min = 1, max = 253)))]
    pub addresses: Vec<String>,
    /// Listener ports that reach the proxy on another port, as behind a Service that maps 80 to 8000.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["port"]))]
    pub ports: Vec<PortMapping>,
    /// For Envoy: the addresses or ranges of load balancers whose word on the client's address is believed.
    #[schemars(length(max = 64), inner(length(max = 43)))]
    pub trusted_proxies: Option<Vec<String>>,
    /// For Envoy: expects the PROXY protocol from `trustedProxies`, on every TCP port.
    pub proxy_protocol: Option<bool>,
    /// For Envoy: whether `//` in a path is turned into `/`, as it is by default.
    pub merge_slashes: Option<bool>,
    /// For Envoy: logs each request to standard output.
    pub access_logs: Option<bool>,
    pub traffic: Option<Traffic>,
}

impl External {
    /// The fields that a managed proxy has too.
    pub fn proxy_settings(&self) -> Managed {
        let Self { trusted_proxies, proxy_protocol, merge_slashes, access_logs, traffic, .. } = self.clone();
        Managed { trusted_proxies, proxy_protocol, merge_slashes, access_logs, traffic, ..Managed::default() }
    }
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
    xds: Option<XdsStatus>,
}
