//! The runtime's state for the subscriptions of runnables.

use jiff::Timestamp;
use tokio::time::Instant;
use troupe_observability::{Causes, Provenance};

use super::barrier::Barrier;
use super::notifier::Notifier;
use super::subscriptions::Reads;
use super::timer::time_until;

/// The runtime's side of one subscription of a runnable.
pub(crate) struct Subscriber {
    pub notifier: Notifier,
    pub barrier: Barrier,
    pub reads: Reads,
    /// For a keyed subscription, the slots of the keys that have to be read again.
    pub stale: Vec<u32>,
    /// Present while there is a change that the runnable has not been told of.
    pub pending: Option<Causes>,
    /// When to read again, because the last read called `View::has_passed` with a time in the future.
    pub deadline: Option<Instant>,
}

impl Subscriber {
    pub fn new(barrier: Barrier) -> Self {
        let (notifier, reads, stale) = Default::default();
        Self { notifier, barrier, reads, stale, pending: Some(Causes::default()), deadline: None }
    }

    pub fn set_deadline(&mut self, deadline: Option<Timestamp>, now: Instant) {
        self.deadline = deadline.map(|deadline| now + time_until(deadline, None));
        if self.deadline.is_some() {
            self.notifier.notify();
        }
    }

    pub fn wake(&mut self, change: Provenance) {
        self.pending.get_or_insert_default().record(change);
        self.notifier.notify();
    }
}

/// What was last read under one key of a keyed subscription.
pub(crate) struct KeyedReadState {
    /// The position of the subscription in `RuntimeState::subscribers`.
    pub subscriber: u32,
    pub reads: Reads,
    pub is_stale: bool,
}
