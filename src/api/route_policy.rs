//! The RoutePolicy CRD. Doc comments on the types that derive `JsonSchema` become its descriptions.
//!
//! Whatever the schema admits must decode, since a policy that did not would leave its targets open. So durations,
//! sizes and choices are text here, and are checked when the policy is resolved.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::{Kind, Resource};

use super::gateway::ObjectRef;
use super::policy::{AncestorStatus, Target};
use super::resources::Quantity;
use super::schema::Anything;

#[derive(PartialEq, Deserialize)]
pub struct RoutePolicy {
    pub spec: RoutePolicySpec,
    #[serde(default)]
    pub status: StoredDocuments,
}

impl Resource for RoutePolicy {
    const KIND: Kind = Kind::namespaced("troupe.dev/v1alpha1", "RoutePolicy", "routepolicies");
}

/// The part of the status that troupe reads back.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct StoredDocuments {
    pub documents: Vec<Document>,
}

pub fn crd() -> CustomResourceDefinition {
    Whole::crd()
}

/// The targets, and what their requests must pass.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "troupe.dev", version = "v1alpha1", kind = "RoutePolicy", plural = "routepolicies", root = "Whole")]
#[kube(namespaced, status = "RoutePolicyStatus", category = "gateway-api")]
#[kube(doc = "Access control, limits, retries and affinity for Gateways, routes and Ingresses.")]
#[kube(printcolumn = r#"{"name": "Kind", "type": "string", "jsonPath": ".spec.targetRefs[0].kind"}"#)]
#[kube(printcolumn = r#"{"name": "Target", "type": "string", "jsonPath": ".spec.targetRefs[0].name"}"#)]
#[kube(
    printcolumn = r#"{"name": "State", "type": "string", "jsonPath": ".status.ancestors[0].conditions[?(@.type==\"Accepted\")].reason"}"#
)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct RoutePolicySpec {
    /// Gateways, HTTPRoutes, GRPCRoutes, TCPRoutes, TLSRoutes or Ingresses. A section is a listener or a named rule.
    #[schemars(length(min = 1, max = 16))]
    pub target_refs: Vec<Target>,
    /// Prefixes of whole path segments that this policy leaves alone.
    #[schemars(length(max = 16), inner(length(max = 1024)))]
    pub except_paths: Option<Vec<String>>,
    pub clients: Option<Clients>,
    pub basic_auth: Option<BasicAuth>,
    pub api_key: Option<ApiKey>,
    pub jwt: Option<Jwt>,
    pub oidc: Option<Oidc>,
    pub external_auth: Option<ExternalAuth>,
    pub rate_limit: Option<RateLimit>,
    /// The largest body that a request may have, such as `10Mi`. A larger one gets 413.
    #[schemars(with = "Option<Quantity>")]
    pub max_request_body: Option<Anything>,
    pub retry: Option<Retry>,
    pub session_affinity: Option<SessionAffinity>,
    pub health_check: Option<HealthCheck>,
    pub outlier_detection: Option<OutlierDetection>,
}

/// Admits clients by their address. Others get 403.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Clients {
    /// Addresses and ranges. Without this list, all are allowed.
    #[schemars(length(max = 1024), inner(length(max = 49)))]
    pub allow: Option<Vec<String>>,
    /// Addresses and ranges that are refused even if they are allowed.
    #[schemars(length(max = 1024), inner(length(max = 49)))]
    pub deny: Option<Vec<String>>,
}

/// Demands a user name and a password.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BasicAuth {
    /// An htpasswd file, by default under the key `auth`.
    pub secret_ref: SecretRef,
    /// The name that a browser keeps the password under. The default is the policy's name.
    #[schemars(length(max = 253))]
    pub realm: Option<String>,
    /// The header that tells the backend the user's name.
    pub user_header: Option<String>,
}

/// Demands a key.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiKey {
    /// Each entry of these Secrets is a client's name and its key.
    #[schemars(length(min = 1, max = 16))]
    pub secret_refs: Vec<SecretRef>,
    /// The header that holds the key. Without `queryParameter`, the default is `X-API-Key`.
    pub header: Option<String>,
    pub query_parameter: Option<String>,
    /// The header that tells the backend the client's name.
    pub client_header: Option<String>,
}

/// Demands a bearer token that an issuer has signed.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Jwt {
    /// The token's `iss`. Without `jwksURI` or `jwks`, the keys are discovered at this URL.
    #[schemars(length(min = 1, max = 2048))]
    pub issuer: String,
    /// The token's `aud` must have one of these.
    #[schemars(length(max = 16), inner(length(min = 1, max = 2048)))]
    pub audiences: Option<Vec<String>>,
    #[serde(rename = "jwksURI")]
    #[schemars(length(max = 2048))]
    pub jwks_uri: Option<String>,
    /// The public keys, as the JSON of a key set.
    #[schemars(length(max = 65536))]
    pub jwks: Option<String>,
    /// ConfigMaps or Secrets with a `ca.crt` for the issuer's certificate. The default is the system's CAs.
    #[schemars(length(max = 8))]
    pub ca_certificate_refs: Option<Vec<Reference>>,
    /// A token that lacks any of these gets 403.
    #[schemars(length(max = 16))]
    pub required_claims: Option<Vec<RequiredClaim>>,
    #[schemars(length(max = 16))]
    pub claim_headers: Option<Vec<ClaimHeader>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct RequiredClaim {
    /// Dots lead into nested claims, unless the name has a slash.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The claim must be one of these, or list one. Without them it only has to be present.
    #[schemars(length(min = 1, max = 64), inner(length(min = 1, max = 2048)))]
    pub values: Option<Vec<String>>,
}

/// Tells the backend a claim.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ClaimHeader {
    #[schemars(length(min = 1, max = 253))]
    pub claim: String,
    pub header: String,
}

/// Signs browsers on with an OpenID provider.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Oidc {
    #[schemars(length(min = 1, max = 2048))]
    pub issuer: String,
    #[serde(rename = "clientID")]
    #[schemars(length(min = 1, max = 2048))]
    pub client_id: String,
    /// The client's secret, by default under the key `client-secret`.
    pub client_secret_ref: SecretRef,
    /// The scopes to ask for. The default is `email` and `profile`. `openid` is always asked for.
    #[schemars(length(max = 32), inner(length(min = 1, max = 253)))]
    pub scopes: Option<Vec<String>>,
    /// Where the provider sends the browser back to. The default is `/oauth2/callback`.
    pub redirect_path: Option<String>,
    /// The path that ends a session. The default is `/oauth2/logout`.
    pub logout_path: Option<String>,
    /// The user must be in one of these groups.
    #[schemars(length(min = 1, max = 64), inner(length(min = 1, max = 2048)))]
    pub allowed_groups: Option<Vec<String>>,
    /// The claim that lists the groups. The default is `groups`.
    #[schemars(length(min = 1, max = 253))]
    pub groups_claim: Option<String>,
    /// The user's e-mail address must be in one of these domains.
    #[schemars(length(min = 1, max = 64), inner(length(min = 1, max = 253)))]
    pub allowed_email_domains: Option<Vec<String>>,
    #[schemars(length(max = 16))]
    pub claim_headers: Option<Vec<ClaimHeader>>,
    /// ConfigMaps or Secrets with a `ca.crt` for the provider's certificate. The default is the system's CAs.
    #[schemars(length(max = 8))]
    pub ca_certificate_refs: Option<Vec<Reference>>,
}

/// Asks a service whether each request may pass.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExternalAuth {
    pub backend_ref: Reference,
    /// `GRPC` is Envoy's authorization API. The default is `HTTP`.
    #[schemars(extend("enum" = ["HTTP", "GRPC"]))]
    pub protocol: Option<String>,
    /// For HTTP, the path to ask at. The default is `/`.
    pub path: Option<String>,
    /// The client's headers that the service is sent, besides Authorization and Cookie.
    #[schemars(length(max = 64))]
    pub request_headers: Option<Vec<String>>,
    /// The service's headers that the backend is sent. A client cannot supply them.
    #[schemars(length(max = 64))]
    pub response_headers: Option<Vec<String>>,
    /// For HTTP, the service's headers that an admitted client is sent, such as Set-Cookie.
    #[schemars(length(max = 64))]
    pub client_headers: Option<Vec<String>>,
    pub sign_in: Option<SignIn>,
    /// How long the service may take. The default is 10s.
    pub timeout: Option<String>,
}

/// Redirects the requests that the service answers with 401.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignIn {
    /// A URL, or a path on the request's host.
    #[schemars(length(max = 2048))]
    pub url: String,
    /// The query parameter that is given the request's URL. The default is `rd`.
    pub return_parameter: Option<String>,
}

/// Answers 429 to requests beyond a rate. Each replica of the proxy counts on its own.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct RateLimit {
    #[schemars(with = "i32", range(min = 1, max = 1_000_000_000))]
    pub requests: u32,
    /// The time in which a client regains all of its `requests`, from 1s to 24h.
    pub per: String,
    /// What has a count of its own. The default is `ClientAddress`, or `Header` if `header` is set.
    #[schemars(extend("enum" = ["ClientAddress", "Header", "Route"]))]
    pub by: Option<String>,
    pub header: Option<String>,
}

/// Sends a request again when its connection fails, or its answer has one of `codes`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    /// How many times a request may be sent again. The default is 2.
    #[schemars(with = "Option<i32>", range(min = 0, max = 10))]
    pub attempts: Option<u32>,
    #[schemars(with = "Option<Vec<i32>>", length(max = 32), inner(range(min = 400, max = 599)))]
    pub codes: Option<Vec<u16>>,
    /// The base of the wait before an attempt, which grows and varies. The default is 25ms.
    pub backoff: Option<String>,
    /// How many retries may be under way, as a share of a backend's requests. The default is 20.
    #[schemars(with = "Option<i32>", range(min = 1, max = 100))]
    pub budget_percent: Option<u8>,
}

/// Keeps a client on one pod. Set one field.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionAffinity {
    pub cookie: Option<AffinityCookie>,
    pub header: Option<AffinityHeader>,
    pub client_address: Option<ClientAddress>,
}

/// A cookie that the proxy sets.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct AffinityCookie {
    pub name: String,
    /// By default the cookie lasts until the browser closes.
    pub lifetime: Option<String>,
}

/// A header of the client's own, whose value picks the pod.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct AffinityHeader {
    pub name: String,
}

/// The client's address picks the pod.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ClientAddress {}

/// Asks each pod for a path, and sends no requests to one that does not answer with 2xx or 3xx.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HealthCheck {
    pub path: String,
    /// The time between checks. The default is 5s.
    pub interval: Option<String>,
    /// How long a check may take. The default is 2s.
    pub timeout: Option<String>,
    /// How many time-outs or failed connections in a row take a pod out. The default is 2.
    #[schemars(with = "Option<i32>", range(min = 1, max = 100))]
    pub unhealthy_threshold: Option<u32>,
    /// How many good answers in a row bring it back. The default is 1.
    #[schemars(with = "Option<i32>", range(min = 1, max = 100))]
    pub healthy_threshold: Option<u32>,
}

/// Ejects a pod for a while when its requests fail.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutlierDetection {
    /// How many 5xx answers or failed connections in a row eject a pod. The default is 5.
    #[schemars(with = "Option<i32>", range(min = 1, max = 1000))]
    pub consecutive_errors: Option<u32>,
    /// How long the first ejection lasts. The default is 30s.
    pub ejection_time: Option<String>,
    /// The share of a backend's pods that may be ejected at once. The default is 50.
    #[schemars(with = "Option<i32>", range(min = 1, max = 100))]
    pub max_ejection_percent: Option<u32>,
}

/// A Secret. One in another namespace needs a ReferenceGrant.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretRef {
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    #[schemars(length(min = 1, max = 63))]
    pub namespace: Option<String>,
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

/// An object. One in another namespace needs a ReferenceGrant.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Reference {
    group: Option<String>,
    kind: Option<String>,
    #[schemars(length(min = 1, max = 63))]
    namespace: Option<String>,
    #[schemars(length(min = 1, max = 253))]
    name: String,
    #[schemars(with = "Option<i32>", range(min = 1, max = 65535))]
    port: Option<u16>,
}

impl From<&Reference> for ObjectRef {
    fn from(reference: &Reference) -> Self {
        let Reference { group, kind, namespace, name, port } = reference.clone();
        let (kind, namespace) = (kind.map(Into::into), namespace.map(Into::into));
        Self { group: group.unwrap_or_default().into(), kind, namespace, name: name.into(), port }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct RoutePolicyStatus {
    /// The Gateways and IngressClasses through which a target is in use, and the targets that do not exist.
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "atomic"))]
    ancestors: Option<Vec<AncestorStatus>>,
    /// What was last fetched from the issuers. It is used until they answer again.
    documents: Option<Vec<Document>>,
}

/// A provider's metadata or its public keys.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Document {
    pub url: String,
    pub content: String,
}
