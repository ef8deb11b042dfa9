//! Records which namespaces have claimed each hostname, port and certificate on one proxy, and in which order.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use imbl::OrdMap;
use jiff::Timestamp;
use troupe_actors::Key;

use crate::config::SharedHostname;
use crate::gateway::ir::{Capabilities, Socket, Transport, hostname};

/// Something that a namespace can claim. The `Display` text is stored in the record, so it must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject<'a> {
    /// An exact name, or a wildcard.
    Hostname(&'a str),
    /// The traffic that matches no hostname: on one port, or on every HTTP port.
    AnyHost(Option<Socket>),
    /// The protocol of a port.
    Port(u16),
    /// The right to present a certificate for a wildcard. The name `*` stands for the default certificate.
    Certificate(&'a str),
}

impl<'a> Subject<'a> {
    /// The entry of `gateway.sharedHostnames` that would let namespaces share this subject.
    pub fn shared_as(self) -> Option<&'a str> {
        match self {
            Self::Hostname(name) => Some(name),
            Self::AnyHost(_) => Some("_"),
            Self::Port(_) | Self::Certificate(_) => None,
        }
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hostname(name) => write!(f, "hostname {name}"),
            Self::AnyHost(None) => write!(f, "any-host"),
            Self::AnyHost(Some((port, udp))) => write!(f, "any-host {port}/{}", if *udp { "UDP" } else { "TCP" }),
            Self::Port(port) => write!(f, "port {port}"),
            Self::Certificate(name) => write!(f, "certificate {name}"),
        }
    }
}

/// For each subject, the namespaces that claim it. The first owns it, and the others follow in their order.
///
/// Each list is kept as the JSON text that is stored, so that a record shares this map.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Owners(pub OrdMap<Arc<str>, Arc<str>>);

impl Owners {
    pub fn knows(&self, subject: Subject<'_>) -> bool {
        self.0.contains_key(&*subject.to_string())
    }

    fn of(&self, subject: Subject<'_>) -> Vec<&str> {
        let stored = self.0.get(&*subject.to_string());
        stored.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Returns the name of the subject's entry.
    pub fn set(&mut self, subject: Subject<'_>, namespaces: &[&str]) -> String {
        let (name, text) = (subject.to_string(), serde_json::to_string(namespaces).unwrap_or_default());
        if self.0.get(&*name).is_none_or(|stored| **stored != text) {
            self.0.insert(Arc::from(&*name), text.into());
        }
        name
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Claimant<'a> {
    pub namespace: &'a str,
    /// The Gateway that the claim is made through. Namespaces that use the same Gateway share their claims.
    pub gateway: Option<&'a Key>,
}

struct Claim<'a> {
    claimant: Claimant<'a>,
    created: Timestamp,
    transport: Transport,
}

/// The claims on one subject, once they are in order.
#[derive(Default)]
struct Queue<'a> {
    claims: Vec<Claim<'a>>,
    /// The Gateways through which the owner claims the subject. Their other users are admitted too.
    gateways: Vec<&'a Key>,
    /// For a port, the claims that were granted, by protocol.
    protocols: HashSet<(Claimant<'a>, Transport)>,
}

impl<'a> Queue<'a> {
    fn owner(&self) -> Option<&'a str> {
        self.claims.first().map(|claim| claim.claimant.namespace)
    }

    fn admits(&self, Claimant { namespace, gateway }: Claimant<'_>) -> bool {
        self.owner().is_none_or(|owner| owner == namespace)
            || gateway.is_some_and(|gateway| self.gateways.contains(&gateway))
    }

    /// Whether the port can carry `transport` for `claimant`. A conflict within one namespace or Gateway is ignored
    /// here, because listener validation settles it.
    fn carries(&self, claimant: Claimant<'_>, transport: Transport, capabilities: &Capabilities) -> bool {
        self.protocols.iter().all(|(holder, granted_transport)| {
            capabilities.can_share_port(*granted_transport, transport)
                || holder.namespace == claimant.namespace
                || holder.gateway == claimant.gateway
        })
    }

    /// Puts the claims in order. Namespaces keep their stored places, and age decides only among new namespaces.
    fn settle(&mut self, subject: Subject<'_>, stored: &Owners, capabilities: &Capabilities) {
        let is_contested = self.claims.iter().any(|claim| Some(claim.claimant.namespace) != self.owner());
        if is_contested {
            let places: HashMap<_, _> = stored.of(subject).into_iter().zip(0..).collect();
            self.claims.sort_by_key(|Claim { claimant: Claimant { namespace, .. }, created, .. }| {
                (places.get(namespace).copied().unwrap_or(usize::MAX), *created, *namespace)
            });
        }
        let owner = self.owner();
        let owner_claims = self.claims.iter().filter(|claim| Some(claim.claimant.namespace) == owner);
        self.gateways = owner_claims.filter_map(|claim| claim.claimant.gateway).collect();
        self.gateways.sort_unstable();
        self.gateways.dedup();

        // Granted claims go first, so that none of them loses to a denied claim when the owner leaves.
        let is_port = matches!(subject, Subject::Port(_));
        let is_served = |queue: &mut Self, Claim { claimant, transport, .. }: &Claim<'a>| match is_port {
            true if queue.carries(*claimant, *transport, capabilities) => {
                queue.protocols.insert((*claimant, *transport));
                true
            }
            true => false,
            false => {
                Some(claimant.namespace) == owner
                    || queue.gateways.iter().any(|gateway| claimant.gateway == Some(gateway))
            }
        };
        if is_contested || is_port {
            let (granted, denied): (Vec<_>, Vec<_>) =
                std::mem::take(&mut self.claims).into_iter().partition(|claim| is_served(self, claim));
            self.claims = granted.into_iter().chain(denied).collect();
        }
    }
}

pub struct Claims<'a> {
    queues: HashMap<Subject<'a>, Queue<'a>>,
    shared: &'a [SharedHostname],
    /// The wildcards among the hostnames, the longest first.
    wildcards: Vec<&'a str>,
}

impl<'a> Claims<'a> {
    pub fn new(shared: &'a [SharedHostname]) -> Self {
        Self { queues: HashMap::new(), shared, wildcards: Vec::new() }
    }

    pub fn add(&mut self, subject: Subject<'a>, claimant: Claimant<'a>, created: Timestamp, transport: Transport) {
        // Most subjects have one claim, and a `Vec` would make room for four.
        let queue =
            self.queues.entry(subject).or_insert_with(|| Queue { claims: Vec::with_capacity(1), ..Queue::default() });
        queue.claims.push(Claim { claimant, created, transport });
    }

    /// Puts all claims in order. Call it after the last [`add`](Self::add), and before asking what is allowed.
    pub fn settle(&mut self, stored: &Owners, capabilities: &Capabilities) {
        self.queues.iter_mut().for_each(|(subject, queue)| queue.settle(*subject, stored, capabilities));
        self.wildcards = self.hostnames().filter(|name| name.starts_with('*')).collect();
        self.wildcards.sort_unstable_by_key(|name| std::cmp::Reverse(name.len()));
    }

    pub fn hostnames(&self) -> impl Iterator<Item = &'a str> {
        self.queues.keys().filter_map(|subject| if let Subject::Hostname(name) = subject { Some(*name) } else { None })
    }

    pub fn allows(&self, subject: Subject<'a>, claimant: Claimant<'_>) -> bool {
        self.queues.get(&subject).is_none_or(|queue| queue.admits(claimant))
            || subject.shared_as().is_some_and(|name| hostname::is_listed(self.shared, name))
    }

    pub fn allows_protocol(
        &self,
        port: u16,
        claimant: Claimant<'_>,
        transport: Transport,
        capabilities: &Capabilities,
    ) -> bool {
        self.queues.get(&Subject::Port(port)).is_none_or(|queue| queue.carries(claimant, transport, capabilities))
    }

    /// The claimed hostname that requests for `host` go to: that very name, or else the narrowest wildcard over it.
    pub fn deciding(&self, host: &'a str) -> Subject<'a> {
        let wider = || self.wildcards.iter().copied().find(|wildcard| hostname::covers(wildcard, host));
        match self.queues.contains_key(&Subject::Hostname(host)) {
            true => Subject::Hostname(host),
            false => Subject::Hostname(wider().unwrap_or(host)),
        }
    }

    /// The new owners, which share with `stored` all that has not changed.
    pub fn owners(&self, stored: &Owners) -> Owners {
        let (mut owners, mut seen) = (stored.clone(), HashSet::new());
        let names = self.queues.iter().map(|(subject, queue)| {
            seen.clear();
            let all = queue.claims.iter().map(|claim| claim.claimant.namespace);
            owners.set(*subject, &Vec::from_iter(all.filter(|namespace| seen.insert(*namespace))))
        });
        let names: Vec<_> = names.collect();
        if owners.0.len() > names.len() {
            let names: HashSet<_> = names.iter().map(String::as_str).collect();
            stored.0.keys().filter(|name| !names.contains(&***name)).for_each(|name| _ = owners.0.remove(name));
        }
        owners
    }
}
