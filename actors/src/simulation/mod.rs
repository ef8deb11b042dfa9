//! Runs an operator with no cluster, for tests, dry runs and benchmarks.

mod api_server;
mod cluster;
mod edit;
mod harness;
mod outcome;
mod snapshot;
#[cfg(feature = "synthetic")]
#[doc(hidden)]
pub mod synthetic;

pub use cluster::Simulation;
pub use edit::LAST_APPLIED;
pub use harness::TestHarness;
pub use outcome::Outcome;
pub use snapshot::Snapshot;
