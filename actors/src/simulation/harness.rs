//! Runs an operator's reconcilers with no cluster.

use std::hash::Hash;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use jiff::Timestamp;
use serde_json::Value as Json;
use tokio::time::Instant;

use super::snapshot::Snapshot;
use crate::client::{RawObject, Selection, WatchSpec};
use crate::operator::Operator;
use crate::reconcile::View;
use crate::state::{
    Barrier, BarrierState, Batch, Change, Effects, KeyedReads, KeyedView, Origin, RunContext, RuntimeState, Subscriber,
};
use crate::store::{TableId, TableName};
use crate::types::{Cache, Derived, Error, Key, Kind, Object, Resource, ResourceVersion, Unreadable, Value};

/// An [`Operator`] without its actors, for testing reconcilers. It has the same store, routing and queues, driven by
/// the caller.
///
/// Runnables are not started, so the caller publishes their derived values. Writes are listed but not made.
pub struct TestHarness {
    pub(crate) state: RuntimeState,
    pub(crate) wall: Timestamp,
    /// The JSON of each object, for answering the reads that miss a partial cache.
    pub(crate) objects: HashMap<(Kind, Key), Rc<str>>,
    /// The live cluster that the harness starts from, if any.
    pub(crate) snapshot: Option<Snapshot>,
    /// The objects that were put or removed here. They take precedence over the snapshot's.
    pub(crate) written: HashSet<(Kind, Key)>,
    version: u64,
}

impl TestHarness {
    /// Starts with an empty cluster.
    pub fn new(operator: Operator) -> Result<Self, Error> {
        let (mut state, _) = operator.wire()?;
        for table in state.store.ids() {
            (state.store[table].listed, state.store[table].awaits_first_read) = (true, false);
        }
        let (objects, snapshot, written) = Default::default();
        Ok(Self { state, wall: Timestamp::UNIX_EPOCH, objects, snapshot, written, version: 0 })
    }

    /// Creates or replaces an object. An object of a kind that nothing reads is ignored.
    pub fn put(&mut self, manifest: &Json) -> serde_json::Result<()> {
        self.put_as(manifest, |kind| manifest["kind"] == kind.name() && manifest["apiVersion"] == kind.api_version())
            .map(drop)
    }

    /// Puts an object in every table whose kind `is_its_kind` accepts, and returns the stored JSON.
    pub(crate) fn put_as(
        &mut self,
        manifest: &Json,
        is_its_kind: impl Fn(Kind) -> bool,
    ) -> serde_json::Result<Rc<str>> {
        let json = Rc::<str>::from(manifest.to_string());
        let mut raw = RawObject::parse(&json)?;
        raw.version = self.next_version();
        for table in self.state.store.ids() {
            let Some(spec) = self.state.store[table].spec.as_ref().filter(|spec| is_its_kind(spec.kind)) else {
                continue;
            };
            self.objects.insert((spec.kind, raw.key.clone()), json.clone());
            self.written.insert((spec.kind, raw.key.clone()));
            if is_watched(&spec.cache, manifest) {
                self.route(table, Change::Put(spec.watched(&raw)));
                continue;
            }
            if self.state.store[table].row(&raw.key).is_some() {
                self.route(table, Change::Removed(raw.key.clone(), raw.version.clone()));
            }
            self.state.refetch_unwatched(table, &raw.key);
        }
        Ok(json.clone())
    }

    /// Deletes an object.
    pub fn remove<R: Resource>(&mut self, key: &Key) {
        self.remove_as(key, |kind| kind == R::KIND);
    }

    pub(crate) fn remove_as(&mut self, key: &Key, is_its_kind: impl Fn(Kind) -> bool) {
        let version = self.next_version();
        for table in self.state.store.ids() {
            if let Some(spec) = self.state.store[table].spec.as_ref().filter(|spec| is_its_kind(spec.kind)) {
                self.objects.remove(&(spec.kind, key.clone()));
                self.written.insert((spec.kind, key.clone()));
                self.route(table, Change::Removed(key.clone(), version.clone()));
                self.state.refetch_unwatched(table, key);
            }
        }
    }

    /// Publishes or removes a derived value, as a runnable would.
    pub fn publish<F: Derived>(&mut self, key: &Key, value: Option<F>) {
        if let Some(table) = self.state.store.find(TableName::of::<F>()) {
            let value = value.map(|value| Box::new(value) as Box<dyn Value>);
            self.state.publish(table, key, value, Origin::UNTRACED, Instant::now());
        }
    }

    /// Runs keys until none is waiting. Returns a line for each run, `reconciler key`, and after it one for each of
    /// its writes, `reconciler key: verb Kind key`.
    pub fn settle(&mut self) -> Vec<String> {
        let mut log = Vec::new();
        self.run_until_idle(|harness, position, effects| {
            let run = format!("{} {}", harness.state.reconcilers[position].name, effects.key);
            let writes = effects.writes.iter();
            let writes = writes.map(|write| format!("{run}: {} {} {}", write.action.verb(), write.kind, write.key));
            log.extend(std::iter::once(run.clone()).chain(writes));
        });
        log
    }

    /// Runs keys until none is waiting. `perform` gets each run's effects, and its reconciler's position.
    pub(crate) fn run_until_idle(&mut self, mut perform: impl FnMut(&mut Self, usize, Effects)) {
        let now = Instant::now();
        let started = |state: &RuntimeState| state.reconcilers.iter().filter(|reconciler| reconciler.started).count();
        loop {
            let (before, mut has_run) = (started(&self.state), false);
            for position in 0..self.state.reconcilers.len() {
                if self.state.check_ready(position, now) == BarrierState::Open {
                    let run = RunContext {
                        now,
                        wall: Some(self.wall),
                        leading: !self.state.reconcilers[position].is_paused(),
                    };
                    while let Some(effects) = self.state.run_next(position, run) {
                        let (slot, has_writes) = (effects.slot, !effects.writes.is_empty());
                        perform(self, position, effects);
                        if has_writes {
                            self.state.finish_writes(position, slot, Ok(()), now);
                        }
                        has_run = true;
                    }
                    self.state.reconcilers[position].barrier.release();
                }
                has_run |= !self.state.fetches.unsent.is_empty();
                self.complete_fetches();
            }
            if !has_run && started(&self.state) == before {
                return;
            }
        }
    }

    /// The status that an object would be given; null if it would have none.
    pub fn status<R: Resource>(&self, key: &Key) -> Json {
        let table = self.state.store.find(TableName::of::<Object<R>>());
        let Some(row) = table.and_then(|table| self.state.store[table].row(key)) else { return Json::Null };
        let mut reconcilers = self.state.reconcilers.iter().filter(|reconciler| Some(reconciler.primary) == table);
        let written = reconcilers
            .find_map(|reconciler| reconciler.statuses[reconciler.statuses.find(key)?].to_write(row, self.wall));
        written.or_else(|| serde_json::from_str(row.status.as_deref()?).ok()).unwrap_or_default()
    }

    /// Reads anything that any reconciler or runnable declared.
    pub fn read<T>(&self, read: impl FnOnce(&View<'_>) -> T) -> T {
        let everything: Vec<_> = self.state.store.ids().collect();
        read(&View::new(&self.state.store, &everything, Some(self.wall)))
    }

    /// Starts a keyed subscription to anything that was declared, for [`read_by_key`](Self::read_by_key).
    pub fn subscribe_by_key<K>(&mut self) -> KeyedReads<K> {
        let barrier = Barrier::without_upstream(self.state.store.ids().collect());
        KeyedReads::new(self.state.subscribers.insert(Subscriber::new(barrier)))
    }

    /// Runs `update` as a keyed subscription would, and again for as long as it reads objects that have to be fetched.
    pub fn read_by_key<K: Clone + Eq + Hash, T>(
        &mut self,
        reads: &mut KeyedReads<K>,
        mut update: impl FnMut(&mut KeyedView<'_, K>) -> T,
    ) -> T {
        loop {
            if let Some(result) = KeyedView::run(&mut self.state, reads, self.wall, &mut update) {
                return result;
            }
            self.complete_fetches();
        }
    }

    pub(crate) fn complete_fetches(&mut self) {
        for (table, key) in std::mem::take(&mut self.state.fetches.unsent) {
            if self.load_from_snapshot(table, &key) {
                continue;
            }
            if self.state.store[table].is_named() {
                self.route(table, Change::NamedProgress(key, Ok(ResourceVersion::default())));
                continue;
            }
            let observed = self.state.store[table].spec.as_ref().and_then(|spec| {
                let mut raw = RawObject::parse(self.objects.get(&(spec.kind, key.clone()))?).ok()?;
                raw.version = ResourceVersion(self.version.to_string().into());
                Some(spec.fetched(&raw))
            });
            self.state.put_fetched(table, &key, observed, Instant::now());
        }
    }

    pub(crate) fn route(&mut self, table: TableId, change: Change) {
        self.state.route(Batch { table, changes: vec![change], received: Instant::now() });
    }

    pub(crate) fn next_version(&mut self) -> ResourceVersion {
        self.version += 1;
        ResourceVersion(self.version.to_string().into())
    }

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
    fn load_from_snapshot(&mut self, table: TableId, key: &Key) -> bool {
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
        let selection = Selection::of(spec);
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

/// Whether a cache's watch would deliver `object`. Its selector's terms are `key`, `key=value` or `key!=value`.
fn is_watched(cache: &Cache, object: &Json) -> bool {
    fn selects<'a>(selector: &str, value_of: impl Fn(&str) -> &'a Json) -> bool {
        selector.split(',').all(|term| match (term.split_once("!="), term.split_once('=')) {
            (Some((key, value)), _) => value_of(key) != value,
            (None, Some((key, value))) => value_of(key) == value,
            (None, None) => !value_of(term).is_null(),
        })
    }
    match cache {
        Cache::Labelled(selector) => selects(selector, |label| &object["metadata"]["labels"][label]),
        Cache::Selected(selector) => selects(selector, |path| path.split('.').fold(object, |part, name| &part[name])),
        Cache::Unwatched => false,
        Cache::All | Cache::OnDemand | Cache::Metadata | Cache::Named => true,
    }
}
