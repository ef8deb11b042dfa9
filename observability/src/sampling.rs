//! The default sampler. It traces every change in a quiet cluster, and a bounded number in a busy one.

use std::time::{Duration, Instant};

/// How often the bucket gains a token, which allows 20 traces a second.
const INTERVAL: Duration = Duration::from_millis(50);
const BURST: u32 = 200;

/// A change's priority for being traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// A client changed an object.
    High,
    /// A list or a timer. These can use only half of the budget, so that they never crowd out an edit.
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
    fn a_relist_leaves_budget_for_edits_and_the_rate_is_capped() {
        let start = Instant::now();
        let mut budget = Budget::new(start);
        let mut spend = |interest, now| (0..10_000).filter(|_| budget.spend(interest, now)).count();

        assert_eq!(spend(Interest::Low, start), 100);
        assert_eq!(spend(Interest::High, start), 100);
        assert_eq!(spend(Interest::High, start + Duration::from_secs(1)), 20);
        assert_eq!(spend(Interest::High, start + Duration::from_secs(3600)), 200);
    }
}
