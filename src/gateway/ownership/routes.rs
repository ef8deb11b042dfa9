//! The claims of routes, Ingresses and ApisixRoutes.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::Ownership;
use super::claims::{Claimant, Subject};
use crate::api::Problem;
use crate::gateway::hostname;
use crate::gateway::model::{Binding, ListenerBinding, Match, Path, Served, Transport};

/// How many hostnames one route may have to leave out, counted once for each of its matches and bindings.
const MOST_EXCLUSIONS: usize = 50_000;

#[derive(Default)]
pub struct Allowed {
    pub denied: BTreeSet<Binding>,
    pub excluded: BTreeMap<Binding, Arc<[Box<str>]>>,
}

/// What is worked out once, for all the routes with a wildcard or no hostname.
#[derive(Default)]
pub struct Exclusions<'a> {
    /// The claimed hostnames, sorted from their ends, so that those under a wildcard are together.
    hostnames: OnceCell<Vec<&'a str>>,
    /// The exact hostnames that have a rule for every request, with the port and transport of that rule.
    complete: OnceCell<HashSet<(&'a str, u16, Transport)>>,
    known: HashMap<(Claimant<'a>, &'a Binding), Arc<[Box<str>]>>,
}

/// Each binding that a route asks for. One that is served with its last good rules asks for theirs too.
fn asked(served: &Served) -> impl Iterator<Item = (Claimant<'_>, &Binding, Option<&ListenerBinding>)> {
    let (route, namespace) = (&served.route, served.route.key.namespace());
    let attached = route
        .listeners
        .iter()
        .map(move |at| (Claimant { namespace, gateway: Some(&at.gateway) }, &at.binding, Some(at)));
    let earlier = served.rules.iter().filter(|_| !Arc::ptr_eq(&served.rules, &route.rules));
    let earlier = earlier.flat_map(|rule| &rule.scope).flat_map(|scope| &scope.bindings);
    let own = route.bindings.iter().filter(|_| route.listeners.is_empty()).chain(earlier);
    attached.chain(own.map(move |binding| (Claimant { namespace, gateway: None }, binding, None)))
}

impl<'a> Ownership<'a> {
    pub(super) fn claim_for_route(&mut self, served: &'a Served) {
        for (claimant, binding, _) in asked(served) {
            let subject = self.subject(binding, self.config.real_port(&served.route, binding));
            self.claims.add(subject, claimant, served.route.created, binding.transport);
        }
    }

    pub(super) fn of_route(&mut self, served: &'a Served) -> Allowed {
        let matches: usize = served.rules.iter().map(|rule| rule.matches.len().max(1)).sum();
        let (mut allowed, mut granted, mut exclusions) = (Allowed::default(), Vec::new(), 0);
        for (claimant, binding, at) in asked(served) {
            let port = self.config.real_port(&served.route, binding);
            let of_listener = at.and_then(|at| self.denied_listeners.get(&at.listener)).cloned();
            let problem = of_listener.or_else(|| self.conflict(self.subject(binding, port), claimant)).or_else(|| {
                let excluded = self.excluded(claimant, binding, port)?;
                exclusions += excluded.len() * matches;
                if exclusions > MOST_EXCLUSIONS {
                    return Some(too_wide(binding, excluded.len()));
                }
                allowed.excluded.insert(binding.clone(), excluded);
                None
            });
            match problem {
                Some(problem) => {
                    allowed.denied.insert(binding.clone());
                    self.tell(&served.id, at, problem);
                }
                None => granted.push(binding),
            }
        }
        // One Gateway that grants a binding is enough.
        allowed.denied.retain(|binding| !granted.contains(&binding));
        allowed
    }

    /// The hostnames of other namespaces whose requests would otherwise fall through to a wider binding.
    fn excluded(&mut self, claimant: Claimant<'a>, binding: &'a Binding, port: u16) -> Option<Arc<[Box<str>]>> {
        let suffix = match (&binding.hostname, binding.transport) {
            (_, Transport::Tcp | Transport::Udp) => return None,
            (Some(name), _) => name.strip_prefix('*')?,
            (None, _) => "",
        };
        if !self.exclusions.known.contains_key(&(claimant, binding)) {
            let is_open = |name: &&str| !self.complete().contains(&(*name, port, binding.transport));
            let foreign = self.under(suffix).filter(|name| !self.claims.allows(Subject::Hostname(name), claimant));
            let foreign: Vec<_> = foreign.filter(is_open).collect();
            foreign.iter().for_each(|name| self.require_sharing(Subject::Hostname(name), claimant));
            self.exclusions.known.insert((claimant, binding), foreign.into_iter().map(Box::from).collect());
        }
        self.exclusions.known.get(&(claimant, binding)).filter(|excluded| !excluded.is_empty()).cloned()
    }

    /// The claimed hostnames that the wildcard with this suffix covers.
    fn under(&self, suffix: &'a str) -> impl Iterator<Item = &'a str> {
        let all = self.exclusions.hostnames.get_or_init(|| {
            let mut all: Vec<_> = self.claims.hostnames().collect();
            all.sort_unstable_by(|one, other| one.bytes().rev().cmp(other.bytes().rev()));
            all
        });
        let start = all.partition_point(|name| name.bytes().rev().le(suffix.bytes().rev()));
        all[start..].iter().copied().take_while(move |name| name.ends_with(suffix))
    }

    fn complete(&self) -> &HashSet<(&'a str, u16, Transport)> {
        self.exclusions.complete.get_or_init(|| {
            let mut complete = HashSet::new();
            for served in &self.config.routes {
                let whole = served.rules.iter().filter(|rule| rule.matches.iter().any(takes_everything));
                for binding in whole.flat_map(|rule| served.bindings_of(rule)) {
                    let exact = binding.hostname.as_deref().filter(|name| hostname::specificity(Some(name)) == u8::MAX);
                    let is_granted = |name: &&'a str| {
                        asked(served).filter(|(_, own, _)| *own == binding).any(|(claimant, _, at)| {
                            self.claims.allows(Subject::Hostname(name), claimant)
                                && at.is_none_or(|at| !self.denied_listeners.contains_key(&at.listener))
                        })
                    };
                    let port = self.config.port_map.real(binding.port);
                    complete.extend(exact.filter(is_granted).map(|name| (name, port, binding.transport)));
                }
            }
            complete
        })
    }
}

fn takes_everything(matcher: &Match) -> bool {
    let is_every_path = match &matcher.path {
        Path::Prefix(prefix) => prefix.is_empty(),
        Path::Uris(uris) => uris.iter().any(|uri| &**uri == "/*"),
        other => *other == Path::Fallback,
    };
    is_every_path && *matcher == Match::of(matcher.path.clone())
}

fn too_wide(binding: &Binding, hostnames: usize) -> Problem {
    let message = format!(
        "Its rules for {} cover {hostnames} hostnames of other namespaces, which are too many to leave out. Name its \
         own hostnames, or list those in gateway.sharedHostnames",
        binding.hostname.as_deref().unwrap_or("any host"),
    );
    Problem::new("HostnameConflict", message)
}
