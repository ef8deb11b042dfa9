//! Helpers for the crate's unit tests.

use proptest::test_runner::{Config, RngSeed};

/// A proptest configuration with a fixed seed, so that a failure repeats. Set `PROPTEST_RNG_SEED` to try other seeds.
pub fn seeded(cases: u32) -> Config {
    let config = Config::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(20_150_721) } else { config.rng_seed };
    Config { cases, rng_seed, failure_persistence: None, ..config }
}
