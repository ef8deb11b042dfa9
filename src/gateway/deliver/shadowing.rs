//! Finds the rules that get no traffic, because stronger rules have all of their requests or connections.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use troupe_actors::Key;

use crate::api::{Problem, Reason};
use crate::gateway::ir::{Binding, Changes, Config, EffectiveRoute, Match, RankedMatch, Transport, Wildcard};

/// A route's id, and the position of one of its rules.
type RuleId = (Key, usize);
/// Each rule that gets nothing, with one rule that it loses to.
type Outranked = BTreeMap<RuleId, RuleId>;

#[derive(Default)]
pub struct Shadowing {
    /// Only the virtual hosts on which a rule is outranked have an entry.
    by_virtual_host: HashMap<Arc<str>, Outranked>,
    streams: Outranked,
}

impl Shadowing {
    /// Examines the virtual hosts that have changed. Returns the ids of the routes whose rules are or were outranked there.
    pub fn update(&mut self, config: &Config, changes: &Changes) -> BTreeSet<Key> {
        let mut replaced = Vec::new();
        if changes.is_reset {
            replaced.extend(std::mem::take(&mut self.by_virtual_host).into_values());
        }
        for host in &changes.virtual_hosts {
            replaced.extend(self.by_virtual_host.remove(host));
            let outranked = Some(outranked_on(host, config)).filter(|outranked| !outranked.is_empty());
            self.by_virtual_host.extend(outranked.map(|outranked| (host.clone(), outranked)));
        }
        replaced.extend(changes.streams.then(|| std::mem::replace(&mut self.streams, outranked_streams(config))));
        let current = changes.virtual_hosts.iter().filter_map(|host| self.by_virtual_host.get(host));
        let all = replaced.iter().chain(current).chain(changes.streams.then_some(&self.streams));
        all.flat_map(Outranked::keys).map(|(id, _)| id.clone()).collect()
    }

    /// A problem for each of a route's rules that is outranked wherever it is served.
    pub fn problems(&self, effective: &EffectiveRoute, config: &Config) -> Vec<Problem> {
        let shadowed = effective.rules.iter().enumerate().filter_map(|(position, rule)| {
            // Following nginx takes more rules than the object has paths, and other objects bring the same ones.
            let is_implied = rule.name.is_none()
                || rule.priority < Some(0)
                || rule.matches.iter().any(|it| *it != Match::of(it.path.clone()));
            if effective.route.semantics.follows_nginx && is_implied {
                return None;
            }
            let id = (effective.id.clone(), position);
            let on_hosts =
                effective.served_bindings(rule).map(|(_, at)| self.by_virtual_host.get(at.virtual_host())?.get(&id));
            let (winner, at) = self.streams.get(&id).or_else(|| on_hosts.collect::<Option<Vec<_>>>()?.pop())?;
            let winner = match &config.routes.get(winner)?.route.origin {
                _ if *winner == effective.id => effective.rules.get(*at)?.title(*at),
                other if other.key.namespace() == effective.id.namespace() => {
                    format!("{} {}", other.kind, other.key.name())
                }
                // Another tenant's names are not revealed.
                _ => "a route in another namespace".into(),
            };
            let title = rule.title(position);
            let message = format!("{title} gets no traffic, because {winner} matches the same and takes precedence");
            Some(Problem::new(Reason::Shadowed, message))
        });
        shadowed.collect()
    }
}

/// Where on one virtual host a request arrives: the proxy's port, the transport, and what a wildcard stands for.
type Arrival = (u16, Transport, Option<Wildcard>);

fn outranked_on(host: &str, config: &Config) -> Outranked {
    let arrivals = |ranked: &RankedMatch<'_>| -> Vec<Arrival> {
        let wildcard = host.starts_with('*').then_some(ranked.effective.route.semantics.wildcard);
        let bindings = ranked.bindings().filter(|(_, binding)| binding.virtual_host() == host);
        bindings.map(|(_, binding)| (config.port_map().real(binding.port), binding.transport, wildcard)).collect()
    };
    let rules = sharing_a_path(config.routes.rules_on(host).collect());
    let mut strongest = HashMap::<(Arrival, &Match), RankedMatch<'_>>::new();
    for ranked in rules.iter().flat_map(|(effective, position)| RankedMatch::of_rule(effective, *position)) {
        for arrival in arrivals(&ranked) {
            let known = strongest.entry((arrival, ranked.matcher)).or_insert(ranked);
            if ranked.strength() > known.strength() {
                *known = ranked;
            }
        }
    }
    let outranked = rules.into_iter().filter_map(|(effective, position)| {
        let is_this_rule =
            |other: &RankedMatch<'_>| other.effective.id == effective.id && other.position[0] == position;
        let mut winner = None;
        for ranked in RankedMatch::of_rule(effective, position) {
            // A priority can put a match on the path alone ahead of a narrower one.
            let path_only = Match::of(ranked.matcher.path.clone());
            for arrival in arrivals(&ranked) {
                let mut others =
                    [ranked.matcher, &path_only].into_iter().filter_map(|it| strongest.get(&(arrival, it)));
                let other = others.find(|other| !is_this_rule(other) && other.strength() > ranked.strength())?;
                winner = Some((other.effective.id.clone(), other.position[0]));
            }
        }
        Some(((effective.id.clone(), position), winner?))
    });
    outranked.collect()
}

/// Leaves out the rules whose paths no other match has. They neither lose to a rule nor outrank one.
fn sharing_a_path(mut rules: Vec<(&EffectiveRoute, usize)>) -> Vec<(&EffectiveRoute, usize)> {
    let mut is_shared = HashMap::with_capacity(rules.len());
    for matcher in rules.iter().flat_map(|(effective, position)| &effective.rules[*position].matches) {
        is_shared.entry(&matcher.path).and_modify(|is_shared| *is_shared = true).or_insert(false);
    }
    is_shared.retain(|_, is_shared| *is_shared);
    rules.retain(|(effective, position)| {
        !is_shared.is_empty() && effective.rules[*position].matches.iter().any(|it| is_shared.contains_key(&it.path))
    });
    rules
}

fn outranked_streams(config: &Config) -> Outranked {
    let socket = |binding: &Binding, port| (binding.hostname.clone(), port, binding.transport == Transport::Udp);
    let routed = config.streams().into_iter().filter_map(|it| Some((socket(it.binding, it.port), it.route?)));
    let (winners, mut outranked) = (routed.collect::<HashMap<_, _>>(), Outranked::new());
    for effective in config.routes.with_streams() {
        for bindings in effective.stream_bindings().collect::<Vec<_>>().chunk_by(|one, next| one.0 == next.0) {
            let rule = (effective.id.clone(), bindings[0].0);
            let others = bindings.iter().map(|(_, binding)| {
                let (winner, at) =
                    winners.get(&socket(binding, effective.route.real_port(binding, config.port_map())))?;
                Some((winner.id.clone(), *at)).filter(|winner| *winner != rule)
            });
            if let Some(mut others) = others.collect::<Option<Vec<_>>>() {
                outranked.insert(rule, others.swap_remove(0));
            }
        }
    }
    outranked
}
