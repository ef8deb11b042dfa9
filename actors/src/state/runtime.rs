//! The state that the actors share. They all run on one thread, so it needs no lock.
//!
//! It does no I/O and starts no task. Actors pass it changes and act on what it returns, so a
//! [`TestHarness`](crate::TestHarness) can drive the same code with no actors.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashSet;
use slab::Slab;
use tokio::time::Instant;

use super::barrier::{Barrier, BarrierState};
use super::notifier::Notifier;
use super::reconciler::ReconcilerState;
use super::subscriber::{KeyedReadState, Subscriber};
use super::subscriptions::{Reader, Subscriptions};
use crate::gate::PauseGroup;
use crate::store::{ReadScope, Store, TableId, Topic};
use crate::types::Key;

pub(crate) type SharedState = Rc<RefCell<RuntimeState>>;

#[derive(Default)]
pub(crate) struct RuntimeState {
    pub store: Store,
    pub subscriptions: Subscriptions,
    /// The state of each reconciler. Other code refers to a reconciler by its position here.
    pub reconcilers: Vec<ReconcilerState>,
    /// The state of each subscription of a runnable.
    pub subscribers: Slab<Subscriber>,
    /// The state of each key of a keyed subscription.
    pub keyed_reads: Slab<KeyedReadState>,
    pub fetches: Fetches,
    pub groups: Vec<PauseGroup>,
    /// Wakes the status updater.
    pub status_notifier: Notifier,
    /// Wakes the event recorder when an object fails to decode.
    pub decode_error_notifier: Notifier,
    /// Buffers that the router reuses, so that routing a change allocates nothing.
    pub touched: Vec<Topic>,
    pub readers: Vec<Reader>,
}

/// The objects that missed a partial cache and have to be fetched.
#[derive(Default)]
pub(crate) struct Fetches {
    /// The fetches that have no result yet, so that many readers cause one request.
    pub open: HashSet<(TableId, Key)>,
    /// The open fetches whose object has left the watch meanwhile. The result may predate that, so they are repeated.
    pub superseded: HashSet<(TableId, Key)>,
    /// The fetches that the fetcher has not started yet.
    pub unsent: Vec<(TableId, Key)>,
    pub notifier: Notifier,
}

impl Fetches {
    pub fn request(&mut self, objects: impl IntoIterator<Item = (TableId, Key)>) {
        for object in objects {
            if self.open.insert(object.clone()) {
                self.unsent.push(object);
                self.notifier.notify();
            }
        }
    }
}

impl RuntimeState {
    /// Fetches again an object that is known to have changed, if no watch is sure to report that.
    pub fn refetch_unwatched(&mut self, table: TableId, key: &Key) {
        if self.store[table].forget_unwatched(key) {
            self.fetches.request([(table, key.clone())]);
        }
    }

    /// Whether any reader's last run depended on an object.
    pub fn is_read(&self, table: TableId, key: &Key) -> bool {
        self.subscriptions.readers(self.store[table].topics.of(ReadScope::Row(key))).next().is_some()
            || self
                .reconcilers
                .iter()
                .any(|reconciler| reconciler.primary == table && reconciler.keys.find(key).is_some())
    }

    /// Counts the keys that wait for an unreadable object as having run, so that they do not block downstream readers.
    pub fn mark_readers_run(&mut self, table: TableId, key: &Key) {
        for reader in self.subscriptions.readers(self.store[table].topics.of(ReadScope::Row(key))) {
            if let Reader::Key(position, slot) = reader {
                self.reconcilers[usize::from(position)].mark_run(slot);
            }
        }
        self.recheck_barriers();
    }

    /// Whether the reader behind `barrier` may run now.
    pub fn check_barrier(&self, barrier: &Barrier, now: Instant) -> BarrierState {
        let has_run_all = |position: usize| self.reconcilers[position].has_run_all();
        let has_waiting = |position: usize| self.reconcilers[position].keys.waiting() > 0;
        barrier.check(&self.store, now, has_run_all, has_waiting)
    }

    /// Wakes every reader that is blocked at its barrier, so that it checks the barrier again.
    pub fn recheck_barriers(&self) {
        let reconcilers = self
            .reconcilers
            .iter()
            .filter(|reconciler| reconciler.barrier.is_blocked())
            .map(|reconciler| &reconciler.notifier);
        let subscribers = self.subscribers.iter().filter(|(_, subscriber)| subscriber.barrier.is_blocked());
        reconcilers.chain(subscribers.map(|(_, subscriber)| &subscriber.notifier)).for_each(Notifier::notify);
    }

    /// Pauses or resumes the group called `name`, if there is one.
    pub fn set_paused(&mut self, name: &str, paused: bool, now: Instant) {
        let Some(group) = self.groups.iter().find(|group| group.name == name) else { return };
        if group.set_paused(paused) && !paused {
            (0..self.reconcilers.len()).for_each(|position| self.resume(position, now));
        }
    }

    /// Requeues the keys, statuses and Events that a reconciler could not write while its gate was closed.
    pub fn resume(&mut self, position: usize, now: Instant) {
        self.reconcilers[position].wake_unsent(now);
        self.reconcilers[position].recheck_statuses(now);
        self.status_notifier.notify();
        self.decode_error_notifier.notify();
    }
}
