//! The plain data types that every other folder uses, the settings, and the metrics.

mod backoff;
mod condition;
mod error;
mod event;
mod interner;
mod key;
mod kind;
pub(crate) mod metrics;
mod object;
mod resource_version;
mod settings;
mod status;
mod status_merge;
#[cfg(test)]
pub(crate) mod testing;
mod watch_position;

pub use backoff::Backoff;
pub use condition::Condition;
pub use error::Error;
pub use event::Event;
pub(crate) use interner::Interner;
pub use key::Key;
pub use kind::Kind;
pub(crate) use kind::escape;
pub(crate) use metrics::ReconcilerMetrics;
pub(crate) use object::Value;
pub use object::{Cache, Derived, Meta, Nothing, Object, Resource, Stored, Unreadable};
pub(crate) use resource_version::ResourceVersion;
pub use settings::{LeaseTiming, Settings};
pub use status::Status;
pub use watch_position::WatchPosition;
