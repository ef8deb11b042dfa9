//! The Ingress classes that are served as ingress-nginx would. Doc comments on the types become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::Key;

use super::values::{AnnotationPrefix, Label, Name, Word};
use crate::api::selector::Selector;

/// One controller of ingress-nginx. The fields after `publishStatus` stand for its flags of the same names.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct IngressNginx {
    /// The Ingresses' `ingressClassName`. The IngressClass need not exist.
    pub class_name: Name,
    /// The Gateway whose proxy and address serve them, on ports 80 and 443.
    pub gateway: NamespacedName,
    /// The controller's ConfigMap.
    pub config_map: Option<NamespacedName>,
    /// Writes the Gateway's address in the Ingresses' status. Leave it off while ingress-nginx writes its own.
    #[serde(default)]
    pub publish_status: bool,
    /// The value of the annotation `kubernetes.io/ingress.class`. By default it is `className`.
    pub ingress_class: Option<Word>,
    #[serde(default)]
    pub watch_ingress_without_class: bool,
    pub watch_namespace: Option<Label>,
    #[serde(default)]
    pub watch_namespace_selector: Selector,
    /// `nginx.ingress.kubernetes.io` by default.
    pub annotations_prefix: Option<AnnotationPrefix>,
    /// On by default.
    pub enable_annotation_validation: Option<bool>,
    #[serde(rename = "defaultSSLCertificate")]
    pub default_ssl_certificate: Option<NamespacedName>,
    pub default_backend_service: Option<NamespacedName>,
    #[serde(default, rename = "enableSSLPassthrough")]
    pub enable_ssl_passthrough: bool,
    #[serde(default)]
    pub disable_catch_all: bool,
    pub tcp_services_config_map: Option<NamespacedName>,
    pub udp_services_config_map: Option<NamespacedName>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamespacedName {
    pub namespace: Label,
    pub name: Name,
}

impl NamespacedName {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

impl IngressNginx {
    pub const DEFAULT_PREFIX: &str = "nginx.ingress.kubernetes.io";

    pub fn prefix(&self) -> &str {
        self.annotations_prefix.as_deref().unwrap_or(Self::DEFAULT_PREFIX)
    }
}
