//! The runtime's state for one reconciler and each of its keys.

use std::rc::Rc;
use std::time::Duration;

use hashbrown::HashMap;
use tokio::time::Instant;
use troupe_observability::{Cause, Causes, Interest, Provenance};

use super::barrier::Barrier;
use super::desired_status::DesiredStatus;
use super::history::{History, Trigger};
use super::notifier::Notifier;
use super::pending_event::PendingEvent;
use super::queue::{Queue, Slot, Urgency};
use super::subscriptions::Reads;
use crate::gate::Pause;
use crate::reconcile::{Declared, Plan, Primary, View, Write, WriteFailure, resolve};
use crate::store::TableId;
use crate::types::{Backoff, Interner, Key, ReconcilerMetrics, Status, Value};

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
    pub distinct_statuses: Interner<Status>,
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

/// A plan that has been checked against its reconciler's declarations, without the writes that would change nothing.
pub(crate) struct ResolvedPlan {
    pub plan: Plan,
    pub derived: Vec<(TableId, Key, Box<dyn Value>)>,
    pub writes: Vec<Write>,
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
            distinct_statuses: Interner::default(),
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
            reconciler.wake(slot, Urgency::Bulk, Provenance::default(), now);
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

    pub fn wake(&mut self, slot: Slot, urgency: Urgency, change: Provenance, now: Instant) {
        self.keys[slot].causes.record(change);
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
            self.wake(slot, Urgency::Bulk, Provenance::default(), now);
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

    /// Calls the reconciler for `key`, and turns its plan into writes.
    pub fn plan(&self, key: &Key, view: &View<'_>, has_just_fetched: bool) -> ResolvedPlan {
        let row = view.row(self.primary, key);
        // An object that has never decoded would look deleted to the reconciler, so the reconciler is not called.
        if row.is_some_and(|row| row.value.is_none()) {
            return ResolvedPlan { plan: Plan::new(), derived: Vec::new(), writes: Vec::new() };
        }
        let mut plan = (self.reconcile)(key, view);
        assert!(plan.status.is_none() || self.declared.writes_status, "a status is declared in `needs`");
        let derived = plan.derived.drain(..).map(|(name, key, value)| {
            let table = self.declared.publishes.iter().find(|table| view.store()[**table].name == name);
            (*table.expect("a derived type is declared in `needs` before it is published"), key, value)
        });
        let derived = derived.collect();
        let primary = Primary { table: self.primary, key, meta: row.and_then(|row| row.meta()), has_just_fetched };
        if primary.meta.is_some_and(|meta| meta.paused) {
            return ResolvedPlan {
                plan: Plan { again_after: plan.again_after, ..Plan::new() },
                derived,
                writes: Vec::new(),
            };
        }
        let prunable = if plan.keep_owned { &[][..] } else { &self.declared.owns };
        let writes = resolve(std::mem::take(&mut plan.steps), prunable, &primary, view);
        ResolvedPlan { plan, derived, writes }
    }

    /// Ends a failed run, and queues the key again after its backoff.
    pub fn retry(&mut self, slot: Slot, at_least: Duration, now: Instant) {
        let delay = self.keys[slot].backoff.next_for_key().max(at_least);
        self.keys.set_timer(slot, Some(now + delay));
        self.keys.finish(slot, now);
    }
}
