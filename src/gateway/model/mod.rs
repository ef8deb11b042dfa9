//! The engine-neutral routing model. Every route kind translates to it, and every engine encodes it.

mod backend;
mod certificate;
mod filter;
mod frontage;
mod plugin;
mod precedence;
mod request;
mod rule;
mod unserved;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use troupe_actors::{Derived, Index, Key, Kind, Meta};

pub use backend::{Backend, Pick, Protocol, ServicePort, Share, Trust, Tuning, Upstream, Verification};
pub use certificate::{Certificate, Presented};
pub use filter::*;
pub use frontage::{ClientCheck, Frontage};
pub use plugin::{Consumer, Credential, GlobalRule, Globals, Plugins, identity, privilege, protects};
pub use precedence::{Ranked, Stream};
pub use request::{Candidate, Request};
pub use rule::*;
pub use unserved::{Loss, Unserved};

use super::hostname;
use crate::api::selector::Labels;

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
    /// Where a Gateway API route is attached. A listener that is not served counts too, so that it loses no hostname.
    pub listeners: Box<[ListenerBinding]>,
    pub rules: Arc<[Rule]>,
    /// Whether an Ingress asks for a protection of its whole hosts, which it cannot have.
    pub closes_hosts: bool,
    /// Why the engine cannot take these rules.
    pub fault: Option<String>,
    pub hold: Option<Hold>,
    /// For the proxy to carry.
    pub labels: Labels,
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
        Self {
            plane,
            kind,
            key,
            uid,
            generation,
            created,
            bindings,
            listeners: Box::default(),
            rules,
            closes_hosts: false,
            fault: None,
            hold: None,
            labels: Labels::new(),
        }
    }

    /// The key of the facts about this route on this plane.
    pub fn id(&self) -> Key {
        self.key.sibling(&format!("{}/{}/{}", self.key.name(), self.kind, self.plane))
    }
}

/// A published [`Route`].
#[derive(PartialEq)]
pub struct Fragment(pub Arc<Route>);

impl Derived for Fragment {}

impl Fragment {
    pub const BY_PLANE: Index<Self> = Index::new("plane", |fragment| vec![fragment.0.plane.clone()]);
}

/// What an object other than a route asks of a data plane.
#[derive(PartialEq)]
pub struct Offered {
    pub plane: Key,
    pub part: Part,
}

impl Derived for Offered {}

impl Offered {
    pub const BY_PLANE: Index<Self> = Index::new("plane", |offered| vec![offered.plane.clone()]);
}

#[derive(PartialEq)]
pub enum Part {
    Frontage(Arc<Frontage>),
    GlobalRule(Arc<GlobalRule>),
    Consumer(Arc<Consumer>),
}

/// Where a route answers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Binding {
    /// Exact, or a wildcard; absent for any host.
    pub hostname: Option<Box<str>>,
    /// The listener's port.
    pub port: u16,
    pub transport: Transport,
}

/// A binding on one listener of a Gateway or of one of its ListenerSets.
#[derive(Clone, Debug, PartialEq)]
pub struct ListenerBinding {
    pub gateway: Key,
    /// The key of the facts about the listener.
    pub listener: Key,
    pub binding: Binding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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

/// What a managed proxy calls a port: in its Service, which then leads only to pods that have it, and as an entry point.
pub fn port_name((port, udp): Socket) -> String {
    format!("{}-{port}", if udp { "udp" } else { "tcp" })
}

/// Listener ports that the proxy knows by another number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PortMap {
    pub mapped: BTreeMap<u16, u16>,
    /// Whether a port that is not mapped is known to be the proxy's own. If not, that is only a guess.
    pub is_complete: bool,
}

impl PortMap {
    pub fn is_known(&self, port: u16) -> bool {
        self.is_complete || self.mapped.contains_key(&port)
    }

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
    pub shut: Vec<Box<str>>,
    pub port_map: PortMap,
    /// Present if troupe runs the proxy, which it must then also declare ready.
    pub placeholder: Option<Arc<Certificate>>,
    pub verifies_backends: bool,
    pub globals: Globals,
    /// The oldest first.
    pub global_rules: Vec<Arc<GlobalRule>>,
    /// The oldest first.
    pub consumers: Vec<Arc<Consumer>>,
    pub controller: Arc<str>,
    /// Text for the engine to leave in the proxy, and to hand back to whoever leads next.
    pub memo: String,
    /// A digest of how the DataPlane names its proxy. It is empty for a managed one.
    pub proxy_digest: String,
    /// What gets no traffic, by the id of the route, listener or certificate.
    pub unserved: BTreeMap<Key, Unserved>,
}

#[derive(Debug)]
pub struct Served {
    pub id: Key,
    pub route: Arc<Route>,
    /// The route's own rules, or its last good ones.
    pub rules: Arc<[Rule]>,
    /// Services that the rules name, and that no grant or setting lets this route use.
    pub forbidden: Vec<Key>,
    /// The same, for ApisixUpstreams that stand in place of a Service.
    pub forbidden_upstreams: Vec<Box<str>>,
    /// The bindings that belong to another namespace.
    pub denied: BTreeSet<Binding>,
    /// For a binding with a wildcard or no hostname, the hostnames under it that belong to another namespace.
    pub excluded: BTreeMap<Binding, Arc<[Box<str>]>>,
}

impl Config {
    /// Serves nothing.
    pub fn empty(owner: Key) -> Self {
        Self {
            owner,
            routes: Vec::new(),
            upstreams: BTreeMap::new(),
            frontages: Vec::new(),
            checks: Vec::new(),
            shut: Vec::new(),
            port_map: PortMap::default(),
            placeholder: None,
            verifies_backends: false,
            globals: Globals::default(),
            global_rules: Vec::new(),
            consumers: Vec::new(),
            controller: Arc::default(),
            memo: String::new(),
            proxy_digest: String::new(),
            unserved: BTreeMap::new(),
        }
    }

    /// Adds parts, and keeps each list in order of age.
    pub fn include<'a>(&mut self, parts: impl IntoIterator<Item = &'a Part>) {
        for part in parts {
            match part {
                Part::Frontage(frontage) => self.frontages.push(frontage.clone()),
                Part::GlobalRule(rule) => self.global_rules.push(rule.clone()),
                Part::Consumer(consumer) => self.consumers.push(consumer.clone()),
            }
        }
        self.frontages.sort_by_key(|frontage| (frontage.created, frontage.key.clone()));
        self.global_rules.sort_by_key(|rule| (rule.created, rule.id.clone()));
        self.consumers.sort_by_key(|consumer| (consumer.created, consumer.key.clone()));
        self.gather_checks();
    }

    /// Brings `checks` and `shut` up to date with the frontages.
    pub fn gather_checks(&mut self) {
        self.checks = self.frontages.iter().flat_map(|frontage| frontage.checks.clone()).collect();
        self.shut = self.frontages.iter().flat_map(|frontage| frontage.shut.clone()).collect();
    }

    pub fn route(&self, id: &Key) -> Option<&Served> {
        self.routes.binary_search_by(|served| served.id.cmp(id)).ok().map(|position| &self.routes[position])
    }

    /// Whether what has this id has a credential, or settings from a Secret.
    pub fn holds_secrets(&self, id: &Key) -> bool {
        let mut rules = self.route(id).into_iter().flat_map(|served| served.rules.iter());
        rules.any(Rule::holds_secrets)
            || self.global_rules.iter().any(|rule| rule.id == *id && rule.holds_secrets)
            || self.consumers.iter().any(|consumer| consumer.id == *id)
    }

    /// Whether clients of a binding should be checked, and cannot be. As a certificate's, a wildcard covers one label, and
    /// not a name that has a certificate of its own.
    fn is_shut(&self, binding: &Binding) -> bool {
        let Some(name) = binding.hostname.as_ref().filter(|_| binding.transport == Transport::Https) else {
            return false;
        };
        let has_its_own = || {
            self.frontages.iter().flat_map(|all| &all.certificates).any(|own| own.named_for().any(|own| own == name))
        };
        self.shut.iter().any(|shut| shut == name || (hostname::covers_by_one_label(shut, name) && !has_its_own()))
    }

    /// The CA that clients of a binding must have a certificate from, whichever object the binding is for.
    pub fn client_check(&self, binding: &Binding) -> Option<&ClientCheck> {
        let mut checks = self.checks.iter().filter(|_| binding.transport == Transport::Https);
        checks.find(|check| {
            (check.hostname.is_none() || check.hostname == binding.hostname)
                && self.port_map.real(check.port) == self.port_map.real(binding.port)
        })
    }
}

impl Route {
    pub fn is_grpc(&self) -> bool {
        self.kind.name() == "GRPCRoute"
    }

    /// Its wildcards stand for exactly one label.
    pub fn is_ingress(&self) -> bool {
        self.kind.name() == "Ingress"
    }

    pub fn is_apisix_route(&self) -> bool {
        self.kind.name() == "ApisixRoute"
    }

    pub fn heeds_backend_tls(&self) -> bool {
        heeds_backend_tls(self.kind, self.bindings.iter())
    }

    /// What a request that cannot be served gets. gRPC clients read 503 as `UNAVAILABLE`.
    pub fn refusal_status(&self) -> u16 {
        if self.is_grpc() { 503 } else { 500 }
    }
}

/// Whether BackendTLSPolicies bear on a route: it is Gateway API's, and the proxy does not just pass bytes on.
pub fn heeds_backend_tls<'a>(kind: Kind, mut bindings: impl Iterator<Item = &'a Binding>) -> bool {
    ["HTTPRoute", "GRPCRoute"].contains(&kind.name())
        || (kind.name() == "TLSRoute" && bindings.any(|binding| binding.transport == Transport::Tls))
}
