//! Runs an operator's reconcilers against a cluster in memory, which starts empty or as a copy of a live one.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value as Json;

use super::api_server;
use super::harness::TestHarness;
use super::outcome::Outcome;
use super::snapshot::Snapshot;
use crate::operator::Operator;
use crate::reconcile::View;
use crate::state::{Effects, KeyedReads, KeyedView};
use crate::store::TableId;
use crate::types::{Derived, Error, Key, Kind};

/// A [`TestHarness`] that also makes the writes and status updates, so it shows the state that the operator would
/// reach.
///
/// No other controller runs, no schema is checked, and the clock does not advance. All versions of a kind are treated
/// as one.
pub struct Simulation {
    pub(super) harness: TestHarness,
    pub(super) objects: Objects,
}

/// The outcome for each object, by group, kind and key.
#[derive(Default)]
pub(super) struct Objects(pub(super) BTreeMap<(&'static str, &'static str, Key), Outcome>);

impl Simulation {
    /// Starts with an empty cluster, in which it is always `now`.
    pub fn new(operator: Operator, now: Timestamp) -> Result<Self, Error> {
        let mut harness = TestHarness::new(operator)?;
        harness.wall = now;
        Ok(Self { harness, objects: Objects::default() })
    }

    /// Starts with the objects of a live cluster. Check the snapshot's [gaps](Snapshot::gaps) before trusting the
    /// outcome.
    pub fn of(snapshot: &Snapshot, operator: Operator, now: Timestamp) -> Result<Self, Error> {
        let mut simulation = Self::new(operator, now)?;
        simulation.harness.start_from(snapshot);
        snapshot.gaps().map(|_| simulation)
    }

    /// The kind and key of a manifest, if the operator reads that kind. `namespace` is the default for a manifest with
    /// none.
    pub fn identify(&self, manifest: &Json, namespace: &str) -> Option<(Kind, Key)> {
        let (store, metadata) = (&self.harness.state.store, &manifest["metadata"]);
        let group = manifest["apiVersion"].as_str()?.split_once('/').map_or("", |(group, _)| group);
        let mut kinds = store.ids().filter_map(|table| Some(store[table].spec.as_ref()?.kind));
        let kind = kinds.find(|kind| kind.group() == group && manifest["kind"] == kind.name())?;
        let namespace = metadata["namespace"].as_str().filter(|explicit| !explicit.is_empty()).unwrap_or(namespace);
        Some((kind, kind.key(namespace, metadata["name"].as_str().unwrap_or_default())))
    }

    /// Stores an object, in place of any other at `key`. The error says what is wrong with its metadata.
    pub fn create(&mut self, kind: Kind, key: &Key, mut manifest: Json) -> Result<(), String> {
        if !kind.can_name(key) || !manifest.is_object() {
            return Err("its name or namespace is missing, or is not valid".into());
        }
        api_server::admit(&mut manifest, kind, key, self.harness.wall);
        self.objects.entry(&self.harness, kind, key).store(&mut self.harness, &manifest)
    }

    /// Publishes a derived value, as a runnable would.
    pub fn publish<F: Derived>(&mut self, key: &Key, value: F) {
        self.harness.publish(key, Some(value));
    }

    /// Reads anything that any reconciler or runnable declared. `read` runs again if it reads an object that has to be
    /// fetched.
    pub fn read<T>(&mut self, read: impl Fn(&View<'_>) -> T) -> T {
        let everything: Vec<_> = self.harness.state.store.ids().collect();
        loop {
            let view = View::new(&self.harness.state.store, &everything, Some(self.harness.wall));
            let (value, unknown) = (read(&view), view.into_record().unknown);
            if unknown.is_empty() {
                return value;
            }
            self.harness.state.fetches.request(unknown);
            self.harness.complete_fetches();
        }
    }

    /// Starts a keyed subscription, as [`TestHarness::subscribe_by_key`] does.
    pub fn subscribe_by_key<K>(&mut self) -> KeyedReads<K> {
        self.harness.subscribe_by_key()
    }

    /// Runs `update` on a keyed subscription, as [`TestHarness::read_by_key`] does.
    pub fn read_by_key<K: Clone + Eq + std::hash::Hash, T>(
        &mut self,
        reads: &mut KeyedReads<K>,
        update: impl FnMut(&mut KeyedView<'_, K>) -> T,
    ) -> T {
        self.harness.read_by_key(reads, update)
    }

    /// As [`settle`](Self::settle), but writes no status, which is much of the work.
    pub fn settle_reconcilers(&mut self) {
        self.harness.run_until_idle(|harness, position, effects| self.objects.perform(harness, position, effects));
    }

    /// What has become of one object, with the status that it would be given now.
    pub fn outcome(&mut self, kind: Kind, key: &Key) -> &Outcome {
        let (state, wall) = (&self.harness.state, self.harness.wall);
        let is_of_kind = |table: TableId| state.store[table].spec.as_ref().is_some_and(|spec| spec.kind == kind);
        let mut reconcilers = state.reconcilers.iter().filter(|reconciler| is_of_kind(reconciler.primary));
        let status = reconcilers.find_map(|it| it.statuses[it.statuses.find(key)?].standalone(wall));
        let outcome = self.objects.entry(&self.harness, kind, key);
        outcome.status = status.map(|status| status.to_string());
        let tables = state.store.ids().filter(|table| is_of_kind(*table));
        outcome
            .failures
            .extend(tables.filter_map(|table| Some(state.store[table].decode_errors.get(key)?.problem.clone())));
        outcome
    }

    /// Runs reconcilers and makes their writes, until nothing changes.
    pub fn settle(&mut self) {
        loop {
            self.settle_reconcilers();
            if !self.write_statuses() {
                break;
            }
        }
        let store = &self.harness.state.store;
        for (table, spec) in store.ids().filter_map(|table| Some((table, store[table].spec.as_ref()?))) {
            for (key, decode_error) in &store[table].decode_errors {
                self.objects.entry(&self.harness, spec.kind, key).failures.insert(decode_error.problem.clone());
            }
        }
    }

    /// Every object that was created here or that the operator wrote to or reported on, ordered by group, kind and key.
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.objects.0.values()
    }

    /// Writes every desired status to its object, and returns whether any changed.
    fn write_statuses(&mut self) -> bool {
        let (state, mut changes) = (&self.harness.state, Vec::new());
        self.objects.0.values_mut().for_each(|outcome| outcome.status = None);
        for reconciler in state.reconcilers.iter().filter(|reconciler| !reconciler.is_paused()) {
            let table = &state.store[reconciler.primary];
            for slot in reconciler.statuses.slots() {
                let (key, desired) = (reconciler.statuses.key(slot), &reconciler.statuses[slot]);
                let Some((spec, row)) = table.spec.as_ref().zip(table.row(key)) else { continue };
                let outcome = self.objects.entry(&self.harness, spec.kind, key);
                outcome.status =
                    desired.standalone(self.harness.wall).map(|status| status.to_string()).or(outcome.status.take());
                changes.extend(
                    desired.to_write(row, self.harness.wall).map(|status| (spec.kind, key.clone(), status.to_string())),
                );
            }
        }
        let mut has_changed = false;
        for (kind, key, status) in changes {
            let outcome = self.objects.entry(&self.harness, kind, &key);
            let Some(mut object) = outcome.after() else { continue };
            object["status"] = serde_json::from_str(&status).unwrap_or_default();
            match outcome.replace(&mut self.harness, Some(object)) {
                Ok(()) => has_changed = true,
                Err(why) => _ = outcome.failures.insert(why),
            }
        }
        has_changed
    }
}

impl Objects {
    pub(super) fn entry(&mut self, harness: &TestHarness, kind: Kind, key: &Key) -> &mut Outcome {
        self.0.entry((kind.group(), kind.name(), key.clone())).or_insert_with(|| Outcome::new(harness, kind, key))
    }

    fn perform(&mut self, harness: &mut TestHarness, position: usize, effects: Effects) {
        for (kind, key, warning) in effects.pending_events.into_iter().filter_map(|pending| pending.into_warning()) {
            self.entry(harness, kind, &key).warnings.insert(warning);
        }
        for write in effects.writes {
            let title = format!("cannot {} {} {}", write.action.verb(), write.kind, write.key);
            if let Err(why) = self.entry(harness, write.kind, &write.key).write(harness, write) {
                let primary = harness.state.store[harness.state.reconcilers[position].primary].spec.as_ref();
                if let Some(primary) = primary {
                    self.entry(harness, primary.kind, &effects.key).failures.insert(format!("{title}: {why}"));
                }
                return;
            }
        }
    }
}
