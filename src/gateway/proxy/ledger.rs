//! What is remembered of a data plane: who owns its hostnames, and the last rules of each route that its proxy
//! accepted, to serve in place of ones that it cannot.
//!
//! Of a route, only the rules are remembered. Attachment, grants and endpoints are always current.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use troupe_actors::Key;

use super::Refusal;
use super::record::Record;
use crate::gateway::engine::EngineKind;
use crate::gateway::model::{Action, Config, Hold, Route, Rule, Served};
use crate::gateway::ownership::Owners;

/// A proxy takes only so much in one item. Past this, the largest entries are left out.
const MEMO_LIMIT: usize = 512 << 10;
/// What the name of a route's entry in a [`Record`] begins with.
const ROUTE: &str = "route ";

#[derive(Default)]
pub struct Ledger {
    routes: BTreeMap<Key, Entry>,
    pub owners: Owners,
}

/// Entries of routes that are paused or in trouble are kept in the cluster and in the proxy, so this is a stored format.
#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    uid: Box<str>,
    good: Option<(i64, Arc<[Rule]>)>,
    /// The generation that the proxy rejected, and why.
    rejected: Option<(i64, String)>,
    /// Of the rejected rules, which a plugin config, a Secret or an annotation can change within one generation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<u64>,
    /// Whether rejected rules are being tried again. The good ones stay stored until the proxy has answered.
    #[serde(skip)]
    is_retried: bool,
}

fn digest(rules: &[Rule]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(json!(rules).to_string().as_bytes())
}

impl Ledger {
    /// The rules to serve for a route, and why if they are not its own.
    pub fn choose(&self, id: &Key, route: &Route, engine: EngineKind) -> (Arc<[Rule]>, Option<Refusal>) {
        let entry = self.entry(id, route);
        let good = entry.and_then(|entry| entry.good.as_ref());
        match (route.hold, good) {
            // This process may have started after the route was edited, and never have seen it as it was.
            (Some(_), Some((_, rules))) if engine.can_serve(rules) => return (rules.clone(), None),
            // They were for another engine, and what this one lacks may be a protection.
            (Some(_), Some((_, rules))) if rules.iter().any(|rule| !rule.filters().plugins.is_empty()) => {
                return (route.rules.iter().map(Rule::closed).collect(), None);
            }
            (Some(Hold { was_served: false }), None) => return (Arc::default(), None),
            _ => {}
        }
        let rejected = entry.and_then(|entry| entry.rejection_of(route));
        let Some(problem) = route.fault.as_ref().or(rejected) else {
            return (route.rules.clone(), None);
        };
        let good = good.filter(|(_, rules)| engine.can_serve(rules));
        // An edit may add a filter and a mistake at once. Falling back must not serve that rule without its filter.
        let fallback = good.map_or(&[][..], |(_, rules)| rules);
        let (safe, exposed): (Vec<_>, Vec<_>) = route.rules.iter().partition(|rule| rule.can_fall_back_to(fallback));
        // Only APISIX has plugins, and a match that it cannot read would refuse nothing.
        let is_usable =
            |rule: &&&Rule| rule.action == Action::Refuse || EngineKind::Apisix.check(&rule.refusing()).is_ok();
        let refusing = exposed.iter().filter(is_usable).map(|rule| rule.refusing());
        // An old rule that is narrower than its successor would still win, so one with no safe successor is refused too.
        let stays = |old: &Rule| exposed.is_empty() || safe.iter().any(|rule| rule.has_the_requests_of(old));
        let rules =
            refusing.chain(fallback.iter().map(|old| if stays(old) { old.clone() } else { old.refusing() })).collect();
        let misses_plugins = exposed.iter().any(|rule| rule.action != Action::Refuse);
        let consequence = if misses_plugins { "; requests that would miss a new plugin or limit get 500" } else { "" };
        let serving = good.map(|(generation, _)| *generation);
        (rules, Some(Refusal { generation: route.generation, problem: format!("{problem}{consequence}"), serving }))
    }

    /// Learns from a configuration that a proxy has applied, and says whether it must now be assembled again.
    pub fn record(&mut self, config: &Config, rejections: &[(Key, String)]) -> bool {
        let mut changed = false;
        // What was served in a route's place says nothing about the route.
        for Served { id, route, .. } in
            config.routes.iter().filter(|served| Arc::ptr_eq(&served.rules, &served.route.rules))
        {
            let entry = match self.routes.get_mut(id) {
                Some(entry) if entry.uid == route.uid => entry,
                _ => {
                    self.routes.insert(id.clone(), Entry::new(&route.uid));
                    self.routes.get_mut(id).expect("it was just inserted")
                }
            };
            match rejections.iter().find(|(rejected, _)| rejected == id) {
                Some((_, problem)) => {
                    // Another instance may have accepted it, but all must serve the same.
                    entry.good.take_if(|(_, rules)| *rules == route.rules);
                    (entry.rejected, entry.digest) =
                        (Some((route.generation, problem.clone())), Some(digest(&route.rules)));
                    changed = true;
                }
                // A slow instance may report on an older configuration.
                None if entry.is_ahead_of(route) => {}
                None => {
                    (entry.good, entry.rejected) = (Some((route.generation, route.rules.clone())), None);
                    changed |= std::mem::take(&mut entry.is_retried);
                }
            }
        }
        changed
    }

    /// Has rejected rules tried again, since a proxy that has been away may have been mended.
    pub fn forgive(&mut self) {
        self.routes.values_mut().for_each(|entry| entry.is_retried |= entry.rejected.take().is_some());
    }

    /// Forgets the routes that are not in `config`.
    pub fn retain(&mut self, config: &Config) {
        self.routes.retain(|id, _| config.route(id).is_some());
    }

    /// What the next leader needs in order to serve the same for these routes.
    pub fn memo<'a>(&self, routes: impl Iterator<Item = &'a Key>) -> String {
        let mut entries: Vec<_> = routes
            .filter_map(|id| Some((id, self.routes.get(id)?.without_secrets())))
            .map(|entry| (json!(entry).to_string().len(), entry))
            .collect();
        entries.sort_by_key(|(size, (id, _))| (*size, *id));
        let mut total = 0;
        let fitting = entries.into_iter().take_while(|(size, _)| {
            total += size;
            total <= MEMO_LIMIT
        });
        let entries: BTreeMap<_, _> = fitting.map(|(_, entry)| entry).collect();
        if entries.is_empty() { String::new() } else { serde_json::to_string(&entries).unwrap_or_default() }
    }

    /// What is kept in the cluster: the owners, and the entries of `routes`.
    pub fn to_record<'a>(&'a self, routes: impl Iterator<Item = &'a Key>) -> Record {
        let mut record = Record::default();
        record.public.extend(self.owners.0.iter().map(|(subject, owners)| (subject.clone(), json!(owners))));
        let retried = self.routes.iter().filter(|(_, entry)| entry.is_retried);
        for (id, entry) in routes.filter_map(|id| self.routes.get_key_value(id)).chain(retried) {
            let has_secrets = entry.good.as_ref().is_some_and(|(_, rules)| rules.iter().any(Rule::holds_secrets));
            let part = if has_secrets { &mut record.secret } else { &mut record.public };
            part.insert(format!("{ROUTE}{id}"), json!(entry));
        }
        record
    }

    /// An entry that cannot be read is left out.
    pub fn from_record(record: Record) -> Self {
        let mut ledger = Self::default();
        for (name, value) in record.public.into_iter().chain(record.secret) {
            match name.strip_prefix(ROUTE).and_then(|id| id.split_once('/')) {
                Some((namespace, id)) => {
                    ledger.routes.extend(serde_json::from_value(value).map(|entry| (Key::new(namespace, id), entry)))
                }
                None => ledger.owners.0.extend(serde_json::from_value(value).map(|owners| (name, owners))),
            }
        }
        ledger
    }

    /// Takes in a memo that was found in a proxy. What this process has seen for itself comes first.
    pub fn recall(&mut self, memo: &str) {
        for (id, entry) in serde_json::from_str::<BTreeMap<Key, Entry>>(memo).unwrap_or_default() {
            let known = self.routes.entry(id).or_insert_with(|| entry.clone());
            if known.uid == entry.uid && known.good.is_none() {
                known.good = entry.good;
            }
        }
    }

    fn entry(&self, id: &Key, route: &Route) -> Option<&Entry> {
        self.routes.get(id).filter(|entry| entry.uid == route.uid)
    }
}

impl Entry {
    fn new(uid: &str) -> Self {
        Self { uid: uid.into(), good: None, rejected: None, digest: None, is_retried: false }
    }

    fn rejection_of(&self, route: &Route) -> Option<&String> {
        let (_, why) = self.rejected.as_ref().filter(|(generation, _)| *generation == route.generation)?;
        self.digest.is_none_or(|rejected| rejected == digest(&route.rules)).then_some(why)
    }

    fn is_ahead_of(&self, route: &Route) -> bool {
        let mut known = self
            .good
            .iter()
            .map(|(generation, _)| generation)
            .chain(self.rejected.iter().map(|(generation, _)| generation));
        known.any(|generation| *generation > route.generation) || self.rejection_of(route).is_some()
    }

    /// A proxy may encrypt what it stores of a plugin, but not its notes.
    fn without_secrets(&self) -> Self {
        Self { good: self.good.clone().filter(|(_, rules)| !rules.iter().any(Rule::holds_secrets)), ..self.clone() }
    }
}
