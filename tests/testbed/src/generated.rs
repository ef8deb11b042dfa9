//! Generated files that are checked into the repository.

use std::path::Path;

use anyhow::{Result, ensure};

/// Fails unless the file holds `expected`. With `TROUPE_REGENERATE` set, it writes the file instead.
pub fn assert_current(path: &Path, expected: &str) -> Result<()> {
    if std::env::var_os("TROUPE_REGENERATE").is_some() {
        std::fs::write(path, expected)?;
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|text| text == expected);
    ensure!(is_current, "{} is stale; run `TROUPE_REGENERATE=1 cargo test current`", path.display());
    Ok(())
}
