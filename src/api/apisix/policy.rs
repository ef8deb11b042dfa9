//! BackendTrafficPolicy, HTTPRoutePolicy and L4RoutePolicy.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plugins::Literal;
use super::resource::resource;
use super::upstream::{Balancer, HOST_MODES, HealthCheck, SCHEMES, TimeoutsLimit};
use crate::api::Anything;
use crate::api::policy::{PolicyStatus, Target};

resource!(BackendPolicy(BackendPolicySpec) = "v1alpha1", "BackendTrafficPolicy", "backendtrafficpolicies");
resource!(HttpPolicy(HttpPolicySpec) = "v1alpha1", "HTTPRoutePolicy", "httproutepolicies");
resource!(StreamPolicy(StreamPolicySpec) = "v1alpha1", "L4RoutePolicy", "l4routepolicies");

const HOSTNAME: &str = r"^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

/// The Services, and the settings.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v1alpha1", kind = "BackendTrafficPolicy", namespaced)]
#[kube(root = "WholeBackendPolicy", status = "PolicyStatus", plural = "backendtrafficpolicies")]
#[kube(doc = "How APISIX speaks to a Service for Gateway API's routes and for Ingresses.")]
#[serde(rename_all = "camelCase")]
pub struct BackendPolicySpec {
    /// A section is a port's name, and its policy replaces that of the whole Service.
    #[schemars(with = "Vec<ServiceTarget>", length(min = 1, max = 16))]
    pub target_refs: Vec<Target>,
    /// With `http`, the route's kind and the port's `appProtocol` decide.
    #[schemars(extend("enum" = SCHEMES, "default" = "http"))]
    pub scheme: Option<String>,
    #[schemars(extend("x-kubernetes-validations" = [
        {"rule": "!(has(self.key) && self.type != 'chash')", "message": "only chash takes a key"},
    ]))]
    pub loadbalancer: Option<Balancer>,
    /// How many further nodes to try.
    pub retries: Option<i64>,
    #[schemars(with = "Option<Seconds>")]
    pub timeout: Option<super::upstream::Timeouts>,
    /// The Host header to send: the client's, the node's, or `upstreamHost`.
    #[schemars(extend("enum" = HOST_MODES, "default" = "pass"))]
    pub pass_host: Option<String>,
    #[schemars(length(min = 1, max = 253), pattern(HOSTNAME))]
    pub upstream_host: Option<String>,
    pub health_check: Option<HealthCheck<String, TimeoutsLimit>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self.kind == 'Service' && self.group == \"\"", "message": "only a Service can be a target"},
]))]
struct ServiceTarget(Target);

/// Time-outs, in whole seconds.
#[derive(Serialize, JsonSchema)]
struct Seconds {
    #[schemars(pattern("^[0-9]+s$"), extend("default" = "60s"))]
    connect: Option<String>,
    #[schemars(pattern("^[0-9]+s$"), extend("default" = "60s"))]
    send: Option<String>,
    #[schemars(pattern("^[0-9]+s$"), extend("default" = "60s"))]
    read: Option<String>,
}

/// The routes, and what is added to their matches.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v1alpha1", kind = "HTTPRoutePolicy", plural = "httproutepolicies")]
#[kube(root = "WholeHttpPolicy", status = "PolicyStatus", namespaced)]
#[kube(doc = "A priority and further tests for the rules of HTTPRoutes and Ingresses.")]
#[serde(rename_all = "camelCase")]
pub struct HttpPolicySpec {
    /// A section is the name of an HTTPRoute's rule.
    #[schemars(length(min = 1, max = 16))]
    pub target_refs: Vec<Target>,
    /// Of rules with one host and path, the highest wins. One with none counts as 0.
    pub priority: Option<i64>,
    /// Tests, as APISIX takes them in a route's `vars`.
    pub vars: Option<Vec<Anything>>,
}

/// The routes, and their plugins.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v1alpha1", kind = "L4RoutePolicy", plural = "l4routepolicies")]
#[kube(root = "WholeStreamPolicy", status = "PolicyStatus", namespaced)]
#[kube(doc = "APISIX's stream plugins for TCPRoutes, UDPRoutes and TLSRoutes.")]
#[serde(rename_all = "camelCase")]
pub struct StreamPolicySpec {
    /// One with a section has no effect.
    #[schemars(length(min = 1, max = 16), extend("x-kubernetes-validations" = [
        {"rule": "self.all(r, r.kind == 'TCPRoute' || r.kind == 'UDPRoute' || r.kind == 'TLSRoute')",
         "message": "only a TCPRoute, UDPRoute or TLSRoute can be a target"},
        {"rule": "self.all(r, r.group == 'gateway.networking.k8s.io')",
         "message": "a target's group is gateway.networking.k8s.io"},
    ]))]
    pub target_refs: Vec<Target>,
    pub plugins: Option<Vec<Literal>>,
}
