//! Turns Gateway API's precedence into the priorities of APISIX's routes.
//!
//! APISIX compares priorities only between routes that share a host and a URI. So a priority counts down only past
//! those, and a new route changes few others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use troupe_actors::Key;

use super::matching;
use super::place::places;
use crate::gateway::ir::{Changes, Config, EffectiveRoute, RankedMatch, Rule};

/// The priority of a rule that asks for none. It is above 0, which foreign routes have by default.
const TOP: i64 = 1_000_000;
/// The bound on priorities, because APISIX keeps only 14 digits of a number.
const LIMIT: i64 = 10_i64.pow(13);
/// The priority of the routes that refuse other spellings of a guarded path.
pub const ABOVE_ALL: i64 = LIMIT + 1;

#[derive(Default)]
pub struct Priorities {
    /// By route id and rule position, the priority of each place of each match. It leaves out the rules, which are
    /// most, whose routes all have the priority that the rule asks for.
    lowered: BTreeMap<(Key, usize), Box<[i64]>>,
    /// For each virtual host that has a negative priority on `/*`, the lowest one.
    negative: BTreeMap<Arc<str>, i64>,
}

/// What has to be translated again, because its priorities have changed.
#[derive(Default)]
pub struct Renumbered {
    pub routes: Vec<Key>,
    pub listeners: bool,
}

impl Priorities {
    /// The priority of the `nth` APISIX route of the rule at `position`.
    pub fn of(&self, effective: &EffectiveRoute, position: usize, nth: usize) -> i64 {
        let lowered = self.lowered.get(&(effective.id.clone(), position)).and_then(|all| all.get(nth));
        lowered.copied().unwrap_or_else(|| requested(&effective.rules[position]))
    }

    /// The highest negative priority that is below every route for all paths of `host`.
    pub fn below_all(&self, host: &str) -> i64 {
        self.negative.get(host).map_or(-1, |lowest| lowest - 1)
    }

    pub fn update(&mut self, config: &Config, changes: &Changes) -> Renumbered {
        for id in &changes.routes {
            self.lowered.extract_if((id.clone(), 0)..=(id.clone(), usize::MAX), |_, _| true).for_each(drop);
        }
        let (mut visited, mut renumbered) = (BTreeSet::new(), Renumbered::default());
        for host in &changes.virtual_hosts {
            let (hosts, rules) = linked_to(host, config, &mut visited);
            let (by_rule, lowest) = number(config, rules);
            for ((id, position), (rule, priorities)) in by_rule {
                let is_lowered = priorities.iter().any(|priority| *priority != requested(rule));
                if set(&mut self.lowered, (id.clone(), position), is_lowered.then(|| priorities.into())) {
                    renumbered.routes.push(id.clone());
                }
            }
            for host in hosts {
                let negative = lowest.get(&(host, "/*".into())).copied().filter(|lowest| *lowest < 0);
                renumbered.listeners |= set(&mut self.negative, host.into(), negative);
            }
        }
        renumbered
    }
}

fn requested(rule: &Rule) -> i64 {
    rule.priority.unwrap_or(TOP).clamp(-LIMIT, LIMIT)
}

/// Sets or removes an entry, and returns whether it has changed.
fn set<K: Ord, V: PartialEq>(map: &mut BTreeMap<K, V>, key: K, value: Option<V>) -> bool {
    let has_changed = map.remove(&key) != value;
    map.extend(value.map(|value| (key, value)));
    has_changed
}

type RuleAt<'a> = (&'a EffectiveRoute, usize);

/// The virtual hosts that rules with several hosts link to `host`, and the rules on them. A route with several hosts
/// has one priority on all of them, so those hosts must be numbered together.
fn linked_to<'a>(
    host: &'a str,
    config: &'a Config,
    visited: &mut BTreeSet<&'a str>,
) -> (Vec<&'a str>, Vec<RuleAt<'a>>) {
    let (mut hosts, mut rules) = (Vec::from_iter(visited.insert(host).then_some(host)), BTreeMap::new());
    for next in 0.. {
        let Some(host) = hosts.get(next) else { break };
        for (effective, position) in config.routes.rules_on(host) {
            if rules.insert((&effective.id, position), (effective, position)).is_none() {
                let linked = effective.served_bindings(&effective.rules[position]).map(|(_, at)| at.virtual_host());
                hosts.extend(linked.filter(|linked| visited.insert(linked)));
            }
        }
    }
    (hosts, rules.into_values().collect())
}

/// By route id and position, each rule with the priorities of its places, in the order of its matches.
type ByRule<'a> = BTreeMap<(&'a Key, usize), (&'a Rule, Vec<i64>)>;

/// Gives a priority to each APISIX route of `rules`. Also returns the lowest priority, by virtual host and URI.
fn number<'a>(config: &Config, rules: Vec<RuleAt<'a>>) -> (ByRule<'a>, HashMap<(&'a str, String), i64>) {
    let mut all = RankedMatch::sorted(rules);
    all.sort_by_key(|ranked| Reverse(ranked.rule.priority.unwrap_or(0)));
    let (mut lowest, mut numbered) = (HashMap::<_, i64>::new(), Vec::new());
    for ranked in all {
        let uris = matching::uris(&ranked.matcher.path).keys;
        for place in places(config, &ranked) {
            let hosts = place.hostnames.iter().copied().chain(place.hostnames.is_empty().then_some(""));
            let slots: Vec<_> = hosts.flat_map(|host| uris.iter().map(move |uri| (host, uri.clone()))).collect();
            let below = slots.iter().filter_map(|slot| lowest.get(slot)).map(|lowest| lowest - 1);
            let priority = below.fold(requested(ranked.rule), i64::min);
            lowest.extend(slots.into_iter().map(|slot| (slot, priority)));
            numbered.push((ranked, priority));
        }
    }
    numbered.sort_by_key(|(ranked, _)| ranked.position[1]);
    let mut by_rule = ByRule::new();
    for (RankedMatch { effective, rule, position: [position, _], matcher: _ }, priority) in numbered {
        by_rule.entry((&effective.id, position)).or_insert((rule, Vec::new())).1.push(priority);
    }
    (by_rule, lowest)
}
