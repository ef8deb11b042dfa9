//! The items that a proxy holds, which of them are troupe's, and what should replace those.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::foreign::ForeignItems;
use super::item::{Document, Id, Item, Items, List, consumer_of, id_text, pull_in};
use super::naming::{self, MANAGER};
use super::stamp::{self, Stamp};
use crate::gateway::engine::marker::OwnershipMarker;
use crate::gateway::engine::resources::to_json;
use crate::gateway::ir::is_access_control;

/// The id of the global rule that refuses every request, in place of an access control plugin that the proxy has
/// rejected.
const CLOSED: &str = "troupe-closed";

/// The items of each of [`List::ALL`], as a proxy gives them.
pub type Lists = BTreeMap<List, Vec<Value>>;

#[derive(Default)]
pub struct LiveConfig {
    pub ours: Items,
    /// The items that are not troupe's. Each is kept as it was read, so that it can be sent back unchanged.
    pub foreign: BTreeMap<Id, Box<RawValue>>,
    pub foreign_items: ForeignItems,
    /// The ids that foreign items refer to. Those items must not be deleted.
    pub pinned: BTreeSet<Id>,
}

impl LiveConfig {
    pub fn classify(lists: Lists, controller: &str) -> Self {
        let stamp = lists
            .get(&List::PluginConfigs)
            .and_then(|configs| configs.iter().find_map(Stamp::read))
            .unwrap_or_default();
        let (mut live, mut global_plugins) = (Self::default(), BTreeSet::new());
        let labelled =
            |list| lists.get(&list).into_iter().flatten().filter(|item| naming::is_ours(&item["labels"], controller));
        let with_credentials: BTreeSet<_> =
            labelled(List::Consumers).filter_map(naming::consumer_with_credentials).collect();
        let services: BTreeSet<_> = labelled(List::Services).filter_map(|service| id_text(&service["id"])).collect();
        for (list, object) in
            lists.into_iter().flat_map(|(list, objects)| objects.into_iter().map(move |object| (list, object)))
        {
            // An item with no id cannot be troupe's, and gets a made-up key so that it is still sent back.
            let id =
                id_text(&object["username"]).filter(|_| list == List::Consumers).or_else(|| id_text(&object["id"]));
            let id = (list, id.unwrap_or_else(|| format!("/{}", live.foreign.len()).into()));
            let labels = &object["labels"];
            let is_ours = match list {
                List::GlobalRules | List::PluginMetadata => stamp.lists(&id) || &*id.1 == CLOSED,
                // apisix-ingress-controller's upstreams have no label that names a controller. An upstream that another
                // controller's objects use is pinned by them.
                List::Upstreams if labels["managed-by"] == MANAGER => true,
                // The stream routes of apisix-ingress-controller's ApisixRoutes name no controller either, so their
                // service decides.
                List::StreamRoutes if labels["managed-by"] == MANAGER => {
                    id_text(&object["service_id"]).is_some_and(|service| services.contains(&service))
                }
                // apisix-ingress-controller's credentials have no labels, so their consumer decides.
                _ if consumer_of(&id).is_some_and(|holder| with_credentials.contains(&holder.1)) => true,
                _ => naming::is_ours(labels, controller),
            };
            if is_ours && !id.1.starts_with('/') {
                live.ours.insert(id, Item::new(list, object, None));
                continue;
            }
            if list == List::GlobalRules {
                let plugins = object["plugins"].as_object().into_iter().flat_map(|plugins| plugins.keys());
                global_plugins.extend(plugins.filter(|plugin| **plugin != *id.1).cloned());
            }
            live.foreign.insert(id, to_json(&object));
            live.pinned.extend(Item::new(list, object, None).refers_to.iter().cloned());
        }
        live.foreign_items = ForeignItems {
            ids: Arc::new(live.foreign.keys().cloned().collect()),
            global_plugins: global_plugins.into(),
        };
        live
    }

    /// A digest of troupe's consumers in the proxy.
    pub fn consumers(&self) -> u64 {
        let all = self.ours.iter().filter(|((list, _), _)| *list == List::Consumers);
        all.fold(0, |sum, (_, item)| sum.wrapping_add(item.hash))
    }

    pub fn marker(&self) -> Option<OwnershipMarker> {
        let item = self.ours.get(&(List::PluginConfigs, stamp::ID.into()))?;
        Stamp::read(&item.parsed()).map(|stamp| stamp.marker)
    }

    /// The items that troupe should have in the proxy next. They are the document's, except that an owner with a
    /// rejected item keeps its live items.
    pub fn next(&self, document: &Document, bad: &HashMap<u64, String>) -> Items {
        let is_bad = |item: &Item| bad.contains_key(&item.hash);
        // A route's items change together. Certificates and global plugins are independent, so none waits for another.
        let is_part_of_a_route =
            |list: List| matches!(list, List::Upstreams | List::Services | List::Routes | List::StreamRoutes);
        let stopped = document.items.iter().filter(|((list, _), item)| is_part_of_a_route(*list) && is_bad(item));
        let stopped: BTreeSet<_> = stopped.filter_map(|(_, item)| item.owner.as_ref()).collect();

        let (mut next, mut wanted_by_others) = (Items::new(), Vec::from_iter(self.pinned.iter().cloned()));
        let unresolved = document.unresolved.iter().map(|id| (id, None));
        for (id, item) in document.items.iter().map(|(id, item)| (id, Some(item))).chain(unresolved) {
            if consumer_of(id).is_some_and(|holder| !next.contains_key(&holder)) {
                continue;
            }
            let waits = |item: &Item| is_bad(item) || item.owner.as_ref().is_some_and(|owner| stopped.contains(owner));
            // A plugin's settings are the user's own text, and may name what troupe does not make.
            let is_there = |referred: &Id| next.contains_key(referred) || !document.items.contains_key(referred);
            let is_whole = |item: &Item| !is_part_of_a_route(id.0) || item.refers_to.iter().all(is_there);
            if let Some(item) = item.filter(|item| !waits(item) && is_whole(item)) {
                next.insert(id.clone(), item.clone());
            } else if let Some(kept) = self.ours.get(id).filter(|kept| !is_revoked(id.0, kept, item)) {
                wanted_by_others.extend(kept.refers_to.iter().cloned());
                next.insert(id.clone(), kept.clone());
            } else if id.0 == List::GlobalRules && is_access_control(&id.1) && !self.foreign.contains_key(id) {
                // The refusal uses `mocking`, because a plugin can be in only one global rule and users may need
                // `fault-injection`.
                let refusal = json!({"response_status": 500, "response_example": "", "with_mock_header": false});
                let closed = json!({"id": CLOSED, "plugins": {"mocking": refusal}});
                next.insert((List::GlobalRules, CLOSED.into()), Item::new(List::GlobalRules, closed, None));
            }
        }
        pull_in(&wanted_by_others, &self.ours, &mut next);
        next
    }

    /// The items of `next` that are new or changed, in order.
    pub fn written<'a>(&'a self, next: &'a Items) -> impl Iterator<Item = (&'a Id, &'a Item)> {
        next.iter().filter(|(id, item)| self.ours.get(*id).is_none_or(|live| live.hash != item.hash))
    }

    /// The items to write, followed by the ids to delete, which have `None`. Both are in an order that keeps references
    /// valid.
    pub fn differences<'a>(&'a self, next: &'a Items) -> impl Iterator<Item = (&'a Id, Option<&'a Item>)> {
        let deleted = self.ours.keys().rev().filter(|id| !next.contains_key(*id));
        self.written(next).map(|(id, item)| (id, Some(item))).chain(deleted.map(|id| (id, None)))
    }
}

/// Whether `kept` is a consumer whose credential has been replaced. It must stop working, even if its successor cannot.
fn is_revoked(list: List, kept: &Item, wanted: Option<&Item>) -> bool {
    let access_control = |item: &Item| {
        let mut plugins = item.parsed().get("plugins").cloned().unwrap_or(json!({}));
        plugins.as_object_mut()?.retain(|name, _| is_access_control(name));
        Some(plugins)
    };
    list == List::Consumers && access_control(kept) != wanted.and_then(access_control)
}
