//! What a Gateway or an Ingress asks of a proxy besides routes.

use std::sync::Arc;

use jiff::Timestamp;
use troupe_actors::{Fact, Index, Key, Kind};

use super::Binding;

#[derive(PartialEq)]
pub struct Frontage {
    pub plane: Key,
    pub kind: Kind,
    pub key: Key,
    pub created: Timestamp,
    pub certificates: Vec<Presented>,
    pub checks: Vec<ClientCheck>,
    /// Listeners whose requests must not go on to a wider one when none of their own routes matches.
    pub isolated: Vec<Binding>,
}

/// A published [`Frontage`].
#[derive(PartialEq)]
pub struct Offered(pub Arc<Frontage>);

impl Fact for Offered {}

impl Offered {
    pub const BY_PLANE: Index<Self> = Index::new("plane", |offered| vec![offered.0.plane.clone()]);
}

#[derive(PartialEq)]
pub struct Presented {
    /// Under which a proxy's rejection is published.
    pub id: Key,
    /// Unique within its object.
    pub name: String,
    /// With none, it is for any.
    pub hostnames: Vec<Box<str>>,
    /// Whether it is also for clients that ask for a name which no certificate has.
    pub is_default: bool,
    pub certificate: Arc<Certificate>,
}

/// As PEM. Deliberately not `Debug`.
#[derive(PartialEq)]
pub struct Certificate {
    pub chain: String,
    pub key: String,
    /// The DNS names that it is valid for.
    pub names: Vec<Box<str>>,
}

/// Clients of an exact hostname must show a certificate. Neither engine can demand that of a wildcard safely.
#[derive(Clone, PartialEq)]
pub struct ClientCheck {
    pub hostname: Box<str>,
    pub port: u16,
    /// As PEM.
    pub ca: Arc<str>,
}
