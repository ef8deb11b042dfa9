//! Waiting on conditions.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// The timeout of every wait. It is generous because tests share two cores, and only a failing test waits this long.
static PATIENCE: LazyLock<Duration> = LazyLock::new(|| {
    let seconds = std::env::var("TROUPE_PATIENCE").ok().and_then(|seconds| seconds.parse().ok());
    Duration::from_secs(seconds.unwrap_or(120))
});

/// Repeats `attempt` until it succeeds. If it never does, its last error says why.
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(error) if began.elapsed() > *PATIENCE => {
                return Err(error.context(format!("gave up waiting for {what}")));
            }
            Err(_) => {
                std::thread::sleep((began.elapsed() / 3).clamp(Duration::from_millis(10), Duration::from_millis(100)))
            }
        }
    }
}

/// Waits until `observe` gives `expected`.
pub fn until<T, E>(what: &str, expected: E, mut observe: impl FnMut() -> Result<T>) -> Result<()>
where
    T: PartialEq<E> + std::fmt::Debug,
    E: std::fmt::Debug,
{
    eventually(what, || {
        let observed = observe()?;
        ensure!(observed == expected, "expected {expected:?}, and last saw {observed:?}");
        Ok(())
    })
}

/// Waits until what `observe` gives contains `expected`.
pub fn until_mentions(what: &str, expected: &str, mut observe: impl FnMut() -> Result<String>) -> Result<()> {
    eventually(what, || {
        let observed = observe()?;
        ensure!(observed.contains(expected), "expected a mention of {expected:?}, and last saw {observed:?}");
        Ok(())
    })
}
