//! Delays a reader until its inputs are complete, so that it never acts on a partial cache or a half-processed change.

use std::time::Duration;

use tokio::time::Instant;

use crate::Error;
use crate::needs::Declared;
use crate::reconciler::Desk;
use crate::store::{Store, TableId};

/// The longest that a reader waits for upstream reconcilers to become idle, so that constant changes cannot starve it.
const SETTLE_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Barrier {
    pub reads: Vec<TableId>,
    /// The positions of the reconcilers whose derived values are read, directly or indirectly.
    upstream: Vec<usize>,
    held_since: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Go,
    /// Blocked until the inputs progress, or at the latest until this time.
    Hold(Option<Instant>),
}

impl Barrier {
    /// Builds the barrier of a reader from what it and all the reconcilers have declared.
    pub fn new(own: &Declared, reconcilers: &[&Declared]) -> Self {
        let mut upstream = Vec::new();
        let mut unvisited = vec![own];
        while let Some(reader) = unvisited.pop() {
            for (position, publisher) in reconcilers.iter().enumerate() {
                if publisher.publishes.iter().any(|fact| reader.reads.contains(fact)) && !upstream.contains(&position) {
                    upstream.push(position);
                    unvisited.push(publisher);
                }
            }
        }
        Self { reads: own.reads.clone(), upstream, held_since: None }
    }

    /// Builds the barrier of a reader that waits for no reconciler.
    pub fn open(reads: Vec<TableId>) -> Self {
        Self { reads, upstream: Vec::new(), held_since: None }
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
    pub fn check(&self, store: &Store, desks: &[Desk], now: Instant) -> Verdict {
        let mut upstream = self.upstream.iter().map(|position| &desks[*position]);
        if !self.reads.iter().all(|table| store[*table].listed) || !upstream.clone().all(Desk::has_run_all) {
            return Verdict::Hold(None);
        }
        let limit = self.held_since.unwrap_or(now) + SETTLE_LIMIT;
        if now < limit && upstream.any(|desk| desk.keys.waiting() > 0) {
            Verdict::Hold(Some(limit))
        } else {
            Verdict::Go
        }
    }

    /// Records that the reader has work and is blocked, which starts the clock for `SETTLE_LIMIT`.
    pub fn hold(&mut self, now: Instant) {
        self.held_since.get_or_insert(now);
    }

    /// Records that the reader has caught up.
    pub fn release(&mut self) {
        self.held_since = None;
    }

    pub fn is_holding(&self) -> bool {
        self.held_since.is_some()
    }
}
