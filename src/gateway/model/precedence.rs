//! Gateway API's order of precedence, across all the routes of a data plane.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Binding, Config, Match, Path, Rule, Served, Transport};

/// One match of one route.
pub struct Ranked<'a> {
    pub served: &'a Served,
    pub rule: &'a Rule,
    pub matcher: &'a Match,
    /// The positions of the rule, and of the match in it.
    pub position: [usize; 2],
}

/// The one route that takes a port's connections, or those for one hostname.
pub struct Stream<'a> {
    pub binding: &'a Binding,
    /// Absent where connections are closed, since a wider listener must not have them.
    pub served: Option<&'a Served>,
}

impl Config {
    /// Every match, the strongest first. A more specific hostname beats any of this, which is for engines to see to.
    pub fn ranked(&self) -> Vec<Ranked<'_>> {
        let mut entries = Vec::new();
        for served in &self.routes {
            for (position, rule) in served.rules.iter().enumerate() {
                let matches = rule.matches.iter().enumerate();
                entries.extend(matches.map(|(nth, matcher)| Ranked {
                    served,
                    rule,
                    matcher,
                    position: [position, nth],
                }));
            }
        }
        entries.sort_unstable_by(|one, other| other.strength().cmp(&one.strength()));
        entries
    }

    /// Of routes that ask for the same connections, the oldest has them.
    pub fn streams(&self) -> Vec<Stream<'_>> {
        let mut routes: Vec<_> = self.routes.iter().filter(|served| !served.rules.is_empty()).collect();
        routes.retain(|served| served.route.bindings.iter().any(|binding| !binding.transport.is_http()));
        routes.sort_by_key(|served| (served.route.created, &served.route.key));
        let asked = routes
            .into_iter()
            .flat_map(|served| served.route.bindings.iter().map(move |binding| (binding, Some(served))));
        let isolated = self.isolated().filter(|binding| !binding.transport.is_http()).map(|binding| (binding, None));

        let mut taken = BTreeSet::new();
        let won = asked.chain(isolated).filter(|(Binding { hostname, port, transport }, _)| {
            taken.insert((hostname, self.port_map.real(*port), *transport == Transport::Udp))
        });
        won.map(|(binding, served)| Stream { binding, served }).collect()
    }

    pub fn isolated(&self) -> impl Iterator<Item = &Binding> {
        self.frontages.iter().flat_map(|frontage| &frontage.isolated)
    }
}

impl<'a> Ranked<'a> {
    /// Where it answers, each with its position among the route's bindings.
    pub fn bindings(&self) -> impl Iterator<Item = (usize, &'a Binding)> + use<'a> {
        let own = self.rule.ingress.as_ref().map(|path| &path.hostname);
        self.served
            .route
            .bindings
            .iter()
            .enumerate()
            .filter(move |(_, binding)| own.is_none_or(|own| *own == binding.hostname))
    }

    fn strength(&self) -> impl Ord + use<'a> {
        let Match { path, method, headers, query } = self.matcher;
        // Gateway API leaves regular expressions unranked. Below prefixes, a catch-all would hide every one.
        let path = match path {
            Path::Exact(path) => (5, path.len()),
            Path::Regex(pattern) => (4, pattern.len()),
            Path::Prefix(prefix) | Path::Starts(prefix) if !prefix.is_empty() => (3, prefix.len()),
            Path::Method(method) => (2, method.len()),
            Path::Prefix(_) | Path::Starts(_) => (1, 0),
            Path::Fallback => (0, 0),
        };
        let route = &self.served.route;
        let seniority = Reverse((route.created, &route.key, route.kind.name(), self.position));
        (path, method.is_some(), headers.len(), query.len(), seniority)
    }
}
