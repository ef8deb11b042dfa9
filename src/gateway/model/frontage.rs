//! What a Gateway, an Ingress or an ApisixTls asks of a proxy besides routes.

use std::sync::Arc;

use jiff::Timestamp;
use troupe_actors::{Key, Kind};

use super::{Binding, Certificate, Presented};

#[derive(Clone, PartialEq)]
pub struct Frontage {
    pub kind: Kind,
    pub key: Key,
    pub created: Timestamp,
    /// A Gateway's valid listeners, or an ApisixTls's hosts, each with the id that a conflict is published under.
    pub claims: Vec<(Key, Binding)>,
    pub certificates: Vec<Presented>,
    pub checks: Vec<ClientCheck>,
    /// Hostnames whose clients should be checked, and cannot be. No route gets HTTPS there.
    pub shut: Vec<Box<str>>,
    /// Listeners whose requests must not go on to a wider one when none of their own routes matches.
    pub isolated: Vec<Binding>,
    /// Those of its TLS listeners, where a name that no route has is turned away before any handshake.
    pub tls_ports: Vec<u16>,
    /// What the proxy shows to the backends that it verifies.
    pub identity: Option<Arc<Certificate>>,
}

impl Frontage {
    /// One that asks for nothing yet.
    pub fn new(kind: Kind, key: &Key, created: Timestamp) -> Self {
        let (certificates, checks, shut, isolated) = Default::default();
        Self {
            kind,
            key: key.clone(),
            created,
            claims: Vec::new(),
            certificates,
            checks,
            shut,
            isolated,
            tls_ports: Vec::new(),
            identity: None,
        }
    }
}

/// Clients of a hostname must show a certificate. Only an ApisixTls, on APISIX, can have a wildcard here.
#[derive(Clone, PartialEq)]
pub struct ClientCheck {
    /// Absent for all of a port, which only a Gateway's own Traefik can have.
    pub hostname: Option<Box<str>>,
    pub port: u16,
    /// As PEM.
    pub ca: Arc<str>,
    /// How many intermediate CAs a chain may have.
    pub depth: Option<u8>,
    /// Regular expressions for the paths that need no certificate.
    pub exempt: Vec<String>,
    /// Clients are asked, and let in whatever they show. Only on a Gateway's own Traefik.
    pub is_lenient: bool,
}
