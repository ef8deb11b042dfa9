//! The set of all tables.

mod index;
mod table;

use std::any::TypeId;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops;

use hashbrown::DefaultHashBuilder;

pub use index::Index;
pub(crate) use index::IndexData;
pub(crate) use table::{DecodeError, Lookup, Row, Table};

use crate::{Key, Kind};

/// Identifies a table by what it stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TableName {
    Type(TypeId),
    /// The objects of one kind that a field manager has applied and owns.
    Owned(Kind, &'static str),
    /// The fields that a field manager has applied to objects that it does not own.
    Shared(Kind, &'static str),
}

impl TableName {
    pub fn of<T: 'static>() -> Self {
        Self::Type(TypeId::of::<T>())
    }
}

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
    Count(&'a str, &'a Key),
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
    pub fn of(&self, scope: ReadScope<'_>) -> Topic {
        Topic(self.hasher.hash_one((self.table, scope)))
    }
}

#[derive(Default)]
pub(crate) struct Store {
    tables: Vec<Table>,
    hasher: DefaultHashBuilder,
}

impl Store {
    pub fn find(&self, name: TableName) -> Option<TableId> {
        self.tables().find(|(_, table)| table.name == name).map(|(id, _)| id)
    }

    pub fn add(&mut self, make: impl FnOnce(Topics) -> Table) -> TableId {
        let table = TableId(self.tables.len() as u16);
        self.tables.push(make(Topics { table, hasher: self.hasher.clone(), is_scanned: Cell::new(false) }));
        table
    }

    pub fn tables(&self) -> impl Iterator<Item = (TableId, &Table)> {
        (0..).map(TableId).zip(&self.tables)
    }

    pub fn ids(&self) -> impl Iterator<Item = TableId> + use<> {
        (0..self.tables.len() as u16).map(TableId)
    }
}

impl ops::Index<TableId> for Store {
    type Output = Table;

    fn index(&self, id: TableId) -> &Table {
        &self.tables[usize::from(id.0)]
    }
}

impl ops::IndexMut<TableId> for Store {
    fn index_mut(&mut self, id: TableId) -> &mut Table {
        &mut self.tables[usize::from(id.0)]
    }
}
