//! An actor runtime for Kubernetes operators whose reconcilers are pure functions.
//!
//! ```text
//! API server ─► watch actors ─► router ─► reconciler actors ─► plans ─┬─► writer ─────────┐
//!                                 ▲                                   ├─► status updater ─┼─► gate ─► writes
//!                                 └────────── derived values ─────────┴─► runnables ──────┘    ▲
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

// Each folder imports only those that are listed before it. The blank lines keep rustfmt from sorting them.
mod types;

mod gate;

mod client;

mod store;

mod reconcile;

mod state;

mod actor;

mod explain;

mod operator;

mod simulation;

pub use actor::{
    Changed, CrashGuard, Files, FolderWatch, Handle, JobPanicked, KeyedSubscription, Runnable, Subscription, Worker,
};
pub use client::{Identity, Pod};
pub use explain::{ExplainSection, Report};
pub use gate::{Gate, Leadership, LeadershipLost, Paused, Permit};
pub use operator::Operator;
pub use reconcile::{Needs, Ownership, Plan, Reconciler, View, WriteFailure};
#[cfg(feature = "synthetic")]
#[doc(hidden)]
pub use simulation::synthetic;
pub use simulation::{LAST_APPLIED, Outcome, Simulation, Snapshot, TestHarness};
pub use state::{KeyedReads, KeyedView};
pub use store::Index;
pub use types::{
    Backoff, Cache, Condition, Derived, Error, Event, Key, Kind, LeaseTiming, Meta, Nothing, Object, Resource,
    Settings, Status, Stored, Unreadable, WatchPosition,
};
