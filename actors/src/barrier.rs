//! Holds a reader back until what it reads is worth reading.

use std::time::Duration;

use tokio::time::Instant;

use crate::Error;
use crate::needs::Declared;
use crate::reconciler::Desk;
use crate::store::{Store, TableId};

/// The longest that a reader waits for the reconcilers before it to fall idle, so that a flood cannot starve it.
const SETTLE_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Barrier {
    pub reads: Vec<TableId>,
    /// The reconcilers whose facts are read, directly or not.
    upstream: Vec<usize>,
    held_since: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Go,
    /// Until more is known, or at the latest until the given time.
    Hold(Option<Instant>),
}

impl Barrier {
    /// The barrier of a reader that declared `own`, among `reconcilers`.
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

    /// The barrier of a reader that waits for no reconciler.
    pub fn open(reads: Vec<TableId>) -> Self {
        Self { reads, upstream: Vec::new(), held_since: None }
    }

    /// Refuses a reconciler that reads what it publishes itself, however indirectly: it could never start.
    pub fn check_acyclic(&self, position: usize, name: &str) -> Result<(), Error> {
        if self.upstream.contains(&position) {
            return Err(Error::Wiring(format!("reconciler {name} depends on facts that it publishes")));
        }
        Ok(())
    }

    /// At start-up, holds until every kind is listed and every upstream key has run, however long that takes. Later it
    /// holds while upstream reconcilers have work, so that nobody acts on a change that is half worked through.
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

    /// Notes that work is being held back.
    pub fn hold(&mut self, now: Instant) {
        self.held_since.get_or_insert(now);
    }

    /// Notes that the reader has caught up.
    pub fn release(&mut self) {
        self.held_since = None;
    }

    pub fn is_holding(&self) -> bool {
        self.held_since.is_some()
    }
}
