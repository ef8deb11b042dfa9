//! Checks that requests keep succeeding during a disruption.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

/// Repeats `probe` about twenty times a second during `work`, and fails if any probe failed.
pub fn without_failure(probe: impl Fn() -> Result<()> + Sync, work: impl FnOnce() -> Result<()>) -> Result<()> {
    const MOST: usize = 20_000;
    let done = AtomicBool::new(false);
    let (worked, outcomes) = std::thread::scope(|scope| {
        let prober = scope.spawn(|| {
            let rounds = (0..MOST).take_while(|_| !done.load(Relaxed));
            rounds.inspect(|_| std::thread::sleep(Duration::from_millis(50))).map(|_| probe()).collect::<Vec<_>>()
        });
        let worked = work();
        done.store(true, Relaxed);
        (worked, prober.join())
    });
    worked?;
    let outcomes = outcomes.map_err(|_| anyhow!("the prober panicked"))?;
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    ensure!(!outcomes.is_empty(), "nothing was probed");
    ensure!(failures.is_empty(), "{} of {} probes failed; the first: {}", failures.len(), outcomes.len(), failures[0]);
    eprintln!("  {} probes, and none failed", outcomes.len());
    Ok(())
}
