//! Which proxy a Gateway uses, and what it takes there. Of one namespace's Gateways that cannot share something, the
//! oldest has it. Between namespaces, [`ownership`](crate::gateway::ownership) decides.

use std::collections::BTreeMap;

use jiff::Timestamp;
use troupe_actors::{Derived, Index, Key, Needs, Object, Plan, Reconciler, View};

use super::door::{arrange, transport};
use super::member::{self, Member};
use crate::api::gateway::{Gateway, GatewayClass, Listener};
use crate::config::{GatewaySettings, Section};
use crate::gateway::data_plane::{self, PlaneRef, Use};
use crate::gateway::engine::EngineKind;
use crate::gateway::ingress::Serving;
use crate::gateway::model::{Socket, Transport, WEB_PORTS};
use crate::gateway::{Problem, class, hostname};

/// Published under the key of every Gateway of our classes.
#[derive(PartialEq)]
pub struct Claim {
    pub plane: Result<PlaneRef, Problem>,
    /// The ports that its listeners and those of its sets ask for, each with the first protocol that does.
    pub sockets: BTreeMap<Socket, Transport>,
    name: Key,
    created: Timestamp,
    terms: Vec<Key>,
}

impl Derived for Claim {}

const BY_TERM: Index<Claim> = Index::new("term", |claim| claim.terms.clone());

impl Claim {
    /// By the Gateway's name alone, in whatever namespace.
    pub const BY_NAME: Index<Self> = Index::new("name", |claim| vec![claim.name.clone()]);
}

const TRANSPORTS: [Transport; 6] =
    [Transport::Http, Transport::Https, Transport::Tcp, Transport::Udp, Transport::Tls, Transport::Passthrough];

fn port_term(plane: &PlaneRef, port: u16, transport: Transport) -> Key {
    plane.key.sibling(&format!("{} {} {transport:?}", plane.key.name(), plane.ports.real(port)))
}

/// APISIX checks clients by hostname alone, on every port.
fn name_term(plane: &PlaneRef, listener: &Listener, is_checked: bool) -> Option<Key> {
    let hostname =
        listener.hostname.as_ref().filter(|_| transport(listener).is_some_and(Transport::needs_certificate))?;
    let port = if plane.engine == EngineKind::Apisix { 0 } else { plane.ports.real(listener.port) };
    Some(plane.key.sibling(&format!("{} {port} {hostname} {is_checked}", plane.key.name())))
}

pub(super) fn is_checked(gateway: &Gateway, listener: &Listener) -> bool {
    gateway.spec.validation(listener).is_some_and(|validation| !validation.lets_everybody_in())
}

/// Declares what [`contested`] reads.
pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<Claim>().index(&BY_TERM).read::<Serving>().index(&Serving::BY_PLANE);
}

/// Why an older Gateway on the same proxy keeps a listener from being served. It is not named: it may be a stranger's.
pub fn contested(view: &View<'_>, plane: &PlaneRef, gateway: &Object<Gateway>, listener: &Listener) -> Option<Problem> {
    let is_taken = |term: Key, is_shared: bool| {
        let mut rivals =
            view.find(&BY_TERM, &term).filter(|(key, _)| is_shared || key.namespace() == gateway.key.namespace());
        rivals.any(|(key, claim)| (claim.created, key) < (gateway.meta.created, &gateway.key))
    };
    let (own, port) = (transport(listener)?, listener.port);
    let is_for_ingresses = WEB_PORTS.iter().any(|(theirs, _)| plane.ports.real(*theirs) == plane.ports.real(port));
    if own == Transport::Tcp && is_for_ingresses && view.count(&Serving::BY_PLANE, &plane.key) > 0 {
        return Some(Problem::new("PortUnavailable", format!("This proxy serves Ingresses on port {port}")));
    }
    let mut rivals = TRANSPORTS.into_iter().filter(|other| !EngineKind::can_share(Some(plane.engine), own, *other));
    if rivals.any(|other| is_taken(port_term(plane, port, other), false)) {
        return Some(Problem::new(
            "PortUnavailable",
            format!("An older Gateway uses port {port} of this proxy for another protocol"),
        ));
    }
    let mut rivals = [true, false].into_iter().filter(|theirs| *theirs || is_checked(gateway, listener));
    let shared = &GatewaySettings::of(view).shared_hostnames;
    let is_shared = listener.hostname.as_ref().is_some_and(|name| hostname::is_listed(shared, name));
    rivals.any(|theirs| name_term(plane, listener, theirs).is_some_and(|term| is_taken(term, is_shared))).then(|| {
        Problem::new(
            "HostnameConflict",
            "An older Gateway on this proxy has this hostname, with other rules for client certificates",
        )
    })
}

/// The proxy that a Gateway or its class names; `None` if the class is another controller's.
pub fn plane_of(view: &View<'_>, key: &Key, gateway: &Gateway) -> Option<Result<PlaneRef, Problem>> {
    let class = class::ours(view, &Key::global(&gateway.spec.gateway_class_name))?;
    let own = gateway
        .spec
        .infrastructure
        .parameters_ref
        .as_ref()
        .map(|own| data_plane::find(view, own, Some(key.namespace())));
    let plane = own.or_else(|| data_plane::of_class(view, class)).unwrap_or_else(|| {
        let how =
            "set spec.infrastructure.parametersRef, or the class's parametersRef, to a DataPlane or a GatewayProxy";
        Err(Problem::new("Pending", format!("No proxy is named: {how}")))
    });
    Some(plane.map(|plane| plane.serving(key)))
}

pub struct Claims;

impl Reconciler for Claims {
    type Object = Gateway;
    const NAME: &str = "gateway-claim";

    fn needs(&self, needs: &mut Needs<'_>) {
        member::needs(needs);
        data_plane::needs(needs.watch::<GatewayClass>().publish::<Claim>().publish::<Use>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(gateway) = view.get::<Gateway>(key) else { return plan };
        let Some(plane) = plane_of(view, key, gateway) else { return plan };
        let (mut terms, mut sockets) = (Vec::new(), BTreeMap::new());
        let used = match &gateway.spec.infrastructure.parameters_ref {
            Some(own) => Use::of(view, own, Some(key.namespace())),
            None => class::ours(view, &Key::global(&gateway.spec.gateway_class_name))
                .and_then(|class| Use::of(view, class.spec.parameters_ref.as_ref()?, None)),
        };
        if let Some(used) = used {
            plan.publish(key.clone(), used);
        }
        if let Ok(plane) = &plane {
            for listener in arrange(view, gateway, &Member::all(view, gateway), Some(plane)).1 {
                let Some(transport) = transport(listener).filter(|transport| plane.engine.carries(*transport)) else {
                    continue;
                };
                sockets.entry((listener.port, transport == Transport::Udp)).or_insert(transport);
                terms.push(port_term(plane, listener.port, transport));
                terms.extend(name_term(plane, listener, is_checked(gateway, listener)));
            }
        }
        plan.publish(
            key.clone(),
            Claim { plane, sockets, name: Key::global(key.name()), created: gateway.meta.created, terms },
        );
        plan
    }
}
