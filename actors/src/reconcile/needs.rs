//! What a reconciler or a runnable declares before it starts.

use crate::client::WatchSpec;
use crate::store::{BY_CONTROLLER, Index, IndexData, Store, Table, TableId, TableName, owned_watch_spec};
use crate::types::{Cache, Derived, Key, Kind, Object, Resource, Stored};

/// What a reconciler or a runnable reads and produces.
///
/// The runtime starts one watch per kind from these declarations, and delays each reader until all that it reads is
/// listed. Using anything that was not declared panics, on the first run.
pub struct Needs<'a> {
    store: &'a mut Store,
    manager: &'static str,
    pub(crate) declared: Declared,
}

/// The result of the declarations in [`Needs`].
#[derive(Default)]
pub(crate) struct Declared {
    pub reads: Vec<TableId>,
    pub publishes: Vec<TableId>,
    pub owns: Vec<TableId>,
    pub start_keys: Vec<Key>,
    pub keys_of: Option<TableId>,
    pub writes_status: bool,
}

impl<'a> Needs<'a> {
    pub(crate) fn new(store: &'a mut Store, manager: &'static str) -> Self {
        Self { store, manager, declared: Declared::default() }
    }

    /// Reads objects of a kind.
    pub fn watch<R: Resource>(&mut self) -> &mut Self {
        let table = self.table(TableName::of::<Object<R>>(), R::KIND.name(), Some(WatchSpec::of::<R>(self.manager)));
        self.declared.reads.push(table);
        self
    }

    /// Reads derived values of a type, and runs after the reconcilers that publish them.
    pub fn read<F: Derived>(&mut self) -> &mut Self {
        let table = self.derived_table::<F>();
        self.declared.reads.push(table);
        self
    }

    /// Looks up, through `index`, a type that was declared with [`watch`](Self::watch) or [`read`](Self::read).
    pub fn index<T: Stored>(&mut self, index: &Index<T>) -> &mut Self {
        let table = self.store.find(TableName::of::<T>()).expect("a type is declared before its indexes");
        self.add_index(table, index.empty());
        self
    }

    /// Publishes derived values of a type.
    pub fn publish<F: Derived>(&mut self) -> &mut Self {
        let table = self.derived_table::<F>();
        self.declared.publishes.push(table);
        self
    }

    /// Applies objects of a kind, repairs them when they drift, and deletes those that a plan no longer contains.
    pub fn own(&mut self, kind: Kind) -> &mut Self {
        let table =
            self.table(TableName::Owned(kind, self.manager), kind.name(), Some(owned_watch_spec(kind, self.manager)));
        self.add_index(table, BY_CONTROLLER.empty());
        self.declared.reads.push(table);
        self.declared.owns.push(table);
        self
    }

    /// Manages some fields of a few objects of a kind, with [`Plan::share`](crate::Plan::share).
    pub fn share(&mut self, kind: Kind) -> &mut Self {
        let spec = WatchSpec { cache: Cache::Named, ..owned_watch_spec(kind, self.manager) };
        let table = self.table(TableName::Shared(kind, self.manager), kind.name(), Some(spec));
        self.declared.reads.push(table);
        self
    }

    /// Writes the status of the reconciled object.
    pub fn status(&mut self) -> &mut Self {
        self.declared.writes_status = true;
        self
    }

    /// Reconciles `key` from start-up on, whether or not its object exists. An absent object raises no event, so this
    /// is how a reconciler comes to create one.
    pub fn at_start(&mut self, key: Key) -> &mut Self {
        self.declared.start_keys.push(key);
        self
    }

    /// Reads derived values of one type, and also reconciles each key under which one is published, whether or not its
    /// object exists. A key runs once more after its value is removed.
    pub fn keys_of<F: Derived>(&mut self) -> &mut Self {
        self.declared.keys_of = Some(self.derived_table::<F>());
        self.read::<F>()
    }

    fn derived_table<F: Derived>(&mut self) -> TableId {
        self.table(TableName::of::<F>(), std::any::type_name::<F>(), None)
    }

    fn table(&mut self, name: TableName, label: &'static str, spec: Option<WatchSpec>) -> TableId {
        self.store.find(name).unwrap_or_else(|| self.store.add(|topics| Table::new(name, label, spec, topics)))
    }

    fn add_index(&mut self, table: TableId, index: IndexData) {
        let indexes = &mut self.store[table].indexes;
        if indexes.iter().all(|known| known.name != index.name) {
            indexes.push(index);
        }
    }
}
