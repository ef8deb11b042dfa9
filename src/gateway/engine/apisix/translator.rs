//! Decides which of APISIX's items a change makes out of date.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use troupe_actors::Key;

use super::destination::mirrored_endpoints;
use super::encoder::Encoder;
use super::foreign::ForeignItems;
use super::globals::{self, GlobalItems};
use super::ids::Ids;
use super::item::{Document, Id, Item, Items, List};
use super::priorities::Priorities;
use super::stamp::{self, Stamp};
use super::unit::Unit;
use super::{consumers, output, rejection, routes, ssl, streams};
use crate::gateway::engine::marker::OwnershipMarker;
use crate::gateway::engine::resources::Resources;
use crate::gateway::engine::translation::{Rejected, Translator};
use crate::gateway::ir::{Changes, Config, ServicePort};

pub struct ApisixTranslator {
    resources: Resources<Unit, Id, Item>,
    ids: Ids,
    priorities: Priorities,
    /// The unit of each route that has been translated, by the route's id.
    units: HashMap<Key, Unit>,
    /// By route id, the Service ports whose first endpoint the route mirrors to.
    mirrored: HashMap<Key, Vec<ServicePort>>,
    skipped: BTreeMap<Unit, Vec<(Key, String)>>,
    globals: GlobalItems,
}

impl ApisixTranslator {
    /// Translates one unit again, and returns the other units whose ids change as a result.
    fn translate(&mut self, unit: &Unit, config: &Config) -> Vec<Unit> {
        let Self { resources, ids, priorities, skipped, globals, units: _, mirrored: _ } = self;
        ids.replace(unit, |ids| {
            resources.replace(unit.clone(), config, |items| {
                let data_plane = config.data_plane.key.to_string();
                let mut encoder = Encoder { config, ids, items, data_plane, skipped: Vec::new() };
                match unit {
                    Unit::Certificates => ssl::encode(&mut encoder),
                    Unit::Route(route) => {
                        // A route that was deleted and made again has another unit.
                        let current = config.routes.get(&route.id).filter(|effective| Unit::of(effective) == *unit);
                        current.into_iter().for_each(|effective| routes::encode(&mut encoder, effective, priorities));
                    }
                    Unit::Streams => streams::encode(&mut encoder),
                    Unit::Listeners => routes::encode_isolation(&mut encoder, priorities),
                    Unit::Extensions => {
                        consumers::encode(&mut encoder);
                        *globals = globals::encode(&mut encoder);
                    }
                }
                skipped.remove(unit);
                skipped.extend((!encoder.skipped.is_empty()).then(|| (unit.clone(), encoder.skipped)));
            });
        })
    }

    /// Notes the current version of a route, and returns the units of its old and its new version.
    fn track(&mut self, id: &Key, config: &Config) -> impl Iterator<Item = Unit> + use<> {
        let (old, effective) = (self.units.remove(id), config.routes.get(id));
        let new = effective.map(Unit::of);
        self.units.extend(new.clone().map(|unit| (id.clone(), unit)));
        self.mirrored.remove(id);
        let mirrored = effective.map(mirrored_endpoints).filter(|targets| !targets.is_empty());
        self.mirrored.extend(mirrored.map(|targets| (id.clone(), targets)));
        // The new unit comes first, so that a set of stale units keeps the allocation that `units` already holds.
        new.into_iter().chain(old)
    }
}

impl Translator for ApisixTranslator {
    type ProxyInfo = ForeignItems;
    type Document = Document;

    fn new(foreign: ForeignItems) -> Self {
        let (resources, priorities, units, mirrored, skipped, globals) = Default::default();
        Self { resources, ids: Ids::new(foreign), priorities, units, mirrored, skipped, globals }
    }

    fn update(&mut self, config: &Config, changes: &Changes) -> usize {
        let Changes { routes, streams, frontends, extensions, endpoints, virtual_hosts: _, is_reset: _, policies: _ } =
            changes;
        let renumbered = self.priorities.update(config, changes);
        let mut stale = BTreeSet::new();
        routes.iter().for_each(|id| stale.extend(self.track(id, config)));
        let is_changed = |target| endpoints.binary_search(target).is_ok();
        let mirroring = self.mirrored.iter().filter(|(_, targets)| targets.iter().any(is_changed)).map(|(id, _)| id);
        stale.extend(renumbered.routes.iter().chain(mirroring).filter_map(|id| self.units.get(id)).cloned());
        let others = [
            (Unit::Certificates, *frontends),
            (Unit::Streams, *streams),
            (Unit::Listeners, *frontends || renumbered.listeners),
            (Unit::Extensions, *extensions),
        ];
        stale.extend(others.into_iter().filter_map(|(unit, is_stale)| is_stale.then_some(unit)));

        while let Some(unit) = stale.pop_first() {
            stale.extend(self.translate(&unit, config));
        }
        self.resources.update_endpoints(endpoints, config);
        self.resources.take_translated()
    }

    fn document(&self, config: &Config) -> Document {
        let Config {
            data_plane,
            routes: _,
            frontends: _,
            listeners: _,
            extensions: _,
            policies: _,
            endpoints: _,
            memo: _,
        } = config;
        let mut items: Items = self.resources.iter().map(|(id, item)| (id.clone(), item.clone())).collect();
        let GlobalItems { global_rules, plugin_metadata, unresolved } = self.globals.clone();
        // An external proxy is stamped even with no routes, so that a second data plane can tell that it is taken.
        if !data_plane.proxy_digest.is_empty() || !items.is_empty() || !unresolved.is_empty() {
            let stamp = Stamp { marker: OwnershipMarker::of(config), global_rules, plugin_metadata };
            items.insert((List::PluginConfigs, stamp::ID.into()), Item::new(List::PluginConfigs, stamp.write(), None));
        }
        let revision = items.values().fold(0, |sum: u64, item| sum.wrapping_add(item.hash));
        Document { items, revision, skipped: self.skipped.values().flatten().cloned().collect(), unresolved }
    }

    fn skipped(document: &Document) -> Rejected {
        rejection::by_owner(document.skipped.iter().cloned())
    }

    fn assumed_proxy(_: &Config) -> ForeignItems {
        ForeignItems::default()
    }

    fn printable(config: &Config, document: &Document) -> Value {
        output::document(config, &document.items)
    }
}
