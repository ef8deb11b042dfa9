//! Which ports take HTTP, and how their hostnames are divided among route configurations.
//!
//! A plain port has one route configuration. An HTTPS port has one for each listener's hostname and each hostname whose
//! clients are validated, and one for the rest. A connection gets the one for its server name, so a request can never
//! reach a host whose handshake it has not been through.

use std::collections::{BTreeMap, BTreeSet};

use crate::gateway::ir::{Config, FrontendScope, Transport, WEB_PORTS, hostname};

/// A route configuration, by its port and its hostname.
pub type Scope = (u16, Box<str>);

#[derive(Default, PartialEq)]
pub struct Layout(pub BTreeMap<u16, HttpPort>);

/// In its sets, the empty string stands for no hostname.
#[derive(PartialEq)]
pub struct HttpPort {
    pub transport: Transport,
    /// The hostnames that have a route configuration of their own.
    pub scopes: BTreeSet<Box<str>>,
    /// The hostnames of the listeners whose requests must not go on to a wider listener's routes.
    pub isolated: BTreeSet<Box<str>>,
    /// Whether the port is open even while no route is served on it.
    pub is_declared: bool,
    /// Whether connections can be made for hosts outside the named scopes.
    pub has_other_hosts: bool,
}

impl Layout {
    pub fn of(config: &Config) -> Self {
        let (port_map, listeners, mut ports) = (config.port_map(), &config.listeners, BTreeMap::new());
        let is_managed = config.data_plane.default_certificate.is_some();
        let mut add = |port, transport, is_declared| {
            let (scopes, isolated) = ([Box::default()].into(), BTreeSet::new());
            ports.entry(port).or_insert(HttpPort { transport, scopes, isolated, is_declared, has_other_hosts: false });
        };
        listeners
            .ports
            .iter()
            .filter(|(it, _)| it.is_http())
            .for_each(|(transport, port)| add(*port, *transport, true));
        for (port, transport) in WEB_PORTS {
            let real = port_map.real(port);
            let is_taken = |other| listeners.ports.contains(&(other, real));
            let has_tls = is_taken(Transport::Tls) || is_taken(Transport::Passthrough);
            let is_for_streams = is_taken(Transport::Tcp) || (has_tls && transport == Transport::Http);
            if !is_for_streams {
                add(real, transport, port_map.mapped.contains_key(&port) || (is_managed && listeners.ports.is_empty()));
            }
        }

        let mut layout = Self(ports);
        for binding in &listeners.isolated {
            let port = layout.port(port_map.real(binding.port), binding.transport);
            port.into_iter().for_each(|port| _ = port.isolated.insert(binding.virtual_host().into()));
        }
        for validation in &listeners.client_validations {
            let port = layout.port(port_map.real(validation.port), Transport::Https);
            port.into_iter().for_each(|port| port.scopes.extend(validation.hostname.clone()));
        }
        for frontend in config.frontends.iter() {
            let is_gateway = frontend.scope == FrontendScope::Listeners;
            for (_, binding) in frontend.claims.iter().filter(|(_, it)| is_gateway && it.transport == Transport::Https)
            {
                let Some(port) = layout.port(port_map.real(binding.port), Transport::Https) else { continue };
                port.scopes.extend(binding.hostname.clone());
                port.has_other_hosts |= binding.hostname.is_none();
            }
            if let Some(port) = layout.port(port_map.real(443), Transport::Https).filter(|_| !is_gateway) {
                port.has_other_hosts = true;
            }
        }
        // An HTTPS port with no certificate could serve nothing.
        layout.0.retain(|_, it| it.transport == Transport::Http || it.is_declared || it.has_other_hosts);
        layout
    }

    fn port(&mut self, port: u16, transport: Transport) -> Option<&mut HttpPort> {
        self.0.get_mut(&port).filter(|port| port.transport == transport)
    }
}

impl HttpPort {
    /// The most specific scope that covers a hostname.
    pub fn scope_of(&self, host: &str) -> &str {
        hostname::covering(host).find_map(|name| self.scopes.get(&*name)).map_or("", |scope| scope)
    }

    /// The domains for which a connection in `scope` is the wrong one. A browser that is told so opens another.
    pub fn misdirected<'a>(&'a self, scope: &'a str) -> Vec<&'a str> {
        // Listing all others for each scope is quadratic, and is needed only to answer 404 for hosts that nobody has.
        let lists_all = !self.has_other_hosts && self.scopes.len() <= 65;
        let is_inside = |other: &str| {
            let wider = hostname::covering(other).filter(|name| name != other).find(|it| self.scopes.contains(&**it));
            wider.is_some_and(|wider| wider == scope)
        };
        let can_cover = scope.is_empty() || scope.starts_with('*');
        let others = self.scopes.iter().map(|other| &**other).take_while(|_| lists_all || can_cover);
        let others = others.filter(|other| !other.is_empty() && *other != scope && (lists_all || is_inside(other)));
        others.chain((!lists_all && !scope.is_empty()).then_some("*")).collect()
    }
}

pub fn route_configuration_name(port: u16, scope: &str) -> String {
    if scope.is_empty() { format!("tcp-{port}") } else { format!("tcp-{port}/{scope}") }
}
