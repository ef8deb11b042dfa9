//! The side of a proxy that faces clients: listeners, certificates and the validation of client certificates.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use troupe_actors::Key;

use super::binding::{Binding, PortMap, Transport};
use super::certificate::{Certificate, ServerCertificate};
use super::origin::Origin;

/// What one object asks of a data plane, apart from routes.
#[derive(Clone, PartialEq)]
pub struct Frontend {
    pub data_plane: Key,
    pub origin: Origin,
    pub scope: FrontendScope,
    /// Its valid listeners or its hosts, each with the id under which a conflict is published.
    pub claims: Vec<(Key, Binding)>,
    pub certificates: Vec<ServerCertificate>,
    pub client_validations: Vec<ClientValidation>,
    /// Hostnames whose clients must be validated, and cannot be. No route is served over HTTPS there.
    pub blocked_hostnames: Vec<Box<str>>,
    /// Listeners whose requests must not go on to a wider listener when none of their own routes matches.
    pub isolated: Vec<Binding>,
    /// The ports of its TLS listeners. There, a name that no route has is refused before the handshake.
    pub tls_ports: Vec<u16>,
    /// The certificate that the proxy presents to the backends that it verifies.
    pub client_certificate: Option<Arc<Certificate>>,
}

/// Which hosts a [`Frontend`]'s certificates are for.
#[derive(Clone, Copy, PartialEq)]
pub enum FrontendScope {
    /// Those of the routes that are attached to its listeners. It also claims the listeners' ports.
    Listeners,
    /// Those of the route that has the same origin.
    Route,
    /// Those that it lists itself.
    Hostnames,
}

impl Frontend {
    /// A frontend that asks for nothing yet.
    pub fn new(data_plane: &Key, origin: Origin, scope: FrontendScope) -> Self {
        let (claims, certificates, client_validations, blocked_hostnames, isolated, tls_ports) = Default::default();
        Self {
            data_plane: data_plane.clone(),
            origin,
            scope,
            claims,
            certificates,
            client_validations,
            blocked_hostnames,
            isolated,
            tls_ports,
            client_certificate: None,
        }
    }
}

/// Demands a certificate from the clients of a hostname.
#[derive(Clone, PartialEq)]
pub struct ClientValidation {
    /// `None` covers the whole port. A wildcard is an extension.
    pub hostname: Option<Box<str>>,
    pub port: u16,
    /// The trusted CAs, as PEM.
    pub ca: Arc<str>,
    /// How many intermediate CAs a client's chain may have.
    pub depth: Option<u8>,
    /// Regular expressions for the paths that need no certificate. This is an extension.
    pub exempt: Vec<String>,
    /// Whether clients are only asked for a certificate, and admitted whatever they show.
    pub is_lenient: bool,
}

/// The part of a data plane's frontends that routes are translated against. It holds no server certificate, so that
/// a rotation translates no route.
#[derive(Default, PartialEq)]
pub struct Listeners {
    /// The ports of all listeners, as the proxy is thought to number them.
    pub ports: BTreeSet<(Transport, u16)>,
    pub isolated: Vec<Binding>,
    pub tls_ports: Vec<u16>,
    /// The client validations of all frontends, starting with those of the oldest object.
    pub client_validations: Vec<ClientValidation>,
    pub client_certificates: Vec<Arc<Certificate>>,
    /// By virtual host and the proxy's port, the position of the first of `client_validations` that is for them.
    pub validation_index: BTreeMap<Box<str>, BTreeMap<u16, usize>>,
}

impl Listeners {
    pub fn of(frontends: &[Frontend], port_map: &PortMap) -> Self {
        let mut all = Self::default();
        for frontend in frontends {
            let listeners = frontend.claims.iter().filter(|_| frontend.scope == FrontendScope::Listeners);
            all.ports.extend(listeners.map(|(_, binding)| (binding.transport, port_map.real(binding.port))));
            all.isolated.extend_from_slice(&frontend.isolated);
            all.tls_ports.extend_from_slice(&frontend.tls_ports);
            all.client_validations.extend_from_slice(&frontend.client_validations);
            all.client_certificates.extend(frontend.client_certificate.clone());
        }
        for (position, ClientValidation { hostname, port, .. }) in all.client_validations.iter().enumerate() {
            let by_port = all.validation_index.entry(hostname.clone().unwrap_or_default()).or_default();
            by_port.entry(port_map.real(*port)).or_insert(position);
        }
        all
    }

    /// The validation for a virtual host on one of the proxy's ports: its own or the whole port's, whichever is older.
    pub fn validation_at(&self, port: u16, host: &str) -> Option<&ClientValidation> {
        let positions = ["", host].map(|host| self.validation_index.get(host)?.get(&port));
        self.client_validations.get(*positions.into_iter().flatten().min()?)
    }
}
