//! Groups of reconcilers and runnables whose writes can be paused.

use tokio::sync::watch;

use crate::types::{Derived, metrics};

/// Publishing this under the name of a [pausable](crate::Operator::pausable) group closes that group's gate. Its
/// reconcilers keep running, as they do on a standby replica.
#[derive(Debug, PartialEq)]
pub struct Paused;

impl Derived for Paused {}

pub(crate) struct PauseGroup {
    pub name: &'static str,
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

    /// Pauses or resumes the group, and returns whether that was a change.
    pub fn set_paused(&self, paused: bool) -> bool {
        let has_changed = self.paused.send_if_modified(|state| std::mem::replace(state, paused) != paused);
        if has_changed {
            metrics::GROUP_PAUSED.with([self.name]).set(paused.into());
            tracing::info!(module = self.name, "{}", if paused { "paused" } else { "resumed" });
        }
        has_changed
    }

    pub fn pause(&self) -> Pause {
        Pause { group: self.name, state: self.paused.subscribe() }
    }
}
