//! The crate's error type.

use std::io;
use std::net::SocketAddr;

/// Why telemetry could not be started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages are the documentation")]
pub enum Error {
    #[error("cannot serve {what} on {address}")]
    Listen { what: &'static str, address: SocketAddr, source: io::Error },
    #[error("cannot set up tracing from the OTEL_* variables")]
    Tracing(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot start the telemetry thread")]
    Thread(#[source] io::Error),
    #[error("telemetry was already started in this process")]
    AlreadyStarted,
}
