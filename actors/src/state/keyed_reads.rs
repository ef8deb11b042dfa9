//! Reads that are recorded key by key, so that a [`Runnable`](crate::Runnable) redoes only the work that a change affects.

use std::hash::Hash;

use hashbrown::HashMap;
use jiff::Timestamp;

use super::runtime::RuntimeState;
use super::subscriber::KeyedReadState;
use super::subscriptions::{Reader, Reads};
use crate::reconcile::View;

/// The keys that one subscriber has read under.
pub struct KeyedReads<K> {
    subscriber: usize,
    /// Each key's position in `RuntimeState::keyed_reads`. `keys` is the reverse map.
    slots: HashMap<K, u32>,
    keys: HashMap<u32, K>,
    /// For each key that called `View::has_passed`, the earliest time that has not passed yet.
    deadlines: HashMap<u32, Timestamp>,
}

impl<K> KeyedReads<K> {
    pub(crate) fn new(subscriber: usize) -> Self {
        Self { subscriber, slots: HashMap::new(), keys: HashMap::new(), deadlines: HashMap::new() }
    }

    pub(crate) fn next_deadline(&self) -> Option<Timestamp> {
        self.deadlines.values().copied().min()
    }
}

/// Reads the store under keys of the caller's choice, and says which keys have to be read again.
pub struct KeyedView<'a, K> {
    state: &'a mut RuntimeState,
    reads: &'a mut KeyedReads<K>,
    now: Timestamp,
    is_complete: bool,
}

impl<'a, K: Clone + Eq + Hash> KeyedView<'a, K> {
    /// Runs `update`. Returns `None` if it read an object that has to be fetched first; that key stays stale.
    pub(crate) fn run<T>(
        state: &'a mut RuntimeState,
        reads: &'a mut KeyedReads<K>,
        now: Timestamp,
        update: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let mut view = Self { state, reads, now, is_complete: true };
        let result = update(&mut view);
        view.is_complete.then_some(result)
    }

    /// Takes the keys that read something which has since changed. The caller must read or forget each of them.
    pub fn take_stale(&mut self) -> Vec<K> {
        let mut slots = std::mem::take(&mut self.state.subscribers[self.reads.subscriber].stale);
        // The slot of a key that was forgotten while it was stale may now belong to a new key, which is not stale.
        slots.retain(|slot| self.state.keyed_reads.get(*slot as usize).is_some_and(|keyed| keyed.is_stale));
        slots.extend(self.reads.deadlines.extract_if(|_, deadline| *deadline <= self.now).map(|(slot, _)| slot));
        slots.sort_unstable();
        slots.dedup();
        let known = slots.into_iter().filter_map(|slot| Some((slot, self.reads.keys.get(&slot)?)));
        let stale = known.map(|(slot, key)| {
            self.state.keyed_reads[slot as usize].is_stale = false;
            key.clone()
        });
        stale.collect()
    }

    /// Runs `read`, and subscribes `key` to what it reads, in place of the key's earlier reads.
    pub fn read<T>(&mut self, key: &K, read: impl FnOnce(&View<'_>) -> T) -> T {
        let (slot, subscriber) = (self.slot(key), self.reads.subscriber);
        let RuntimeState { store, subscriptions, subscribers, keyed_reads, fetches, .. } = &mut *self.state;
        let view = View::new(store, &subscribers[subscriber].barrier.reads, Some(self.now));
        let result = read(&view);
        let (record, keyed) = (view.into_record(), &mut keyed_reads[slot as usize]);
        subscriptions.replace(Reader::Keyed(slot), &mut keyed.reads, record.topics);
        match record.deadline {
            Some(deadline) => self.reads.deadlines.insert(slot, deadline),
            None => self.reads.deadlines.remove(&slot),
        };
        if !record.unknown.is_empty() {
            (self.is_complete, keyed.is_stale) = (false, true);
            subscribers[subscriber].stale.push(slot);
            fetches.request(record.unknown);
        }
        result
    }

    /// Ends the subscriptions of `key`.
    pub fn forget(&mut self, key: &K) {
        let Some(slot) = self.reads.slots.remove(key) else { return };
        self.reads.keys.remove(&slot);
        self.reads.deadlines.remove(&slot);
        let mut keyed = self.state.keyed_reads.remove(slot as usize);
        self.state.subscriptions.replace(Reader::Keyed(slot), &mut keyed.reads, Vec::new());
    }

    fn slot(&mut self, key: &K) -> u32 {
        if let Some(slot) = self.reads.slots.get(key) {
            return *slot;
        }
        let keyed =
            KeyedReadState { subscriber: self.reads.subscriber as u32, reads: Reads::default(), is_stale: false };
        let slot = self.state.keyed_reads.insert(keyed) as u32;
        self.reads.slots.insert(key.clone(), slot);
        self.reads.keys.insert(slot, key.clone());
        slot
    }
}
