//! A reference to a Service's port, and what it resolves to.

use std::net::SocketAddr;
use std::sync::Arc;

use troupe_actors::Key;

use super::origin::Labels;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServicePort {
    pub service: Key,
    pub port: u16,
    pub udp: bool,
    /// `None` selects all of the Service's endpoints.
    pub selector: Option<Box<EndpointSelector>>,
}

impl ServicePort {
    pub fn new(service: Key, port: u16, udp: bool) -> Self {
        Self { service, port, udp, selector: None }
    }
}

/// Chooses the addresses that stand for a Service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EndpointSelector {
    ClusterIp,
    /// The pods that have all of these labels.
    Pods(Labels),
}

/// How one route speaks to a [`ServicePort`]. The endpoints are kept apart, so that a change to them changes no route.
#[derive(Clone, Debug, PartialEq)]
pub struct Upstream {
    pub protocol: Protocol,
    /// Present if the backend's certificate must be verified, which implies TLS whatever `protocol` says.
    pub verification: Option<Arc<Verification>>,
    pub websocket: bool,
    /// The Service's cluster IP and port, if it has a cluster IP.
    pub cluster_address: Option<SocketAddr>,
}

/// A server that a policy has the proxy or troupe ask, and how to speak to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub address: ServerAddress,
    pub upstream: Upstream,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ServerAddress {
    Service(ServicePort),
    /// A `host:port` that is no Service.
    External(String),
    /// The proxy itself, at this listener's port.
    Proxy(u16),
}

impl Server {
    pub fn service(&self) -> Option<&ServicePort> {
        if let ServerAddress::Service(target) = &self.address { Some(target) } else { None }
    }
}

impl Upstream {
    pub fn uses_tls(&self) -> bool {
        self.verification.is_some() || self.protocol == Protocol::Https
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http1,
    /// HTTP/2 without TLS.
    H2c,
    Https,
}

/// What a backend's certificate is checked against.
#[derive(Debug, PartialEq)]
pub struct Verification {
    /// The trusted CAs, as PEM. `None` trusts the proxy's system roots.
    pub ca: Option<String>,
    /// The server name that is sent and verified. If it is empty, each endpoint's own name is used.
    pub hostname: Box<str>,
    /// If there are any, the certificate must hold one of these in place of `hostname`.
    pub subject_alt_names: Vec<SubjectAltName>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SubjectAltName {
    Hostname(Box<str>),
    Uri(Box<str>),
}

impl Verification {
    /// What a proxy that checks only one name must check: `hostname`, or else a URI. Any of the names would do, so
    /// checking one is stricter, never looser. `None` if it would have to send one hostname and check another.
    pub fn single_name(&self) -> Option<SubjectAltName> {
        let own = SubjectAltName::Hostname(self.hostname.clone());
        if self.subject_alt_names.is_empty() || self.subject_alt_names.contains(&own) {
            return Some(own);
        }
        self.subject_alt_names.iter().find(|name| matches!(name, SubjectAltName::Uri(_))).cloned()
    }
}
