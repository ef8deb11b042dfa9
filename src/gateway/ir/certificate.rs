//! Certificates, and the names that each is presented for.

use std::sync::Arc;

use jiff::Timestamp;
use troupe_actors::Key;

use super::hostname;

/// As PEM. Deliberately not `Debug`.
#[derive(PartialEq)]
pub struct Certificate {
    pub chain: String,
    pub key: String,
    /// The SHA-256 of the leaf, in hex.
    pub fingerprint: String,
    /// The DNS names that it is valid for.
    pub names: Vec<Box<str>>,
    /// Every name and address in it, valid or not, and its common name. Sorted, and in lower case.
    pub listed: Vec<Box<str>>,
    /// The OID of its key's algorithm.
    pub key_type: String,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Certificate {
    /// Whether it lists `host`, or a wildcard for it.
    pub fn covers(&self, host: &str) -> bool {
        self.listed.iter().any(|name| hostname::covers_by_one_label(name, host))
    }

    /// Whether it covers any host that a listener's or a rule's hostname stands for.
    pub fn overlaps(&self, hostname: &str) -> bool {
        self.covers(hostname) || self.listed.iter().any(|name| hostname::covers(hostname, name))
    }
}

/// A certificate that a listener, an Ingress or an ApisixTls names.
#[derive(Clone, PartialEq)]
pub struct ServerCertificate {
    /// Under which a proxy's rejection is published.
    pub id: Key,
    /// Unique within its object.
    pub name: String,
    /// The Secret that it came from.
    pub secret: Key,
    pub certificate: Arc<Certificate>,
    pub has_expired: bool,
    /// Whether it is also for clients that ask for a name which no certificate has.
    pub is_default: bool,
    /// Those that its object asks it for.
    pub hostnames: Vec<Box<str>>,
    /// Its own names under those hostnames; or all of its names, if the object asks for no hostname.
    pub covered_names: Vec<Box<str>>,
    /// The hostnames of the routes and rules that name it. They are filled in when a data plane is assembled.
    pub route_hostnames: Vec<Box<str>>,
    /// What it lists of other namespaces' names. They are filled in at the same time.
    pub foreign_names: Vec<Box<str>>,
}

impl ServerCertificate {
    /// The hostnames that must be served with it, or with another certificate that they name.
    pub fn named_for(&self) -> impl Iterator<Item = &Box<str>> {
        self.hostnames.iter().chain(&self.route_hostnames)
    }
}
