//! Turns a plan's steps into the writes that are still needed, each with its preconditions.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::ownership::Ownership;
use super::plan::Step;
use super::view::View;
use super::write::{Action, ExpectedState, Write};
use crate::client::WatchSpec;
use crate::store::{BY_CONTROLLER, MANAGED_BY, Owned, ReadScope, TableId, TableName};
use crate::types::{Key, Meta, Object, Unreadable};

/// The reconciled object.
pub(crate) struct Primary<'a> {
    pub table: TableId,
    pub key: &'a Key,
    pub meta: Option<&'a Meta>,
    /// Whether the key's previous run was discarded for a fetch, so that the fetched results are recent.
    pub has_just_fetched: bool,
}

/// How long the run that caused a fetch may rely on its result that the object does not exist.
const ABSENCE_TTL: Duration = Duration::from_secs(1);

struct Resolver<'a> {
    primary: &'a Primary<'a>,
    view: &'a View<'a>,
    writes: Vec<Write>,
    applied: Vec<(TableId, Key)>,
    finalizers: Box<[Box<str>]>,
    /// How many writes there were before the last step, so that `Step::Repair` can find that step's write.
    written_before: usize,
}

/// Returns the writes that `steps` and pruning need. Its reads go through `view`, so drift in an owned object wakes its
/// owner.
pub(crate) fn resolve<'a>(
    steps: Vec<Step>,
    prunable: &[TableId],
    primary: &'a Primary<'a>,
    view: &'a View<'a>,
) -> Vec<Write> {
    if steps.is_empty() && prunable.is_empty() {
        return Vec::new();
    }
    let finalizers = primary.meta.map(|meta| meta.finalizers.clone()).unwrap_or_default();
    let mut resolver =
        Resolver { primary, view, writes: Vec::new(), applied: Vec::new(), finalizers, written_before: 0 };
    let (releases, steps): (Vec<_>, Vec<_>) =
        steps.into_iter().partition(|step| matches!(step, Step::Finalizer { held: false, .. }));
    steps.into_iter().for_each(|step| resolver.step(step));
    prunable.iter().for_each(|table| resolver.prune(*table));
    releases.into_iter().for_each(|step| resolver.step(step));
    resolver.writes
}

impl<'a> Resolver<'a> {
    fn step(&mut self, step: Step) {
        let table = |name| self.view.declared(name).expect("a kind is watched before it is written");
        let written_before = std::mem::replace(&mut self.written_before, self.writes.len());
        match step {
            Step::Repair(message) => {
                if let Some(write) = self.writes.get_mut(written_before) {
                    write.repair = Some(message);
                }
            }
            Step::Apply(manifest) => self.apply(manifest),
            Step::Share(manifest) => self.share(manifest),
            Step::Retain(kind, key) => self.applied.push((self.view.owned_table(kind), key)),
            Step::Discard(kind, key) => self.discard(self.view.owned_table(kind), key),
            Step::Evict(name, key) => {
                let meta = self.view.row(table(name), &key).and_then(|row| row.meta());
                if let Some(meta) = meta.filter(|meta| !meta.deleting && !meta.paused) {
                    self.push(table(name), key, Action::Evict { uid: meta.uid.clone() });
                }
            }
            Step::Finalizer { name, held } => self.finalizer(name, held),
            Step::Generate(name, key, generate) => {
                if self.view.row(table(name), &key).is_none() {
                    self.push(table(name), key, Action::Create(generate));
                }
            }
            Step::Patch(name, key, patch) => {
                let row = self.view.row(table(name), &key);
                if let Some(row) = row.filter(|row| row.meta().is_none_or(|meta| !meta.paused)) {
                    self.push(table(name), key, Action::Patch(patch, row.version.clone()));
                }
            }
            Step::Delete(name, key) => {
                if let Some(meta) = self.view.row(table(name), &key).and_then(|row| row.meta()) {
                    self.delete(table(name), key, meta);
                }
            }
        }
    }

    fn locate(&self, manifest: &Json, is_shared: bool) -> (TableId, Key) {
        let table = self.view.declared_as(|name| match (name, is_shared) {
            (TableName::Owned(kind, _), false) | (TableName::Shared(kind, _), true) => {
                manifest["apiVersion"] == kind.api_version() && manifest["kind"] == kind.name()
            }
            _ => false,
        });
        let text = |field: &str| manifest["metadata"][field].as_str().unwrap_or_default();
        (table.expect("a kind is declared in `needs` before it is applied"), Key::new(text("namespace"), text("name")))
    }

    fn share(&mut self, manifest: Json) {
        let (table, key) = self.locate(&manifest, true);
        let needs_no_write = match self.view.value::<Object<Owned>>(table, &key) {
            Some(live) => live.meta.deleting || live.meta.paused || live.matches(&manifest),
            None => self.view.store()[table].unreadable(&key) == Some(&Unreadable::NotServed),
        };
        if !needs_no_write {
            self.push(table, key, Action::Apply { manifest: manifest.to_string(), expected: ExpectedState::Owned });
        }
    }

    /// Deletes an orphaned object. Everything that was applied is in the cache, so this never fetches an object that
    /// has gone.
    fn discard(&mut self, table: TableId, key: Key) {
        self.view.subscribe(table, ReadScope::Row(&key));
        let live = self.view.store()[table].row(&key).and_then(|row| row.value.as_deref()?.downcast::<Object<Owned>>());
        if let Some(live) = live.filter(|live| self.view.ownership_of(live) == Ownership::Orphaned) {
            self.delete(table, key, &live.meta);
        }
    }

    fn apply(&mut self, mut manifest: Json) {
        let (table, key) = self.locate(&manifest, false);
        let spec = self.spec(table);
        if !spec.kind.can_name(&key) {
            return self.push(table, key, Action::Fail("its name or namespace is not valid"));
        }
        self.applied.push((table, key.clone()));

        manifest["metadata"]["labels"][MANAGED_BY] = spec.manager.into();
        let (owner_kind, owner) = (self.spec(self.primary.table).kind, self.primary.key);
        if let Some(meta) = self.primary.meta.filter(|_| ["", key.namespace()].contains(&owner.namespace())) {
            manifest["metadata"]["ownerReferences"] = json!([{
                "apiVersion": owner_kind.api_version(),
                "kind": owner_kind.name(),
                "name": owner.name(),
                "uid": meta.uid,
                "controller": true,
            }]);
        }

        let action = match self.view.value::<Object<Owned>>(table, &key) {
            None if !self.primary.has_just_fetched || self.view.store()[table].unwatched_for(&key) > ABSENCE_TTL => {
                Action::Apply { manifest: manifest.to_string(), expected: ExpectedState::WasAbsent }
            }
            None => Action::Apply { manifest: manifest.to_string(), expected: ExpectedState::Absent },
            Some(live) if self.view.ownership_of(live) == Ownership::Foreign => {
                Action::Fail("it already exists, and belongs to somebody else")
            }
            Some(live) if live.meta.deleting || live.meta.paused || live.matches(&manifest) => return,
            Some(live) => {
                // Without the UID as a precondition, an apply would recreate an object that has just been deleted.
                manifest["metadata"]["uid"] = (*live.meta.uid).into();
                Action::Apply { manifest: manifest.to_string(), expected: ExpectedState::Owned }
            }
        };
        self.push(table, key, action);
    }

    fn prune(&mut self, table: TableId) {
        // The `orphan` finalizer means that the user asked for the dependents to stay.
        let orphaning = |meta: &&Meta| meta.finalizers.iter().any(|finalizer| &**finalizer == "orphan");
        let Some(owner) = self.primary.meta.filter(|meta| !orphaning(meta)) else { return };
        for (key, live) in self.view.find_in(table, &BY_CONTROLLER, &Key::global(&owner.uid)) {
            if !self.applied.contains(&(table, key.clone())) {
                self.delete(table, key.clone(), &live.meta);
            }
        }
    }

    fn delete(&mut self, table: TableId, key: Key, meta: &Meta) {
        if !meta.deleting && !meta.paused {
            self.push(table, key, Action::Delete { uid: meta.uid.clone() });
        }
    }

    fn finalizer(&mut self, name: &str, held: bool) {
        let Some(meta) = self.primary.meta else { return };
        // The API server allows no new finalizer on an object that is being deleted.
        if self.finalizers.iter().any(|finalizer| **finalizer == *name) == held || (held && meta.deleting) {
            return;
        }
        let others = self.finalizers.iter().filter(|finalizer| ***finalizer != *name).cloned();
        let to: Vec<_> = others.chain(held.then(|| name.into())).collect();
        let from = std::mem::replace(&mut self.finalizers, to.clone().into());
        self.push(self.primary.table, self.primary.key.clone(), Action::Finalizers { uid: meta.uid.clone(), from, to });
    }

    fn spec(&self, table: TableId) -> &'a WatchSpec {
        self.view.store()[table].spec.as_ref().expect("only watched kinds can be named in a write")
    }

    fn push(&mut self, table: TableId, key: Key, action: Action) {
        self.writes.push(Write { table, kind: self.spec(table).kind, key, action, repair: None });
    }
}
