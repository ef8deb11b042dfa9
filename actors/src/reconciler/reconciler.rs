//! The runtime's state for one reconciler and each of its keys.

use std::rc::Rc;

use hashbrown::HashMap;
use tokio::time::Instant;
use troupe_observability::{Cause, Causes, Interest};

use crate::barrier::Barrier;
use crate::events::PendingEvent;
use crate::explain::{History, Trigger};
use crate::metrics::ReconcilerMetrics;
use crate::needs::Declared;
use crate::notifier::Notifier;
use crate::pause::Pause;
use crate::queue::{Queue, Slot, Urgency};
use crate::status::DesiredStatus;
use crate::store::TableId;
use crate::subscriptions::Reads;
use crate::{Backoff, Key, Plan, View, WriteFailure};

pub(crate) type Reconcile = Rc<dyn Fn(&Key, &View<'_>) -> Plan>;

pub(crate) struct ReconcilerState {
    pub name: &'static str,
    /// The table of the reconciled kind.
    pub primary: TableId,
    pub reconcile: Reconcile,
    pub declared: Declared,
    pub barrier: Barrier,
    pub keys: Queue<KeyState>,
    /// The status updater's queue for this reconciler's objects.
    pub statuses: Queue<DesiredStatus>,
    /// The warnings in each key's last plan, whose Events are kept from expiring.
    pub warnings: HashMap<Key, Vec<PendingEvent>>,
    pub notifier: Notifier,
    pub metrics: ReconcilerMetrics,
    pub pause: Pause,
    /// Whether the barrier has ever opened.
    pub started: bool,
    /// How many of the keys that existed when the barrier first opened have not run yet.
    initial_keys_left: usize,
}

#[derive(Default)]
pub(crate) struct KeyState {
    pub reads: Reads,
    pub causes: Causes,
    pub published: Box<[(TableId, Key)]>,
    /// The occurrence ids of the Events in the last plan that this replica carried out.
    pub events: Box<[u64]>,
    pub failure: Option<Box<WriteFailure>>,
    pub backoff: Backoff,
    /// Whether the last plan had writes or Events that were not sent, because this replica was not leading.
    pub has_unsent_writes: bool,
    /// Whether the last run was discarded because it read an object that had to be fetched.
    pub was_deferred: bool,
    pub history: History,
    /// Whether the key counts towards `ReconcilerState::initial_keys_left`.
    is_initial: bool,
}

impl ReconcilerState {
    pub fn new(
        name: &'static str,
        primary: TableId,
        reconcile: Reconcile,
        declared: Declared,
        barrier: Barrier,
        pause: Pause,
    ) -> Self {
        let mut reconciler = Self {
            name,
            primary,
            reconcile,
            declared,
            barrier,
            keys: Queue::default(),
            statuses: Queue::default(),
            warnings: HashMap::new(),
            notifier: Notifier::default(),
            metrics: ReconcilerMetrics::of(name),
            pause,
            started: false,
            initial_keys_left: 0,
        };
        let now = Instant::now();
        for key in reconciler.declared.start_keys.clone() {
            let slot = reconciler.get_or_insert(&key, now);
            reconciler.wake(slot, Urgency::Bulk, None, now);
        }
        // A reconciler with no keys must still pass its barrier once, or its downstream readers would wait forever.
        reconciler.notifier.notify();
        reconciler
    }

    pub fn get_or_insert(&mut self, key: &Key, now: Instant) -> Slot {
        self.keys.get_or_insert(key, now, || {
            self.initial_keys_left += usize::from(!self.started);
            KeyState { is_initial: !self.started, ..KeyState::default() }
        })
    }

    pub fn wake(&mut self, slot: Slot, urgency: Urgency, cause: Option<Cause>, now: Instant) {
        self.keys[slot].causes.add(cause);
        self.keys.wake(slot, urgency, now);
        self.notifier.notify();
    }

    pub fn fire_timers(&mut self, now: Instant) {
        while let Some(slot) = self.keys.fire_timer(now) {
            let attributes = || [("reconciler", self.name.into()), ("key", self.keys.key(slot).to_string())];
            let cause = Cause::root("timer", Interest::Low, now.into_std(), attributes);
            self.keys[slot].causes.add(cause);
            self.keys[slot].history.trigger = Trigger::Timer;
        }
    }

    /// Requeues the keys that had something to send while the gate was closed. The other keys need no write.
    pub fn wake_unsent(&mut self, now: Instant) {
        for slot in self.keys.slots().filter(|slot| self.keys[*slot].has_unsent_writes).collect::<Vec<_>>() {
            self.wake(slot, Urgency::Bulk, None, now);
            self.keys[slot].history.trigger = Trigger::Permit;
        }
    }

    /// Requeues every desired status, because any of them may have been skipped while the gate was closed.
    pub fn recheck_statuses(&mut self, now: Instant) {
        for slot in self.statuses.slots().collect::<Vec<_>>() {
            self.statuses.wake(slot, Urgency::Bulk, now);
        }
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_on()
    }

    pub fn mark_run(&mut self, slot: Slot) {
        self.initial_keys_left -= usize::from(std::mem::take(&mut self.keys[slot].is_initial));
    }

    /// Whether this reconciler's derived values cover every object that existed at start-up.
    pub fn has_run_all(&self) -> bool {
        self.started && self.initial_keys_left == 0
    }
}
