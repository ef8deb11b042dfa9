//! Fills a rehearsal's store from a [`Snapshot`], as the watches and the fetcher would from the cluster.

use std::rc::Rc;

use super::Snapshot;
use crate::decode::{RawObject, WatchSpec};
use crate::router::Change;
use crate::store::TableId;
use crate::watch::{Selection, selection};
use crate::{Cache, Key, TestHarness, Unreadable};

impl TestHarness {
    /// Fills the store from a [`Snapshot`], as the watches would from the cluster.
    pub(crate) fn start_from(&mut self, snapshot: &Snapshot) {
        self.snapshot = Some(snapshot.clone());
        for table in self.state.store.ids() {
            let Some(spec) = self.state.store[table].spec.clone() else { continue };
            self.state.store[table].awaits_first_read = spec.cache == Cache::Metadata;
            if spec.cache.is_listed_at_start() {
                self.load_all(table, snapshot, &spec);
            }
        }
    }

    /// Loads what a read needs from the snapshot, if there is one. Returns whether that has answered the read.
    pub(crate) fn load_from_snapshot(&mut self, table: TableId, key: &Key) -> bool {
        let (Some(snapshot), Some(spec)) = (self.snapshot.clone(), self.state.store[table].spec.clone()) else {
            return false;
        };
        match spec.cache {
            Cache::Metadata if self.state.store[table].awaits_first_read => self.load_all(table, &snapshot, &spec),
            Cache::Metadata => {}
            _ if self.written.contains(&(spec.kind, key.clone())) => return false,
            Cache::Named if spec.kind.can_name(key) => {
                let listing = snapshot.list(Selection::named(spec.kind, key), true);
                listing.objects.iter().for_each(|json| self.load(table, &spec, json, true));
                let version = self.next_version();
                self.route(
                    table,
                    Change::NamedProgress(key.clone(), listing.unreadable.clone().map_or(Ok(version), Err)),
                );
            }
            _ => {
                self.objects.extend(snapshot.get(&spec, key).map(|json| ((spec.kind, key.clone()), json)));
                return false;
            }
        }
        true
    }

    fn load_all(&mut self, table: TableId, snapshot: &Snapshot, spec: &WatchSpec) {
        let selection = selection(spec);
        let (are_whole, listing) = (!selection.metadata_only, snapshot.list(selection, false));
        self.route(table, Change::ServedAs(listing.kind));
        let spec = WatchSpec { kind: listing.kind, ..spec.clone() };
        listing.objects.iter().for_each(|json| self.load(table, &spec, json, are_whole));
        let is_served = !matches!(listing.unreadable, Some(Unreadable::NotServed | Unreadable::Forbidden(_)));
        let version = if is_served { self.next_version() } else { Default::default() };
        self.route(table, Change::ListEnded(version));
    }

    fn load(&mut self, table: TableId, spec: &WatchSpec, json: &Rc<str>, is_whole: bool) {
        let Ok(mut raw) = RawObject::parse(json) else { return };
        if self.written.contains(&(spec.kind, raw.key.clone())) {
            return;
        }
        raw.version = self.next_version();
        self.objects.extend(is_whole.then(|| ((spec.kind, raw.key.clone()), json.clone())));
        self.route(table, Change::Put(spec.watched(&raw)));
    }
}
