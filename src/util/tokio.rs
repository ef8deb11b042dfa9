//! Async work outside the actors' thread.

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

/// It runs on whichever thread drives it.
pub fn new() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().context("cannot start a runtime")
}
