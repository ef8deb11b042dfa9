//! AuthProxyWorkload. Doc comments here become the CRD's descriptions.

use kube::{CustomResource, CustomResourceExt};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use troupe_actors::{Cache, Key, Kind, Meta, Object, Resource};

use crate::api::selector::Selector;
use crate::api::{Condition, with_optional_spec};
use crate::config::Sidecar;

/// cloud-sql-proxy-operator's finalizer, so that either operator can remove what the other has added.
pub const FINALIZER: &str = "cloudsql.cloud.google.com/AuthProxyWorkload-finalizer";

#[derive(PartialEq, Deserialize)]
pub struct AuthProxy {
    #[serde(default)]
    pub metadata: Metadata,
    #[serde(default)]
    pub spec: Spec,
}

impl Resource for AuthProxy {
    const KIND: Kind = Kind::namespaced("cloudsql.cloud.google.com/v1", "AuthProxyWorkload", "authproxyworkloads");
    const FROZEN_BY_PAUSE: bool = true;
}

/// An AuthProxyWorkload that is read from the API server, for when a pod's stamp shows that the cache is behind.
#[derive(PartialEq, Deserialize)]
pub struct LiveAuthProxy(pub AuthProxy);

impl Resource for LiveAuthProxy {
    const KIND: Kind = AuthProxy::KIND;
    const CACHE: Cache = Cache::Unwatched;
    const OPTIONAL: bool = true;
}

/// A borrowed AuthProxyWorkload: a stored one, or one that a webhook is reviewing.
#[derive(Clone, Copy)]
pub struct AuthProxyRef<'a> {
    pub key: &'a Key,
    pub meta: &'a Meta,
    pub spec: &'a Spec,
}

impl<'a> From<&'a Object<AuthProxy>> for AuthProxyRef<'a> {
    fn from(proxy: &'a Object<AuthProxy>) -> Self {
        Self { key: &proxy.key, meta: &proxy.meta, spec: &proxy.spec }
    }
}

#[derive(Default, PartialEq, Deserialize)]
pub struct Metadata {
    #[serde(default)]
    pub annotations: StateAnnotations,
}

/// troupe's state for one AuthProxyWorkload. It is in annotations because cloud-sql-proxy-operator's CRD would prune it
/// from the status. The names and values are a stored format.
#[derive(Default, PartialEq, Deserialize, Serialize)]
pub struct StateAnnotations {
    /// When troupe took the object over from cloud-sql-proxy-operator, or `never`.
    #[serde(rename = "troupe.dev/taken-over", skip_serializing_if = "Option::is_none")]
    pub taken_over: Option<String>,
    #[serde(rename = "troupe.dev/replacements", skip_serializing_if = "Option::is_none")]
    pub replacements: Option<String>,
}

pub fn crd() -> Json {
    json!(with_optional_spec(Whole::crd()))
}

/// Which pods get a proxy, and what it connects to.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "cloudsql.cloud.google.com", version = "v1", kind = "AuthProxyWorkload", root = "Whole", namespaced)]
#[kube(status = "Status", doc = "A Cloud SQL Auth Proxy for the pods of some workloads in this namespace.")]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    pub workload_selector: WorkloadSelector,
    #[schemars(length(min = 1))]
    pub instances: Vec<Instance>,
    pub auth_proxy_container: Option<Box<Proxy>>,
}

impl Spec {
    pub fn proxy(&self) -> &Proxy {
        static NONE: std::sync::LazyLock<Proxy> = std::sync::LazyLock::new(Proxy::default);
        self.auth_proxy_container.as_deref().unwrap_or(&NONE)
    }

    pub fn rolls(&self) -> bool {
        self.proxy().rollout_strategy.as_deref() != Some("None")
    }
}

/// Workloads of one kind, by their own name or labels. It cannot be changed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct WorkloadSelector {
    /// Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob or Pod. Anything from a dot on is ignored.
    #[schemars(pattern(r"\w+(\.\w+)*"))]
    pub kind: String,
    pub name: Option<String>,
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub selector: Option<Selector>,
}

/// One database instance.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    /// `PROJECT:REGION:INSTANCE`, or a DNS name.
    pub connection_string: Option<String>,
    /// Where the proxy listens for it. By default the first that is free from 5000 on.
    #[schemars(range(min = 1))]
    pub port: Option<i32>,
    /// A variable, in every container, for the port.
    pub port_env_name: Option<String>,
    /// A variable, in every container, for the proxy's address.
    pub host_env_name: Option<String>,
    /// A socket in place of a port. Its folder is shared by every container.
    pub unix_socket_path: Option<String>,
    /// A variable, in every container, for that path.
    pub unix_socket_path_env_name: Option<String>,
    /// Whether the proxy logs in with its IAM identity.
    #[serde(rename = "autoIAMAuthN")]
    pub auto_iam_authn: Option<bool>,
    /// Whether it connects to the instance's private address.
    #[serde(rename = "privateIP")]
    pub private_ip: Option<bool>,
    /// Whether it connects through Private Service Connect.
    pub psc: Option<bool>,
}

/// The proxy's container.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proxy {
    /// Whether a change here has workloads replace their pods. It cannot be changed.
    #[schemars(extend("enum" = ["Workload", "None"], "default" = "Workload"))]
    pub rollout_strategy: Option<String>,
    /// When the proxy renews its certificates.
    #[schemars(extend("enum" = ["lazy", "background"], "default" = "background"))]
    pub refresh_strategy: Option<String>,
    /// In place of the operator's default.
    pub image: Option<String>,
    /// A container's `resources`, in place of the default.
    pub resources: Option<Open>,
    /// A container's `securityContext`, in place of the default.
    pub security_context: Option<Open>,
    /// A whole container, in place of the one that all other fields make. Only its name is changed.
    pub container: Option<Open>,
    /// Part of a container, merged into the one that the other fields make.
    pub container_patch: Option<Open>,
    pub sidecar: Option<Placement>,
    #[schemars(range(min = 0))]
    pub max_connections: Option<i64>,
    /// How many seconds to wait for connections to close, after SIGTERM.
    #[schemars(range(min = 0))]
    pub max_sigterm_delay: Option<i64>,
    /// How many seconds to go on taking connections, after SIGTERM.
    #[schemars(range(min = 0))]
    pub min_sigterm_delay: Option<i64>,
    /// In place of Google's.
    #[serde(rename = "sqlAdminAPIEndpoint")]
    pub sql_admin_api_endpoint: Option<String>,
    /// Logs only errors.
    pub quiet: Option<bool>,
    pub admin_server: Option<AdminServer>,
    pub authentication: Option<Authentication>,
    pub telemetry: Option<Telemetry>,
}

/// Part of a pod, kept whole, so that fields of any Kubernetes release get through. The webhook checks their types.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Open(pub Map<String, Json>);

impl JsonSchema for Open {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Open".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}

/// Where in the pod it goes.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Placement {
    /// By default the operator's setting.
    pub mode: Option<Sidecar>,
    /// Init containers that a native sidecar must come after. By default it is the first.
    pub after: Option<Vec<String>>,
}

/// The proxy's server for debugging and for being told to quit. It listens on loopback only.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct AdminServer {
    #[schemars(range(min = 1))]
    pub port: Option<i32>,
    /// `Debug` or `QuitQuitQuit`. The second is always on.
    #[serde(rename = "enableAPIs")]
    #[schemars(length(min = 1))]
    pub enable_apis: Option<Vec<String>>,
}

/// Who the proxy is to Google.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Authentication {
    /// The service account to act as, and then its delegates.
    pub impersonation_chain: Option<Vec<String>>,
    pub credentials_file_secret: Option<SecretKey>,
}

/// One key of a Secret in this namespace, which only the proxy's container gets as a file.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretKey {
    pub name: String,
    pub key: String,
}

/// The proxy's health checks, metrics and traces.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Telemetry {
    /// For health checks and Prometheus. By default the first that is free from 9801 on.
    pub http_port: Option<i32>,
    pub prometheus: Option<bool>,
    /// It also switches Prometheus on.
    pub prometheus_namespace: Option<String>,
    /// The project whose quota the proxy's API calls use.
    pub quota_project: Option<String>,
    /// The project that gets metrics and traces.
    pub telemetry_project: Option<String>,
    pub telemetry_prefix: Option<String>,
    /// One request in so many is traced.
    pub telemetry_sample_rate: Option<i64>,
    pub disable_traces: Option<bool>,
    pub disable_metrics: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Status {
    /// `UpToDate`: every pod of every workload has this proxy, as it now is.
    conditions: Option<Vec<Condition>>,
    /// At most 100, those that are not up to date among them.
    #[serde(rename = "WorkloadStatus")]
    workloads: Option<Vec<WorkloadStatus>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct WorkloadStatus {
    #[schemars(extend("enum" = ["Pod", "Deployment", "StatefulSet", "ReplicaSet", "DaemonSet", "Job", "CronJob"]))]
    kind: Option<String>,
    version: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    conditions: Vec<Condition>,
}
