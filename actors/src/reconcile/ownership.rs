//! Tells a reconciler who controls an object before it applies that object.

use super::view::View;
use crate::store::{BY_CONTROLLER, Owned, ReadScope, TableId, TableName};
use crate::types::{Key, Kind, Object};

/// How an object of an [owned](crate::Needs::own) kind relates to the reconciled object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// The cluster has no such kind.
    Unserved,
    /// No object has that name.
    Absent,
    /// It is controlled by the reconciled object, or by an earlier object of the same name.
    Controlled,
    /// This operator has applied it, and it has no controller. Applying it adopts it.
    Orphaned,
    /// It has another controller, or this operator never applied it. Applying it fails the plan.
    Foreign,
}

impl<'a> View<'a> {
    /// Returns who controls an object, which decides what [applying](crate::Plan::apply) it would do.
    pub fn ownership(&self, kind: Kind, key: &Key) -> Ownership {
        let table = self.owned_table(kind);
        self.subscribe(table, ReadScope::Served);
        if self.store()[table].is_unserved {
            return Ownership::Unserved;
        }
        self.value::<Object<Owned>>(table, key).map_or(Ownership::Absent, |live| self.ownership_of(live))
    }

    /// The objects of an owned kind that the reconciled object controls.
    pub fn controlled(&self, kind: Kind) -> Vec<&'a Key> {
        let owner = self.primary().and_then(|(table, key)| self.store()[table].row(key)?.meta());
        let all = owner.map(|owner| self.find_in(self.owned_table(kind), &BY_CONTROLLER, &Key::global(&owner.uid)));
        all.into_iter().flatten().map(|(key, _)| key).collect()
    }

    pub(crate) fn ownership_of(&self, live: &Owned) -> Ownership {
        let primary = self.primary().map(|(table, key)| (self.store()[table].label, key.name()));
        match &live.controller {
            Some(controller) if primary == Some((&controller.kind, &controller.name)) => Ownership::Controlled,
            None if live.fields.is_some() => Ownership::Orphaned,
            _ => Ownership::Foreign,
        }
    }

    pub(crate) fn owned_table(&self, kind: Kind) -> TableId {
        let table = self.declared_as(|name| matches!(name, TableName::Owned(owned_kind, _) if owned_kind == kind));
        table.expect("a kind is declared with `own` before it is asked about")
    }
}
