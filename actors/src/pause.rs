//! Groups of reconcilers and runnables whose writes can be paused.

use tokio::sync::watch;
use tokio::time::Instant;

use crate::state::RuntimeState;
use crate::{Derived, metrics};

/// Publishing this under the name of a [pausable](crate::Operator::pausable) group closes that group's gate. Its
/// reconcilers keep running, as they do on a standby replica.
#[derive(Debug, PartialEq)]
pub struct Paused;

impl Derived for Paused {}

pub(crate) struct PauseGroup {
    name: &'static str,
    paused: watch::Sender<bool>,
}

/// Whether a group is paused. The default belongs to no group, and is never paused.
#[derive(Clone)]
pub(crate) struct Pause {
    pub group: &'static str,
    pub state: watch::Receiver<bool>,
}

impl Default for Pause {
    fn default() -> Self {
        Self { group: "", state: watch::channel(false).1 }
    }
}

impl Pause {
    pub fn is_on(&self) -> bool {
        *self.state.borrow()
    }
}

impl PauseGroup {
    pub fn new(name: &'static str) -> Self {
        metrics::GROUP_PAUSED.with([name]).set(0);
        Self { name, paused: watch::Sender::new(false) }
    }

    pub fn pause(&self) -> Pause {
        Pause { group: self.name, state: self.paused.subscribe() }
    }
}

impl RuntimeState {
    pub fn set_paused(&mut self, name: &str, paused: bool, now: Instant) {
        let Some(group) = self.groups.iter().find(|group| group.name == name) else { return };
        if !group.paused.send_if_modified(|state| std::mem::replace(state, paused) != paused) {
            return;
        }
        metrics::GROUP_PAUSED.with([name]).set(paused.into());
        tracing::info!(module = name, "{}", if paused { "paused" } else { "resumed" });
        if !paused {
            (0..self.reconcilers.len()).for_each(|position| self.resume(position, now));
        }
    }

    /// Requeues the keys, statuses and Events that a reconciler could not write while its gate was closed.
    pub fn resume(&mut self, position: usize, now: Instant) {
        self.reconcilers[position].wake_unsent(now);
        self.reconcilers[position].recheck_statuses(now);
        self.status_notifier.notify();
        self.decode_error_notifier.notify();
    }
}
