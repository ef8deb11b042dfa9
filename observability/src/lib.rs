//! Logs, traces, metrics and probes.
//!
//! [`Telemetry::start`] sets all four up for a process. They are served and exported from threads of their own, so a
//! busy operator still answers its probes, and a dead collector slows nothing.

mod alias;
mod cause;
mod error;
mod export;
mod health;
mod logs;
pub mod metrics;
mod otlp;
mod sampling;
mod server;
mod telemetry;

pub use cause::{Cause, Causes, Provenance, traceparent};
pub use error::Error;
pub use health::{Health, Heartbeat, NotReady};
pub use logs::{LogFormat, describe, root_cause};
pub use sampling::Interest;
pub use server::listen;
pub use telemetry::{Options, Telemetry};
