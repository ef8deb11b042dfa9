//! Async work outside the actors' thread.

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

/// A single-threaded runtime, which runs on the thread that calls `block_on`.
pub fn new() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().context("cannot start a runtime")
}
