//! The cache: one table for each type that is read, with its indexes, and the fields that the operator has applied.

mod index;
mod owned;
mod table;
mod tables;
mod topic;

pub use index::Index;
pub(crate) use index::IndexData;
pub(crate) use owned::{BY_CONTROLLER, MANAGED_BY, Owned, extract, owned_watch_spec};
pub(crate) use table::{DecodeError, Lookup, Row, Table, TableName};
pub(crate) use tables::Store;
pub(crate) use topic::{ReadScope, TableId, Topic};
