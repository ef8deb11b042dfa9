//! Fills a rehearsal's store from a [`Snapshot`], as the watches and the fetcher would from the cluster.

use std::rc::Rc;

use super::Snapshot;
use crate::decode::{Feed, Raw};
use crate::router::Change;
use crate::store::TableId;
use crate::watch::{Selection, selection};
use crate::{Cache, Key, TestHarness, Unreadable};

impl TestHarness {
    /// Fills the store from a [`Snapshot`], as the watches would from the cluster.
    pub(crate) fn start_from(&mut self, snapshot: &Snapshot) {
        self.snapshot = Some(snapshot.clone());
        for table in self.world.store.ids() {
            let Some(feed) = self.world.store[table].feed.clone() else { continue };
            self.world.store[table].dormant = feed.cache == Cache::Metadata;
            if feed.cache.is_listed_at_start() {
                self.load_all(table, snapshot, &feed);
            }
        }
    }

    /// Loads what a read needs from the snapshot, if there is one. Returns whether that has answered the read.
    pub(crate) fn consult(&mut self, table: TableId, key: &Key) -> bool {
        let (Some(snapshot), Some(feed)) = (self.snapshot.clone(), self.world.store[table].feed.clone()) else {
            return false;
        };
        match feed.cache {
            Cache::Metadata if self.world.store[table].dormant => self.load_all(table, &snapshot, &feed),
            Cache::Metadata => {}
            _ if self.written.contains(&(feed.kind, key.clone())) => return false,
            Cache::Named if feed.kind.can_name(key) => {
                let listing = snapshot.list(Selection::named(feed.kind, key), true);
                listing.objects.iter().for_each(|json| self.load(table, &feed, json, true));
                let version = self.next_version();
                self.route(table, Change::Followed(key.clone(), listing.unreadable.clone().map_or(Ok(version), Err)));
            }
            _ => {
                self.objects.extend(snapshot.get(&feed, key).map(|json| ((feed.kind, key.clone()), json)));
                return false;
            }
        }
        true
    }

    fn load_all(&mut self, table: TableId, snapshot: &Snapshot, feed: &Feed) {
        let selection = selection(feed);
        let (are_whole, listing) = (!selection.metadata_only, snapshot.list(selection, false));
        self.route(table, Change::ServedAs(listing.kind));
        let feed = Feed { kind: listing.kind, ..feed.clone() };
        listing.objects.iter().for_each(|json| self.load(table, &feed, json, are_whole));
        let is_served = !matches!(listing.unreadable, Some(Unreadable::NotServed | Unreadable::Forbidden(_)));
        let version = if is_served { self.next_version() } else { Default::default() };
        self.route(table, Change::ListEnded(version));
    }

    fn load(&mut self, table: TableId, feed: &Feed, json: &Rc<str>, is_whole: bool) {
        let Ok(mut raw) = Raw::parse(json) else { return };
        if self.written.contains(&(feed.kind, raw.key.clone())) {
            return;
        }
        raw.version = self.next_version();
        self.objects.extend(is_whole.then(|| ((feed.kind, raw.key.clone()), json.clone())));
        self.route(table, Change::Put(feed.watched(&raw)));
    }
}
