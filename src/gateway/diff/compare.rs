//! Compares what one data plane does before and after a change.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use troupe_actors::Key;

use super::class::{Class, Example};
use super::difference::{self, Difference, Involved};
use super::exposure::{Exposure, Ways};
use super::hosts::HostClass;
use super::partition::{self, Budget, Grammar};
use super::proxy::{self, Sides};
use super::split::{Merged, Winners};
use crate::gateway::ir::{Action, Config, EffectiveRoute, Presented, differences, hostname};
use crate::gateway::routing::{Arrival, Candidate, Detail, Outcome, Request, Router, Table, Verdict, is_external_name};
use crate::util::impact::ImpactKind;

/// The steps that one data plane's comparison may take. Once they are spent, each host still gets some for each rule.
const STEPS: usize = 20_000_000;
const STEPS_FOR_EACH_RULE: usize = 2_000;

pub struct Comparer<'w, 'r, 'a> {
    data_plane: &'r Key,
    routers: [&'r Router<'a>; 2],
    ways: &'w mut Ways<'r, 'a>,
    budget: Budget,
    ignored: &'static [&'static str],
    /// Whether a rule that has not changed may be treated differently all the same.
    has_proxy_changed: bool,
    found: Vec<Difference>,
}

/// One class of hosts on one port, and the table that each side has for it.
struct Place<'p, 'a> {
    hosts: &'p HostClass,
    arrival: &'p Arrival,
    tables: [&'p Table<'a>; 2],
}

impl<'w, 'r, 'a> Comparer<'w, 'r, 'a> {
    pub fn run(sides: &'r Sides<'a>, ways: &'w mut Ways<'r, 'a>, ignored: &'static [&'static str]) -> Vec<Difference> {
        let (data_plane, routers, hosts) = (sides.key, sides.routers.each_ref(), &sides.hosts);
        let [before, after] = routers.map(|router| router.config);
        let has_proxy_changed = routers[0].engine != routers[1].engine
            || before.port_map() != after.port_map()
            || before.listeners != after.listeners
            || has_external_name_changed([before, after]);
        let budget = Budget(STEPS.into());
        let mut comparer = Self { data_plane, routers, ways, budget, ignored, has_proxy_changed, found: Vec::new() };
        let changed = changed_hostnames([before, after]);
        for (class, arrival) in hosts.arrivals() {
            let presented = routers.map(|router| router.certificate(&arrival));
            let identities = presented.map(|it| it.map(|it| (std::mem::discriminant(&it), proxy::fingerprint(it))));
            let is_covered = hostname::covering(&arrival.host).any(|name| changed.contains(&*name));
            if has_proxy_changed || is_covered || identities[0] != identities[1] {
                let tables = routers.map(|router| router.table(&arrival));
                let place = Place { hosts: &class, arrival: &arrival, tables: tables.each_ref() };
                if let [Some(before), Some(after)] = presented {
                    comparer.compare_certificates(&place, [before, after]);
                }
                comparer.compare_tables(&place);
            }
        }
        comparer.found.extend(proxy::compare_settings(sides));
        comparer.found
    }

    fn compare_tables(&mut self, place: &Place<'_, 'a>) {
        let is_same = |one: &Candidate<'a>, other: &Candidate<'a>| {
            let [this, that] = [one, other].map(|it| {
                let EffectiveRoute { route, upstreams, forbidden_nodes, policies, .. } = it.effective;
                (it.rule, it.binding, &it.path, &it.conditions, route.semantics, upstreams, forbidden_nodes, policies)
            });
            !self.has_proxy_changed && this == that
        };
        let merged = Merged::new(place.tables, is_same);
        if merged.changed().next().is_none() {
            return;
        }
        let cache = place.tables.map(|table| Vec::from_iter((0..=table.candidates.len()).map(|_| OnceCell::new())));
        let outcomes = |winners: Winners| {
            [0, 1].map(|side| {
                cache[side][winners[side].map_or(0, |position| position + 1)].get_or_init(|| {
                    match place.winners(winners)[side] {
                        Some(candidate) => Outcome::of(candidate, self.routers[side], &place.hosts.name),
                        None => Outcome::unmatched(place.tables[side].unmatched),
                    }
                })
            })
        };
        let rules = place.tables[0].candidates.len() + place.tables[1].candidates.len();
        self.budget.0.set(self.budget.0.get().max(rules * STEPS_FOR_EACH_RULE));
        let mut classes = BTreeMap::new();
        let split = merged.split(&self.budget, &mut |winners, request, paths| {
            let new_paths = |path: &String| place.winners(winners).map(|winner| winner.map(|it| it.new_path(path)));
            let moved = paths.iter().find(|path| new_paths(path)[0] != new_paths(path)[1]);
            let mut names = difference::differing(outcomes(winners), moved.is_some());
            names.retain(|name| !self.ignored.contains(name));
            if !names.is_empty() {
                let path = moved.unwrap_or(&request.path);
                classes.entry(winners).or_insert_with(|| (names, Request { path: path.clone(), ..request.clone() }));
            }
        });
        let found = Vec::from_iter(
            classes.into_iter().map(|(winners, (names, request))| (winners, outcomes(winners), names, request)),
        );
        let unknown =
            Vec::from_iter(merged.changed().filter(|_| split.is_err()).map(|winners| (winners, outcomes(winners))));
        for (winners, outcomes, names, request) in found {
            self.add_difference(place, winners, outcomes, names, request);
        }
        unknown.into_iter().for_each(|(winners, outcomes)| self.add_unknown(place, winners, outcomes));
    }

    fn add_difference(
        &mut self,
        place: &Place<'_, 'a>,
        winners: Winners,
        outcomes @ [before, after]: [&Outcome<'a>; 2],
        names: Vec<&'static str>,
        mut request: Request,
    ) {
        let candidates = place.winners(winners);
        let is_in_class = |path: &str| {
            let request = Request { path: path.into(), ..request.clone() };
            [0, 1].into_iter().all(|side| {
                let (table, own) = (place.tables[side], winners[side]);
                let is_missed = candidates[side].is_some_and(|it| matches!(it.test(&request), Verdict::Miss(..)));
                !is_missed && table.winner(&request).is_none_or(|first| own.is_some_and(|own| own <= first))
            })
        };
        // A rule whose backend is missing counts, since the backend may only be missing from the input.
        let forwards =
            candidates[1].filter(|it| matches!(it.rule.action, Action::Forward(_)) && !it.policies.is_closed());
        let forwards = forwards.filter(|it| it.rule.processing().is_none_or(|processing| processing.answer.is_none()));
        let is_opened = candidates[0].zip(forwards).is_some_and(|(before, after)| is_opened(before, after));
        let is_lost = is_opened || forwards.is_some() && before.protection.beyond(after.protection).is_some();
        let is_new_way = names.iter().any(|name| [Detail::ANSWER, Detail::REWRITE].contains(name));
        let round = candidates[1].filter(|_| !is_lost && is_new_way);
        let round = round.and_then(|candidate| self.ways.exposure((candidate, after), &request.path, is_in_class));
        let is_exposure = is_lost || round.is_some();
        let reason = round.map(|Exposure { reason, path }| {
            request.path = path;
            reason
        });
        let reason =
            reason.or(is_opened.then(|| "A policy that could not be applied has kept these requests out".into()));

        let namespaces = [0, 1].map(|side| {
            let backends = outcomes[side].backends.iter().map(|backend| backend.service.namespace());
            BTreeSet::from_iter(backends.chain(candidates[side].map(|it| it.effective.id.namespace())))
        });
        let is_owned = |it: &&Candidate<'_>| it.effective.route.inline.as_ref().is_none_or(|inline| !inline.is_default);
        let owners = candidates.map(|candidate| candidate.filter(is_owned).map(|it| it.effective.id.namespace()));
        let has_new_backend = before.served_share() > 0.0 && !namespaces[1].is_subset(&namespaces[0]);
        let kinds = [
            (after.served_share() < before.served_share(), ImpactKind::Outage),
            (is_exposure, ImpactKind::Exposure),
            (!owners.contains(&None) && (owners[0] != owners[1] || has_new_backend), ImpactKind::Takeover),
        ];
        let class = Class::new(place.arrival, &place.hosts.name).won_by(place.tables, winners);
        let are_served = outcomes.map(|outcome| outcome.served_share() > 0.0);
        self.found.push(Difference {
            data_plane: self.data_plane.clone(),
            class: Class { example: Some(Example::new(place.arrival, &request)), ..class },
            kinds: kinds.into_iter().filter_map(|(applies, kind)| applies.then_some(kind)).collect(),
            is_certain: candidates.iter().flatten().all(|candidate| candidate.is_certain()),
            sides: difference::describe(&names, outcomes.map(|outcome| &outcome.details[..]), are_served),
            names,
            reason,
            involved: Involved::of(candidates),
        });
    }

    /// Reports a candidate that is on one side only, when it is not known what the other side does with its requests.
    fn add_unknown(&mut self, place: &Place<'_, 'a>, winners: Winners, outcomes: [&Outcome<'a>; 2]) {
        let candidates = place.winners(winners);
        let class = Class::new(place.arrival, &place.hosts.name);
        self.found.push(Difference {
            data_plane: self.data_plane.clone(),
            class: candidates.iter().flatten().fold(class, |class, candidate| class.matched_by(candidate)),
            kinds: Vec::new(),
            is_certain: false,
            names: Vec::new(),
            sides: [0, 1]
                .map(|side| winners[side].map_or("unknown".into(), |_| outcomes[side].details[0].text.clone())),
            reason: Some("This host's matches are too complex to compare".into()),
            involved: Involved::of(candidates),
        });
    }

    /// A handshake that fails on one side shows as a difference of the tables.
    fn compare_certificates(&mut self, place: &Place<'_, 'a>, presented: [Presented<'a>; 2]) {
        let (host, is_new) = (&place.arrival.host, place.tables[0].candidates.is_empty());
        let details = presented.map(|presented| [proxy::certificate(presented, host)]);
        let Some(candidate) =
            place.tables[1].candidates.last().filter(|_| !is_new && details[0][0].digest != details[1][0].digest)
        else {
            return;
        };
        let path = partition::example(candidate.path.iter(), Grammar::Path).ok().flatten();
        let request = Request { path: path.unwrap_or("/".into()), fields: BTreeMap::new() };
        let is_outage = presented.map(|presented| proxy::is_valid_for(presented, host)) == [true, false];
        self.found.push(Difference {
            data_plane: self.data_plane.clone(),
            class: Class {
                example: Some(Example::new(place.arrival, &request)),
                ..Class::new(place.arrival, &place.hosts.name)
            },
            kinds: Vec::from_iter(is_outage.then_some(ImpactKind::Outage)),
            is_certain: true,
            names: vec!["certificate"],
            sides: difference::describe(&["certificate"], details.each_ref().map(|it| &it[..]), [true; 2]),
            reason: None,
            involved: [1, 0]
                .into_iter()
                .flat_map(|side| proxy::involved_in(presented[side], self.routers[side]))
                .collect(),
        });
    }
}

impl<'p, 'a> Place<'p, 'a> {
    fn winners(&self, winners: Winners) -> [Option<&'p Candidate<'a>>; 2] {
        [0, 1].map(|side| Some(&self.tables[side].candidates[winners[side]?]))
    }
}

/// The hostnames of the routes that have changed, on both sides. The empty one stands for none.
fn changed_hostnames([before, after]: [&Config; 2]) -> HashSet<&str> {
    let ids = differences(&before.routes.by_id, &after.routes.by_id).map(|(id, _)| id);
    let routes = ids.flat_map(|id| before.routes.get(id).into_iter().chain(after.routes.get(id)));
    let bindings = routes.flat_map(|effective| effective.rules.iter().flat_map(|rule| effective.bindings_of(rule)));
    bindings.map(|binding| binding.virtual_host()).collect()
}

fn has_external_name_changed([before, after]: [&Config; 2]) -> bool {
    let mut changed = differences(&before.endpoints, &after.endpoints).filter_map(|(_, [old, new])| old.zip(new));
    changed.any(|(old, new)| old.iter().chain(&**new).any(|endpoint| is_external_name(endpoint)))
}

/// Whether a policy that could not be applied has gone, and left no access control. What it asked for is not known.
fn is_opened(before: &Candidate<'_>, after: &Candidate<'_>) -> bool {
    let mut broken = before.policies.applied.iter().map(|it| &it.policy).filter(|policy| policy.problem.is_some());
    broken.any(|policy| after.policies.applied.iter().all(|it| it.policy.origin.key != policy.origin.key))
        && after.policies.access().next().is_none()
}
