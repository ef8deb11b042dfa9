//! Where traffic arrives: hostnames, ports and transports.

use std::collections::BTreeMap;

use troupe_actors::Key;

/// The ports on which a route that names no listener is served.
pub const WEB_PORTS: [(u16, Transport); 2] = [(80, Transport::Http), (443, Transport::Https)];

/// One hostname on one port.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    /// An exact name or a wildcard. `None` matches every host.
    pub hostname: Option<Box<str>>,
    /// The listener's port, which the proxy may know by another number. See [`PortMap`].
    pub port: u16,
    pub transport: Transport,
}

impl Binding {
    /// The name of the virtual host that the binding belongs to: its hostname, or the empty string if it has none.
    pub fn virtual_host(&self) -> &str {
        self.hostname.as_deref().unwrap_or_default()
    }
}

/// A binding, with the listener that provides it.
#[derive(Clone, Debug, PartialEq)]
pub struct ListenerBinding {
    pub gateway: Key,
    /// The id under which the listener's problems are published.
    pub listener: Key,
    pub binding: Binding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Transport {
    Http,
    Https,
    Tcp,
    Udp,
    /// TLS that the proxy terminates, and forwards as plain TCP.
    Tls,
    /// TLS that the proxy forwards by its server name, without terminating it.
    Passthrough,
}

impl Transport {
    pub fn is_http(self) -> bool {
        matches!(self, Self::Http | Self::Https)
    }

    pub fn needs_certificate(self) -> bool {
        matches!(self, Self::Https | Self::Tls)
    }
}

/// A port as the proxy numbers it, and whether it is a UDP port.
pub type Socket = (u16, bool);

/// The name of a managed proxy's port. Its Service targets ports by name, so it leads only to pods that have the port.
pub fn port_name((port, udp): Socket) -> String {
    format!("{}-{port}", if udp { "udp" } else { "tcp" })
}

/// The listener ports that the proxy knows by another number, as when a Service maps 80 to 8000.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PortMap {
    pub mapped: BTreeMap<u16, u16>,
    /// Whether an unmapped port is known to have the same number in the proxy. If not, that is only a guess.
    pub is_complete: bool,
}

impl PortMap {
    pub fn is_known(&self, port: u16) -> bool {
        self.is_complete || self.mapped.contains_key(&port)
    }

    /// The proxy's number for a listener's port.
    pub fn real(&self, port: u16) -> u16 {
        self.mapped.get(&port).copied().unwrap_or(port)
    }
}
