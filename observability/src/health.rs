//! The state behind the liveness and readiness probes.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// How long an event loop may go without a heartbeat. It is generous, so that a CPU-throttled pod is not restarted.
const STALL_LIMIT: Duration = Duration::from_secs(30);

/// The state behind `/healthz` and `/readyz`. It is unready from the start, until the first [`NotReady`] is dropped.
#[derive(Clone, Default)]
pub struct Health(Arc<Mutex<Checks>>);

#[derive(Default)]
struct Checks {
    has_started: bool,
    reasons: Vec<Weak<str>>,
    loops: Vec<Weak<LastBeat>>,
}

struct LastBeat {
    name: &'static str,
    last: Mutex<Instant>,
}

/// Keeps the process unready until it is dropped.
#[must_use = "the process becomes ready when this is dropped"]
pub struct NotReady(#[expect(dead_code, reason = "held for its lifetime")] Arc<str>);

/// Reports to the liveness probe that an event loop is running.
pub struct Heartbeat(Arc<LastBeat>);

impl Heartbeat {
    /// Records that the loop is running. Call it every few seconds.
    pub fn beat(&self) {
        *self.0.last.lock() = Instant::now();
    }
}

impl Health {
    /// Fails `/readyz` with `reason` for as long as the result is held.
    pub fn not_ready(&self, reason: impl Into<Arc<str>>) -> NotReady {
        let reason = reason.into();
        let mut checks = self.0.lock();
        checks.has_started = true;
        checks.reasons.retain(|reason| reason.strong_count() > 0);
        checks.reasons.push(Arc::downgrade(&reason));
        NotReady(reason)
    }

    /// Fails `/healthz` whenever the result has gone 30 seconds without a beat.
    pub fn heartbeat(&self, name: &'static str) -> Heartbeat {
        let last_beat = Arc::new(LastBeat { name, last: Mutex::new(Instant::now()) });
        self.0.lock().loops.push(Arc::downgrade(&last_beat));
        Heartbeat(last_beat)
    }

    /// Why the process is not ready; empty when it is.
    pub fn unready(&self) -> Vec<String> {
        let checks = self.0.lock();
        let reasons = checks.reasons.iter().filter_map(Weak::upgrade).map(|reason| reason.to_string());
        reasons.chain((!checks.has_started).then(|| "starting".into())).collect()
    }

    pub(crate) fn stalled(&self, now: Instant) -> Vec<String> {
        let checks = self.0.lock();
        let last_beats = checks.loops.iter().filter_map(Weak::upgrade);
        last_beats
            .filter(|last_beat| now.saturating_duration_since(*last_beat.last.lock()) > STALL_LIMIT)
            .map(|last_beat| format!("the {} loop has stalled", last_beat.name))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ready_once_every_reason_is_dropped() {
        let health = Health::default();
        assert_eq!(health.unready(), ["starting"]);
        let (routes, services) = (health.not_ready("listing routes"), health.not_ready("listing services"));
        drop(routes);
        assert_eq!(health.unready(), ["listing services"]);
        drop(services);
        assert!(health.unready().is_empty());
    }

    #[test]
    fn a_stalled_loop_is_reported_by_name() {
        let health = Health::default();
        let _heartbeat = health.heartbeat("router");
        assert!(health.stalled(Instant::now()).is_empty());
        assert_eq!(health.stalled(Instant::now() + STALL_LIMIT * 2), ["the router loop has stalled"]);
    }
}
