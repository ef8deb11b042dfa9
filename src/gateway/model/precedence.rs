//! Gateway API's order of precedence, across all the routes of a data plane.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Binding, Config, Match, Path, Route, Rule, Served, Tests, Transport};
use crate::gateway::hostname;

/// One match of one route.
#[derive(Clone, Copy)]
pub struct Ranked<'a> {
    pub served: &'a Served,
    pub rule: &'a Rule,
    pub matcher: &'a Match,
    /// The positions of the rule, and of the match in it.
    pub position: [usize; 2],
    config: &'a Config,
}

/// The one route that takes a port's connections, or those for one hostname.
pub struct Stream<'a> {
    pub binding: &'a Binding,
    /// As the proxy numbers it.
    pub port: u16,
    /// With the position of its rule. Absent where connections are closed, since a wider listener must not have them.
    pub taker: Option<(&'a Served, usize)>,
}

impl Config {
    /// Every match, in the order of the routes.
    pub fn matches(&self) -> impl Iterator<Item = Ranked<'_>> {
        let rules =
            self.routes.iter().flat_map(|served| served.rules.iter().enumerate().map(move |rule| (served, rule)));
        rules.flat_map(move |(served, (position, rule))| {
            let matches = rule.matches.iter().enumerate();
            matches.map(move |(nth, matcher)| Ranked { served, rule, matcher, position: [position, nth], config: self })
        })
    }

    /// Every match, the strongest first. A more specific hostname beats any of this, which is for engines to see to.
    pub fn ranked(&self) -> Vec<Ranked<'_>> {
        let mut entries: Vec<_> = self.matches().collect();
        entries.sort_unstable_by(|one, other| other.strength().cmp(&one.strength()));
        entries
    }

    /// A route's port as the proxy numbers it. An ApisixRoute's stream rules name the proxy's own.
    pub fn real_port(&self, route: &Route, binding: &Binding) -> u16 {
        let is_real = route.is_apisix_route() && !binding.transport.is_http();
        if is_real { binding.port } else { self.port_map.real(binding.port) }
    }

    /// Of routes that ask for the same connections, the oldest has them.
    pub fn streams(&self) -> Vec<Stream<'_>> {
        let mut routes: Vec<_> = self.routes.iter().collect();
        routes.retain(|served| served.bindings().any(|(_, binding)| !binding.transport.is_http()));
        routes.sort_by_key(|served| (served.route.created, &served.route.key));
        let asked = routes.into_iter().flat_map(|served| {
            served.bindings().map(move |(position, binding)| Stream {
                binding,
                port: self.real_port(&served.route, binding),
                taker: Some((served, position)),
            })
        });
        let isolated =
            self.isolated().map(|binding| Stream { binding, port: self.port_map.real(binding.port), taker: None });
        let mut taken = BTreeSet::new();
        let won =
            asked.chain(isolated).filter(|Stream { binding: Binding { hostname, transport, .. }, port, .. }| {
                !transport.is_http() && taken.insert((hostname, *port, *transport == Transport::Udp))
            });
        won.collect()
    }

    /// The ports of all the Gateways' listeners, as the proxy is thought to number them.
    pub fn listener_ports(&self) -> BTreeSet<(Transport, u16)> {
        let gateways = self.frontages.iter().filter(|frontage| frontage.kind.name() == "Gateway");
        let listeners = gateways.flat_map(|frontage| &frontage.claims).map(|(_, binding)| binding);
        listeners.map(|binding| (binding.transport, self.port_map.real(binding.port))).collect()
    }

    /// Whether there is one port for streams, whose number in the proxy is not known. Every connection is then for it.
    pub fn has_one_unknown_stream_port(&self) -> bool {
        let streams = self.streams();
        let is_known = |stream: &Stream<'_>| {
            self.port_map.is_known(stream.binding.port)
                || stream.taker.is_some_and(|(own, _)| own.route.is_apisix_route())
        };
        let for_streams = self.listener_ports().into_iter().filter(|(transport, _)| !transport.is_http());
        for_streams.count() == 1 && !streams.iter().any(is_known)
    }

    pub fn isolated(&self) -> impl Iterator<Item = &Binding> {
        self.frontages.iter().flat_map(|frontage| &frontage.isolated)
    }
}

impl Served {
    /// A rule with hosts of its own keeps them when it stands in for a later version.
    pub fn bindings_of<'a>(&'a self, rule: &'a Rule) -> &'a [Binding] {
        rule.scope.as_ref().map_or(&self.route.bindings, |scope| &scope.bindings)
    }

    /// What a rule matches, for people: each host with each path, or each port.
    pub fn requests_of<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = String> {
        self.bindings_of(rule).iter().flat_map(|binding| rule.requests_at(binding))
    }

    /// The hostnames under a binding whose requests it must leave alone.
    pub fn excluded_from(&self, binding: &Binding) -> &[Box<str>] {
        self.excluded.get(binding).map_or(&[], |hostnames| hostnames)
    }

    pub fn excludes(&self, binding: &Binding, host: &str) -> bool {
        self.excluded_from(binding).iter().any(|name| hostname::covers(name, host))
    }

    /// Those of all its rules that are not denied, each with the rule's position.
    pub fn bindings(&self) -> impl Iterator<Item = (usize, &Binding)> {
        let rules = self.rules.iter().enumerate();
        let all =
            rules.flat_map(|(position, rule)| self.bindings_of(rule).iter().map(move |binding| (position, binding)));
        all.filter(|(_, binding)| !self.denied.contains(binding))
    }
}

impl<'a> Ranked<'a> {
    /// Where it answers, each with a number of its own.
    pub fn bindings(&self) -> impl Iterator<Item = (usize, &'a Binding)> + use<'a> {
        let (config, served) = (self.config, self.served);
        let all = served.bindings_of(self.rule).iter().enumerate();
        all.filter(move |(_, binding)| !config.is_shut(binding) && !served.denied.contains(binding))
    }

    pub fn strength(&self) -> impl Ord + use<'a> {
        let Match { path, method, headers, query, .. } = self.matcher;
        let Tests { methods, addresses, vars, function, .. } = self.matcher.tests();
        let tests = headers.len() + vars.len() + usize::from(!addresses.is_empty()) + usize::from(function.is_some());
        let route = &self.served.route;
        let seniority = Reverse((route.created, &route.key, route.kind.name(), self.position));
        let priority = self.rule.priority.unwrap_or(0);
        (path_strength(path), priority, method.is_some() || !methods.is_empty(), tests, query.len(), seniority)
    }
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
