//! Delays a reader until its inputs are complete, so that it never acts on a partial cache or a half-processed change.

use std::time::Duration;

use tokio::time::Instant;

use crate::reconcile::Declared;
use crate::store::{Store, TableId};
use crate::types::Error;

/// The longest that a reader waits for upstream reconcilers to become idle, so that constant changes cannot starve it.
const SETTLE_LIMIT: Duration = Duration::from_secs(1);
/// The same for a subscription's first read. It has no earlier state, so it would take what is unfinished for absent.
const FIRST_SETTLE_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Barrier {
    pub reads: Vec<TableId>,
    /// The positions of the reconcilers whose derived values are read, directly or indirectly.
    upstream: Vec<usize>,
    blocked_since: Option<Instant>,
    limit: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum BarrierState {
    Open,
    /// Blocked until the inputs progress, or at the latest until this time.
    Blocked(Option<Instant>),
}

impl Barrier {
    /// Builds the barrier of a reader from what it and all the reconcilers have declared.
    pub fn new(declared: &Declared, reconcilers: &[&Declared]) -> Self {
        let mut upstream = Vec::new();
        let mut unvisited = vec![declared];
        while let Some(reader) = unvisited.pop() {
            for (position, publisher) in reconcilers.iter().enumerate() {
                if publisher.publishes.iter().any(|table| reader.reads.contains(table)) && !upstream.contains(&position)
                {
                    upstream.push(position);
                    unvisited.push(publisher);
                }
            }
        }
        Self { reads: declared.reads.clone(), upstream, blocked_since: None, limit: SETTLE_LIMIT }
    }

    /// Builds the barrier of a reader that waits for no reconciler.
    pub fn without_upstream(reads: Vec<TableId>) -> Self {
        Self { reads, upstream: Vec::new(), blocked_since: None, limit: SETTLE_LIMIT }
    }

    /// A copy for a new subscription.
    pub fn for_subscription(&self) -> Self {
        Self { limit: FIRST_SETTLE_LIMIT, ..self.clone() }
    }

    /// Rejects a reconciler that reads what it publishes, directly or indirectly, because its barrier could never open.
    pub fn check_acyclic(&self, position: usize, name: &str) -> Result<(), Error> {
        if self.upstream.contains(&position) {
            return Err(Error::Wiring(format!("reconciler {name} depends on facts that it publishes")));
        }
        Ok(())
    }

    /// At start-up, blocks until every kind is listed and every upstream key has run, with no time limit. Later, blocks
    /// while upstream reconcilers have keys waiting, so that the reader never sees a half-processed change.
    ///
    /// `has_run_all` and `has_waiting` report on the reconciler at a position.
    pub fn check(
        &self,
        store: &Store,
        now: Instant,
        has_run_all: impl Fn(usize) -> bool,
        has_waiting: impl Fn(usize) -> bool,
    ) -> BarrierState {
        let mut upstream = self.upstream.iter().copied();
        if !self.reads.iter().all(|table| store[*table].listed) || !upstream.clone().all(has_run_all) {
            return BarrierState::Blocked(None);
        }
        let limit = self.blocked_since.unwrap_or(now) + self.limit;
        if now < limit && upstream.any(has_waiting) { BarrierState::Blocked(Some(limit)) } else { BarrierState::Open }
    }

    /// Records that the reader has work and is blocked, which starts the clock for its limit.
    pub fn mark_blocked(&mut self, now: Instant) {
        self.blocked_since.get_or_insert(now);
    }

    /// Records that the reader has caught up.
    pub fn release(&mut self) {
        (self.blocked_since, self.limit) = (None, SETTLE_LIMIT);
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked_since.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_subscription_waits_longer_for_busy_reconcilers_but_only_once() {
        let mut barrier = Barrier { upstream: vec![0], ..Barrier::without_upstream(Vec::new()) }.for_subscription();
        let (store, began) = (Store::default(), Instant::now());
        for limit in [FIRST_SETTLE_LIMIT, SETTLE_LIMIT] {
            barrier.mark_blocked(began);
            let after = |waited| barrier.check(&store, began + waited, |_| true, |_| true);
            assert_eq!(
                [after(limit / 2), after(limit)],
                [BarrierState::Blocked(Some(began + limit)), BarrierState::Open]
            );
            barrier.release();
        }
    }
}
