//! The settings, in their `v1` form. Doc comments on the types become the CRD's descriptions.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU16;
use std::sync::LazyLock;

use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use serde_path_to_error::Segment;

use super::app_routing::AppRoutingSettings;
use super::cloud_sql::CloudSqlSettings;
use super::ingress_nginx::IngressNginx;
use super::proxy::{Managed, ProxyImages};
use super::values::{Ca, ControllerName, ExternalName, ForeignCrd, Label, Name, SharedHostname, UrlPath};
use crate::api::Condition;
use crate::api::selector::Selector;

/// Settings by module. One that is left out has the value from `--config`, or else its default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "troupe.dev", version = "v1", kind = "OperatorConfig", root = "Whole", namespaced)]
#[kube(status = "Status", doc = "troupe's settings. There is one, called troupe, in the operator's namespace.")]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Spec {
    pub gateway: GatewaySettings,
    pub guard: GuardSettings,
    pub cloud_sql: CloudSqlSettings,
    pub app_routing: AppRoutingSettings,
}

/// Gateway API, pushed to proxies.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GatewaySettings {
    /// Stops all of this module's writes and pushes. Proxies keep what they hold; one that restarts stays empty.
    pub paused: bool,
    /// Which GatewayClasses are troupe's. By default `apisix.apache.org/apisix-ingress-controller`.
    pub controller_name: ControllerName,
    /// Demands a ReferenceGrant for every reference across namespaces, from APISIX's kinds too. On by default.
    pub strict_references: bool,
    /// The hostnames that several namespaces may use on one proxy. `*` is all, and `_` the rules that name no host.
    pub shared_hostnames: Vec<SharedHostname>,
    /// What an ExternalName Service, an FQDN endpoint or an external node may name. None by default, and `*` is all.
    pub external_names: Vec<ExternalName>,
    /// The external names whose certificate need not be verified. APISIX can verify none.
    pub unverified_external_names: Vec<ExternalName>,
    /// The namespaces, besides a proxy's own, whose objects may run code in APISIX or read its environment.
    pub trusted_namespaces: Vec<Label>,
    /// Only routes, Gateways and APISIX's kinds in namespaces with these labels are served. By default all are.
    pub namespace_selector: Selector,
    /// Has no GatewayClass be troupe's, which leaves Ingress and APISIX's kinds.
    #[serde(rename = "disableGatewayAPI")]
    pub disable_gateway_api: bool,
    /// Starts no proxies. Set in `--config` it cannot be undone here, and troupe needs no permission to run any.
    pub disable_managed_proxies: bool,
    pub proxy_images: ProxyImages,
    pub proxy_defaults: Managed,
    /// The Ingress classes that are served as ingress-nginx would serve them.
    #[schemars(length(max = 64))]
    pub ingress_nginx: Vec<IngressNginx>,
}

impl Default for GatewaySettings {
    fn default() -> Self {
        Self {
            paused: false,
            controller_name: ControllerName::default(),
            strict_references: true,
            shared_hostnames: Vec::new(),
            external_names: Vec::new(),
            unverified_external_names: Vec::new(),
            trusted_namespaces: Vec::new(),
            namespace_selector: Selector::default(),
            disable_gateway_api: false,
            disable_managed_proxies: false,
            proxy_images: ProxyImages::default(),
            proxy_defaults: Managed::default(),
            ingress_nginx: Vec::new(),
        }
    }
}

/// Admission policies and CRD conversion that repair themselves.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GuardSettings {
    /// Stops all of this module's repairs. Its policies stay in force.
    pub paused: bool,
    /// Has the API server refuse writes from troupe's pods unless they hold the Lease. On by default.
    pub fence: bool,
    /// Other operators' CRDs to guard. troupe's role must let it read and patch each.
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub crds: Vec<GuardedCrd>,
}

impl Default for GuardSettings {
    fn default() -> Self {
        Self { paused: false, fence: true, crds: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GuardedCrd {
    /// The CRD, such as `widgets.example.com`.
    pub name: ForeignCrd,
    /// Where its operator runs. New objects of a namespaced kind are refused everywhere else.
    pub namespace: Label,
    pub conversion: Option<Conversion>,
}

/// The conversion webhook to keep wired. Without this, the CRD's conversion is left alone.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Conversion {
    /// The Service, in `namespace`.
    pub service: Label,
    /// 443 by default.
    #[schemars(with = "Option<i32>", range(min = 1, max = 65535))]
    pub port: Option<NonZeroU16>,
    /// `/convert` by default.
    #[serde(default)]
    pub path: UrlPath,
    /// Where `caBundle` comes from; by default, as for troupe's own. `Secret` copies the Secret's `ca.crt`.
    pub ca: Option<Ca>,
    /// The Secret, or cert-manager's Certificate. By default the Service's name and `-cert`.
    pub certificate: Option<Name>,
}

/// What troupe made of the settings.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// `Accepted`: the spec is valid. `GatewayReady` and the like: that module is doing all of its work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Vec<Condition>,
    /// The last valid spec, in its `v1` form. It stays in force while the spec is not valid.
    #[schemars(with = "Option<Anything>", extend("x-kubernetes-preserve-unknown-fields" = true))]
    last_valid: Option<Json>,
}

#[derive(JsonSchema)]
struct Anything {}

/// A setting that cannot be used.
#[derive(Debug, PartialEq)]
pub struct Invalid {
    /// The path below `spec`: field names, and positions in lists.
    pub path: Vec<String>,
    pub message: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("spec")?;
        for segment in &self.path {
            if segment.parse::<usize>().is_ok() { write!(f, "[{segment}]")? } else { write!(f, ".{segment}")? }
        }
        write!(f, ": {}", self.message)
    }
}

pub fn decode<T: DeserializeOwned>(json: Json) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        let path = error.path().iter().map(|segment| match segment {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        });
        Invalid { path: path.collect(), message: error.inner().to_string() }
    })
}

impl Spec {
    /// The names of the settings in each section, from the `v1` schema.
    pub fn fields() -> &'static BTreeMap<String, Vec<String>> {
        static FIELDS: LazyLock<BTreeMap<String, Vec<String>>> = LazyLock::new(|| {
            let crd = json!(Whole::crd());
            let properties = |schema: &Json| schema["properties"].as_object().cloned().unwrap_or_default().into_iter();
            let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
            properties(spec)
                .map(|(name, section)| (name, properties(&section).map(|(field, _)| field).collect()))
                .collect()
        });
        &FIELDS
    }

    /// Merges `over` into `base` and validates the result. Lists are replaced whole, and a null restores the default.
    pub fn layered(base: &Json, over: &Json) -> Result<Self, Invalid> {
        let mut merged = base.clone();
        if !over.is_null() {
            json_patch::merge(&mut merged, over);
        }
        // serde would decode a list as a struct, by position, so lists are refused here.
        let sections = merged.as_object().into_iter().flatten().map(|(name, section)| (vec![name.clone()], section));
        if let Some((path, _)) = [(Vec::new(), &merged)].into_iter().chain(sections).find(|(_, part)| part.is_array()) {
            return Err(Invalid { path, message: "expected a map, not a list".into() });
        }
        let spec: Self = decode(merged)?;
        // An invalid selector would match no namespace, and every proxy would lose its routes.
        if let Some(message) = spec.gateway.namespace_selector.problem() {
            return Err(Invalid { path: vec!["gateway".into(), "namespaceSelector".into()], message });
        }
        if let Some(message) = spec.gateway.proxy_defaults.validation_error() {
            return Err(Invalid { path: vec!["gateway".into(), "proxyDefaults".into()], message });
        }
        let classes = &spec.gateway.ingress_nginx;
        for (position, class) in classes.iter().enumerate() {
            // Two controllers never shared their hosts or their settings.
            let is_like = |other: &IngressNginx| other.class_name == class.class_name || other.gateway == class.gateway;
            let repeated = classes[..position]
                .iter()
                .any(is_like)
                .then(|| "an earlier entry has the same className or gateway".into());
            if let Some(message) = repeated.or(class.watch_namespace_selector.problem()) {
                return Err(Invalid {
                    path: vec!["gateway".into(), "ingressNginx".into(), position.to_string()],
                    message,
                });
            }
        }
        if let Some((field, message)) = spec.app_routing.problem() {
            return Err(Invalid { path: vec!["appRouting".into(), field.into()], message: message.into() });
        }
        let crds = &spec.guard.crds;
        match (1..crds.len()).find(|at| crds[..*at].iter().any(|earlier| earlier.name == crds[*at].name)) {
            Some(at) => Err(Invalid {
                path: vec!["guard".into(), "crds".into(), at.to_string(), "name".into()],
                message: format!("{} is listed twice", &*crds[at].name),
            }),
            None => Ok(spec),
        }
    }
}
