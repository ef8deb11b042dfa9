//! An object's `resourceVersion`.

use std::cmp::Ordering;

use compact_str::CompactString;
use serde::Deserialize;

/// A `resourceVersion`. Versions of the same kind are compared as integers of any length.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub(crate) struct ResourceVersion(pub CompactString);

impl ResourceVersion {
    /// 0 for a version that is empty or no number.
    pub fn number(&self) -> u64 {
        self.0.parse().unwrap_or_default()
    }
}

impl Ord for ResourceVersion {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for ResourceVersion {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_as_numbers() {
        assert!(ResourceVersion("99".into()) < ResourceVersion("100".into()));
    }
}
