//! Delays between retries.

use std::time::Duration;

/// Exponential backoff. Each delay is shortened by up to a quarter at random, so that retries spread out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backoff {
    failures: u8,
}

impl Backoff {
    /// Records a failure, and returns how long to wait: about `first`, then twice that, and never more than `limit`.
    pub fn next(&mut self, first: Duration, limit: Duration) -> Duration {
        let delay = first.saturating_mul(1 << self.failures.min(30)).min(limit);
        self.failures = self.failures.saturating_add(1);
        delay.mul_f64(1.0 - fastrand::f64() / 4.0)
    }

    /// The next delay for one key. It starts short, because most failures are conflicts, and grows to five minutes.
    pub(crate) fn next_for_key(&mut self) -> Duration {
        self.next(Duration::from_millis(20), Duration::from_secs(300))
    }

    /// The next delay for reaching the API server. It is capped at five seconds, because nothing works without the
    /// server.
    pub(crate) fn next_for_server(&mut self) -> Duration {
        self.next(Duration::from_millis(100), Duration::from_secs(5))
    }

    pub(crate) fn is_reset(self) -> bool {
        self.failures == 0
    }

    /// Records a success.
    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_limit_and_never_overflow() {
        let mut backoff = Backoff::default();
        for expected in [1.0, 2.0, 4.0].into_iter().chain([5.0; 300]) {
            let delay = backoff.next(Duration::from_secs(1), Duration::from_secs(5)).as_secs_f64();
            assert!((expected * 0.75..=expected).contains(&delay), "{delay} for {expected}");
        }
    }
}
