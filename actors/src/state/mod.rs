//! The state that the actors share: queues, barriers, subscriptions, routing and the runs of keys. It does no I/O.

mod barrier;
mod desired_status;
mod gauges;
mod history;
mod keyed_reads;
mod notifier;
mod pending_event;
mod queue;
mod reconciler;
mod routing;
mod run;
mod runtime;
mod subscriber;
mod subscriptions;
mod timer;

pub(crate) use barrier::{Barrier, BarrierState};
pub(crate) use gauges::sample_gauges;
pub(crate) use history::{History, Trigger, WriteRecord, write_records};
pub use keyed_reads::{KeyedReads, KeyedView};
pub(crate) use notifier::{Notifier, Wake};
pub(crate) use pending_event::PendingEvent;
pub(crate) use queue::Slot;
pub(crate) use reconciler::{Reconcile, ReconcilerState};
pub(crate) use routing::{Batch, Change, Origin};
pub(crate) use run::{Effects, RunContext};
pub(crate) use runtime::{RuntimeState, SharedState};
pub(crate) use subscriber::Subscriber;
pub(crate) use subscriptions::Reader;
