//! ApisixUpstream, and the settings that it shares with BackendTrafficPolicy.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::resource::resource;
use super::{SecretName, Status};

resource!(ApisixUpstream(UpstreamSpec) = "v2", "ApisixUpstream", "apisixupstreams");

/// How APISIX speaks to the Service of this name, or to nodes outside the cluster.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v2", kind = "ApisixUpstream", shortname = "au", namespaced)]
#[kube(root = "Whole", status = "Status", doc = "Settings for the backends of ApisixRoutes.")]
#[serde(rename_all = "camelCase")]
pub struct UpstreamSpec {
    /// The IngressClass whose controller writes its status. Without one, the default class.
    pub ingress_class_name: Option<String>,
    /// For the rules that name this in `upstreams`.
    #[schemars(length(min = 1))]
    pub external_nodes: Option<Vec<ExternalNode>>,
    /// For single ports of the Service. Only `timeout`, `healthCheck`, `tlsSecret`, `discovery` and `subsets` are
    /// inherited.
    pub port_level_settings: Option<Vec<PortSettings>>,
    #[serde(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct PortSettings {
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub port: u16,
    #[serde(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// By default the port's `appProtocol` decides.
    #[schemars(extend("enum" = SCHEMES))]
    pub scheme: Option<String>,
    pub loadbalancer: Option<Balancer>,
    /// How many further nodes to try.
    pub retries: Option<i64>,
    pub timeout: Option<Timeouts>,
    /// The Host header to send: the client's, the node's, or `upstreamHost`.
    #[schemars(extend("enum" = HOST_MODES))]
    pub pass_host: Option<String>,
    pub upstream_host: Option<String>,
    pub health_check: Option<HealthCheck<i64, TimeoutLimit>>,
    /// The certificate that APISIX shows to the backend.
    pub tls_secret: Option<SecretName>,
    pub discovery: Option<Discovery>,
    pub subsets: Option<Vec<Subset>>,
}

pub(super) const SCHEMES: [&str; 7] = ["http", "https", "grpc", "grpcs", "tcp", "tls", "udp"];
pub(super) const HOST_MODES: [&str; 3] = ["pass", "node", "rewrite"];
const PROBES: [&str; 3] = ["http", "https", "tcp"];

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ExternalNode {
    /// `Domain`; or else `name` is an ExternalName Service in this namespace.
    pub r#type: Option<String>,
    pub name: Option<String>,
    /// 443 for `https` and `grpcs`, and otherwise 80.
    #[schemars(with = "Option<i64>", range(min = 1, max = 65535))]
    pub port: Option<u16>,
    /// 100 by default.
    pub weight: Option<i64>,
}

/// One of APISIX's service registries gives the nodes.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Discovery {
    pub r#type: String,
    pub service_name: String,
    pub args: Option<BTreeMap<String, String>>,
}

/// Those of the Service's pods that have all of these labels.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Subset {
    pub name: String,
    pub labels: BTreeMap<String, String>,
}

/// Durations, such as `1.5s`. Each is a minute by default.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Timeouts {
    pub connect: Option<String>,
    pub send: Option<String>,
    pub read: Option<String>,
}

/// How a node is picked.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Balancer {
    #[schemars(extend("enum" = ["roundrobin", "chash", "ewma", "least_conn"], "default" = "roundrobin"))]
    pub r#type: String,
    /// For `chash`: what `key` names.
    #[schemars(extend("enum" = ["vars", "header", "cookie", "consumer", "vars_combinations"], "default" = "vars"))]
    pub hash_on: Option<String>,
    pub key: Option<String>,
}

// ApisixUpstream and BackendTrafficPolicy differ in the type `T` of a probe's time-out, and in the name of the field
// `L` that limits time-outs.
/// Takes failing nodes out of use.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct HealthCheck<T, L> {
    active: Active<T, L>,
    passive: Option<Passive<L>>,
}

/// Probes that APISIX sends.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Active<T, L> {
    #[schemars(extend("enum" = PROBES, "default" = "http"))]
    r#type: Option<String>,
    /// For one probe. A number is in seconds.
    timeout: Option<T>,
    #[schemars(range(min = 0))]
    concurrency: Option<i64>,
    host: Option<String>,
    #[schemars(range(min = 1, max = 65535))]
    port: Option<i32>,
    http_path: Option<String>,
    /// Each is `Name: value`.
    request_headers: Option<Vec<String>>,
    /// Whether the node's certificate is checked. It is by default.
    #[serde(rename = "strictTLS")]
    strict_tls: Option<bool>,
    healthy: Option<Repeated<Healthy>>,
    unhealthy: Option<Repeated<Unhealthy<L>>>,
}

/// What APISIX learns from the traffic itself.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
struct Passive<L> {
    #[schemars(extend("enum" = PROBES, "default" = "http"))]
    r#type: Option<String>,
    healthy: Option<Healthy>,
    unhealthy: Option<Unhealthy<L>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
struct Repeated<V> {
    /// Between probes of a node in this state; at least a second.
    interval: Option<String>,
    #[serde(flatten)]
    thresholds: V,
}

/// What brings a node back.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Healthy {
    #[schemars(length(min = 1))]
    http_codes: Option<Vec<i64>>,
    #[schemars(range(min = 0, max = 254))]
    successes: Option<i64>,
}

/// What takes a node out.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Unhealthy<L> {
    #[schemars(length(min = 1))]
    http_codes: Option<Vec<i64>>,
    #[schemars(range(min = 0, max = 254))]
    http_failures: Option<i64>,
    #[schemars(range(min = 0, max = 254))]
    tcp_failures: Option<i64>,
    #[serde(flatten)]
    limit: L,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct TimeoutLimit {
    /// How many time-outs do.
    #[schemars(range(min = 1, max = 254))]
    timeout: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct TimeoutsLimit {
    /// How many time-outs do.
    #[schemars(range(min = 1, max = 254))]
    timeouts: Option<i64>,
}
