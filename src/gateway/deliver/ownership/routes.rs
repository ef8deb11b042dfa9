//! The claims of routes, Ingresses and ApisixRoutes.

use std::collections::HashSet;
use std::sync::Arc;

use troupe_actors::Key;

use super::claims::{Claimant, Subject};
use super::decider::Decider;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Binding, EffectiveRoute, ListenerBinding, Match, Restrictions, Transport, hostname};

/// How many hostnames one route may have to leave out, counted once for each of its matches and bindings.
const MOST_EXCLUSIONS: usize = 50_000;

/// Each binding that a route asks for. A route that is served with its last good rules also asks for those rules'
/// bindings.
fn requested_bindings(
    effective: &EffectiveRoute,
) -> impl Iterator<Item = (Claimant<'_>, &Binding, Option<&ListenerBinding>)> {
    let (route, namespace) = (&effective.route, effective.route.origin.key.namespace());
    let attached = route
        .listeners
        .iter()
        .map(move |at| (Claimant { namespace, gateway: Some(&at.gateway) }, &at.binding, Some(at)));
    let earlier = effective.rules.iter().filter(|_| !effective.has_own_rules);
    let earlier = earlier.flat_map(|rule| &rule.hosts).flat_map(|hosts| &hosts.bindings);
    let unattached = route.bindings.iter().filter(|_| route.listeners.is_empty()).chain(earlier);
    let unattached = unattached.filter(|_| !route.inline.as_ref().is_some_and(|inline| inline.is_default));
    attached.chain(unattached.map(move |binding| (Claimant { namespace, gateway: None }, binding, None)))
}

impl<'a> Decider<'a> {
    pub(super) fn claim_for_route(&mut self, effective: &'a EffectiveRoute) {
        for (claimant, binding, _) in requested_bindings(effective) {
            let subject = self.subject(binding, effective.route.real_port(binding, self.claimants.port_map));
            self.claims.add(subject, claimant, effective.route.origin.created, binding.transport);
        }
    }

    pub(super) fn restrict_route(&mut self, effective: &'a EffectiveRoute) -> Restrictions {
        let matches = count_matches(effective);
        let (mut restrictions, mut granted, mut exclusions) = (Restrictions::default(), Vec::new(), 0);
        for (claimant, binding, at) in requested_bindings(effective) {
            let port = effective.route.real_port(binding, self.claimants.port_map);
            let of_listener = at.and_then(|at| self.denied_listeners.get(&at.listener)).cloned();
            let problem = of_listener.or_else(|| self.conflict(self.subject(binding, port), claimant)).or_else(|| {
                let excluded = self.excluded(claimant, binding, port)?;
                exclusions += excluded.len() * matches;
                if exclusions > MOST_EXCLUSIONS {
                    return Some(too_wide(binding, excluded.len()));
                }
                restrictions.excluded.insert(binding.clone(), excluded);
                None
            });
            match problem {
                Some(problem) => {
                    restrictions.denied.insert(binding.clone());
                    self.report(&effective.id, at, problem);
                }
                None => granted.push(binding),
            }
        }
        // A binding is served if any one of the route's Gateways grants it.
        restrictions.denied.retain(|binding| !granted.contains(&binding));
        restrictions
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
            all.sort_unstable_by(|one, other| hostname::by_suffix(one, other));
            all
        });
        let start = all.partition_point(|name| name.bytes().rev().le(suffix.bytes().rev()));
        all[start..].iter().copied().take_while(move |name| name.ends_with(suffix))
    }

    fn complete(&self) -> &HashSet<(&'a str, u16, Transport)> {
        self.exclusions.complete.get_or_init(|| {
            let mut complete = HashSet::new();
            for effective in &self.claimants.routes {
                for binding in complete_bindings(effective) {
                    let exact = binding.hostname.as_deref().filter(|name| hostname::specificity(Some(name)) == u8::MAX);
                    let is_granted = |name: &&'a str| {
                        requested_bindings(effective).filter(|(_, requested, _)| *requested == binding).any(
                            |(claimant, _, at)| {
                                self.claims.allows(Subject::Hostname(name), claimant)
                                    && at.is_none_or(|at| !self.denied_listeners.contains_key(&at.listener))
                            },
                        )
                    };
                    let port = self.claimants.port_map.real(binding.port);
                    complete.extend(exact.filter(is_granted).map(|name| (name, port, binding.transport)));
                }
            }
            complete
        })
    }
}

/// See [`Decisions::wide_claimants`](super::Decisions).
pub(super) fn wide_claimants(routes: &[&EffectiveRoute]) -> Vec<(Box<str>, Option<Key>)> {
    let requested = routes.iter().flat_map(|effective| requested_bindings(effective));
    let claimants: HashSet<_> =
        requested.filter(|(_, binding, _)| is_wide(binding)).map(|(claimant, ..)| claimant).collect();
    claimants.into_iter().map(|claimant| (claimant.namespace.into(), claimant.gateway.cloned())).collect()
}

pub(super) fn is_wide(binding: &Binding) -> bool {
    binding.hostname.as_ref().is_none_or(|name| name.starts_with('*'))
}

/// The bindings on which a route has a rule for every request.
pub(super) fn complete_bindings(effective: &EffectiveRoute) -> impl Iterator<Item = &Binding> {
    let complete = effective.rules.iter().filter(|rule| rule.matches.iter().any(Match::takes_every_request));
    complete.flat_map(|rule| effective.bindings_of(rule))
}

fn count_matches(effective: &EffectiveRoute) -> usize {
    effective.rules.iter().map(|rule| rule.matches.len().max(1)).sum()
}

/// Whether two versions of a route are alike in all that ownership and blocked hosts depend on. Most edits are.
pub fn have_same_claims(old: &EffectiveRoute, new: &EffectiveRoute) -> bool {
    (&old.route.origin, old.route.blocks_hosts) == (&new.route.origin, new.route.blocks_hosts)
        && requested_bindings(old).eq(requested_bindings(new))
        && complete_bindings(old).eq(complete_bindings(new))
        && (count_matches(old) == count_matches(new)
            || !requested_bindings(new).any(|(_, binding, _)| is_wide(binding)))
        && (!new.route.blocks_hosts || old.rules == new.rules)
}

fn too_wide(binding: &Binding, hostnames: usize) -> Problem {
    let message = format!(
        "Its rules for {} cover {hostnames} hostnames of other namespaces, which are too many to leave out. Name its \
         own hostnames, or list those in gateway.sharedHostnames",
        binding.hostname.as_deref().unwrap_or("any host"),
    );
    Problem::new(Reason::HostnameConflict, message)
}
