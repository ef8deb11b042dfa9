//! How a reconciler reads the cache, and how its reads are recorded.

use std::cell::{Cell, RefCell};

use jiff::Timestamp;

use super::failure::WriteFailure;
use crate::store::{Index, IndexData, Lookup, ReadScope, Row, Store, TableId, TableName, Topic};
use crate::types::{Derived, Key, Object, Resource, Stored, Unreadable};

/// A reconciler's read-only access to the cache.
///
/// Every read is a subscription: the key runs again when anything that it read changes, or appears.
pub struct View<'a> {
    store: &'a Store,
    declared: &'a [TableId],
    /// The reconciled object. A change to it always wakes its key, so reading it needs no subscription.
    primary: Option<(TableId, &'a Key)>,
    failure: Option<&'a WriteFailure>,
    now: Cell<Option<Timestamp>>,
    record: RefCell<ReadRecord>,
}

/// What a run depended on.
#[derive(Default)]
pub(crate) struct ReadRecord {
    pub topics: Vec<Topic>,
    /// The reads that missed a partial cache. If there are any, the run's result is discarded.
    pub unknown: Vec<(TableId, Key)>,
    pub deadline: Option<Timestamp>,
    /// The reads by name. They are recorded only for `troupe explain`.
    pub named: Option<Vec<(TableId, NamedRead)>>,
}

impl<'a> View<'a> {
    /// An object, if it exists. For an object that no longer decodes, this is its last good version.
    pub fn get<R: Resource>(&self, key: &Key) -> Option<&'a Object<R>> {
        self.value(self.table::<Object<R>>(), key)
    }

    /// Like [`get`](Self::get), but tells an absent object from one that cannot be read.
    pub fn try_get<R: Resource>(&self, key: &Key) -> Result<Option<&'a Object<R>>, Unreadable> {
        match (self.get(key), self.store[self.table::<Object<R>>()].unreadable(key), self.fault::<R>(key)) {
            (None, Some(why), _) => Err(why.clone()),
            (None, None, Some(error)) => Err(Unreadable::Failed(error.into())),
            (found, ..) => Ok(found),
        }
    }

    /// The reconciled object's current status, for a reconciler that writes it. A change to it causes no run.
    pub fn stored_status(&self) -> Option<serde_json::Value> {
        let (table, key) = self.primary?;
        serde_json::from_str(self.store[table].row(key)?.status.as_deref()?).ok()
    }

    /// Why the latest version of an object cannot be decoded, if it cannot.
    pub fn fault<R: Resource>(&self, key: &Key) -> Option<&'a str> {
        let table = self.table::<Object<R>>();
        self.row(table, key);
        self.store[table].decode_errors.get(key).map(|error| &*error.problem)
    }

    /// A derived value, if it is published.
    pub fn derived<F: Derived>(&self, key: &Key) -> Option<&'a F> {
        self.value(self.table::<F>(), key)
    }

    /// The values that `index` lists under `term`, in key order. Only cached objects are indexed.
    pub fn find<T: Stored>(&self, index: &Index<T>, term: &Key) -> impl Iterator<Item = (&'a Key, &'a T)> + use<'a, T> {
        self.find_in(self.table::<T>(), index, term)
    }

    /// The keys that `index` lists under `term`, in order. Edits to their values do not wake the reader.
    pub fn keys<T: Stored>(&self, index: &Index<T>, term: &Key) -> impl Iterator<Item = &'a Key> + use<'a, T> {
        let table = self.table::<T>();
        self.subscribe(table, ReadScope::Keys(index.name, term));
        self.index_data(table, index.name).members(term)
    }

    /// How many values `index` lists under `term`. It takes constant time, and edits to the values do not wake the
    /// reader.
    pub fn count<T: Stored>(&self, index: &Index<T>, term: &Key) -> usize {
        let table = self.table::<T>();
        self.subscribe(table, ReadScope::Keys(index.name, term));
        self.index_data(table, index.name).count(term)
    }

    /// Every cached value of a type, in key order. Any change to one wakes the reader, so prefer an [`Index`].
    pub fn all<T: Stored>(&self) -> Vec<(&'a Key, &'a T)> {
        let table = self.table::<T>();
        self.store[table].topics.is_scanned.set(true);
        self.subscribe(table, ReadScope::AnyRow);
        let rows = self.store[table].rows();
        let mut all: Vec<_> = rows.filter_map(|(key, row)| Some((key, row.value.as_deref()?.downcast()?))).collect();
        all.sort_unstable_by_key(|(key, _)| *key);
        all
    }

    /// The current time, which is fixed for the whole run. Reading it schedules no further run.
    pub fn now(&self) -> Timestamp {
        let now = self.now.get().unwrap_or_else(Timestamp::now);
        self.now.set(Some(now));
        now
    }

    /// Whether `deadline` has passed. If not, the reader runs again when it does.
    pub fn has_passed(&self, deadline: Timestamp) -> bool {
        let passed = deadline <= self.now();
        if !passed {
            let earliest = &mut self.record.borrow_mut().deadline;
            *earliest = Some(earliest.map_or(deadline, |earlier| earlier.min(deadline)));
        }
        passed
    }

    /// The write at which this key's last plan failed. The key runs again once a plan succeeds, so it can clear its
    /// report.
    pub fn write_failure(&self) -> Option<&'a WriteFailure> {
        self.failure
    }

    /// The [write failure](Self::write_failure), if it will persist until a user acts, and so is worth reporting.
    pub fn lasting_failure(&self) -> Option<&'a WriteFailure> {
        self.failure.filter(|failure| failure.is_lasting())
    }
}

impl<'a> View<'a> {
    pub(crate) fn new(store: &'a Store, declared: &'a [TableId], now: Option<Timestamp>) -> Self {
        Self { store, declared, primary: None, failure: None, now: Cell::new(now), record: RefCell::default() }
    }

    pub(crate) fn for_key(self, table: TableId, key: &'a Key, failure: Option<&'a WriteFailure>) -> Self {
        Self { primary: Some((table, key)), failure, ..self }
    }

    pub(crate) fn naming_reads(mut self) -> Self {
        self.record.get_mut().named = Some(Vec::new());
        self
    }

    pub(crate) fn into_record(self) -> ReadRecord {
        self.record.into_inner()
    }

    pub(crate) fn store(&self) -> &'a Store {
        self.store
    }

    pub(crate) fn row(&self, table: TableId, key: &Key) -> Option<&'a Row> {
        if self.primary != Some((table, key)) {
            self.subscribe(table, ReadScope::Row(key));
        }
        match self.store[table].lookup(key) {
            Lookup::Present(row) => Some(row),
            Lookup::Absent => None,
            Lookup::Unknown => {
                self.record.borrow_mut().unknown.push((table, key.clone()));
                None
            }
        }
    }

    pub(crate) fn value<T: Stored>(&self, table: TableId, key: &Key) -> Option<&'a T> {
        self.row(table, key)?.value.as_deref()?.downcast()
    }

    pub(crate) fn find_in<T: Stored>(
        &self,
        table: TableId,
        index: &Index<T>,
        term: &Key,
    ) -> impl Iterator<Item = (&'a Key, &'a T)> + use<'a, T> {
        self.subscribe(table, ReadScope::Rows(index.name, term));
        let rows = &self.store[table];
        let members = self.index_data(table, index.name).members(term);
        members.filter_map(|key| Some((key, rows.row(key)?.value.as_deref()?.downcast()?)))
    }

    pub(crate) fn declared(&self, name: TableName) -> Option<TableId> {
        self.declared_as(|declared| declared == name)
    }

    pub(crate) fn declared_as(&self, matches: impl Fn(TableName) -> bool) -> Option<TableId> {
        self.declared.iter().copied().find(|table| matches(self.store[*table].name))
    }

    pub(crate) fn primary(&self) -> Option<(TableId, &'a Key)> {
        self.primary
    }

    fn table<T: 'static>(&self) -> TableId {
        let table = self.declared(TableName::of::<T>());
        table.ok_or_else(std::any::type_name::<T>).expect("a type is declared in `needs` before it is read")
    }

    fn index_data(&self, table: TableId, index: &str) -> &'a IndexData {
        let index_data = self.store[table].indexes.iter().find(|index_data| index_data.name == index);
        index_data.ok_or(index).expect("an index is declared in `needs` before it is read")
    }

    pub(crate) fn subscribe(&self, table: TableId, scope: ReadScope<'_>) {
        let record = &mut *self.record.borrow_mut();
        if let Some(named) = &mut record.named {
            named.extend(NamedRead::of(&scope).map(|read| (table, read)));
        }
        record.topics.push(self.store[table].topics.of(scope));
    }
}

/// One read of a run, by name. Only `troupe explain` needs these; other runs record hashes.
pub(crate) enum NamedRead {
    Row(Key),
    Index(String, Key),
    All,
}

impl NamedRead {
    pub fn of(scope: &ReadScope<'_>) -> Option<Self> {
        match *scope {
            ReadScope::Row(key) => Some(Self::Row(key.clone())),
            ReadScope::Rows(index, term) | ReadScope::Keys(index, term) => {
                Some(Self::Index(index.into(), term.clone()))
            }
            ReadScope::AnyRow => Some(Self::All),
            ReadScope::Served => None,
        }
    }
}
