//! Turns a wall-clock deadline into the length of a timer.

use std::time::Duration;

use jiff::Timestamp;

/// The longest timer. The cap keeps a distant deadline from overflowing, and lets timers follow a corrected wall clock.
pub(super) const LONGEST_TIMER: Duration = Duration::from_secs(3600);

pub(crate) fn time_until(deadline: Timestamp, wall: Option<Timestamp>) -> Duration {
    let left = deadline.duration_since(wall.unwrap_or_else(Timestamp::now));
    Duration::try_from(left).unwrap_or_default().min(LONGEST_TIMER)
}
