//! The default sampler: every change in a calm cluster, a bounded number in a storm.

use std::time::{Duration, Instant};

/// One trace is earned this often: 20 a second.
const INTERVAL: Duration = Duration::from_millis(50);
const BURST: u32 = 200;

/// How much a change deserves a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Somebody changed something.
    High,
    /// A list or a timer. These leave half of the budget untouched, so that they never crowd out an edit.
    Low,
}

/// A token bucket, kept as the time at which it will be full again.
pub(crate) struct Budget {
    full_at: Instant,
}

impl Budget {
    pub fn new(now: Instant) -> Self {
        Self { full_at: now }
    }

    pub fn spend(&mut self, interest: Interest, now: Instant) -> bool {
        let allowance = match interest {
            Interest::High => BURST,
            Interest::Low => BURST / 2,
        };
        let full_at = self.full_at.max(now) + INTERVAL;
        let affordable = full_at <= now + INTERVAL * allowance;
        if affordable {
            self.full_at = full_at;
        }
        affordable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relist_leaves_room_for_edits_and_a_storm_is_capped() {
        let start = Instant::now();
        let mut budget = Budget::new(start);
        let mut spend = |interest, now| (0..10_000).filter(|_| budget.spend(interest, now)).count();

        assert_eq!(spend(Interest::Low, start), 100);
        assert_eq!(spend(Interest::High, start), 100);
        assert_eq!(spend(Interest::High, start + Duration::from_secs(1)), 20);
        assert_eq!(spend(Interest::High, start + Duration::from_secs(3600)), 200);
    }
}
