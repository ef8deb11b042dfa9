//! The set of all tables.

use std::ops;

use hashbrown::DefaultHashBuilder;

use super::table::{Table, TableName};
use super::topic::{TableId, Topics};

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
        self.tables.push(make(Topics::new(table, self.hasher.clone())));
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
