//! The last rules of each route that the proxy accepted, to serve in place of rules that it cannot take.
//!
//! Only a route's rules are remembered. Its attachment, grants and endpoints are always current.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use troupe_actors::Key;

use super::memo::{self, Entry, RejectedRules};
use crate::gateway::engine::Engine;
use crate::gateway::ir::{Action, Rejection, Route, RoutePause, Rule};

/// A proxy takes only so much in one item. Past this many bytes, the largest entries are left out of the memo.
const MEMO_LIMIT: usize = 512 << 10;

#[derive(Default)]
pub struct LastGoodCache {
    /// What is known of each route, by the route's id.
    pub entries: BTreeMap<Key, Entry>,
}

/// The rules to serve for a route.
pub struct ChosenRules {
    pub rules: Arc<[Rule]>,
    /// Why they are not the route's own, unless that is because it is paused.
    pub rejection: Option<Rejection>,
}

impl LastGoodCache {
    /// `has_policy` says whether a RoutePolicy that can refuse requests targets the route.
    pub fn choose(&self, id: &Key, route: &Route, has_policy: bool, engine: &dyn Engine) -> ChosenRules {
        let entry = self.entries.get(id).filter(|entry| entry.uid == route.uid);
        let good = entry.and_then(|entry| entry.good.as_ref());
        // The rules may have been accepted by another engine.
        let servable = good.filter(|(_, rules)| {
            rules.iter().all(|rule| engine.validate(rule).is_ok() && engine.unsupported_feature(rule).is_none())
        });
        let without_rejection = |rules| ChosenRules { rules, rejection: None };
        match (route.pause, servable, good) {
            // This process may have started after the paused route was edited, and never have seen it as it was.
            (Some(_), Some((_, rules)), _) => return without_rejection(rules.clone()),
            // What this engine lacks may be access control.
            (Some(_), None, Some((_, rules))) if rules.iter().any(|rule| rule.filters().has_policies()) => {
                return without_rejection(route.rules.iter().map(Rule::fail_closed).collect());
            }
            (Some(RoutePause { was_served: false }), _, None) => return without_rejection(Arc::default()),
            _ => {}
        }
        let rejected = entry.and_then(|entry| reason_for_rejection(entry, route));
        let Some(problem) = route.validation_error.as_ref().or(rejected) else {
            return without_rejection(route.rules.clone());
        };
        let (rules, misses_policies) =
            fall_back(&route.rules, servable.map_or(&[], |(_, rules)| rules), has_policy, engine);
        let consequence = if misses_policies { "; requests that would miss a new plugin or limit get 500" } else { "" };
        let (problem, serving) = (format!("{problem}{consequence}"), servable.map(|(generation, _)| *generation));
        ChosenRules { rules, rejection: Some(Rejection { generation: route.generation, problem, serving }) }
    }

    /// Notes that a proxy has accepted a route's own rules, or why it has rejected them. Returns whether the route's
    /// rules have to be chosen again, or what is stored about it has changed.
    pub fn record(&mut self, id: &Key, route: &Route, rejection: Option<&String>) -> bool {
        let new = || Entry { uid: route.uid.clone(), good: None, rejected: None, is_retried: false };
        let entry = self.entries.entry(id.clone()).or_insert_with(new);
        if entry.uid != route.uid {
            *entry = new();
        }
        match rejection {
            Some(reason) => {
                // Another instance may have accepted the rules, but all instances must serve the same.
                entry.good.take_if(|(_, rules)| *rules == route.rules);
                let (generation, reason, digest) = (route.generation, reason.clone(), memo::digest(&route.rules));
                entry.rejected = Some(RejectedRules { generation, reason, digest });
                true
            }
            // A slow instance may report on an older configuration.
            None if is_ahead_of(entry, route) => false,
            None => {
                let was_missing = entry.good.replace((route.generation, route.rules.clone())).is_none();
                entry.rejected = None;
                std::mem::take(&mut entry.is_retried) || (was_missing && route.pause.is_some())
            }
        }
    }

    /// Has rejected rules tried again, since a proxy that has restarted may now take them. Returns their routes' ids.
    pub fn clear_rejections(&mut self) -> Vec<Key> {
        let rejected = self.entries.iter_mut().filter(|(_, entry)| entry.rejected.is_some());
        let cleared = rejected.map(|(id, entry)| {
            (entry.rejected, entry.is_retried) = (None, true);
            id.clone()
        });
        cleared.collect()
    }

    /// Has one route's rejected rules tried again. Returns whether it has any.
    pub fn retry(&mut self, id: &Key) -> bool {
        let entry = self.entries.get_mut(id).filter(|entry| entry.rejected.is_some());
        entry.map(|entry| (entry.rejected, entry.is_retried) = (None, true)).is_some()
    }

    /// The text that lets the next leader serve the same rules for the routes with these ids.
    pub fn memo<'a>(&self, ids: impl Iterator<Item = &'a Key>) -> String {
        let entries = ids.filter_map(|id| Some((id, without_secrets(self.entries.get(id)?))));
        let mut sized: Vec<_> = entries.map(|entry| (json!(entry).to_string().len(), entry)).collect();
        sized.sort_by_key(|(size, (id, _))| (*size, *id));
        let mut total = 0;
        let fitting = sized.into_iter().take_while(|(size, _)| {
            total += size;
            total <= MEMO_LIMIT
        });
        let entries: BTreeMap<_, _> = fitting.map(|(_, entry)| entry).collect();
        if entries.is_empty() { String::new() } else { serde_json::to_string(&entries).unwrap_or_default() }
    }

    /// Replaces entries with another replica's, and returns the ids of those that differed.
    pub fn replace(&mut self, entries: impl IntoIterator<Item = (Key, Entry)>) -> Vec<Key> {
        let differs =
            |(id, entry): (Key, Entry)| (self.entries.insert(id.clone(), entry.clone()) != Some(entry)).then_some(id);
        entries.into_iter().filter_map(differs).collect()
    }

    /// Takes the entries of a memo that reject the current rules of their `route`, where this replica did not know that.
    pub fn learn_rejections<'a>(&mut self, memo: &str, route: impl Fn(&Key) -> Option<&'a Route>) -> Vec<Key> {
        let mut entries = serde_json::from_str::<BTreeMap<Key, Entry>>(memo).unwrap_or_default();
        entries.retain(|id, entry| {
            let rejects = |entry: &Entry| {
                route(id).is_some_and(|it| it.uid == entry.uid && reason_for_rejection(entry, it).is_some())
            };
            rejects(entry) && !self.entries.get(id).is_some_and(rejects)
        });
        self.replace(entries)
    }

    /// Adds a memo that was found in a proxy, and returns the ids in it. What this process has seen itself comes first.
    pub fn restore(&mut self, memo: &str) -> Vec<Key> {
        let stored = serde_json::from_str::<BTreeMap<Key, Entry>>(memo).unwrap_or_default();
        let ids = stored.keys().cloned().collect();
        for (id, entry) in stored {
            let known = self.entries.entry(id).or_insert_with(|| entry.clone());
            if known.uid == entry.uid && known.good.is_none() {
                known.good = entry.good;
            }
        }
        ids
    }
}

/// The rules to serve in place of `new`, and whether some requests are refused for want of a new policy or plugin.
///
/// An edit can add access control and a mistake at once. Its requests must not go on being served by an `old` rule.
fn fall_back(new: &[Rule], old: &[Rule], has_policy: bool, engine: &dyn Engine) -> (Arc<[Rule]>, bool) {
    let (safe, exposed): (Vec<_>, Vec<_>) = new.iter().partition(|rule| can_fall_back(rule, old, has_policy, engine));
    // A match that the proxy cannot read would refuse nothing, and would get the whole route rejected again.
    let is_readable =
        |rule: &&&Rule| rule.action == Action::DirectResponse || engine.validate(&rule.to_direct_response()).is_ok();
    let refusing = exposed.iter().filter(is_readable).map(|rule| rule.to_direct_response());
    // An old rule that is narrower than its successor would still win, so one with no safe successor is refused too.
    let stays = |old: &Rule| exposed.is_empty() || safe.iter().any(|rule| rule.has_the_requests_of(old));
    let kept = old.iter().map(|old| if stays(old) { old.clone() } else { old.to_direct_response() });
    (refusing.chain(kept).collect(), exposed.iter().any(|rule| rule.action != Action::DirectResponse))
}

/// Whether the `old` rules can serve a rule's requests without losing a policy, a limit on addresses or a refusal.
fn can_fall_back(rule: &Rule, old: &[Rule], has_policy: bool, engine: &dyn Engine) -> bool {
    let mut predecessors = old.iter().filter(|old| old.has_the_requests_of(rule));
    let limits_addresses = rule.matches.iter().any(|matcher| matcher.conditions().limits_addresses());
    match rule.action {
        Action::DirectResponse => predecessors.any(|old| old.action == Action::DirectResponse),
        _ if !rule.filters().has_policies() && !limits_addresses && !has_policy => true,
        _ => predecessors.next().is_some_and(|old| {
            engine.is_as_strict(old.filters(), rule.filters()) && (!has_policy || old.name == rule.name)
        }),
    }
}

fn reason_for_rejection<'a>(entry: &'a Entry, route: &Route) -> Option<&'a String> {
    let rejected = entry.rejected.as_ref().filter(|rejected| rejected.generation == route.generation)?;
    (rejected.digest == memo::digest(&route.rules)).then_some(&rejected.reason)
}

fn is_ahead_of(entry: &Entry, route: &Route) -> bool {
    let generations = [entry.good.as_ref().map(|good| good.0), entry.rejected.as_ref().map(|it| it.generation)];
    generations.into_iter().flatten().any(|generation| generation > route.generation)
        || reason_for_rejection(entry, route).is_some()
}

pub fn has_secrets(entry: &Entry) -> bool {
    entry.good.as_ref().is_some_and(|(_, rules)| rules.iter().any(Rule::holds_secrets))
}

/// A proxy may encrypt what it stores of a plugin, but it does not encrypt the memo.
fn without_secrets(entry: &Entry) -> Entry {
    Entry { good: entry.good.clone().filter(|_| !has_secrets(entry)), ..entry.clone() }
}
