//! A listener, checked against its engine and the others on its Gateway.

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

/// Routes can attach to one that is not open, and are counted there.
#[derive(Debug, PartialEq)]
pub struct ResolvedListener {
    pub name: Box<str>,
    /// What the routes attached here are counted under.
    pub id: Key,
    pub port: u16,
    pub hostname: Option<Box<str>>,
    /// Absent for a protocol that is not known.
    pub transport: Option<Transport>,
    pub namespaces: RouteNamespaces,
    /// The route kinds that it asks for and can have.
    pub kinds: Vec<RouteKind>,
    pub invalid_kinds: Option<Problem>,
    /// Why it is not accepted.
    pub refusal: Option<Problem>,
    pub conflict: Option<Problem>,
    /// A certificate or CA that cannot be used.
    pub unresolved: Option<Problem>,
    /// How many of the certificates that it names can be used.
    pub certificates: usize,
    /// Why clients will refuse one of those.
    pub warning: Option<Problem>,
    /// Whether another listener on its port has TLS for some of the same hostnames.
    pub overlaps: bool,
    /// The more specific hostnames of the listeners beside it, whose requests are theirs alone.
    narrower: Vec<Box<str>>,
    pub has_wider_sibling: bool,
}

pub fn transport(listener: &Listener) -> Option<Transport> {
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
pub(super) fn is_checked(gateway: &Gateway, listener: &Listener) -> bool {
    gateway.spec.validation(listener).is_some_and(|validation| !validation.lets_everybody_in())
}

fn route_kinds(transport: Transport) -> &'static [Kind] {
    match transport {
        Transport::Http | Transport::Https => &[HttpRoute::KIND, GrpcRoute::KIND],
        Transport::Tcp => &[TcpRoute::KIND],
        Transport::Udp => &[UdpRoute::KIND],
        Transport::Tls | Transport::Passthrough => &[TlsRoute::KIND],
    }
}

/// Each member's doors, and the listeners that hold a place: the Gateway's own, and those of its sets that have not lost.
pub(super) fn arrange<'a>(
    view: &View<'a>,
    gateway: &Gateway,
    owners: &[ListenerOwner<'a>],
    data_plane: Option<&DataPlaneRef>,
) -> (Vec<Vec<ResolvedListener>>, Vec<&'a Listener>) {
    let (mut all, mut accepted) = (Vec::new(), Vec::new());
    for owner in owners {
        let listeners: Vec<_> = owner
            .listeners
            .iter()
            .map(|listener| ResolvedListener::new(view, gateway, owner, listener, &accepted, data_plane))
            .collect();
        let stands = owner
            .listeners
            .iter()
            .zip(&listeners)
            .filter(|(_, resolved_listener)| !owner.is_set() || resolved_listener.problem().is_none());
        accepted.extend(stands.map(|(listener, _)| listener));
        all.push(listeners);
    }
    for (resolved_listener, listener) in all.iter_mut().flatten().zip(owners.iter().flat_map(|owner| owner.listeners)) {
        resolved_listener.place(listener, &accepted, data_plane);
    }
    (all, accepted)
}

impl ResolvedListener {
    /// `earlier` are the listeners of earlier members. `data_plane` is absent while the Gateway has no proxy.
    fn new<'a>(
        view: &View<'a>,
        gateway: &Gateway,
        owner: &ListenerOwner<'a>,
        listener: &'a Listener,
        earlier: &[&Listener],
        data_plane: Option<&DataPlaneRef>,
    ) -> Self {
        let (engine, allowed) = (data_plane.map(|data_plane| data_plane.engine), owner.allowed_routes(view, listener));
        let own = transport(listener);
        let carried = own.filter(|own| engine.is_none_or(|engine| engine.capabilities().carries(*own)));
        let (supported, asked) = (carried.map_or(&[][..], route_kinds), &allowed.kinds);
        let kinds = supported.iter().filter(|kind| asked.is_empty() || asked.iter().any(|asked| asked.is(**kind)));
        let invalid = asked.iter().find(|asked| !supported.iter().any(|kind| asked.is(*kind)));

        let has_lost = |sibling: &Listener| {
            let mut beside = earlier.iter().filter(|other| shares_port(sibling, other, data_plane));
            beside.any(|other| conflict(sibling, other, "", engine).is_some())
        };
        let siblings = owner.listeners.iter().filter(|other| other.name != listener.name);
        let siblings = siblings.filter(|other| shares_port(listener, other, data_plane) && !has_lost(other));
        // A senior is not named: it may be a stranger's.
        let rivals = earlier.iter().filter(|other| shares_port(listener, other, data_plane));
        let rivals = rivals.map(|other| (*other, "A listener that comes first".to_owned()));
        let mut rivals = rivals.chain(siblings.map(|other| (other, format!("Listener {}", other.name))));
        Self {
            name: listener.name.clone(),
            id: owner.id_of(listener),
            port: listener.port,
            hostname: listener.hostname.clone().filter(|_| !matches!(own, Some(Transport::Tcp | Transport::Udp))),
            transport: own,
            namespaces: allowed.namespaces.clone(),
            kinds: kinds.copied().map(RouteKind::of).collect(),
            invalid_kinds: invalid.map(|RouteKind { group, kind }| {
                Problem::new(Reason::InvalidRouteKinds, format!("{kind}.{group} cannot attach to this listener"))
            }),
            refusal: unsupported(gateway, owner, listener, earlier, data_plane),
            conflict: rivals.find_map(|(other, title)| conflict(listener, other, &title, engine)),
            unresolved: None,
            certificates: 0,
            warning: None,
            overlaps: false,
            narrower: Vec::new(),
            has_wider_sibling: false,
        }
    }

    /// Notes how its hostname stands to those of all the Gateway's listeners.
    fn place(&mut self, listener: &Listener, all: &[&Listener], data_plane: Option<&DataPlaneRef>) {
        let is_udp = |listener| transport(listener) == Some(Transport::Udp);
        let beside = || {
            all.iter().filter(|other| shares_port(listener, other, data_plane) && !is_udp(listener) && !is_udp(other))
        };
        self.narrower =
            beside().filter(|other| is_wider(listener, other)).filter_map(|other| other.hostname.clone()).collect();
        self.has_wider_sibling = beside().any(|other| is_wider(other, listener));
        let is_secure = |listener| transport(listener).is_some_and(Transport::needs_certificate);
        let mut secure = beside().filter(|other| is_secure(listener) && is_secure(other));
        self.overlaps = secure.any(|other| is_wider(listener, other) || is_wider(other, listener));
    }

    /// Why it is not accepted.
    pub fn problem(&self) -> Option<&Problem> {
        self.refusal.as_ref().or(self.conflict.as_ref())
    }

    /// Whether it carries traffic.
    pub fn is_servable(&self) -> bool {
        self.problem().is_none() && !self.lacks_certificate()
    }

    pub fn lacks_certificate(&self) -> bool {
        self.transport.is_some_and(Transport::needs_certificate) && self.certificates == 0
    }

    /// Absent for a protocol that is not known.
    pub fn binding(&self, hostname: Option<&str>) -> Option<Binding> {
        Some(Binding { hostname: hostname.map(Box::from), port: self.port, transport: self.transport? })
    }

    /// Whether requests for `name` belong to a more specific listener.
    pub fn leaves_to_another(&self, name: Option<&str>) -> bool {
        name.is_some_and(|name| self.narrower.iter().any(|narrower| hostname::covers(narrower, name)))
    }
}

fn shares_port(one: &Listener, other: &Listener, data_plane: Option<&DataPlaneRef>) -> bool {
    data_plane.map_or(one.port == other.port, |data_plane| {
        data_plane.ports.real(one.port) == data_plane.ports.real(other.port)
    })
}

fn is_wider(one: &Listener, other: &Listener) -> bool {
    let covers =
        |narrow: &str| one.hostname.as_deref().is_none_or(|wide| wide != narrow && hostname::covers(wide, narrow));
    other.hostname.as_deref().is_some_and(covers)
}

fn unsupported(
    gateway: &Gateway,
    owner: &ListenerOwner<'_>,
    listener: &Listener,
    earlier: &[&Listener],
    data_plane: Option<&DataPlaneRef>,
) -> Option<Problem> {
    let engine = data_plane.map(|data_plane| data_plane.engine);
    let value = |message: &str| Some(Problem::new(Reason::UnsupportedValue, message));
    let Some(own) = transport(listener) else {
        let message = format!("Protocol {} is not supported here; use HTTP, HTTPS, TLS, TCP or UDP", listener.protocol);
        return Some(Problem::new(Reason::UnsupportedProtocol, message));
    };
    if let Some(engine) = engine.filter(|engine| !engine.capabilities().carries(own)) {
        return value(&format!(
            "{engine} cannot pass TLS through by its server name; use Terminate, or a TCP listener"
        ));
    }
    if data_plane.is_some_and(|data_plane| data_plane.reserves_port(listener.port)) {
        return Some(Problem::new(
            Reason::PortUnavailable,
            format!("The proxy needs port {} for itself", listener.port),
        ));
    }
    let is_wide = listener.hostname.as_ref().is_none_or(|name| name.starts_with('*'));
    if is_checked(gateway, listener) && is_wide && !data_plane.is_some_and(DataPlaneRef::validates_whole_ports) {
        let capable = engines_with(|capabilities| capabilities.managed.validates_whole_ports);
        return value(&format!("Client certificates need a listener with an exact hostname, or a managed {capable}"));
    }
    // An earlier member decides for its hostname, or else the first listener that checks clients.
    let is_namesake = |other: &&Listener| {
        other.hostname == listener.hostname && transport(other).is_some_and(Transport::needs_certificate)
    };
    let own_first = || owner.listeners.iter().filter(is_namesake).find(|other| is_checked(gateway, other));
    let decides = earlier.iter().copied().find(is_namesake).or_else(own_first);
    let engine = engine.filter(|engine| !engine.capabilities().validates_clients_by_port && own.needs_certificate())?;
    if gateway.spec.validation(decides?) != gateway.spec.validation(listener) {
        return value(&format!(
            "{engine} checks client certificates by hostname, and another listener has other rules for this one"
        ));
    }
    None
}

/// Of two listeners on one port. Within one object, conflicting ones have no winner.
fn conflict(listener: &Listener, other: &Listener, title: &str, engine: Option<&dyn Engine>) -> Option<Problem> {
    let (own, theirs) = transport(listener).zip(transport(other))?;
    if !engine.map_or(can_be_told_apart(own, theirs), |engine| engine.capabilities().can_share_port(own, theirs)) {
        Some(Problem::new(Reason::ProtocolConflict, format!("{title} uses this port for {}", other.protocol)))
    } else if listener.hostname == other.hostname && (own == Transport::Udp) == (theirs == Transport::Udp) {
        Some(Problem::new(Reason::HostnameConflict, format!("{title} has the same port and hostname")))
    } else {
        None
    }
}
