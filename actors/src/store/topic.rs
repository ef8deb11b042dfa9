//! Topics: what a read depends on, and what a change affects.

use std::cell::Cell;
use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

use crate::types::Key;

/// A table's position in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableId(pub u16);

/// The part of a table that a read depends on.
#[derive(Hash)]
pub(crate) enum ReadScope<'a> {
    Row(&'a Key),
    AnyRow,
    /// Whether the cluster serves the kind.
    Served,
    /// The rows under a term of an index.
    Rows(&'a str, &'a Key),
    /// Only which keys are under a term of an index, and not their values.
    Keys(&'a str, &'a Key),
}

/// A hash of a table and a [`ReadScope`]. Hashing keeps a recorded read to eight bytes, and a collision costs one
/// needless run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Topic(u64);

/// Computes the topics of one table.
#[derive(Clone)]
pub(crate) struct Topics {
    table: TableId,
    hasher: DefaultHashBuilder,
    /// Whether any reader has read the whole table. Few do, so this saves a look-up on most changes.
    pub is_scanned: Cell<bool>,
}

impl Topics {
    pub fn new(table: TableId, hasher: DefaultHashBuilder) -> Self {
        Self { table, hasher, is_scanned: Cell::new(false) }
    }

    pub fn of(&self, scope: ReadScope<'_>) -> Topic {
        Topic(self.hasher.hash_one((self.table, scope)))
    }
}
