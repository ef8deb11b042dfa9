//! The module's reconcilers and state machine, run with no cluster.

mod harness;
mod incremental;
mod reconcilers;
