//! The engine-neutral routing model. Every route kind translates to it, and every engine encodes it.

mod precedence;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use troupe_actors::{Fact, Index, Key, Kind, Meta};

pub use precedence::Ranked;

/// What one route asks of one data plane. It names backends and does not resolve them, so endpoint churn leaves it alone.
#[derive(Debug, PartialEq)]
pub struct Route {
    pub plane: Key,
    pub kind: Kind,
    pub key: Key,
    pub uid: Box<str>,
    pub generation: i64,
    pub created: Timestamp,
    /// Sorted, with no repeats.
    pub bindings: Box<[Binding]>,
    pub rules: Arc<[Rule]>,
    /// Why the engine cannot take these rules.
    pub fault: Option<String>,
    pub hold: Option<Hold>,
}

/// The route is paused, and keeps the rules that it has. Grants and endpoints stay current.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hold {
    /// If not, it was paused from the start, and has no rules to keep.
    pub was_served: bool,
}

impl Route {
    pub fn new(plane: Key, kind: Kind, key: &Key, meta: &Meta, bindings: Box<[Binding]>, rules: Arc<[Rule]>) -> Self {
        let (key, uid, generation, created) = (key.clone(), meta.uid.clone(), meta.generation, meta.created);
        Self { plane, kind, key, uid, generation, created, bindings, rules, fault: None, hold: None }
    }

    /// The key of the facts about this route on this plane.
    pub fn id(&self) -> Key {
        self.key.sibling(&format!("{}/{}/{}", self.key.name(), self.kind, self.plane))
    }
}

/// A published [`Route`].
#[derive(PartialEq)]
pub struct Fragment(pub Arc<Route>);

impl Fact for Fragment {}

impl Fragment {
    pub const BY_PLANE: Index<Self> = Index::new("plane", |fragment| vec![fragment.0.plane.clone()]);
}

/// Where a route answers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    /// Exact, or a wildcard; absent for any host.
    pub hostname: Option<Box<str>>,
    /// The listener's port.
    pub port: u16,
}

/// A rule can be left in a proxy as JSON, for the next leader to find, so its field names are a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// Any one of them.
    pub matches: Box<[Match]>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// Shares requests by weight. With no weight at all, they get a 500.
    Forward(Box<[Backend]>),
    /// Answers 500: the rule asks for something that cannot be honoured, and must not be served without it.
    Refuse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub weight: u32,
    /// Absent for a reference to something other than a Service port, whose share gets a 500.
    pub target: Option<ServicePort>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServicePort {
    pub service: Key,
    pub port: u16,
}

/// All of its parts must hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub path: Path,
    pub method: Option<Box<str>>,
    pub headers: Box<[(Box<str>, Text)]>,
    pub query: Box<[(Box<str>, Text)]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Path {
    Exact(Box<str>),
    /// Whole segments, with no final slash; so the empty prefix matches every path.
    Prefix(Box<str>),
    Regex(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Text {
    Exact(Box<str>),
    Regex(Box<str>),
}

/// All that one data plane should serve.
#[derive(Debug)]
pub struct Config {
    /// The DataPlane.
    pub owner: Key,
    /// In key order.
    pub routes: Vec<Served>,
    /// The backends that exist.
    pub upstreams: BTreeMap<ServicePort, Upstream>,
    /// Listener ports that the proxy knows by another number.
    pub port_map: BTreeMap<u16, u16>,
    /// Text for the engine to leave in the proxy, and to hand back to whoever leads next.
    pub memo: String,
}

#[derive(Debug)]
pub struct Served {
    pub id: Key,
    pub route: Arc<Route>,
    /// The route's own rules, or its last good ones.
    pub rules: Arc<[Rule]>,
    /// Services that the rules name, and that no grant lets this route use.
    pub forbidden: Vec<Key>,
}

#[derive(Debug, PartialEq)]
pub struct Upstream {
    pub protocol: Protocol,
    /// `host:port`, sorted. With none, requests get a 503.
    pub endpoints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http1,
    /// HTTP/2 without TLS.
    H2c,
}

impl Config {
    /// Serves nothing.
    pub fn empty(owner: Key) -> Self {
        Self { owner, routes: Vec::new(), upstreams: BTreeMap::new(), port_map: BTreeMap::new(), memo: String::new() }
    }

    /// The upstream that takes a backend's share; `None` if that share gets a 500.
    pub fn reachable<'a>(&self, served: &Served, backend: &'a Backend) -> Option<&'a ServicePort> {
        let target = backend.target.as_ref()?;
        (self.upstreams.contains_key(target) && !served.forbidden.contains(&target.service)).then_some(target)
    }
}
