//! Validates a listener against its engine, and against the other listeners of its Gateway.

use troupe_actors::{Key, Kind, Resource, View};

use super::owner::ListenerOwner;
use crate::api::gateway::{Gateway, Listener, RouteKind, RouteNamespaces};
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::stream_route::{TcpRoute, TlsRoute, UdpRoute};
use crate::api::{Problem, Reason};
use crate::gateway::engine::{Engine, engines_with};
use crate::gateway::ir::{Binding, Transport, can_be_told_apart, hostname};
use crate::gateway::resolve::data_plane::DataPlaneRef;

/// A listener after validation. An invalid listener serves no traffic, but Gateway API still counts its routes in
/// `attachedRoutes`.
#[derive(Debug, PartialEq)]
pub struct ResolvedListener {
    pub name: Box<str>,
    /// The key under which the listener's attached routes are counted and its problems are published.
    pub id: Key,
    pub port: u16,
    pub hostname: Option<Box<str>>,
    /// The listener's transport, or `None` if its protocol is not supported.
    pub transport: Option<Transport>,
    pub namespaces: RouteNamespaces,
    /// The route kinds that the listener allows and that its protocol supports, for `supportedKinds`.
    pub kinds: Vec<RouteKind>,
    pub invalid_kinds: Option<Problem>,
    /// Why the listener is invalid, or cannot share the proxy with another Gateway.
    pub refusal: Option<Problem>,
    /// How the listener conflicts with another listener of the same Gateway.
    pub conflict: Option<Problem>,
    /// The problem with the first certificate or CA reference that cannot be used.
    pub unresolved: Option<Problem>,
    /// How many of the listener's `certificateRefs` can be used.
    pub certificates: usize,
    /// Why clients will reject one of the listener's certificates.
    pub warning: Option<Problem>,
    /// Whether another TLS listener on the same port covers some of the same hostnames.
    pub overlaps: bool,
    /// The more specific hostnames of other listeners on the same port. Gateway API gives their requests only to those
    /// listeners.
    narrower_hostnames: Vec<Box<str>>,
    /// Whether another listener on the same port has a less specific hostname that covers this one's.
    pub has_wider_sibling: bool,
}

pub fn transport_of(listener: &Listener) -> Option<Transport> {
    match (&*listener.protocol, listener.tls.mode.as_deref().unwrap_or("Terminate")) {
        ("HTTP", _) => Some(Transport::Http),
        ("TCP", _) => Some(Transport::Tcp),
        ("UDP", _) => Some(Transport::Udp),
        ("HTTPS", "Terminate") => Some(Transport::Https),
        ("TLS", "Terminate") => Some(Transport::Tls),
        ("TLS", "Passthrough") => Some(Transport::Passthrough),
        _ => None,
    }
}

/// Whether the listener admits only clients that have a valid certificate.
pub(super) fn validates_clients(gateway: &Gateway, listener: &Listener) -> bool {
    gateway.spec.validation(listener).is_some_and(|validation| !validation.allows_insecure_fallback())
}

fn route_kinds(transport: Transport) -> &'static [Kind] {
    match transport {
        Transport::Http | Transport::Https => &[HttpRoute::KIND, GrpcRoute::KIND],
        Transport::Tcp => &[TcpRoute::KIND],
        Transport::Udp => &[UdpRoute::KIND],
        Transport::Tls | Transport::Passthrough => &[TlsRoute::KIND],
    }
}

/// Resolves all of a Gateway's listeners. Returns the resolved listeners of each owner, and the active listeners, which
/// are those that take up a port and a hostname. A Gateway's listeners are always active, and a ListenerSet's are
/// active only if they are accepted.
pub(super) fn resolve_all<'a>(
    view: &View<'a>,
    gateway: &Gateway,
    owners: &[ListenerOwner<'a>],
    data_plane: Option<&DataPlaneRef>,
) -> (Vec<Vec<ResolvedListener>>, Vec<&'a Listener>) {
    let (mut all, mut active) = (Vec::new(), Vec::new());
    for owner in owners {
        let listeners: Vec<_> = owner
            .listeners
            .iter()
            .map(|listener| ResolvedListener::new(view, gateway, owner, listener, &active, data_plane))
            .collect();
        for (listener, resolved) in owner.listeners.iter().zip(&listeners) {
            if !owner.is_set() || resolved.problem().is_none() {
                active.push(listener);
            }
        }
        all.push(listeners);
    }
    for (resolved, listener) in all.iter_mut().flatten().zip(owners.iter().flat_map(|owner| owner.listeners)) {
        resolved.record_overlaps(listener, &active, data_plane);
    }
    (all, active)
}

impl ResolvedListener {
    /// Validates one listener. `earlier` holds the active listeners of the owners that take precedence. `data_plane` is
    /// `None` while the Gateway has no proxy.
    fn new<'a>(
        view: &View<'a>,
        gateway: &Gateway,
        owner: &ListenerOwner<'a>,
        listener: &'a Listener,
        earlier: &[&Listener],
        data_plane: Option<&DataPlaneRef>,
    ) -> Self {
        let engine = data_plane.map(|data_plane| data_plane.engine);
        let allowed = owner.allowed_routes(view, listener);
        let transport = transport_of(listener);
        let carried =
            transport.filter(|transport| engine.is_none_or(|engine| engine.capabilities().carries(*transport)));
        let supported = carried.map_or(&[][..], route_kinds);
        let requested = &allowed.kinds;
        let kinds =
            supported.iter().filter(|kind| requested.is_empty() || requested.iter().any(|entry| entry.is(**kind)));
        let invalid = requested.iter().find(|entry| !supported.iter().any(|kind| entry.is(*kind)));

        let conflicts_with_earlier = |sibling: &Listener| {
            let mut on_same_port = earlier.iter().filter(|other| shares_port(sibling, other, data_plane));
            on_same_port.any(|other| conflict(sibling, other, "", engine).is_some())
        };
        let siblings = owner.listeners.iter().filter(|other| other.name != listener.name);
        let siblings =
            siblings.filter(|other| shares_port(listener, other, data_plane) && !conflicts_with_earlier(other));
        // The message does not name an earlier owner's listener, which may belong to another tenant.
        let others = earlier.iter().filter(|other| shares_port(listener, other, data_plane));
        let others = others.map(|other| (*other, "A listener that comes first".to_owned()));
        let mut others = others.chain(siblings.map(|other| (other, format!("Listener {}", other.name))));
        Self {
            name: listener.name.clone(),
            id: owner.id_of(listener),
            port: listener.port,
            hostname: listener.hostname.clone().filter(|_| !matches!(transport, Some(Transport::Tcp | Transport::Udp))),
            transport,
            namespaces: allowed.namespaces.clone(),
            kinds: kinds.copied().map(RouteKind::of).collect(),
            invalid_kinds: invalid.map(|RouteKind { group, kind }| {
                Problem::new(Reason::InvalidRouteKinds, format!("{kind}.{group} cannot attach to this listener"))
            }),
            refusal: validation_problem(gateway, owner, listener, earlier, data_plane),
            conflict: others.find_map(|(other, title)| conflict(listener, other, &title, engine)),
            unresolved: None,
            certificates: 0,
            warning: None,
            overlaps: false,
            narrower_hostnames: Vec::new(),
            has_wider_sibling: false,
        }
    }

    /// Records how the listener's hostname overlaps those of the active listeners on its port.
    fn record_overlaps(&mut self, listener: &Listener, all: &[&Listener], data_plane: Option<&DataPlaneRef>) {
        let is_udp = |listener| transport_of(listener) == Some(Transport::Udp);
        let on_same_port = || {
            all.iter().filter(|other| shares_port(listener, other, data_plane) && !is_udp(listener) && !is_udp(other))
        };
        self.narrower_hostnames = on_same_port()
            .filter(|other| is_wider(listener, other))
            .filter_map(|other| other.hostname.clone())
            .collect();
        self.has_wider_sibling = on_same_port().any(|other| is_wider(other, listener));
        let terminates_tls = |listener| transport_of(listener).is_some_and(Transport::needs_certificate);
        let mut tls_listeners = on_same_port().filter(|other| terminates_tls(listener) && terminates_tls(other));
        self.overlaps = tls_listeners.any(|other| is_wider(listener, other) || is_wider(other, listener));
    }

    /// Why the listener is not accepted.
    pub fn problem(&self) -> Option<&Problem> {
        self.refusal.as_ref().or(self.conflict.as_ref())
    }

    /// Whether the listener can carry traffic.
    pub fn is_servable(&self) -> bool {
        self.problem().is_none() && !self.lacks_certificate()
    }

    pub fn lacks_certificate(&self) -> bool {
        self.transport.is_some_and(Transport::needs_certificate) && self.certificates == 0
    }

    /// The binding of `hostname` on this listener's port, or `None` if the listener's protocol is not supported.
    pub fn binding(&self, hostname: Option<&str>) -> Option<Binding> {
        Some(Binding { hostname: hostname.map(Box::from), port: self.port, transport: self.transport? })
    }

    /// Whether requests for `name` belong to a more specific listener on the same port.
    pub fn defers_to_narrower_listener(&self, name: Option<&str>) -> bool {
        name.is_some_and(|name| self.narrower_hostnames.iter().any(|narrower| hostname::covers(narrower, name)))
    }
}

fn shares_port(one: &Listener, other: &Listener, data_plane: Option<&DataPlaneRef>) -> bool {
    data_plane.map_or(one.port == other.port, |data_plane| {
        data_plane.ports.real(one.port) == data_plane.ports.real(other.port)
    })
}

/// Whether the hostname of `one` covers that of `other`, and is less specific.
fn is_wider(one: &Listener, other: &Listener) -> bool {
    let covers =
        |narrow: &str| one.hostname.as_deref().is_none_or(|wide| wide != narrow && hostname::covers(wide, narrow));
    other.hostname.as_deref().is_some_and(covers)
}

fn validation_problem(
    gateway: &Gateway,
    owner: &ListenerOwner<'_>,
    listener: &Listener,
    earlier: &[&Listener],
    data_plane: Option<&DataPlaneRef>,
) -> Option<Problem> {
    let engine = data_plane.map(|data_plane| data_plane.engine);
    let unsupported_value = |message: &str| Some(Problem::new(Reason::UnsupportedValue, message));
    let Some(transport) = transport_of(listener) else {
        let message = format!("Protocol {} is not supported here; use HTTP, HTTPS, TLS, TCP or UDP", listener.protocol);
        return Some(Problem::new(Reason::UnsupportedProtocol, message));
    };
    if let Some(engine) = engine.filter(|engine| !engine.capabilities().carries(transport)) {
        return unsupported_value(&format!(
            "{engine} cannot pass TLS through by its server name; use Terminate, or a TCP listener"
        ));
    }
    if data_plane.is_some_and(|data_plane| data_plane.reserves_port(listener.port)) {
        return Some(Problem::new(
            Reason::PortUnavailable,
            format!("The proxy needs port {} for itself", listener.port),
        ));
    }
    let is_wildcard = listener.hostname.as_ref().is_none_or(|name| name.starts_with('*'));
    if validates_clients(gateway, listener)
        && is_wildcard
        && !data_plane.is_some_and(DataPlaneRef::validates_whole_ports)
    {
        let capable = engines_with(|capabilities| capabilities.managed.validates_whole_ports);
        return unsupported_value(&format!(
            "Client certificates need a listener with an exact hostname, or a managed {capable}"
        ));
    }
    // An engine that validates clients by hostname needs the same settings on every listener for that hostname. An
    // earlier owner's listener sets them, or else this owner's first listener that validates clients.
    let has_same_tls_hostname = |other: &&Listener| {
        other.hostname == listener.hostname && transport_of(other).is_some_and(Transport::needs_certificate)
    };
    let first_in_owner =
        || owner.listeners.iter().filter(has_same_tls_hostname).find(|other| validates_clients(gateway, other));
    let deciding = earlier.iter().copied().find(has_same_tls_hostname).or_else(first_in_owner);
    let engine =
        engine.filter(|engine| !engine.capabilities().validates_clients_by_port && transport.needs_certificate())?;
    if gateway.spec.validation(deciding?) != gateway.spec.validation(listener) {
        return unsupported_value(&format!(
            "{engine} checks client certificates by hostname, and another listener has other rules for this one"
        ));
    }
    None
}

/// Why `listener` conflicts with `other`, which is on the same port and which the message calls `title`. Gateway API
/// picks no winner between two listeners of one object, so both are conflicted.
fn conflict(listener: &Listener, other: &Listener, title: &str, engine: Option<&dyn Engine>) -> Option<Problem> {
    let (transport, other_transport) = transport_of(listener).zip(transport_of(other))?;
    if !engine.map_or(can_be_told_apart(transport, other_transport), |engine| {
        engine.capabilities().can_share_port(transport, other_transport)
    }) {
        Some(Problem::new(Reason::ProtocolConflict, format!("{title} uses this port for {}", other.protocol)))
    } else if listener.hostname == other.hostname
        && (transport == Transport::Udp) == (other_transport == Transport::Udp)
    {
        Some(Problem::new(Reason::HostnameConflict, format!("{title} has the same port and hostname")))
    } else {
        None
    }
}
