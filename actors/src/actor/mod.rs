//! The tasks that do the I/O, one file or folder for each. They pass changes to the shared state, and act on its results.

mod crash_guard;
mod events;
mod folder_watch;
mod leader;
mod reconciler;
mod router;
mod runnable;
mod status;
mod watch;
mod worker;
mod writer;

pub use crash_guard::CrashGuard;
pub(crate) use crash_guard::FatalErrors;
pub(crate) use events::EventRecorder;
pub use folder_watch::{Files, FolderWatch};
pub(crate) use leader::{ElectionConfig, LeaderHandle};
pub(crate) use reconciler::ReconcilerActor;
pub(crate) use router::Router;
pub use runnable::{Changed, Handle, KeyedSubscription, Runnable, Subscription};
pub(crate) use status::StatusUpdater;
#[cfg(feature = "synthetic")]
pub(crate) use watch::Watch;
pub(crate) use watch::{Fetcher, Freshness, start_watches};
pub use worker::{JobPanicked, Worker};
pub(crate) use writer::Writer;
