//! Ends the process when a core actor dies.
//!
//! actix does not supervise panics: the actor's task ends, and the process keeps running without it. So each actor
//! holds a guard.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use tokio::sync::mpsc;

use crate::types::Error;

/// Sends the error that stops the operator.
#[derive(Clone)]
pub(crate) struct FatalErrors(mpsc::Sender<Error>);

/// Stops the operator with [`Error::ActorDied`] when it is dropped. Keep one in each actor that must not end.
#[must_use = "dropping this stops the operator"]
pub struct CrashGuard {
    name: Option<String>,
    fatal_errors: FatalErrors,
}

impl FatalErrors {
    /// Creates the channel. The receiver gets only the first fatal error, because later ones are its consequences.
    pub fn new() -> (Self, mpsc::Receiver<Error>) {
        let (sender, receiver) = mpsc::channel(1);
        (Self(sender), receiver)
    }

    pub fn guard(&self, name: impl Into<String>) -> CrashGuard {
        CrashGuard { name: Some(name.into()), fatal_errors: self.clone() }
    }

    pub fn fail(&self, error: Error) {
        let _ = self.0.try_send(error);
    }
}

impl CrashGuard {
    /// Lets the actor end without stopping the operator.
    pub fn retire(&mut self) {
        self.name = None;
    }

    pub(crate) fn fail(&self, error: Error) {
        self.fatal_errors.fail(error);
    }

    /// Runs one of the actor's requests as a separate task. A panic in that task stops the operator too.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let mut guard = Self { name: self.name.clone(), fatal_errors: self.fatal_errors.clone() };
        actix::spawn(AssertUnwindSafe(task).catch_unwind().map(move |outcome| {
            if outcome.is_ok() {
                guard.retire();
            }
            drop(guard);
        }));
    }
}

impl Drop for CrashGuard {
    fn drop(&mut self) {
        if let Some(name) = self.name.take() {
            self.fatal_errors.fail(Error::ActorDied(name));
        }
    }
}
