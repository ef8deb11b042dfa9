//! Finds the rules that get no traffic because stronger ones have all of their requests or connections.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use troupe_actors::Key;

use crate::api::Problem;
use crate::gateway::model::{Binding, Config, Loss, Match, Ranked, Served, Transport};

/// Where requests arrive: the hostname, whether a wildcard stands for one label only, the proxy's port and the transport.
type Place<'a> = (Option<&'a str>, bool, u16, Transport);

pub fn report(config: &mut Config) {
    let mut unserved = std::mem::take(&mut config.unserved);
    for ((id, position), (served, (winner, at))) in requests(config).into_iter().chain(connections(config)) {
        let (title, own) = (served.rules[position].title(position), &served.route);
        let winner = match &winner.route {
            _ if winner.id == *id => served.rules[at].title(at),
            route if route.key.namespace() == own.key.namespace() => format!("{} {}", route.kind, route.key.name()),
            // It may be a stranger's.
            _ => "a route in another namespace".into(),
        };
        let message = format!("{title} gets no traffic, because {winner} matches the same and takes precedence");
        Loss::record(&mut unserved, id, None, Problem::new(Loss::SHADOWED, message));
    }
    config.unserved = unserved;
}

/// By route and position, each rule that loses everywhere, with one rule that it loses to.
type Shadowed<'a> = BTreeMap<(&'a Key, usize), (&'a Served, (&'a Served, usize))>;

fn requests(config: &Config) -> Shadowed<'_> {
    let all: Vec<_> = config.matches().collect();
    let mut strongest = HashMap::<(Place<'_>, &Match), &Ranked<'_>>::with_capacity(all.len());
    let mut has_contest = false;
    for ranked in &all {
        has_contest |= ranked.rule.priority.is_some_and(|priority| priority != 0);
        for place in places(config, ranked) {
            match strongest.entry((place, ranked.matcher)) {
                Entry::Vacant(entry) => _ = entry.insert(ranked),
                Entry::Occupied(mut entry) => {
                    has_contest = true;
                    if ranked.strength() > entry.get().strength() {
                        entry.insert(ranked);
                    }
                }
            }
        }
    }
    let rules = all.chunk_by(|one, next| std::ptr::eq(one.served, next.served) && one.position[0] == next.position[0]);
    let shadowed = rules.filter(|_| has_contest).filter_map(|matches| {
        let Ranked { served, position: [position, _], .. } = matches[0];
        let mut winner = None;
        for ranked in matches {
            // A priority can put a match on the path alone ahead of a narrower one.
            let bare = Match::of(ranked.matcher.path.clone());
            for place in places(config, ranked) {
                let mut rivals =
                    [ranked.matcher, &bare].into_iter().filter_map(|key| strongest.get(&(place, key)).copied());
                let is_own = |rival: &Ranked<'_>| std::ptr::eq(rival.served, served) && rival.position[0] == position;
                let rival = rivals.find(|rival| !is_own(rival) && rival.strength() > ranked.strength())?;
                winner = Some((rival.served.id.clone(), rival.position[0]));
            }
        }
        let (id, at) = winner?;
        Some(((&served.id, position), (served, (config.route(&id)?, at))))
    });
    shadowed.collect()
}

fn places<'a>(config: &'a Config, ranked: &Ranked<'a>) -> impl Iterator<Item = Place<'a>> + use<'a> {
    let is_ingress = ranked.served.route.is_ingress();
    ranked.bindings().map(move |(_, Binding { hostname, port, transport })| {
        let one_label = is_ingress && hostname.as_ref().is_some_and(|name| name.starts_with('*'));
        (hostname.as_deref(), one_label, config.port_map.real(*port), *transport)
    })
}

fn connections(config: &Config) -> Shadowed<'_> {
    let streams = config.streams();
    let socket = |binding: &Binding, port| (binding.hostname.clone(), port, binding.transport == Transport::Udp);
    let takers: HashMap<_, _> =
        streams.iter().filter_map(|stream| Some((socket(stream.binding, stream.port), stream.taker?))).collect();
    let mut shadowed = Shadowed::new();
    for served in config.routes.iter().filter(|_| !takers.is_empty()) {
        let own: Vec<_> = served.bindings().filter(|(_, binding)| !binding.transport.is_http()).collect();
        for bindings in own.chunk_by(|one, next| one.0 == next.0) {
            let position = bindings[0].0;
            let winners = bindings.iter().map(|(_, binding)| {
                let taker = takers.get(&socket(binding, config.real_port(&served.route, binding)))?;
                Some(*taker).filter(|(taker, at)| (&taker.id, *at) != (&served.id, position))
            });
            if let Some(winners) = winners.collect::<Option<Vec<_>>>() {
                shadowed.insert((&served.id, position), (served, winners[0]));
            }
        }
    }
    shadowed
}
