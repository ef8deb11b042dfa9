//! Async work outside the actors' thread.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

/// It runs on whichever thread drives it.
pub fn new() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().context("cannot start a runtime")
}

/// For a server. It binds at once, so that a taken port is an error at start-up.
pub fn listening(address: SocketAddr, what: &str) -> Result<(Runtime, TcpListener)> {
    let runtime = new()?;
    let listener = runtime.block_on(async { troupe_observability::listen(address) });
    Ok((runtime, listener.with_context(|| format!("cannot serve {what} on {address}"))?))
}
