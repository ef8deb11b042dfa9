//! Delays a reader until its inputs are complete, so that it never acts on a partial cache or a half-processed change.

use std::time::Duration;

use tokio::time::Instant;

use crate::reconcile::Declared;
use crate::store::{Store, TableId};
use crate::types::Error;

/// The longest that a reader waits for upstream reconcilers to become idle, so that constant changes cannot starve it.
const SETTLE_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Barrier {
    pub reads: Vec<TableId>,
    /// The positions of the reconcilers whose derived values are read, directly or indirectly.
    upstream: Vec<usize>,
    blocked_since: Option<Instant>,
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
        Self { reads: declared.reads.clone(), upstream, blocked_since: None }
    }

    /// Builds the barrier of a reader that waits for no reconciler.
    pub fn without_upstream(reads: Vec<TableId>) -> Self {
        Self { reads, upstream: Vec::new(), blocked_since: None }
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
        let limit = self.blocked_since.unwrap_or(now) + SETTLE_LIMIT;
        if now < limit && upstream.any(has_waiting) { BarrierState::Blocked(Some(limit)) } else { BarrierState::Open }
    }

    /// Records that the reader has work and is blocked, which starts the clock for `SETTLE_LIMIT`.
    pub fn mark_blocked(&mut self, now: Instant) {
        self.blocked_since.get_or_insert(now);
    }

    /// Records that the reader has caught up.
    pub fn release(&mut self) {
        self.blocked_since = None;
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked_since.is_some()
    }
}
