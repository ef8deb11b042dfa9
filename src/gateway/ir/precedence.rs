//! Gateway API's order of precedence, among the matches of one virtual host and among stream routes.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::binding::{Binding, Transport};
use super::config::Config;
use super::effective::EffectiveRoute;
use super::extension::Conditions;
use super::hostname;
use super::ip_rules::IpRules;
use super::matching::{Match, Path};
use super::policy::Policies;
use super::route::Wildcard;
use super::rule::{Action, Rule};

/// One match of one route, which can be compared with others by its [`strength`](Self::strength).
#[derive(Clone, Copy)]
pub struct RankedMatch<'a> {
    pub effective: &'a EffectiveRoute,
    pub rule: &'a Rule,
    pub matcher: &'a Match,
    /// The position of the rule in its route, and of the match in its rule.
    pub position: [usize; 2],
}

impl<'a> RankedMatch<'a> {
    /// The matches of the rule at `position`, in their order.
    pub fn of_rule(effective: &'a EffectiveRoute, position: usize) -> impl Iterator<Item = Self> {
        let rule = &effective.rules[position];
        let matches = rule.matches.iter().enumerate();
        matches.map(move |(nth, matcher)| Self { effective, rule, matcher, position: [position, nth] })
    }

    /// The matches of `rules`, the strongest first.
    pub fn sorted(rules: impl IntoIterator<Item = (&'a EffectiveRoute, usize)>) -> Vec<Self> {
        let mut all: Vec<_> = rules.into_iter().flat_map(|(route, position)| Self::of_rule(route, position)).collect();
        all.sort_unstable_by(|one, other| other.strength().cmp(&one.strength()));
        all
    }

    /// The bindings on which the match is served, each with its position among its rule's.
    pub fn bindings(&self) -> impl Iterator<Item = (usize, &'a Binding)> + use<'a> {
        self.effective.served_bindings(self.rule)
    }

    pub fn policies_at(&self, binding: &Binding) -> Policies<'a> {
        self.effective.policies_of(self.rule, binding)
    }

    /// Of two matches that a request meets, the stronger gets it, unless the other has a more specific hostname.
    pub fn strength(&self) -> impl Ord + use<'a> {
        let Match { path, method, headers, query, .. } = self.matcher;
        let Conditions { methods, addresses, vars, function, .. } = self.matcher.conditions();
        let conditions =
            headers.len() + vars.len() + usize::from(!addresses.is_empty()) + usize::from(function.is_some());
        let origin = &self.effective.route.origin;
        let priority = self.rule.priority.unwrap_or(0);
        let (rank, pattern, details, later_name) = match path {
            _ if !self.effective.route.semantics.follows_nginx => {
                (path_strength(path), None, (method.is_some() || !methods.is_empty(), conditions, query.len()), None)
            }
            // A negative priority is for what a host leaves unmatched, which other kinds of route may take.
            _ if priority < 0 => ((0, 0), None, Default::default(), Some(&origin.key)),
            Path::Regex(pattern) => ((6, 0), Some(pattern), Default::default(), Some(&origin.key)),
            _ => ((6, 0), None, Default::default(), Some(&origin.key)),
        };
        let age = (Reverse(origin.created), later_name, Reverse((&origin.key, origin.kind.name(), self.position)));
        (rank, priority, pattern, details, age)
    }
}

/// Leaves out the matches that no request for `host` can reach, because of routes that follow nginx. `served` is in
/// the order in which the proxy tries them.
pub fn drop_unreachable<'a, T>(served: &mut Vec<T>, host: &str, parts: impl Fn(&T) -> (RankedMatch<'a>, &'a Binding)) {
    let follows_nginx = |ranked: &RankedMatch<'_>| ranked.effective.route.semantics.follows_nginx;
    let is_own = |binding: &Binding| {
        hostname::specificity(Some(host)) == u8::MAX && !host.is_empty() && binding.virtual_host() == host
    };
    let own = served.iter().map(&parts).filter(|(_, binding)| is_own(binding));
    let has_nginx = own.map(|(ranked, _)| follows_nginx(&ranked)).max();
    let (mut seen, mut complete) = (HashSet::new(), HashSet::new());
    served.retain(|entry| {
        let (ranked, binding) = parts(entry);
        if !is_own(binding) && has_nginx.is_some_and(|has_nginx| has_nginx || follows_nginx(&ranked)) {
            return false;
        }
        // Each Ingress of a host brings its own rule for what the host leaves unmatched.
        let is_kept = !follows_nginx(&ranked)
            || !complete.contains(&binding.hostname) && seen.insert((&binding.hostname, ranked.matcher));
        complete.extend((follows_nginx(&ranked) && ranked.matcher.takes_every_request()).then_some(&binding.hostname));
        is_kept
    });
}

fn path_strength(path: &Path) -> (u8, usize) {
    match path {
        Path::Exact(path) => (5, path.len()),
        // Gateway API leaves regular expressions unranked. Below prefixes, a catch-all would hide every one.
        Path::Regex(pattern) => (4, pattern.len()),
        Path::Prefix(prefix) | Path::Starts(prefix) if !prefix.is_empty() => (3, prefix.len()),
        Path::Method(method) => (2, method.len()),
        Path::Prefix(_) | Path::Starts(_) => (1, 0),
        Path::Fallback => (0, 0),
        Path::Uris(uris) => uris.iter().map(|uri| path_strength(&Path::of_uri(uri))).min().unwrap_or_default(),
    }
}

/// A match, at the binding by which a host's requests reach it.
#[derive(Clone)]
pub struct ServedMatch<'a> {
    pub ranked: RankedMatch<'a>,
    pub binding: &'a Binding,
    /// The match's path, or a part of it that a proxy ranks on its own.
    pub path: Cow<'a, Path>,
    /// Whether a match for GET takes HEAD too, as one does that refuses requests.
    pub takes_head: bool,
}

/// The connections of one port, or of one hostname on a port, and the route that gets them.
pub struct Stream<'a> {
    pub binding: &'a Binding,
    /// The port as the proxy numbers it.
    pub port: u16,
    /// The route and the position of its rule. `None` closes the connections, so that no wider listener gets them.
    pub route: Option<(&'a EffectiveRoute, usize)>,
}

impl<'a> Stream<'a> {
    /// The rules that a client's address must pass.
    pub fn ip_rules(&self) -> Vec<&'a IpRules> {
        let policies = self.route.map(|(effective, at)| effective.policies_of(&effective.rules[at], self.binding));
        policies.map(|policies| policies.ip_rules()).unwrap_or_default()
    }
}

impl Config {
    /// The matches of one virtual host, the strongest first.
    pub fn matches_on(&self, host: &str) -> Vec<RankedMatch<'_>> {
        RankedMatch::sorted(self.routes.rules_on(host))
    }

    /// The matches of every virtual host whose name could cover `host`, the strongest first.
    pub fn matches_covering(&self, host: &str) -> Vec<RankedMatch<'_>> {
        let rules = hostname::covering(host).flat_map(|name| self.routes.rules_on(&name));
        let distinct: BTreeMap<_, _> = rules.map(|rule| ((&rule.0.id, rule.1), rule)).collect();
        RankedMatch::sorted(distinct.into_values())
    }

    /// Whether a connection to a listener's port for `host` arrives at `binding`, whatever its transport.
    pub fn arrives_at(&self, binding: &Binding, wildcard: Wildcard, port: u16, host: &str) -> bool {
        self.port_map().real(binding.port) == self.port_map().real(port)
            && binding.hostname.as_deref().is_none_or(|name| wildcard.covers(name, host))
    }

    /// The matches that the requests for a host can meet on one port, in Gateway API's order.
    pub fn served_at(&self, port: u16, transport: Transport, host: &str) -> Vec<ServedMatch<'_>> {
        let arrives = |at: &Binding, wildcard| at.transport == transport && self.arrives_at(at, wildcard, port, host);
        let specificity = |binding: &Binding| hostname::specificity(binding.hostname.as_deref());
        let isolated = self.listeners.isolated.iter().filter(|binding| arrives(binding, Wildcard::AnyDepth));
        let floor = isolated.map(specificity).max().unwrap_or(0);
        let served = self.matches_covering(host).into_iter().filter_map(|ranked| {
            let (effective, wildcard) = (ranked.effective, ranked.effective.route.semantics.wildcard);
            let bindings = ranked.bindings().map(|(_, binding)| binding);
            let reached = bindings.filter(|at| arrives(at, wildcard) && !effective.excludes(at, host));
            let binding = reached.max_by_key(|at| specificity(at)).filter(|at| specificity(at) >= floor)?;
            let takes_head = ranked.rule.action == Action::DirectResponse || ranked.policies_at(binding).restrict();
            Some(ServedMatch { ranked, binding, path: Cow::Borrowed(&ranked.matcher.path), takes_head })
        });
        let mut served: Vec<_> = served.collect();
        served.sort_by_key(|it| Reverse(specificity(it.binding)));
        drop_unreachable(&mut served, host, |it| (it.ranked, it.binding));
        served
    }

    /// Of the routes that ask for the same connections, the oldest gets them.
    pub fn streams(&self) -> Vec<Stream<'_>> {
        let (mut routes, port_map) = (Vec::from_iter(self.routes.with_streams()), self.port_map());
        routes.sort_by_key(|effective| effective.route.origin.age());
        let routed = routes.into_iter().flat_map(|effective| {
            effective.stream_bindings().map(move |(position, binding)| Stream {
                binding,
                port: effective.route.real_port(binding, port_map),
                route: (!effective.policies_of(&effective.rules[position], binding).is_closed())
                    .then_some((effective, position)),
            })
        });
        let isolated = self.listeners.isolated.iter().filter(|binding| !binding.transport.is_http());
        let closed = isolated.map(|binding| Stream { binding, port: port_map.real(binding.port), route: None });
        let mut taken = BTreeSet::new();
        let first = routed.chain(closed).filter(|Stream { binding, port, .. }| {
            taken.insert((&binding.hostname, *port, binding.transport == Transport::Udp))
        });
        first.collect()
    }
}
