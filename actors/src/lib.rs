//! An actor runtime for Kubernetes operators whose reconcilers are pure functions.
//!
//! ```text
//! API server ─► watch actors ─► router ─► reconciler actors ─► plans ─┬─► writer ─────────┐
//!                                 ▲                                   ├─► status updater ─┼─► gate ─► the world
//!                                 └─────────────── facts ─────────────┴─► agents ─────────┘    ▲
//!                                                                                         leader actor
//! ```
//!
//! - A [`Resource`] is the few fields of a kind that you need. A [`Derived`] is any other value worth reading.
//! - A [`Reconciler`] reads those through a [`View`] and returns a [`Plan`]. Whatever it read, present or not, wakes it
//!   again when it changes, so there are no watch mappings to write.
//! - The runtime carries out the plan, and skips writes that would change nothing. Every write needs a [`Permit`],
//!   which exists only while this replica holds the Lease.
//! - A [`Runnable`] does the I/O that reconcilers may not.
//! - An [`Operator`] runs them all against a cluster; a [`TestHarness`] runs the reconcilers without one, and a
//!   [`Simulation`] makes their writes as well.
//!
//! # A whole operator
//!
//! This is `examples/mirror.rs`.
//!
//! ```no_run
#![doc = include_str!("../examples/mirror.rs")]
//! ```

mod api;
mod backoff;
mod barrier;
mod blocking;
mod decode;
mod error;
mod events;
mod explain;
mod fatal_errors;
mod files;
mod identity;
mod key;
mod keyed_reads;
mod kind;
mod leader;
mod metrics;
mod needs;
mod notifier;
mod object;
mod operator;
mod ownership;
mod pause;
mod plan;
mod queue;
mod reconciler;
mod rehearsal;
mod router;
mod runnable;
mod running;
mod simulation;
mod state;
mod status;
mod store;
mod subscriptions;
#[cfg(feature = "synthetic")]
#[doc(hidden)]
pub mod synthetic;
#[cfg(test)]
mod testing;
mod view;
mod watch;
mod writer;

pub use backoff::Backoff;
pub use blocking::{JobPanicked, Worker};
pub use error::Error;
pub use events::Event;
pub use explain::ExplainSection;
pub use fatal_errors::CrashGuard;
pub use files::{Files, FolderWatch};
pub use identity::{Identity, Pod};
pub use key::Key;
pub use keyed_reads::{KeyedReads, KeyedView};
pub use kind::Kind;
pub use leader::{Gate, Leadership, LeadershipLost, LeaseTiming, Permit};
pub use needs::Needs;
pub use object::{Cache, Derived, Meta, Nothing, Object, Resource, Stored, Unreadable};
pub use operator::Operator;
pub use ownership::Ownership;
pub use pause::Paused;
pub use plan::Plan;
pub use reconciler::Reconciler;
pub use rehearsal::TestHarness;
pub use runnable::{Changed, Handle, KeyedSubscription, Runnable, Subscription};
pub use running::Settings;
pub use simulation::{Outcome, Simulation, Snapshot};
pub use status::{Condition, Status};
pub use store::Index;
pub use view::View;
pub use writer::WriteFailure;
