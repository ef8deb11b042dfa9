//! Runs one key: takes it from the queue, calls the reconciler, and returns the writes that are needed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use tracing::info_span;
use troupe_observability::{Cause, Provenance};

use super::barrier::BarrierState;
use super::desired_status::DesiredStatus;
use super::pending_event::PendingEvent;
use super::queue::{Slot, Urgency};
use super::reconciler::ResolvedPlan;
use super::routing::Origin;
use super::runtime::RuntimeState;
use super::subscriptions::Reader;
use super::timer::{LONGEST_TIMER, time_until};
use crate::reconcile::{View, Write, WriteFailure};
use crate::store::TableId;
use crate::types::{Event, Key, Value};

/// The time of a run, and whether its writes can be sent.
#[derive(Clone, Copy)]
pub(crate) struct RunContext {
    pub now: Instant,
    /// The time that reconcilers see. `None` means the system clock.
    pub wall: Option<Timestamp>,
    pub leading: bool,
}

/// The writes and Events of one run. If there are writes, the key does not run again before `finish_writes`.
pub(crate) struct Effects {
    pub slot: Slot,
    pub key: Key,
    pub writes: Vec<Write>,
    pub pending_events: Vec<PendingEvent>,
    pub cause: Option<Cause>,
    /// When a watch delivered the oldest change that woke the key.
    received: Option<std::time::Instant>,
}

impl RuntimeState {
    /// Fires a reconciler's due timers, and checks whether its barrier lets it run keys now.
    pub fn check_ready(&mut self, position: usize, now: Instant) -> BarrierState {
        self.reconcilers[position].fire_timers(now);
        let barrier_state = self.check_barrier(&self.reconcilers[position].barrier, now);
        let reconciler = &mut self.reconcilers[position];
        match barrier_state {
            BarrierState::Open => reconciler.started = true,
            BarrierState::Blocked(_) => reconciler.barrier.mark_blocked(now),
        }
        barrier_state
    }

    /// Runs the reconciler's next key, if one is waiting.
    pub fn run_next(&mut self, position: usize, run: RunContext) -> Option<Effects> {
        let reconciler = &mut self.reconcilers[position];
        let (slot, waited) = reconciler.keys.start(run.now)?;
        reconciler.metrics.waited.observe(waited.as_secs_f64());
        let key = reconciler.keys.key(slot).clone();
        let causes = std::mem::take(&mut reconciler.keys[slot].causes);
        let kind = self.store[reconciler.primary].label;
        let span = causes.span(|| info_span!("reconcile", kind, reconciler = reconciler.name, %key)).entered();
        let (cause, received) = (Cause::of(&span), causes.received());
        let mut effects =
            Effects { slot, key: key.clone(), writes: Vec::new(), pending_events: Vec::new(), cause, received };

        let history = &mut reconciler.keys[slot].history;
        (history.ran, history.trace) = (Some(run.now), effects.cause.or(history.trace));

        let view = View::new(&self.store, &reconciler.barrier.reads, run.wall);
        let view = view.for_key(reconciler.primary, &key, reconciler.keys[slot].failure.as_deref());
        // The view only reads, so a panic leaves nothing half changed.
        let outcome =
            catch_unwind(AssertUnwindSafe(|| reconciler.plan(&key, &view, reconciler.keys[slot].was_deferred)));
        let record = view.into_record();
        self.subscriptions.replace(Reader::Key(position as u16, slot), &mut reconciler.keys[slot].reads, record.topics);

        reconciler.keys[slot].was_deferred = !record.unknown.is_empty();
        match outcome {
            _ if !record.unknown.is_empty() => {
                reconciler.metrics.deferred.inc();
                reconciler.keys[slot].causes = causes;
                reconciler.keys.finish(slot, run.now);
                self.fetches.request(record.unknown);
            }
            Err(_) => {
                tracing::error!(reconciler = reconciler.name, %key, "a reconcile panicked; its last plan stands, and it will be retried");
                reconciler.metrics.panicked.inc();
                reconciler.keys[slot].history.record_error("its reconciler panicked".into(), run.now);
                reconciler.mark_run(slot);
                reconciler.retry(slot, Duration::ZERO, run.now);
            }
            Ok(resolved) => {
                reconciler.metrics.planned.inc();
                reconciler.mark_run(slot);
                let until_deadline = record.deadline.map(|deadline| time_until(deadline, run.wall));
                let delay = until_deadline.into_iter().chain(resolved.plan.again_after).min();
                reconciler.keys.set_timer(slot, delay.map(|delay| run.now + delay.min(LONGEST_TIMER)));
                self.apply_plan(position, &key, resolved, run, &mut effects);
            }
        }
        Some(effects)
    }

    /// Ends a run whose writes have been made, or have stopped at a failure.
    pub fn finish_writes(&mut self, position: usize, slot: Slot, outcome: Result<(), WriteFailure>, now: Instant) {
        let reconciler = &mut self.reconcilers[position];
        reconciler.keys[slot].history.record_sent(&outcome, |table| Some(self.store[table].spec.as_ref()?.kind), now);
        match outcome {
            Ok(()) => self.finish_run(position, slot, now),
            Err(failure) if failure.is_leadership_lost() => {
                // The next term may have begun already and would not requeue the key, so it is retried with backoff.
                reconciler.retry(slot, Duration::ZERO, now);
            }
            Err(failure) => {
                let at_least = failure.retry_after();
                reconciler.metrics.failed.inc_by((!failure.is_conflict()).into());
                if reconciler.keys[slot].failure.as_deref() != Some(&failure) && !failure.is_conflict() {
                    tracing::warn!(reconciler = reconciler.name, key = %reconciler.keys.key(slot), "{failure}");
                }
                reconciler.keys[slot].failure = Some(Box::new(failure));
                reconciler.retry(slot, at_least, now);
            }
        }
    }

    fn apply_plan(
        &mut self,
        position: usize,
        key: &Key,
        resolved: ResolvedPlan,
        run: RunContext,
        effects: &mut Effects,
    ) {
        let ResolvedPlan { mut plan, derived, writes } = resolved;
        let slot = effects.slot;
        let change = Provenance { cause: effects.cause, received: effects.received };
        self.replace_derived(position, slot, derived, Origin::Derived(change), run.now);

        let reconciler = &mut self.reconcilers[position];
        let table = &self.store[reconciler.primary];
        let needs_meta = plan.status.is_some() || !plan.events.is_empty() || reconciler.keys[slot].failure.is_some();
        let meta = needs_meta.then(|| table.row(key)?.meta()).flatten();
        if reconciler.declared.writes_status {
            let status = plan.status.map(|status| reconciler.distinct_statuses.intern(status)).zip(meta);
            if DesiredStatus::set(&mut reconciler.statuses, key, status, effects.cause, run.now) {
                self.status_notifier.notify();
            }
        }

        let key_state = &mut reconciler.keys[slot];
        let lasting = key_state.failure.as_ref().filter(|failure| failure.is_lasting() && !writes.is_empty());
        let unreported = lasting
            .map(|failure| failure.to_string())
            .filter(|text| !plan.events.iter().any(|event| event.mentions(text)));
        plan.events.extend(unreported.map(|text| Event::warning("WriteFailed", text)));
        let pending_events: Vec<_> = match (meta, &table.spec) {
            (Some(meta), Some(spec)) => {
                let pending = |event| PendingEvent::new(spec.kind, key, &meta.uid, event, effects.cause);
                plan.events.into_iter().map(pending).collect()
            }
            _ => Vec::new(),
        };
        let warnings: Vec<_> = pending_events.iter().filter_map(PendingEvent::for_renewal).collect();
        if !warnings.is_empty() {
            reconciler.warnings.insert(key.clone(), warnings);
        } else if !reconciler.warnings.is_empty() {
            reconciler.warnings.remove(key);
        }
        let has_nothing_to_send = writes.is_empty() && pending_events.is_empty();
        key_state.has_unsent_writes = !run.leading && !has_nothing_to_send;
        if key_state.has_unsent_writes {
            return reconciler.keys.finish(slot, run.now);
        }
        let recorded =
            std::mem::replace(&mut key_state.events, pending_events.iter().map(PendingEvent::occurrence_id).collect());
        effects.pending_events = pending_events;
        effects.pending_events.retain(|pending| !recorded.contains(&pending.occurrence_id()));
        effects.writes = writes;
        if effects.writes.is_empty() {
            self.finish_run(position, slot, run.now);
        } else {
            key_state.history.record_sending(&effects.writes);
        }
    }

    fn replace_derived(
        &mut self,
        position: usize,
        slot: Slot,
        derived: Vec<(TableId, Key, Box<dyn Value>)>,
        origin: Origin,
        now: Instant,
    ) {
        let published: Box<[_]> = derived.iter().map(|(table, key, _)| (*table, key.clone())).collect();
        let key_state = &mut self.reconcilers[position].keys[slot];
        // The earlier keys are kept if they are equal, since they share their text with the tables' keys.
        if key_state.published != published {
            let mut withdrawn = std::mem::replace(&mut key_state.published, published).into_vec();
            withdrawn.retain(|entry| !key_state.published.contains(entry));
            for (table, key) in withdrawn {
                self.publish(table, &key, None, origin, now);
            }
        }
        for (table, key, value) in derived {
            self.publish(table, &key, Some(value), origin, now);
        }
    }

    /// Ends a run that has no writes left, and removes the key if its object has left the cache.
    fn finish_run(&mut self, position: usize, slot: Slot, now: Instant) {
        let reconciler = &mut self.reconcilers[position];
        reconciler.keys[slot].backoff.reset();
        if reconciler.keys[slot].failure.take().is_some() {
            reconciler.wake(slot, Urgency::Edit, Provenance::default(), now);
        }
        reconciler.keys.finish(slot, now);

        let key = reconciler.keys.key(slot);
        let has_object =
            self.store[reconciler.primary].row(key).is_some() && !self.store[reconciler.primary].is_named();
        let has_derived = || reconciler.declared.keys_of.is_some_and(|table| self.store[table].row(key).is_some());
        if has_object || has_derived() || reconciler.declared.start_keys.contains(key) {
            return;
        }
        if let Some(mut key_state) = reconciler.keys.remove_if_idle(slot) {
            self.subscriptions.replace(Reader::Key(position as u16, slot), &mut key_state.reads, Vec::new());
            for (table, key) in key_state.published {
                self.publish(table, &key, None, Origin::UNTRACED, now);
            }
        }
    }
}
