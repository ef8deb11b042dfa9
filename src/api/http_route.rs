//! Gateway API's HTTPRoute. Enumerations are decoded as text, so that a value from a later release is reported in the
//! status and does not make the whole route undecodable.

use serde::Deserialize;
use troupe_actors::{Kind, Resource};

use super::OtherFields;
use super::annotations::Annotated;
use super::gateway::{ObjectRef, ParentRef, V1};

#[derive(PartialEq, Deserialize)]
pub struct HttpRoute {
    #[serde(default)]
    pub metadata: Annotated,
    pub spec: RouteSpec<HttpRule>,
}

impl Resource for HttpRoute {
    const KIND: Kind = Kind::namespaced(V1, "HTTPRoute", "httproutes");
    const FROZEN_BY_PAUSE: bool = true;
}

/// The spec of every kind of route.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteSpec<R: Default> {
    #[serde(default)]
    pub parent_refs: Box<[ParentRef]>,
    #[serde(default)]
    pub hostnames: Box<[Box<str>]>,
    #[serde(default = "one_rule")]
    pub rules: Box<[R]>,
    #[serde(flatten)]
    pub other: OtherFields,
}

fn one_rule<R: Default>() -> Box<[R]> {
    [R::default()].into()
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpRule {
    pub name: Option<Box<str>>,
    pub matches: Box<[HttpMatch]>,
    pub filters: Box<[Filter]>,
    pub backend_refs: Box<[BackendRef]>,
    pub timeouts: Option<Box<Timeouts>>,
    /// This is in Gateway API's experimental channel.
    pub retry: Option<Box<Retry>>,
    /// So is this.
    pub session_persistence: Option<Box<SessionPersistence>>,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Retry {
    pub codes: Vec<u16>,
    pub attempts: Option<u32>,
    pub backoff: Option<Box<str>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionPersistence {
    pub r#type: Option<Box<str>>,
    pub session_name: Option<Box<str>>,
    pub absolute_timeout: Option<Box<str>>,
    pub cookie_config: CookieConfig,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CookieConfig {
    pub lifetime_type: Option<Box<str>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpMatch {
    pub path: PathMatch,
    pub headers: Box<[NamedMatch]>,
    pub query_params: Box<[NamedMatch]>,
    pub method: Option<Box<str>>,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct PathMatch {
    pub r#type: Option<Box<str>>,
    pub value: Option<Box<str>>,
}

#[derive(PartialEq, Deserialize)]
pub struct NamedMatch {
    pub r#type: Option<Box<str>>,
    pub name: Box<str>,
    pub value: Box<str>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeouts {
    pub request: Option<Box<str>>,
    pub backend_request: Option<Box<str>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(from = "FlatBackendRef")]
pub struct BackendRef {
    pub target: ObjectRef,
    pub weight: Option<u32>,
    pub filters: Box<[Filter]>,
}

/// Repeats the fields of [`ObjectRef`], because serde's error for a flattened struct does not name the field.
#[derive(Deserialize)]
struct FlatBackendRef {
    #[serde(default)]
    group: Box<str>,
    kind: Option<Box<str>>,
    namespace: Option<Box<str>>,
    name: Box<str>,
    port: Option<u16>,
    weight: Option<u32>,
    #[serde(default)]
    filters: Box<[Filter]>,
}

impl From<FlatBackendRef> for BackendRef {
    fn from(FlatBackendRef { group, kind, namespace, name, port, weight, filters }: FlatBackendRef) -> Self {
        Self { target: ObjectRef { group, kind, namespace, name, port }, weight, filters }
    }
}

/// A filter of an HTTPRoute or a GRPCRoute. A GRPCRoute allows only some of the types.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub r#type: Box<str>,
    pub request_header_modifier: Option<HeaderModifier>,
    pub response_header_modifier: Option<HeaderModifier>,
    pub request_mirror: Option<RequestMirror>,
    pub request_redirect: Option<RequestRedirect>,
    pub url_rewrite: Option<UrlRewrite>,
    pub cors: Option<Cors>,
    pub extension_ref: Option<ObjectRef>,
    /// This is in Gateway API's experimental channel.
    pub external_auth: Option<Box<ExternalAuth>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExternalAuth {
    pub protocol: Box<str>,
    pub backend_ref: ObjectRef,
    pub http: Option<AuthConfig>,
    pub grpc: Option<AuthConfig>,
    pub forward_body: Option<ForwardBody>,
}

/// The settings for either protocol. Those for gRPC have only `allowedHeaders`.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthConfig {
    pub path: String,
    pub allowed_headers: Vec<String>,
    pub allowed_response_headers: Vec<String>,
}

impl AuthConfig {
    pub const NONE: &Self =
        &Self { path: String::new(), allowed_headers: Vec::new(), allowed_response_headers: Vec::new() };
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ForwardBody {
    pub max_size: u32,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct HeaderModifier {
    pub set: Box<[Header]>,
    pub add: Box<[Header]>,
    pub remove: Box<[Box<str>]>,
}

#[derive(PartialEq, Deserialize)]
pub struct Header {
    pub name: Box<str>,
    pub value: Box<str>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestMirror {
    pub backend_ref: ObjectRef,
    pub percent: Option<u32>,
    pub fraction: Option<Fraction>,
}

#[derive(PartialEq, Deserialize)]
pub struct Fraction {
    pub numerator: u32,
    pub denominator: Option<u32>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestRedirect {
    pub scheme: Option<Box<str>>,
    pub hostname: Option<Box<str>>,
    pub port: Option<u16>,
    pub path: Option<PathModifier>,
    pub status_code: Option<u16>,
}

#[derive(PartialEq, Deserialize)]
pub struct UrlRewrite {
    pub hostname: Option<Box<str>>,
    pub path: Option<PathModifier>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PathModifier {
    pub r#type: Box<str>,
    pub replace_full_path: Option<Box<str>>,
    pub replace_prefix_match: Option<Box<str>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cors {
    pub allow_origins: Box<[Box<str>]>,
    pub allow_methods: Box<[Box<str>]>,
    pub allow_headers: Box<[Box<str>]>,
    pub expose_headers: Box<[Box<str>]>,
    pub allow_credentials: bool,
    pub max_age: Option<u32>,
}
