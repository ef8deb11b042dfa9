//! A work queue that holds each key at most once. It reads no clock: callers pass the time.
//!
//! A key waits in one of three lanes, first in, first out:
//!
//! | Lane | Holds |
//! |---|---|
//! | fresh | edits to keys that had been quiet |
//! | busy | edits to keys that were edited a moment ago, so that a flood cannot delay a quiet key |
//! | bulk | lists, wide fan-outs, timers and retries |
//!
//! Strict priority would starve the lower lanes, so every eighth turn goes to whichever key has waited longest.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops;
use std::time::Duration;

use hashbrown::HashMap;
use slab::Slab;
use tokio::time::Instant;

use crate::types::Key;

const QUIET_AFTER: Duration = Duration::from_secs(1);
const OLDEST_EVERY: u32 = 8;

/// A key's place in its queue, valid until the key is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

impl Slot {
    pub const FIRST: Self = Self(0);
}

/// Why a key is woken, which decides its lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    Edit,
    Bulk,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Fresh,
    Busy,
    Bulk,
}

#[derive(Clone, Copy)]
enum State {
    Idle,
    Waiting(Lane),
    Running { again: Option<Urgency> },
}

struct Entry<T> {
    key: Key,
    data: T,
    state: State,
    /// Each lane is a linked list through its entries, so that a key changes lanes in constant time.
    previous: Option<Slot>,
    next: Option<Slot>,
    waiting_since: Instant,
    busy_until: Instant,
    timer: Option<Instant>,
}

#[derive(Clone, Copy, Default)]
struct Ends {
    first: Option<Slot>,
    last: Option<Slot>,
}

pub(crate) struct Queue<T> {
    slots: HashMap<Key, Slot>,
    entries: Slab<Entry<T>>,
    lanes: [Ends; 3],
    timers: BTreeSet<(Instant, Slot)>,
    waiting: usize,
    turn: u32,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        let (slots, entries, timers) = Default::default();
        Self { slots, entries, lanes: Default::default(), timers, waiting: 0, turn: 0 }
    }
}

impl<T> Queue<T> {
    pub fn find(&self, key: &Key) -> Option<Slot> {
        self.slots.get(key).copied()
    }

    /// Returns the slot of `key`. A new key is inserted as idle.
    pub fn get_or_insert(&mut self, key: &Key, now: Instant, data: impl FnOnce() -> T) -> Slot {
        self.find(key).unwrap_or_else(|| {
            let entry = Entry {
                key: key.clone(),
                data: data(),
                state: State::Idle,
                previous: None,
                next: None,
                waiting_since: now,
                busy_until: now,
                timer: None,
            };
            let slot = Slot(self.entries.insert(entry) as u32);
            self.slots.insert(key.clone(), slot);
            slot
        })
    }

    pub fn key(&self, slot: Slot) -> &Key {
        &self.entries[slot.0 as usize].key
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.entries.iter().map(|(index, _)| Slot(index as u32))
    }

    /// How many keys could run now.
    pub fn waiting(&self) -> usize {
        self.waiting
    }

    /// Asks for one more run of a key. A waiting key is demoted to a lower lane at most once, so none can be starved.
    pub fn wake(&mut self, slot: Slot, urgency: Urgency, now: Instant) {
        let entry = self.entry(slot);
        let lane = match urgency {
            Urgency::Bulk => Lane::Bulk,
            Urgency::Edit if now < entry.busy_until => Lane::Busy,
            Urgency::Edit => Lane::Fresh,
        };
        match entry.state {
            State::Running { again } => {
                entry.state = State::Running { again: Some(again.map_or(urgency, |earlier| earlier.min(urgency))) };
            }
            State::Waiting(Lane::Bulk) if lane != Lane::Bulk => {
                self.unlink(slot, Lane::Bulk);
                self.link(slot, lane, now);
            }
            // A key that is edited twice in one wait is busy. Demoting it keeps the fresh lane short when a flood
            // begins.
            State::Waiting(Lane::Fresh) if urgency == Urgency::Edit && now > entry.waiting_since => {
                self.unlink(slot, Lane::Fresh);
                self.link(slot, Lane::Busy, now);
            }
            State::Waiting(_) => {}
            State::Idle => self.link(slot, lane, now),
        }
    }

    /// Replaces the key's timer.
    pub fn set_timer(&mut self, slot: Slot, at: Option<Instant>) {
        if let Some(old) = std::mem::replace(&mut self.entry(slot).timer, at) {
            self.timers.remove(&(old, slot));
        }
        self.timers.extend(at.map(|at| (at, slot)));
    }

    pub fn timer(&self, slot: Slot) -> Option<Instant> {
        self.entries[slot.0 as usize].timer
    }

    pub fn is_waiting(&self, slot: Slot) -> bool {
        matches!(self.entries[slot.0 as usize].state, State::Waiting(_))
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.first().map(|(at, _)| *at)
    }

    /// Wakes a key whose timer is due, if there is one.
    pub fn fire_timer(&mut self, now: Instant) -> Option<Slot> {
        let (_, slot) = self.timers.first().copied().filter(|(at, _)| *at <= now)?;
        self.set_timer(slot, None);
        self.wake(slot, Urgency::Bulk, now);
        Some(slot)
    }

    /// Takes the next key, and returns how long it waited. It is not handed out again before [`finish`](Self::finish).
    pub fn start(&mut self, now: Instant) -> Option<(Slot, Duration)> {
        let mut heads = [Lane::Fresh, Lane::Busy, Lane::Bulk]
            .into_iter()
            .filter_map(|lane| Some((lane, self.lanes[lane as usize].first?)));
        let (lane, slot) = if (self.turn + 1).is_multiple_of(OLDEST_EVERY) {
            // On a tie the lower lane wins, because the higher lane gets all the other turns.
            heads.rev().min_by_key(|(_, slot)| self.entries[slot.0 as usize].waiting_since)?
        } else {
            heads.next()?
        };
        self.turn = (self.turn + 1) % OLDEST_EVERY;
        self.unlink(slot, lane);
        let entry = self.entry(slot);
        entry.state = State::Running { again: None };
        if lane != Lane::Bulk {
            entry.busy_until = now + QUIET_AFTER;
        }
        Some((slot, now.saturating_duration_since(entry.waiting_since)))
    }

    /// Ends a run. A key that was woken during the run is queued again.
    pub fn finish(&mut self, slot: Slot, now: Instant) {
        let entry = self.entry(slot);
        if let State::Running { again } = entry.state {
            entry.state = State::Idle;
            if let Some(urgency) = again {
                self.wake(slot, urgency, now);
            }
        }
    }

    /// Removes a key, unless it is waiting or running.
    pub fn remove_if_idle(&mut self, slot: Slot) -> Option<T> {
        if !matches!(self.entry(slot).state, State::Idle) {
            return None;
        }
        self.set_timer(slot, None);
        let entry = self.entries.remove(slot.0 as usize);
        self.slots.remove(&entry.key);
        Some(entry.data)
    }

    fn entry(&mut self, slot: Slot) -> &mut Entry<T> {
        &mut self.entries[slot.0 as usize]
    }

    fn link(&mut self, slot: Slot, lane: Lane, now: Instant) {
        let previous = self.lanes[lane as usize].last.replace(slot);
        match previous {
            Some(previous) => self.entry(previous).next = Some(slot),
            None => self.lanes[lane as usize].first = Some(slot),
        }
        let entry = self.entry(slot);
        (entry.state, entry.previous, entry.next, entry.waiting_since) = (State::Waiting(lane), previous, None, now);
        self.waiting += 1;
    }

    fn unlink(&mut self, slot: Slot, lane: Lane) {
        let Entry { previous, next, .. } = *self.entry(slot);
        match previous {
            Some(previous) => self.entry(previous).next = next,
            None => self.lanes[lane as usize].first = next,
        }
        match next {
            Some(next) => self.entry(next).previous = previous,
            None => self.lanes[lane as usize].last = previous,
        }
        self.waiting -= 1;
    }
}

impl<T> ops::Index<Slot> for Queue<T> {
    type Output = T;

    fn index(&self, slot: Slot) -> &T {
        &self.entries[slot.0 as usize].data
    }
}

impl<T> ops::IndexMut<Slot> for Queue<T> {
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self.entry(slot).data
    }
}
