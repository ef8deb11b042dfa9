use std::time::Duration;

use tokio::time::Instant;

use super::ApiError;
use crate::{Backoff, Error};

/// How long a refusal must last to be believed. A starting API server, or a role that was created a moment ago, also
/// refuses.
const GRACE: Duration = Duration::from_secs(3);

/// Follows the failures of one repeated request: it backs off, logs each cause once, and knows when to give up.
pub(crate) struct Outage {
    /// Completes "cannot …".
    attempt: String,
    backoff: Backoff,
    has_worked: bool,
    refused_since: Option<Instant>,
    logged: Option<String>,
}

impl Outage {
    pub fn new(attempt: impl Into<String>) -> Self {
        Self {
            attempt: attempt.into(),
            backoff: Backoff::default(),
            has_worked: false,
            refused_since: None,
            logged: None,
        }
    }

    /// How long to wait before trying again; or an error, if the request has never worked and keeps being refused.
    pub fn failed(&mut self, error: &ApiError) -> Result<Duration, Error> {
        let line = format!("cannot {}: {error}", self.attempt);
        if error.is_lasting() && !self.has_worked {
            if self.refused_since.get_or_insert_with(Instant::now).elapsed() >= GRACE {
                return Err(Error::Refused(line));
            }
            return Ok(GRACE / 6);
        }
        self.refused_since = None;
        if self.logged.as_ref() != Some(&line) {
            tracing::warn!("{line}; retrying");
            self.logged = Some(line);
        }
        Ok(self.delay().max(error.retry_after()))
    }

    /// The next delay, for a request that came to nothing without failing.
    pub fn delay(&mut self) -> Duration {
        self.backoff.next_for_server()
    }

    pub fn succeeded(&mut self) {
        self.reached();
        self.backoff.reset();
    }

    /// The request was let in. It may yet fail at once, every time, so the back-off stands.
    pub fn reached(&mut self) {
        self.has_worked = true;
        if self.logged.take().is_some() {
            tracing::info!("can {} again", self.attempt);
        }
    }
}
