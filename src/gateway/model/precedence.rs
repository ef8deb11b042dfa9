//! Gateway API's order of precedence, across all the routes of a data plane.

use std::cmp::Reverse;

use super::{Config, Match, Path, Served};
use crate::gateway::hostname;

/// One match of one route, for one hostname.
pub struct Ranked<'a> {
    pub served: &'a Served,
    /// The positions of the rule, of the match in it, and of the hostname among the route's.
    pub position: [usize; 3],
    pub matcher: &'a Match,
    pub hostname: Option<&'a str>,
    /// As the proxy numbers them.
    pub ports: Vec<u16>,
    /// Of two entries that match a request, the higher wins.
    pub priority: u64,
}

impl Config {
    /// Every match with its priority. Matches are numbered within their hostname, so a new route renumbers only the
    /// routes that it competes with.
    pub fn ranked(&self) -> Vec<Ranked<'_>> {
        let mut entries = Vec::new();
        for served in &self.routes {
            for (host, bindings) in
                served.route.bindings.chunk_by(|one, next| one.hostname == next.hostname).enumerate()
            {
                let hostname = bindings[0].hostname.as_deref();
                let ports = bindings.iter().map(|binding| *self.port_map.get(&binding.port).unwrap_or(&binding.port));
                for (rule, matches) in served.rules.iter().map(|rule| &rule.matches).enumerate() {
                    entries.extend(matches.iter().enumerate().map(|(nth, matcher)| Ranked {
                        served,
                        position: [rule, nth, host],
                        matcher,
                        hostname,
                        ports: ports.clone().collect(),
                        priority: 0,
                    }));
                }
            }
        }
        entries.sort_unstable_by(|one, other| one.strength().cmp(&other.strength()));
        for competitors in entries.chunk_by_mut(|one, next| one.hostname == next.hostname) {
            for (rank, entry) in (1..).zip(competitors) {
                entry.priority = u64::from(hostname::specificity(entry.hostname)) << 32 | rank;
            }
        }
        entries
    }
}

impl<'a> Ranked<'a> {
    fn strength(&self) -> impl Ord + use<'a> {
        let Match { path, method, headers, query } = self.matcher;
        // Gateway API leaves regular expressions unranked. Below prefixes, a catch-all would hide every one.
        let path = match path {
            Path::Exact(path) => (2, path.len()),
            Path::Regex(pattern) => (1, pattern.len()),
            Path::Prefix(prefix) => (0, prefix.len()),
        };
        let route = &self.served.route;
        let seniority = Reverse((route.created, &route.key, route.kind.name(), self.position));
        (self.hostname, path, method.is_some(), headers.len(), query.len(), seniority)
    }
}
