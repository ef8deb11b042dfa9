//! Binds a Gateway to its data plane, and finds conflicts with other Gateways on the same proxy.
//!
//! Within a namespace, the oldest Gateway wins a port or a hostname. Delivery decides conflicts between namespaces.

use std::collections::BTreeMap;

use jiff::Timestamp;
use troupe_actors::{Derived, Index, Key, Needs, Object, Plan, Reconciler, View};

use super::listener::{resolve_all, transport_of, validates_clients};
use super::owner::{self, ListenerOwner};
use crate::api::gateway::{Gateway, GatewayClass, Listener};
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{Socket, Transport, WEB_PORTS, hostname};
use crate::gateway::resolve::data_plane::{self, DataPlaneInUse, DataPlaneRef};
use crate::gateway::resolve::gateway_class;
use crate::gateway::resolve::ingress_class::IngressClassBinding;

/// A Gateway's data plane, and the ports and hostnames that it uses there. It is published under the key of each
/// Gateway that troupe controls.
#[derive(PartialEq)]
pub struct GatewayBinding {
    pub data_plane: Result<DataPlaneRef, Problem>,
    /// The ports of the Gateway's and its ListenerSets' listeners, each with the transport of the first listener on it.
    pub sockets: BTreeMap<Socket, Transport>,
    name: Key,
    created: Timestamp,
    /// The index terms for the ports and TLS hostnames in use, by which other Gateways find conflicts.
    terms: Vec<Key>,
}

impl Derived for GatewayBinding {}

const BY_TERM: Index<GatewayBinding> = Index::new("term", |binding| binding.terms.clone());

impl GatewayBinding {
    /// Indexes Gateways by name alone, to suggest the right one when a `parentRef` has the wrong namespace.
    pub const BY_NAME: Index<Self> = Index::new("name", |binding| vec![binding.name.clone()]);
}

const TRANSPORTS: [Transport; 6] =
    [Transport::Http, Transport::Https, Transport::Tcp, Transport::Udp, Transport::Tls, Transport::Passthrough];

/// The index term for one transport on one of the proxy's ports.
fn port_term(data_plane: &DataPlaneRef, port: u16, transport: Transport) -> Key {
    data_plane.key.sibling(&format!("{} {} {transport:?}", data_plane.key.name(), data_plane.ports.real(port)))
}

/// The index term for a TLS listener's hostname. It leaves out the port if the engine validates clients by hostname
/// alone.
fn hostname_term(data_plane: &DataPlaneRef, listener: &Listener, validates_clients: bool) -> Option<Key> {
    let hostname =
        listener.hostname.as_ref().filter(|_| transport_of(listener).is_some_and(Transport::needs_certificate))?;
    let port =
        if data_plane.capabilities().validates_clients_by_port { data_plane.ports.real(listener.port) } else { 0 };
    Some(data_plane.key.sibling(&format!("{} {port} {hostname} {validates_clients}", data_plane.key.name())))
}

/// Declares what [`cross_gateway_conflict`] reads.
pub fn needs(needs: &mut Needs<'_>) {
    needs
        .read::<GatewayBinding>()
        .index(&BY_TERM)
        .read::<IngressClassBinding>()
        .index(&IngressClassBinding::BY_DATA_PLANE);
}

/// Why a listener conflicts with an older Gateway, or with Ingresses, on the same proxy. The message does not name the
/// other Gateway, which may belong to another tenant.
pub fn cross_gateway_conflict(
    view: &View<'_>,
    data_plane: &DataPlaneRef,
    gateway: &Object<Gateway>,
    listener: &Listener,
) -> Option<Problem> {
    let is_taken = |term: Key, is_shared: bool| {
        let mut gateways =
            view.find(&BY_TERM, &term).filter(|(key, _)| is_shared || key.namespace() == gateway.key.namespace());
        gateways.any(|(key, binding)| (binding.created, key) < (gateway.meta.created, &gateway.key))
    };
    let (transport, port) = (transport_of(listener)?, listener.port);
    let is_ingress_port =
        WEB_PORTS.iter().any(|(web_port, _)| data_plane.ports.real(*web_port) == data_plane.ports.real(port));
    if transport == Transport::Tcp
        && is_ingress_port
        && view.count(&IngressClassBinding::BY_DATA_PLANE, &data_plane.key) > 0
    {
        return Some(Problem::new(Reason::PortUnavailable, format!("This proxy serves Ingresses on port {port}")));
    }
    let mut incompatible =
        TRANSPORTS.into_iter().filter(|other| !data_plane.capabilities().can_share_port(transport, *other));
    if incompatible.any(|other| is_taken(port_term(data_plane, port, other), false)) {
        return Some(Problem::new(
            Reason::PortUnavailable,
            format!("An older Gateway uses port {port} of this proxy for another protocol"),
        ));
    }
    // Two listeners for one hostname conflict if either of them validates clients.
    let conflicting_modes: &[bool] = if validates_clients(gateway, listener) { &[true, false] } else { &[true] };
    let shared = &GatewaySettings::of(view).shared_hostnames;
    let is_shared = listener.hostname.as_ref().is_some_and(|name| hostname::is_listed(shared, name));
    let mut terms = conflicting_modes.iter().filter_map(|validates| hostname_term(data_plane, listener, *validates));
    terms.any(|term| is_taken(term, is_shared)).then(|| {
        Problem::new(
            Reason::HostnameConflict,
            "An older Gateway on this proxy has this hostname, with other rules for client certificates",
        )
    })
}

/// The data plane that a Gateway or its class names. Returns `None` if the class belongs to another controller.
pub fn data_plane_of(view: &View<'_>, key: &Key, gateway: &Gateway) -> Option<Result<DataPlaneRef, Problem>> {
    let class = gateway_class::find(view, &Key::global(&gateway.spec.gateway_class_name))?;
    let reference = gateway.spec.infrastructure.parameters_ref.as_ref();
    let from_gateway = reference.map(|reference| data_plane::find(view, reference, Some(key.namespace())));
    let data_plane = from_gateway.or_else(|| data_plane::of_class(view, class, Some(key))).unwrap_or_else(|| {
        let how =
            "set spec.infrastructure.parametersRef, or the class's parametersRef, to a DataPlane or a GatewayProxy";
        Err(Problem::new(Reason::Pending, format!("No proxy is named: {how}")))
    });
    Some(data_plane.map(|data_plane| data_plane.for_gateway(key)))
}

/// The reconciler that publishes each Gateway's [`GatewayBinding`].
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
        let in_use = match &gateway.spec.infrastructure.parameters_ref {
            Some(reference) => DataPlaneInUse::of(view, reference, Some(key.namespace())),
            None => gateway_class::find(view, &Key::global(&gateway.spec.gateway_class_name))
                .and_then(|class| DataPlaneInUse::of(view, class.spec.parameters_ref.as_ref()?, None)),
        };
        if let Some(in_use) = in_use {
            plan.publish(key.clone(), in_use);
        }
        if let Ok(data_plane) = &data_plane {
            let (_, active) = resolve_all(view, gateway, &ListenerOwner::all(view, gateway), Some(data_plane));
            for listener in active {
                let supported =
                    transport_of(listener).filter(|transport| data_plane.capabilities().carries(*transport));
                let Some(transport) = supported else { continue };
                sockets.entry((listener.port, transport == Transport::Udp)).or_insert(transport);
                terms.push(port_term(data_plane, listener.port, transport));
                terms.extend(hostname_term(data_plane, listener, validates_clients(gateway, listener)));
            }
        }
        plan.publish(
            key.clone(),
            GatewayBinding { data_plane, sockets, name: Key::global(key.name()), created: gateway.meta.created, terms },
        );
        plan
    }
}
