//! One class of Ingresses that is served as ingress-nginx would, and which Ingresses belong to it.

use std::collections::BTreeMap;

use troupe_actors::{Derived, Index, Key, View};

use super::config_map::ControllerConfig;
use crate::api::Problem;
use crate::api::core::Namespace;
use crate::api::ingress::Ingress;
use crate::config::{GatewaySettings, IngressNginx, Section};
use crate::gateway::ir::{Ports, RouteProtocol, Semantics, ServicePort, Socket, Transport, Wildcard};
use crate::gateway::resolve::data_plane::DataPlaneRef;

pub const SEMANTICS: Semantics = Semantics {
    protocol: RouteProtocol::Http,
    wildcard: Wildcard::OneLabel,
    ports: Ports::Web,
    uses_backend_tls: false,
    is_native: false,
    follows_nginx: true,
};

/// It is published under the class's name.
#[derive(PartialEq)]
pub struct NginxClass {
    pub flags: IngressNginx,
    pub data_plane: Result<DataPlaneRef, Problem>,
    /// The ports that its proxy needs.
    pub sockets: BTreeMap<Socket, Transport>,
    /// What is wrong with its flags and ConfigMaps.
    pub problems: Vec<Problem>,
    pub(super) config: ControllerConfig,
    pub(super) default_backend: Option<ServicePort>,
}

impl Derived for NginxClass {}

impl NginxClass {
    pub const BY_GATEWAY: Index<Self> = Index::new("gateway", |class| vec![class.flags.gateway.key()]);
}

/// The first entry of `gateway.ingressNginx` whose controller would serve an Ingress.
pub fn class_of<'a>(view: &View<'a>, key: &Key, ingress: &Ingress) -> Option<&'a IngressNginx> {
    let annotation = ingress.metadata.annotations.get("kubernetes.io/ingress.class");
    GatewaySettings::of(view).ingress_nginx.iter().find(|flags| {
        let is_named = match (&ingress.spec.ingress_class_name, annotation) {
            (Some(name), _) => **name == *flags.class_name,
            (None, Some(name)) => name == flags.ingress_class.as_deref().unwrap_or(&flags.class_name),
            (None, None) => flags.watch_ingress_without_class,
        };
        let (selector, namespace) =
            (&flags.watch_namespace_selector, || view.get::<Namespace>(&Key::global(key.namespace())));
        is_named
            && flags.watch_namespace.as_ref().is_none_or(|only| **only == *key.namespace())
            && (selector.is_empty() || namespace().is_some_and(|it| selector.matches(&it.metadata.labels)))
            && !(flags.disable_catch_all && ingress.spec.default_backend.is_some())
    })
}
