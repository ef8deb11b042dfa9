//! The engine-neutral routing model. Every route kind translates to it, and every engine encodes it.

mod frontage;
mod plugin;
mod precedence;
mod rule;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use jiff::Timestamp;

use troupe_actors::{Fact, Index, Key, Kind, Meta};

pub use frontage::{Certificate, ClientCheck, Frontage, Offered, Presented};
pub use plugin::{Consumer, Contributed, Enrolled, GlobalRule, Globals, Plugins, protects};
pub use precedence::{Ranked, Stream};
pub use rule::*;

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
    pub transport: Transport,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transport {
    Http,
    Https,
    Tcp,
    Udp,
    /// Terminated, and then plain TCP.
    Tls,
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

/// A port as the proxy numbers it, and whether it is UDP's.
pub type Socket = (u16, bool);

/// Listener ports that the proxy knows by another number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PortMap {
    pub mapped: BTreeMap<u16, u16>,
    /// Whether a port that is not mapped is known to be the proxy's own. If not, that is only a guess.
    pub is_complete: bool,
}

impl PortMap {
    pub fn real(&self, port: u16) -> u16 {
        self.mapped.get(&port).copied().unwrap_or(port)
    }
}

/// All that one data plane should serve.
pub struct Config {
    /// The DataPlane.
    pub owner: Key,
    /// In key order.
    pub routes: Vec<Served>,
    /// The backends that exist.
    pub upstreams: BTreeMap<ServicePort, Upstream>,
    /// The oldest first.
    pub frontages: Vec<Arc<Frontage>>,
    /// Those of all the frontages.
    pub checks: Vec<ClientCheck>,
    pub port_map: PortMap,
    pub globals: Globals,
    /// The oldest first.
    pub global_rules: Vec<Arc<GlobalRule>>,
    /// The oldest first.
    pub consumers: Vec<Arc<Consumer>>,
    pub controller: Arc<str>,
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
    pub websocket: bool,
    /// The Service's own address, if it has one.
    pub cluster_address: Option<SocketAddr>,
    /// `host:port`, sorted. With none, requests get a 503.
    pub endpoints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http1,
    /// HTTP/2 without TLS.
    H2c,
    /// The backend's certificate is not checked.
    Https,
}

impl Config {
    /// Serves nothing.
    pub fn empty(owner: Key) -> Self {
        let (routes, upstreams, frontages, checks, port_map, globals, global_rules, consumers, controller, memo) =
            Default::default();
        Self {
            owner,
            routes,
            upstreams,
            frontages,
            checks,
            port_map,
            globals,
            global_rules,
            consumers,
            controller,
            memo,
        }
    }

    /// Whether what has this id has a credential, or settings from a Secret.
    pub fn holds_secrets(&self, id: &Key) -> bool {
        let mut rules = self.routes.iter().filter(|served| served.id == *id).flat_map(|served| served.rules.iter());
        rules.any(Rule::holds_secrets)
            || self.global_rules.iter().any(|rule| rule.id == *id && rule.holds_secrets)
            || self.consumers.iter().any(|consumer| consumer.id == *id)
    }

    /// What is behind `target`; `None` if this route cannot send to it.
    pub fn reachable(&self, served: &Served, target: &ServicePort) -> Option<&Upstream> {
        self.upstreams.get(target).filter(|_| !served.forbidden.contains(&target.service))
    }

    /// A rule's backends, in order, with equal ones merged and those of weight 0 left out.
    pub fn shares<'a>(&'a self, served: &Served, rule: &'a Rule) -> Vec<Share<'a>> {
        let mut shares: Vec<Share<'a>> = Vec::new();
        for Backend { weight, target, filters } in rule.backends().iter().filter(|backend| backend.weight > 0) {
            let to = target.as_ref().and_then(|target| Some((target, self.reachable(served, target)?)));
            let (weight, filters) = (u64::from(*weight), filters.as_deref().filter(|_| to.is_some()));
            match shares
                .iter_mut()
                .find(|share| share.to.map(|to| to.0) == to.map(|to| to.0) && share.filters == filters)
            {
                Some(share) => share.weight += weight,
                None => shares.push(Share { to, weight, filters }),
            }
        }
        shares
    }

    /// The CA that clients of a binding must have a certificate from, whichever object the binding is for.
    pub fn client_check(&self, binding: &Binding) -> Option<&ClientCheck> {
        let mut checks = self.checks.iter();
        let hostname = binding.hostname.as_ref().filter(|_| binding.transport == Transport::Https)?;
        checks.find(|check| {
            check.hostname == *hostname && self.port_map.real(check.port) == self.port_map.real(binding.port)
        })
    }
}

/// Part of a rule's traffic.
pub struct Share<'a> {
    /// Absent for the part that is refused.
    pub to: Option<(&'a ServicePort, &'a Upstream)>,
    pub weight: u64,
    pub filters: Option<&'a Filters>,
}

impl Route {
    pub fn is_grpc(&self) -> bool {
        self.kind.name() == "GRPCRoute"
    }

    /// What a request that cannot be served gets. gRPC clients read 503 as `UNAVAILABLE`.
    pub fn refusal_status(&self) -> u16 {
        if self.is_grpc() { 503 } else { 500 }
    }
}
