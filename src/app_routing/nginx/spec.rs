//! NginxIngressController. Doc comments here become the CRD's descriptions.

use std::collections::BTreeMap;

use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use troupe_actors::{Kind, Resource};

use crate::api::{Condition, Resources, nullable};
use crate::app_routing::schema::{DnsName, Managed, VERSION};

pub const DEFAULT_CLASS: &str = "webapprouting.kubernetes.azure.com";
pub const DEFAULT_NAME: &str = "nginx";

#[derive(PartialEq, Deserialize)]
pub struct Nginx {
    pub spec: Spec,
    #[serde(default, deserialize_with = "nullable")]
    pub status: NginxStatus,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NginxStatus {
    pub collision_count: Option<u8>,
}

impl Resource for Nginx {
    const KIND: Kind = Kind::global(VERSION, "NginxIngressController", "nginxingresscontrollers");
    const FROZEN_BY_PAUSE: bool = true;
}

pub fn crd() -> Json {
    let mut crd = json!(Whole::crd());
    let spec = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["default"] = ["controllerNamePrefix", "ingressClassName"]
        .into_iter()
        .map(|name| (name, spec["properties"][name]["default"].clone()))
        .collect();
    crd
}

/// One nginx, with its class and its load balancer.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "approuting.kubernetes.azure.com",
    version = "v1alpha1",
    kind = "NginxIngressController",
    root = "Whole"
)]
#[kube(status = "Status", shortname = "nic", doc = "An ingress-nginx that troupe runs.")]
#[kube(printcolumn = r#"{"name": "IngressClass", "type": "string", "jsonPath": ".spec.ingressClassName"}"#)]
#[kube(printcolumn = r#"{"name": "ControllerNamePrefix", "type": "string", "jsonPath": ".spec.controllerNamePrefix"}"#)]
#[kube(
    printcolumn = r#"{"name": "Available", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Available\")].status"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The IngressClass that it makes and serves.
    #[schemars(extend("default" = "nginx.approuting.kubernetes.azure.com"))]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed"}]))]
    pub ingress_class_name: DnsName,
    /// Its objects are called this, with a number.
    #[schemars(length(min = 1, max = 60), pattern("^[a-z0-9][-a-z0-9]*[a-z0-9]$"), extend("default" = "nginx"))]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed"}]))]
    pub controller_name_prefix: String,
    /// For its Service.
    pub load_balancer_annotations: Option<BTreeMap<String, String>>,
    /// The only addresses that may reach it.
    pub load_balancer_source_ranges: Option<Vec<String>>,
    #[serde(rename = "defaultSSLCertificate")]
    pub default_certificate: Option<DefaultCertificate>,
    /// It answers what no Ingress does.
    pub default_backend_service: Option<Named>,
    /// Statuses for which the default backend's page is shown.
    #[serde(rename = "customHTTPErrors")]
    pub custom_errors: Option<Vec<i32>>,
    pub scaling: Option<Scaling>,
    /// Closes port 80.
    pub http_disabled: Option<bool>,
    /// nginx's `log-format-upstream`.
    pub log_format: Option<String>,
    /// Lets Ingresses pass TLS on to their backends.
    #[serde(rename = "enableSSLPassthrough")]
    pub passthrough: Option<bool>,
    /// In place of the registry's.
    pub image: Option<String>,
    /// In place of the default requests.
    #[schemars(with = "Option<Resources>")]
    resources: Option<Json>,
    /// Besides that for system nodes.
    pub tolerations: Option<Vec<Toleration>>,
    pub node_selector: Option<BTreeMap<String, String>>,
    /// Entries for nginx's ConfigMap, which win over troupe's.
    pub config: Option<BTreeMap<String, String>>,
    /// Further ports of the load balancer, each passed on to a Service.
    pub streams: Option<Vec<Stream>>,
}

impl Spec {
    /// Parses `spec.resources`. This is not done while decoding, because the schema allows any quantity, and a
    /// controller that did not decode would stop serving its class.
    pub fn resources(&self) -> Result<Option<Resources>, String> {
        let read = self.resources.as_ref().map(serde_path_to_error::deserialize).transpose();
        read.map_err(|error| format!("spec.resources.{error}"))
    }

    pub fn vault_uri(&self) -> Option<&str> {
        crate::api::non_empty(&self.default_certificate.as_ref()?.key_vault_uri)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Named {
    pub name: DnsName,
    pub namespace: DnsName,
}

impl std::fmt::Display for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", &*self.namespace, &*self.name)
    }
}

/// For hosts that have none of their own. It is in a Secret, or in Key Vault.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("maxProperties" = 2, "x-kubernetes-validations" = [
    {"rule": "!has(self.keyVaultURI) || isURL(self.keyVaultURI)", "message": "keyVaultURI must be a URL"},
    {"rule": "!self.forceSSLRedirect || has(self.secret) || has(self.keyVaultURI)", "message": "forceSSLRedirect needs a certificate"},
]))]
pub struct DefaultCertificate {
    pub secret: Option<Named>,
    #[serde(rename = "keyVaultURI")]
    key_vault_uri: Option<String>,
    /// Sends every HTTP request to HTTPS.
    #[serde(default, rename = "forceSSLRedirect")]
    pub force_redirect: bool,
}

/// For its autoscaler.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",
    "message": "minReplicas must be at most maxReplicas",
}]))]
pub struct Scaling {
    /// 2 by default.
    #[schemars(range(min = 1))]
    pub min_replicas: Option<i32>,
    /// 100 by default.
    #[schemars(range(min = 1))]
    pub max_replicas: Option<i32>,
    /// A pod is added at 55, 70 or 80 percent of the CPU that is requested. By default `balanced`.
    #[schemars(extend("enum" = ["rapid", "balanced", "steady"]))]
    pub threshold: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Toleration {
    key: Option<String>,
    operator: Option<String>,
    value: Option<String>,
    effect: Option<String>,
    toleration_seconds: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stream {
    #[schemars(range(min = 1, max = 65535))]
    pub port: i32,
    #[schemars(extend("enum" = ["TCP", "UDP"], "default" = "TCP"))]
    pub protocol: String,
    pub service: Named,
    #[schemars(range(min = 1, max = 65535))]
    pub service_port: i32,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// `Available` sums up `IngressClassReady` and `ControllerAvailable`. `Progressing` says what is in the way.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Option<Vec<Condition>>,
    controller_replicas: Option<i32>,
    controller_ready_replicas: Option<i32>,
    controller_available_replicas: Option<i32>,
    controller_unavailable_replicas: Option<i32>,
    /// The number in its objects' names.
    #[schemars(range(max = 5))]
    collision_count: Option<i32>,
    managed_resource_refs: Option<Vec<Managed>>,
}
