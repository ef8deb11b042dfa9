//! The object that a value was translated from.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use troupe_actors::{Key, Kind};

/// The Kubernetes labels of an object.
pub type Labels = BTreeMap<Box<str>, Box<str>>;

/// Labels a value in messages and in a proxy, and gives it an age. No behaviour may depend on the kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub kind: Kind,
    pub key: Key,
    pub created: Timestamp,
}

impl Origin {
    pub fn new(kind: Kind, key: &Key, created: Timestamp) -> Self {
        Self { kind, key: key.clone(), created }
    }

    /// Orders objects as Gateway API breaks ties: the oldest first, and then by namespace and name.
    pub fn age(&self) -> (Timestamp, &Key) {
        (self.created, &self.key)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

/// The key of a derived value about an object. It includes the kind, since objects of two kinds can share a name.
pub fn id_of(kind: impl fmt::Display, key: &Key) -> Key {
    key.sibling(&format!("{}/{kind}", key.name()))
}
