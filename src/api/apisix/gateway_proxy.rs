//! GatewayProxy.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::resource::resource;
use crate::api::Anything;

resource!(GatewayProxy(GatewayProxySpec) = "v1alpha1", "GatewayProxy", "gatewayproxies");

/// How to reach an APISIX that is already running, and what it does for every request.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v1alpha1", kind = "GatewayProxy", plural = "gatewayproxies")]
#[kube(root = "Whole", namespaced, doc = "An APISIX that serves the Gateways and IngressClasses that name it.")]
#[serde(rename_all = "camelCase")]
#[schemars(extend("required" = ["provider"]))]
pub struct GatewayProxySpec {
    #[schemars(with = "Provider")]
    pub provider: Option<Provider>,
    /// Plugins that run for every request.
    pub plugins: Option<Vec<Plugin>>,
    /// Each plugin's shared settings, by its name.
    pub plugin_metadata: Option<BTreeMap<String, Anything>>,
    /// The IP addresses or hostnames that Gateways and Ingresses report.
    pub status_address: Option<Vec<String>>,
    /// The proxy's Service, as `namespace/name`. It maps listener ports to the proxy's own, and gives the addresses
    /// where `statusAddress` is empty.
    pub publish_service: Option<String>,
}

/// Prints no fields, because the spec can hold the admin key.
impl std::fmt::Debug for GatewayProxySpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GatewayProxySpec").finish_non_exhaustive()
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Plugin {
    pub name: Option<String>,
    /// It is off unless this is true.
    pub enabled: Option<bool>,
    pub config: Option<Anything>,
}

/// Where the configuration goes.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self.type == 'ControlPlane' ? has(self.controlPlane) : true", "message": "set controlPlane"},
]))]
pub struct Provider {
    r#type: ProviderType,
    pub control_plane: Option<ControlPlane>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
enum ProviderType {
    ControlPlane,
}

/// APISIX's Admin API.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.endpoints) != has(self.service)", "message": "set either endpoints or service"},
    {"rule": "oldSelf == null || (!has(self.mode) && !has(oldSelf.mode)) || self.mode == oldSelf.mode", "message": "mode cannot be changed"},
]))]
pub struct ControlPlane {
    /// `apisix` if the instances share an etcd, so that one of a Service's pods will do; or `apisix-standalone`.
    pub mode: Option<String>,
    /// The admin URL of each instance.
    #[schemars(length(min = 1))]
    pub endpoints: Option<Vec<String>>,
    pub service: Option<AdminService>,
    /// Whether an `https` endpoint's certificate is checked. It is not unless this is true.
    pub tls_verify: Option<bool>,
    pub auth: Auth,
}

/// A Service in this namespace whose pods are the instances, reached over plain HTTP.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct AdminService {
    pub name: String,
    /// 9180 by default.
    #[schemars(with = "Option<i32>", range(min = 1, max = 65535))]
    pub port: Option<u16>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self.type == 'AdminKey' ? has(self.adminKey) : true", "message": "set adminKey"},
]))]
pub struct Auth {
    r#type: AuthType,
    pub admin_key: Option<AdminKey>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
enum AuthType {
    AdminKey,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.value) != has(self.valueFrom)", "message": "set either value or valueFrom"},
]))]
pub struct AdminKey {
    /// The key itself, which anybody who may read this object can then see.
    pub value: Option<String>,
    pub value_from: Option<KeySource>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeySource {
    pub secret_key_ref: Option<SecretKey>,
}

/// One key of a Secret in this namespace.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretKey {
    pub name: String,
    pub key: String,
}
