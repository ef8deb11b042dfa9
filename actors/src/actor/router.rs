//! The router actor: passes each batch from the watches to the routing code, and reports its progress.

use actix::{Actor, Context, Handler, Message};
use tokio::sync::watch;

use super::crash_guard::CrashGuard;
use crate::state::{Batch, SharedState};

/// One watch's changes for every table that it fills. They are stored together, so that no run sees two projections
/// of an object disagree.
#[derive(Message)]
#[rtype("()")]
pub(crate) struct Batches(pub Vec<Batch>);

pub(crate) struct Router {
    pub state: SharedState,
    /// Changes after every batch, for the tasks that wait for the store to catch up.
    pub progress: watch::Sender<()>,
    pub _crash_guard: CrashGuard,
}

impl Message for Batch {
    type Result = ();
}

impl Actor for Router {
    type Context = Context<Self>;
}

impl Handler<Batch> for Router {
    type Result = ();

    fn handle(&mut self, batch: Batch, _: &mut Context<Self>) {
        self.state.borrow_mut().route(batch);
        self.progress.send_replace(());
    }
}

impl Handler<Batches> for Router {
    type Result = ();

    fn handle(&mut self, Batches(batches): Batches, context: &mut Context<Self>) {
        batches.into_iter().for_each(|batch| self.handle(batch, context));
    }
}
