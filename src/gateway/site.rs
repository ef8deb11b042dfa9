//! What a Gateway of ours offers to routes. Routes read this rather than the Gateway, and its status reads both.

use troupe_actors::{Fact, Key, Needs, Plan, Reconciler, Resource, View};

use super::data_plane::{self, DataPlane};
use super::engine::EngineKind;
use super::{Problem, class};
use crate::api::gateway::{Gateway, GatewayClass, Listener, RouteKind, RouteNamespaces};
use crate::api::http_route::HttpRoute;
use crate::config::GatewaySettings;

/// Published, under the Gateway's key, only for Gateways of our classes.
#[derive(Debug, PartialEq)]
pub struct Site {
    pub plane: Result<(Key, EngineKind), Problem>,
    pub doors: Vec<Door>,
}

impl Fact for Site {}

/// A listener, checked.
#[derive(Debug, PartialEq)]
pub struct Door {
    pub name: Box<str>,
    /// What the routes attached here are counted under.
    pub id: Key,
    pub port: u16,
    pub hostname: Option<Box<str>>,
    pub namespaces: RouteNamespaces,
    /// The route kinds that it asks for and can have.
    pub kinds: Vec<RouteKind>,
    pub invalid_kinds: Option<Problem>,
    pub unsupported: Option<Problem>,
    pub conflict: Option<Problem>,
}

impl Door {
    /// Why it carries no traffic. Routes can still attach to it.
    pub fn problem(&self) -> Option<&Problem> {
        self.unsupported.as_ref().or(self.conflict.as_ref())
    }

    fn new(gateway: &Key, listener: &Listener, all: &[Listener]) -> Self {
        let is_http = *listener.protocol == *"HTTP";
        let supported = is_http.then_some(HttpRoute::KIND);
        let asked = &listener.allowed_routes.kinds;
        let allowed = supported.filter(|kind| asked.is_empty() || asked.iter().any(|asked| asked.is(*kind)));
        let invalid = asked.iter().find(|asked| !supported.is_some_and(|kind| asked.is(kind)));
        let unsupported = || format!("Protocol {} is not supported; use HTTP", listener.protocol);
        Self {
            name: listener.name.clone(),
            id: gateway.sibling(&format!("{}/{}", gateway.name(), listener.name)),
            port: listener.port,
            hostname: listener.hostname.clone(),
            namespaces: listener.allowed_routes.namespaces.clone(),
            kinds: allowed.map(RouteKind::of).into_iter().collect(),
            invalid_kinds: invalid.map(|RouteKind { group, kind }| {
                Problem::new("InvalidRouteKinds", format!("{kind}.{group} cannot attach to this listener"))
            }),
            unsupported: (!is_http).then(|| Problem::new("UnsupportedProtocol", unsupported())),
            conflict: all
                .iter()
                .filter(|other| other.name != listener.name)
                .find_map(|other| conflict(listener, other)),
        }
    }
}

/// Conflicting listeners have no winner.
fn conflict(listener: &Listener, other: &Listener) -> Option<Problem> {
    // HTTPS and TLS can share a port, told apart by SNI. UDP ports are a separate set.
    let family = |listener: &Listener| match &*listener.protocol {
        "HTTP" => Some("HTTP"),
        "HTTPS" | "TLS" => Some("TLS"),
        "TCP" => Some("TCP"),
        _ => None,
    };
    let (own, theirs) = family(listener).zip(family(other)).filter(|_| listener.port == other.port)?;
    if own != theirs {
        Some(Problem::new("ProtocolConflict", format!("Listener {} uses this port for {}", other.name, other.protocol)))
    } else if listener.hostname == other.hostname {
        Some(Problem::new("HostnameConflict", format!("Listener {} has the same port and hostname", other.name)))
    } else {
        None
    }
}

pub struct Sites;

impl Reconciler for Sites {
    type Object = Gateway;
    const NAME: &str = "gateway";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<GatewaySettings>().watch::<GatewayClass>().watch::<DataPlane>().publish::<Site>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(gateway) = view.get::<Gateway>(key) else { return plan };
        let class_key = Key::global(&gateway.spec.gateway_class_name);
        let Some(class) = class::ours(view, &class_key) else { return plan };

        let plane = match (&gateway.spec.infrastructure.parameters_ref, &class.spec.parameters_ref) {
            (Some(own), _) => data_plane::find(view, own, Some(key.namespace())),
            (None, Some(default)) => data_plane::find(view, default, None),
            (None, None) => Err(Problem::new(
                "Pending",
                "No proxy is named: set spec.infrastructure.parametersRef, or the class's parametersRef, to a DataPlane",
            )),
        };
        let listeners = &gateway.spec.listeners;
        let doors = listeners.iter().map(|listener| Door::new(key, listener, listeners)).collect();
        plan.publish(key.clone(), Site { plane: plane.map(|plane| (plane.key.clone(), plane.spec.engine)), doors });
        plan
    }
}
