//! Waits that cost the controller under test no CPU time, as a scrape of its metrics would.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use testbed::{Process, Usage};

/// A controller is idle once it has used under a fiftieth of a core for this long.
const QUIET: Duration = Duration::from_millis(500);

/// Returns the CPU time that the controller has used by then.
pub fn wait_until_idle(controller: &Process) -> Result<Duration> {
    let mut used = Usage::of(controller.id())?.cpu;
    wait("the controller to be idle", || {
        sleep(QUIET);
        let before = std::mem::replace(&mut used, Usage::of(controller.id())?.cpu);
        Ok(used - before < QUIET / 50)
    })?;
    Ok(used)
}

/// Asks often enough to time a wait of milliseconds, and for long enough for the largest size.
pub fn wait(what: &str, mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !is_done()? {
        ensure!(began.elapsed() < Duration::from_secs(900), "gave up waiting for {what}");
        sleep((began.elapsed() / 50).clamp(Duration::from_micros(500), Duration::from_millis(200)));
    }
    Ok(())
}
