//! Backoff and logging for a request that is repeated until it succeeds.

use std::time::Duration;

use tokio::time::Instant;

use super::error::ApiError;
use crate::types::{Backoff, Error};

/// How long a 4xx must persist before it is fatal. A starting API server, or a role that was created a moment ago, also
/// causes one.
const REFUSAL_GRACE: Duration = Duration::from_secs(3);

/// Tracks the failures of one repeated request: it backs off, logs each cause once, and decides when to give up.
pub(crate) struct RetryState {
    /// The request, worded to follow "cannot" in a log line.
    attempt: String,
    backoff: Backoff,
    has_worked: bool,
    refused_since: Option<Instant>,
    logged: Option<String>,
}

impl RetryState {
    pub fn new(attempt: impl Into<String>) -> Self {
        Self {
            attempt: attempt.into(),
            backoff: Backoff::default(),
            has_worked: false,
            refused_since: None,
            logged: None,
        }
    }

    /// Returns how long to wait before retrying, or an error if the request has never succeeded and keeps being
    /// refused.
    pub fn failed(&mut self, error: &ApiError) -> Result<Duration, Error> {
        let line = format!("cannot {}: {error}", self.attempt);
        if error.is_lasting() && !self.has_worked {
            if self.refused_since.get_or_insert_with(Instant::now).elapsed() >= REFUSAL_GRACE {
                return Err(Error::Refused(line));
            }
            return Ok(REFUSAL_GRACE / 6);
        }
        self.refused_since = None;
        if self.logged.as_ref() != Some(&line) {
            tracing::warn!("{line}; retrying");
            self.logged = Some(line);
        }
        Ok(self.delay().max(error.retry_after()))
    }

    /// Returns the next delay, for a request that returned nothing but did not fail.
    pub fn delay(&mut self) -> Duration {
        self.backoff.next_for_server()
    }

    pub fn succeeded(&mut self) {
        self.mark_accepted();
        self.backoff.reset();
    }

    /// Records that the server accepted the request. The backoff is not reset, since a watch can still fail at once
    /// every time.
    pub fn mark_accepted(&mut self) {
        self.has_worked = true;
        if self.logged.take().is_some() {
            tracing::info!("can {} again", self.attempt);
        }
    }
}
