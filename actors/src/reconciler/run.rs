//! Runs one key: takes it from the queue, calls the reconciler, and returns the writes that are needed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use tracing::info_span;
use troupe_observability::Cause;

use super::Desk;
use crate::barrier::Verdict;
use crate::events::Notice;
use crate::object::Value;
use crate::queue::{Slot, Urgency};
use crate::router::Origin;
use crate::status::Wanted;
use crate::store::TableId;
use crate::subscriptions::Reader;
use crate::world::World;
use crate::writer::{self, Write};
use crate::{Event, Key, Plan, View, WriteFailure};

/// The longest timer. The cap keeps a distant deadline from overflowing, and lets timers follow a corrected wall clock.
const LONGEST_TIMER: Duration = Duration::from_secs(3600);

/// The time of a run, and whether its writes can be sent.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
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
    pub notices: Vec<Notice>,
    pub cause: Option<Cause>,
}

/// A plan that has been checked against its reconciler's declarations, without the writes that would change nothing.
pub(crate) struct Resolved {
    pub plan: Plan,
    facts: Vec<(TableId, Key, Box<dyn Value>)>,
    pub writes: Vec<Write>,
}

impl World {
    /// Fires a reconciler's due timers, and checks whether its barrier lets it run keys now.
    pub fn open_desk(&mut self, position: usize, now: Instant) -> Verdict {
        self.desks[position].fire_timers(now);
        let verdict = self.desks[position].barrier.check(&self.store, &self.desks, now);
        let desk = &mut self.desks[position];
        match verdict {
            Verdict::Go => desk.started = true,
            Verdict::Hold(_) => desk.barrier.hold(now),
        }
        verdict
    }

    /// Runs the reconciler's next key, if one is waiting.
    pub fn run_next(&mut self, position: usize, moment: Moment) -> Option<Effects> {
        let desk = &mut self.desks[position];
        let (slot, waited) = desk.keys.start(moment.now)?;
        desk.metrics.waited.observe(waited.as_secs_f64());
        let key = desk.keys.key(slot).clone();
        let causes = std::mem::take(&mut desk.keys[slot].causes);
        let span = causes.span(|| info_span!("reconcile", reconciler = desk.name, %key)).entered();
        let mut effects =
            Effects { slot, key: key.clone(), writes: Vec::new(), notices: Vec::new(), cause: Cause::of(&span) };

        let story = &mut desk.keys[slot].story;
        (story.ran, story.trace) = (Some(moment.now), effects.cause.or(story.trace));

        let view = View::new(&self.store, &desk.barrier.reads, moment.wall);
        let view = view.for_key(desk.primary, &key, desk.keys[slot].failure.as_deref());
        // The view only reads, so a panic leaves nothing half changed.
        let outcome = catch_unwind(AssertUnwindSafe(|| desk.plan(&key, &view, desk.keys[slot].was_deferred)));
        let record = view.into_record();
        self.subscriptions.replace(Reader::Key(position as u16, slot), &mut desk.keys[slot].reads, record.topics);

        desk.keys[slot].was_deferred = !record.unknown.is_empty();
        match outcome {
            _ if !record.unknown.is_empty() => {
                desk.metrics.deferred.inc();
                desk.keys[slot].causes = causes;
                desk.keys.finish(slot, moment.now);
                self.fetches.request(record.unknown);
            }
            Err(_) => {
                tracing::error!(reconciler = desk.name, %key, "a reconcile panicked; its last plan stands, and it will be retried");
                desk.metrics.panicked.inc();
                desk.keys[slot].story.note_error("its reconciler panicked".into(), moment.now);
                desk.mark_run(slot);
                desk.retry(slot, Duration::ZERO, moment.now);
            }
            Ok(resolved) => {
                desk.metrics.planned.inc();
                desk.mark_run(slot);
                let until_deadline = record.deadline.map(|deadline| time_until(deadline, moment.wall));
                let delay = until_deadline.into_iter().chain(resolved.plan.again_after).min();
                desk.keys.set_timer(slot, delay.map(|delay| moment.now + delay.min(LONGEST_TIMER)));
                self.carry_out(position, &key, resolved, moment, &mut effects);
            }
        }
        Some(effects)
    }

    /// Ends a run whose writes have been made, or have stopped at a failure.
    pub fn finish_writes(&mut self, position: usize, slot: Slot, outcome: Result<(), WriteFailure>, now: Instant) {
        let desk = &mut self.desks[position];
        desk.keys[slot].story.note_sent(&outcome, |table| Some(self.store[table].feed.as_ref()?.kind), now);
        match outcome {
            Ok(()) => self.conclude(position, slot, now),
            Err(failure) if failure.is_deposed() => {
                // The next term may have begun already and would not requeue the key, so it is retried with backoff.
                desk.retry(slot, Duration::ZERO, now);
            }
            Err(failure) => {
                let at_least = failure.retry_after();
                desk.metrics.failed.inc_by((!failure.is_conflict()).into());
                if desk.keys[slot].failure.as_deref() != Some(&failure) && !failure.is_conflict() {
                    tracing::warn!(reconciler = desk.name, key = %desk.keys.key(slot), "{failure}");
                }
                desk.keys[slot].failure = Some(Box::new(failure));
                desk.retry(slot, at_least, now);
            }
        }
    }

    fn carry_out(&mut self, position: usize, key: &Key, resolved: Resolved, moment: Moment, effects: &mut Effects) {
        let Resolved { mut plan, facts, writes } = resolved;
        let slot = effects.slot;
        self.replace_facts(position, slot, facts, effects.cause, moment.now);

        let desk = &mut self.desks[position];
        let table = &self.store[desk.primary];
        let needs_meta = plan.status.is_some() || !plan.events.is_empty() || desk.keys[slot].failure.is_some();
        let meta = needs_meta.then(|| table.row(key)?.meta()).flatten();
        if desk.declared.writes_status {
            let status = plan.status.zip(meta);
            if Wanted::set(&mut desk.statuses, key, status, effects.cause, moment.now) {
                self.status_bell.ring();
            }
        }

        let state = &mut desk.keys[slot];
        let lasting = state.failure.as_ref().filter(|failure| failure.is_lasting() && !writes.is_empty());
        let untold =
            lasting.map(|failure| failure.to_string()).filter(|text| !plan.events.iter().any(|own| own.mentions(text)));
        plan.events.extend(untold.map(|text| Event::warning("WriteFailed", text)));
        let notices: Vec<_> = match (meta, &table.feed) {
            (Some(meta), Some(feed)) => {
                let notice = |event| Notice::new(feed.kind, key, &meta.uid, event, effects.cause);
                plan.events.into_iter().map(notice).collect()
            }
            _ => Vec::new(),
        };
        let warnings: Vec<_> = notices.iter().filter_map(Notice::lasting).collect();
        if !warnings.is_empty() {
            desk.warnings.insert(key.clone(), warnings);
        } else if !desk.warnings.is_empty() {
            desk.warnings.remove(key);
        }
        let has_nothing_to_send = writes.is_empty() && notices.is_empty();
        state.withheld = !moment.leading && !has_nothing_to_send;
        if state.withheld {
            return desk.keys.finish(slot, moment.now);
        }
        let recorded = std::mem::replace(&mut state.events, notices.iter().map(Notice::instance).collect());
        effects.notices = notices;
        effects.notices.retain(|notice| !recorded.contains(&notice.instance()));
        effects.writes = writes;
        if effects.writes.is_empty() {
            self.conclude(position, slot, moment.now);
        } else {
            state.story.note_sending(&effects.writes);
        }
    }

    fn replace_facts(
        &mut self,
        position: usize,
        slot: Slot,
        facts: Vec<(TableId, Key, Box<dyn Value>)>,
        cause: Option<Cause>,
        now: Instant,
    ) {
        let published: Box<[_]> = facts.iter().map(|(table, key, _)| (*table, key.clone())).collect();
        let state = &mut self.desks[position].keys[slot];
        let mut withdrawn = std::mem::take(&mut state.published).into_vec();
        withdrawn.retain(|fact| !published.contains(fact));
        state.published = published;

        let origin = Origin::Derived { cause, urgency: Urgency::Edit };
        for (table, key) in withdrawn {
            self.publish(table, &key, None, origin, now);
        }
        for (table, key, fact) in facts {
            self.publish(table, &key, Some(fact), origin, now);
        }
    }

    /// Ends a run that has no writes left, and removes the key if its object has left the cache.
    fn conclude(&mut self, position: usize, slot: Slot, now: Instant) {
        let desk = &mut self.desks[position];
        desk.keys[slot].backoff.reset();
        if desk.keys[slot].failure.take().is_some() {
            desk.wake(slot, Urgency::Edit, None, now);
        }
        desk.keys.finish(slot, now);

        let key = desk.keys.key(slot);
        let has_object = self.store[desk.primary].row(key).is_some() && !self.store[desk.primary].is_named();
        let has_fact = || desk.declared.keys_of.is_some_and(|facts| self.store[facts].row(key).is_some());
        if has_object || has_fact() || desk.declared.start_keys.contains(key) {
            return;
        }
        if let Some(mut state) = desk.keys.remove_if_idle(slot) {
            self.subscriptions.replace(Reader::Key(position as u16, slot), &mut state.reads, Vec::new());
            for (table, key) in state.published {
                self.publish(table, &key, None, Origin::Derived { cause: None, urgency: Urgency::Edit }, now);
            }
        }
    }
}

impl Desk {
    /// Calls the reconciler for `key`, and turns its plan into writes.
    pub fn plan(&self, key: &Key, view: &View<'_>, has_just_fetched: bool) -> Resolved {
        let row = view.row(self.primary, key);
        // An object that has never decoded would look deleted to the reconciler, so the reconciler is not called.
        if row.is_some_and(|row| row.value.is_none()) {
            return Resolved { plan: Plan::new(), facts: Vec::new(), writes: Vec::new() };
        }
        let mut plan = (self.reconcile)(key, view);
        assert!(plan.status.is_none() || self.declared.writes_status, "a status is declared in `needs`");
        let facts = plan.facts.drain(..).map(|(name, key, fact)| {
            let table = self.declared.publishes.iter().find(|table| view.store()[**table].name == name);
            (*table.expect("a fact is declared in `needs` before it is published"), key, fact)
        });
        let facts = facts.collect();
        let subject =
            writer::Subject { table: self.primary, key, meta: row.and_then(|row| row.meta()), has_just_fetched };
        if subject.meta.is_some_and(|meta| meta.paused) {
            return Resolved { plan: Plan { again_after: plan.again_after, ..Plan::new() }, facts, writes: Vec::new() };
        }
        let prunable = if plan.keep_owned { &[][..] } else { &self.declared.owns };
        let writes = writer::resolve(std::mem::take(&mut plan.steps), prunable, &subject, view);
        Resolved { plan, facts, writes }
    }

    fn retry(&mut self, slot: Slot, at_least: Duration, now: Instant) {
        let delay = self.keys[slot].backoff.next_for_key().max(at_least);
        self.keys.set_timer(slot, Some(now + delay));
        self.keys.finish(slot, now);
    }
}

pub(crate) fn time_until(deadline: Timestamp, wall: Option<Timestamp>) -> Duration {
    let left = deadline.duration_since(wall.unwrap_or_else(Timestamp::now));
    Duration::try_from(left).unwrap_or_default().min(LONGEST_TIMER)
}
