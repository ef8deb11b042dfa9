//! The kinds that hold only plugins.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Status;
use super::resource::resource;
use crate::api::Anything;

resource!(ApisixGlobalRule(GlobalRuleSpec) = "v2", "ApisixGlobalRule", "apisixglobalrules");
resource!(ApisixPluginConfig(ApisixPluginConfigSpec) = "v2", "ApisixPluginConfig", "apisixpluginconfigs");
resource!(PluginConfig(PluginConfigSpec) = "v1alpha1", "PluginConfig", "pluginconfigs");

/// The plugins, and the APISIX that runs them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v2", kind = "ApisixGlobalRule", shortname = "agr", namespaced)]
#[kube(root = "WholeGlobalRule", status = "Status", doc = "Plugins that an APISIX runs for every request.")]
#[serde(rename_all = "camelCase")]
pub struct GlobalRuleSpec {
    /// The IngressClass whose proxy runs them. Without one, the default class.
    pub ingress_class_name: Option<String>,
    pub plugins: Vec<Switchable>,
}

/// The plugins, and who may use them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v2", kind = "ApisixPluginConfig", shortname = "apc", namespaced)]
#[kube(
    root = "WholeApisixPluginConfig",
    status = "Status",
    doc = "Plugins for the Ingresses and ApisixRoutes that name this."
)]
#[serde(rename_all = "camelCase")]
pub struct ApisixPluginConfigSpec {
    /// If this is another controller's IngressClass, the plugins cannot be used.
    pub ingress_class_name: Option<String>,
    pub plugins: Vec<Switchable>,
}

/// One plugin. Of two with one name, the later counts.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("required" = ["enable", "name"]))]
pub struct Switchable {
    pub name: String,
    /// It is left out if this is false.
    #[serde(default = "yes")]
    pub enable: bool,
    /// Its settings, as APISIX takes them.
    pub config: Option<Anything>,
    /// A Secret in this namespace, whose keys replace settings. A key with dots in it is a path.
    pub secret_ref: Option<String>,
}

fn yes() -> bool {
    true
}

/// The plugins.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "apisix.apache.org", version = "v1alpha1", kind = "PluginConfig", namespaced)]
#[kube(root = "WholePluginConfig", doc = "Plugins for the rules that name this in an ExtensionRef filter.")]
pub struct PluginConfigSpec {
    pub plugins: Vec<Plugin>,
}

/// One plugin. Of two with one name, the later counts.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plugin {
    pub name: String,
    /// Its settings, as APISIX takes them.
    pub config: Option<Anything>,
    pub secret_ref: Option<SecretRef>,
}

/// A Secret in this namespace, whose keys replace settings. A key with dots in it is a path.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretRef {
    pub name: String,
}

/// One plugin. Of two with one name, the later counts.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Literal {
    pub name: String,
    /// Its settings, as APISIX takes them.
    pub config: Option<Anything>,
}
