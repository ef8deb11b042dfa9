//! ApisixRoute.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::Status;
use super::plugins::Switchable;
use super::resource::resource;
use super::upstream::Timeouts;
use crate::api::core::Labelled;

resource!(ApisixRoute(RouteSpec) = "v2", "ApisixRoute", "apisixroutes", metadata: Labelled);

/// The rules, and the proxy that serves them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v2", kind = "ApisixRoute", shortname = "ar", namespaced)]
#[kube(root = "Whole", status = "Status", doc = "Rules for requests and connections, in APISIX's own terms.")]
#[kube(printcolumn = r#"{"name": "Hosts", "type": "string", "jsonPath": ".spec.http[].match.hosts"}"#)]
#[kube(printcolumn = r#"{"name": "URIs", "type": "string", "jsonPath": ".spec.http[].match.paths"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct RouteSpec {
    /// The IngressClass whose proxy serves them. Without one, the default class.
    pub ingress_class_name: Option<String>,
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub http: Option<Vec<HttpRule>>,
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub stream: Option<Vec<StreamRule>>,
}

/// A rule for requests.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct HttpRule {
    /// Unique among all the rules of this object.
    pub name: String,
    /// Of rules with one host and path, the highest wins. 0 by default.
    pub priority: Option<i64>,
    pub r#match: Option<HttpMatch>,
    /// Services in this namespace, which share the requests by weight.
    pub backends: Option<Vec<HttpBackend>>,
    /// ApisixUpstreams in this namespace, which share them too.
    pub upstreams: Option<Vec<UpstreamRef>>,
    pub timeout: Option<Timeouts>,
    /// Whether to pass WebSockets on. By default the backend's `appProtocol` decides.
    pub websocket: Option<bool>,
    /// An ApisixPluginConfig.
    pub plugin_config_name: Option<String>,
    /// By default this one.
    pub plugin_config_namespace: Option<String>,
    /// Each replaces the plugin config's of its name.
    pub plugins: Option<Vec<Switchable>>,
    pub authentication: Option<Authentication>,
}

/// All of its parts must hold.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct HttpMatch {
    /// Any one of them. Each is exact, unless it ends in `*`.
    pub paths: Vec<String>,
    /// Each is exact, unless it begins with `*`.
    pub hosts: Option<Vec<String>>,
    pub methods: Option<Vec<String>>,
    /// The client's address, or its range.
    #[serde(rename = "remoteAddrs")]
    pub remote_addrs: Option<Vec<String>>,
    pub exprs: Option<Vec<Expression>>,
    /// A Lua function of the request's variables.
    pub filter_func: Option<String>,
}

/// A test of one part of a request.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Expression {
    pub subject: Subject,
    /// Equal, NotEqual, GreaterThan, GreaterThanEqual, LessThan, LessThanEqual, In, NotIn, RegexMatch, RegexNotMatch,
    /// RegexMatchCaseInsensitive or RegexNotMatchCaseInsensitive.
    pub op: String,
    pub value: Option<String>,
    /// For In and NotIn.
    pub set: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self.scope == 'Path' || size(self.name) > 0", "message": "every scope but Path needs a name"},
]))]
pub struct Subject {
    pub scope: Scope,
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Scope {
    Header,
    Query,
    Path,
    Cookie,
    Variable,
    Body,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HttpBackend {
    pub service_name: String,
    #[schemars(schema_with = "port")]
    pub service_port: IntOrString,
    /// `endpoint`, the default, for the pods' addresses; or `service` for the cluster IP.
    pub resolve_granularity: Option<String>,
    /// One of the subsets in the ApisixUpstream that has the Service's name.
    pub subset: Option<String>,
    /// 100 by default.
    pub weight: Option<i64>,
}

fn port(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "description": "The Service's port, by number or by name.",

        "x-kubernetes-int-or-string": true,
    })
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct UpstreamRef {
    pub name: Option<String>,
    /// 100 by default.
    pub weight: Option<i64>,
}

/// How clients must prove which consumer they are. It replaces a plugin of the same name.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Authentication {
    pub enable: bool,
    /// keyAuth, basicAuth, jwtAuth, hmacAuth, ldapAuth or wolfRBAC.
    pub r#type: String,
    pub key_auth: Option<KeyAuth>,
    pub jwt_auth: Option<JwtAuth>,
    pub ldap_auth: Option<LdapAuth>,
}

/// Where the key is.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct KeyAuth {
    pub header: Option<String>,
}

/// Where the token is.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct JwtAuth {
    pub header: Option<String>,
    pub query: Option<String>,
    pub cookie: Option<String>,
}

/// The directory to ask.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LdapAuth {
    base_dn: Option<String>,
    ldap_uri: Option<String>,
    use_tls: Option<bool>,
    uid: Option<String>,
}

/// A rule for TCP or UDP.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct StreamRule {
    /// Unique among all the rules of this object.
    pub name: String,
    #[schemars(extend("enum" = ["TCP", "UDP"]))]
    pub protocol: String,
    pub r#match: StreamMatch,
    pub backend: StreamBackend,
    /// APISIX's stream plugins.
    pub plugins: Option<Vec<Switchable>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StreamMatch {
    /// The port that APISIX itself listens on.
    #[schemars(with = "i32", range(min = 0, max = 65535))]
    pub ingress_port: u16,
    /// The server name, on a port where APISIX ends TLS.
    pub host: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StreamBackend {
    pub service_name: String,
    #[schemars(schema_with = "port")]
    pub service_port: IntOrString,
    /// The pods' addresses, or the cluster IP.
    #[schemars(extend("enum" = ["endpoint", "service"], "default" = "endpoint"))]
    pub resolve_granularity: Option<String>,
    /// One of the subsets in the ApisixUpstream that has the Service's name.
    pub subset: Option<String>,
}
