//! Which proxy a Gateway uses, and what it takes there. Of one namespace's Gateways that cannot share something, the
//! oldest has it. Between namespaces, delivery decides.

use std::collections::BTreeMap;

use jiff::Timestamp;
use troupe_actors::{Derived, Index, Key, Needs, Object, Plan, Reconciler, View};

use super::listener::{arrange, is_checked, transport};
use super::owner::{self, ListenerOwner};
use crate::api::gateway::{Gateway, GatewayClass, Listener};
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{Socket, Transport, WEB_PORTS, hostname};
use crate::gateway::resolve::data_plane::{self, DataPlaneInUse, DataPlaneRef};
use crate::gateway::resolve::gateway_class;
use crate::gateway::resolve::ingress_class::IngressClassBinding;

/// Published under the key of every Gateway of our classes.
#[derive(PartialEq)]
pub struct GatewayBinding {
    pub data_plane: Result<DataPlaneRef, Problem>,
    /// The ports that its listeners and those of its sets ask for, each with the first protocol that does.
    pub sockets: BTreeMap<Socket, Transport>,
    name: Key,
    created: Timestamp,
    terms: Vec<Key>,
}

impl Derived for GatewayBinding {}

const BY_TERM: Index<GatewayBinding> = Index::new("term", |claim| claim.terms.clone());

impl GatewayBinding {
    /// By the Gateway's name alone, in whatever namespace.
    pub const BY_NAME: Index<Self> = Index::new("name", |claim| vec![claim.name.clone()]);
}

const TRANSPORTS: [Transport; 6] =
    [Transport::Http, Transport::Https, Transport::Tcp, Transport::Udp, Transport::Tls, Transport::Passthrough];

fn port_term(data_plane: &DataPlaneRef, port: u16, transport: Transport) -> Key {
    data_plane.key.sibling(&format!("{} {} {transport:?}", data_plane.key.name(), data_plane.ports.real(port)))
}

/// Some engines validate clients by hostname alone, on every port.
fn name_term(data_plane: &DataPlaneRef, listener: &Listener, is_checked: bool) -> Option<Key> {
    let hostname =
        listener.hostname.as_ref().filter(|_| transport(listener).is_some_and(Transport::needs_certificate))?;
    let port =
        if data_plane.capabilities().validates_clients_by_port { data_plane.ports.real(listener.port) } else { 0 };
    Some(data_plane.key.sibling(&format!("{} {port} {hostname} {is_checked}", data_plane.key.name())))
}

/// Declares what [`cross_gateway_conflict`] reads.
pub fn needs(needs: &mut Needs<'_>) {
    needs
        .read::<GatewayBinding>()
        .index(&BY_TERM)
        .read::<IngressClassBinding>()
        .index(&IngressClassBinding::BY_DATA_PLANE);
}

/// Why an older Gateway on the same proxy keeps a listener from being served. It is not named: it may be a stranger's.
pub fn cross_gateway_conflict(
    view: &View<'_>,
    data_plane: &DataPlaneRef,
    gateway: &Object<Gateway>,
    listener: &Listener,
) -> Option<Problem> {
    let is_taken = |term: Key, is_shared: bool| {
        let mut rivals =
            view.find(&BY_TERM, &term).filter(|(key, _)| is_shared || key.namespace() == gateway.key.namespace());
        rivals.any(|(key, claim)| (claim.created, key) < (gateway.meta.created, &gateway.key))
    };
    let (own, port) = (transport(listener)?, listener.port);
    let is_for_ingresses =
        WEB_PORTS.iter().any(|(theirs, _)| data_plane.ports.real(*theirs) == data_plane.ports.real(port));
    if own == Transport::Tcp && is_for_ingresses && view.count(&IngressClassBinding::BY_DATA_PLANE, &data_plane.key) > 0
    {
        return Some(Problem::new(Reason::PortUnavailable, format!("This proxy serves Ingresses on port {port}")));
    }
    let mut rivals = TRANSPORTS.into_iter().filter(|other| !data_plane.capabilities().can_share_port(own, *other));
    if rivals.any(|other| is_taken(port_term(data_plane, port, other), false)) {
        return Some(Problem::new(
            Reason::PortUnavailable,
            format!("An older Gateway uses port {port} of this proxy for another protocol"),
        ));
    }
    let mut rivals = [true, false].into_iter().filter(|theirs| *theirs || is_checked(gateway, listener));
    let shared = &GatewaySettings::of(view).shared_hostnames;
    let is_shared = listener.hostname.as_ref().is_some_and(|name| hostname::is_listed(shared, name));
    rivals.any(|theirs| name_term(data_plane, listener, theirs).is_some_and(|term| is_taken(term, is_shared))).then(
        || {
            Problem::new(
                Reason::HostnameConflict,
                "An older Gateway on this proxy has this hostname, with other rules for client certificates",
            )
        },
    )
}

/// The proxy that a Gateway or its class names; `None` if the class is another controller's.
pub fn data_plane_of(view: &View<'_>, key: &Key, gateway: &Gateway) -> Option<Result<DataPlaneRef, Problem>> {
    let class = gateway_class::find(view, &Key::global(&gateway.spec.gateway_class_name))?;
    let own = gateway
        .spec
        .infrastructure
        .parameters_ref
        .as_ref()
        .map(|own| data_plane::find(view, own, Some(key.namespace())));
    let data_plane = own.or_else(|| data_plane::of_class(view, class)).unwrap_or_else(|| {
        let how =
            "set spec.infrastructure.parametersRef, or the class's parametersRef, to a DataPlane or a GatewayProxy";
        Err(Problem::new(Reason::Pending, format!("No proxy is named: {how}")))
    });
    Some(data_plane.map(|data_plane| data_plane.for_gateway(key)))
}

pub struct GatewayBindings;

impl Reconciler for GatewayBindings {
    type Object = Gateway;
    const NAME: &str = "gateway-claim";

    fn needs(&self, needs: &mut Needs<'_>) {
        owner::needs(needs);
        data_plane::needs(needs.watch::<GatewayClass>().publish::<GatewayBinding>().publish::<DataPlaneInUse>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(gateway) = view.get::<Gateway>(key) else { return plan };
        let Some(data_plane) = data_plane_of(view, key, gateway) else { return plan };
        let (mut terms, mut sockets) = (Vec::new(), BTreeMap::new());
        let used = match &gateway.spec.infrastructure.parameters_ref {
            Some(own) => DataPlaneInUse::of(view, own, Some(key.namespace())),
            None => gateway_class::find(view, &Key::global(&gateway.spec.gateway_class_name))
                .and_then(|class| DataPlaneInUse::of(view, class.spec.parameters_ref.as_ref()?, None)),
        };
        if let Some(used) = used {
            plan.publish(key.clone(), used);
        }
        if let Ok(data_plane) = &data_plane {
            for listener in arrange(view, gateway, &ListenerOwner::all(view, gateway), Some(data_plane)).1 {
                let Some(transport) =
                    transport(listener).filter(|transport| data_plane.capabilities().carries(*transport))
                else {
                    continue;
                };
                sockets.entry((listener.port, transport == Transport::Udp)).or_insert(transport);
                terms.push(port_term(data_plane, listener.port, transport));
                terms.extend(name_term(data_plane, listener, is_checked(gateway, listener)));
            }
        }
        plan.publish(
            key.clone(),
            GatewayBinding { data_plane, sockets, name: Key::global(key.name()), created: gateway.meta.created, terms },
        );
        plan
    }
}
