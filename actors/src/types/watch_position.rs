//! How far a watch has got, for comparing one replica with another.

use super::kind::Kind;

/// The resource versions of one kind's watch, as numbers. They are 0 if the kind is not served, or has no objects.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WatchPosition {
    /// The kind that is watched.
    pub kind: Kind,
    /// The version of the last change that has been seen. Another replica's watch is sure to reach it.
    pub last_change: u64,
    /// The cache holds every change up to this version.
    pub reached: u64,
}
