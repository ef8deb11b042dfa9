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
    /// Also serves the Ingresses that name no class.
    #[serde(default)]
    pub watch_ingress_without_class: bool,
    /// Serves only the Ingresses in this namespace.
    pub watch_namespace: Option<Label>,
    /// Serves only the Ingresses in namespaces with these labels.
    #[serde(default)]
    pub watch_namespace_selector: Selector,
    /// The prefix of the annotations. By default `nginx.ingress.kubernetes.io`.
    pub annotations_prefix: Option<AnnotationPrefix>,
    /// Checks the values of annotations as ingress-nginx does. On by default.
    pub enable_annotation_validation: Option<bool>,
    /// The Secret with the certificate for hosts that have none.
    #[serde(rename = "defaultSSLCertificate")]
    pub default_ssl_certificate: Option<NamespacedName>,
    /// The Service for requests that no Ingress matches.
    pub default_backend_service: Option<NamespacedName>,
    /// Honours the annotation `ssl-passthrough`.
    #[serde(default, rename = "enableSSLPassthrough")]
    pub enable_ssl_passthrough: bool,
    /// As the controller's flag `--disable-catch-all`.
    #[serde(default)]
    pub disable_catch_all: bool,
    /// The ConfigMap that maps TCP ports to Services.
    pub tcp_services_config_map: Option<NamespacedName>,
    /// The ConfigMap that maps UDP ports to Services.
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
