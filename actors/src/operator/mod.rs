//! Builds an operator from reconcilers and runnables, starts its actors, and shuts them down.

mod builder;
mod run;

pub use builder::Operator;
#[cfg(feature = "synthetic")]
pub(crate) use run::start_actors;
