//! Certificates, and the names that each is presented for.

use std::sync::Arc;

use jiff::Timestamp;
use troupe_actors::Key;

use super::hostname;

/// A certificate, a user or a key with a name in this domain stands in for one that only the cluster has.
pub const ASSUMED_DOMAIN: &str = "assumed.invalid";

/// A certificate chain and its private key, as PEM. The type is not `Debug`, so that the key cannot reach a log.
#[derive(PartialEq)]
pub struct Certificate {
    pub chain: String,
    pub key: String,
    /// The SHA-256 of the leaf, in hex.
    pub fingerprint: String,
    /// The DNS names that the leaf is valid for.
    pub names: Vec<Box<str>>,
    /// Every name and address in the leaf, valid or not, and its common name. They are sorted and in lower case.
    pub listed: Vec<Box<str>>,
    /// The OID of the key's algorithm.
    pub key_type: String,
    /// Whether the key is RSA of at least 2,048 bits, or ECDSA on P-256, P-384 or P-521.
    pub has_common_key: bool,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Certificate {
    /// Whether the certificate lists `host`, or a wildcard for it.
    pub fn covers(&self, host: &str) -> bool {
        self.listed.iter().any(|name| hostname::covers_by_one_label(name, host))
    }

    /// Whether the certificate covers any host that a listener's or a rule's hostname stands for.
    pub fn overlaps(&self, hostname: &str) -> bool {
        self.covers(hostname) || self.listed.iter().any(|name| hostname::covers(hostname, name))
    }
}

/// A certificate that a listener, an Ingress or an ApisixTls names.
#[derive(Clone, PartialEq)]
pub struct ServerCertificate {
    /// The key under which a proxy's rejection of this certificate is published.
    pub id: Key,
    /// A name that is unique among the certificates of the object that names this one.
    pub name: String,
    /// The Secret that holds the certificate.
    pub secret: Key,
    pub certificate: Arc<Certificate>,
    pub has_expired: bool,
    /// Whether the certificate is also the default, for clients that ask for a name which no certificate has.
    pub is_default: bool,
    /// The hostnames that the listener, Ingress or ApisixTls asks to serve with this certificate.
    pub hostnames: Vec<Box<str>>,
    /// The certificate's names that fall under `hostnames`, or all of its names if `hostnames` is empty.
    pub covered_names: Vec<Box<str>>,
    /// The hostnames of the routes that are served with this certificate. Delivery fills them in, since they depend on
    /// other objects.
    pub route_hostnames: Vec<Box<str>>,
    /// The certificate's names that belong to other namespaces. Delivery fills them in, once ownership is decided.
    pub foreign_names: Vec<Box<str>>,
}

impl ServerCertificate {
    /// The hostnames that must be served with this certificate, or with another one that is named for them.
    pub fn named_for(&self) -> impl Iterator<Item = &Box<str>> {
        self.hostnames.iter().chain(&self.route_hostnames)
    }
}

/// What a proxy shows a client that asks for a server name.
#[derive(Clone, Copy)]
pub enum Presented<'a> {
    Named(&'a ServerCertificate),
    /// The proxy's own certificate, which no client trusts.
    Default,
    /// The handshake fails.
    Nothing,
}
