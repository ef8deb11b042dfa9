//! Hands out ids. An item's id is the CRC-32 of its name, as apisix-ingress-controller has it, unless a foreign item
//! or an earlier [`Unit`] has that id. It then gets a long one.
//!
//! Every unit's claims are remembered, so that the outcome does not depend on the order in which units are translated.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::foreign::ForeignItems;
use super::item::List;
use super::naming;
use super::unit::Unit;

/// An upstream claims its id in the list of services, since a rule's service and first upstream have one id.
type ShortId = (List, u32);

/// Says that units may use one id for the same item. It is a hash of what the item is for.
pub type Sharing = Option<u64>;

pub struct Ids {
    pub foreign: ForeignItems,
    /// The unit is never `None`, which only starts a range.
    claims: BTreeMap<(ShortId, Option<Unit>), Sharing>,
    by_unit: BTreeMap<Unit, Box<[ShortId]>>,
}

/// The holder of a short id.
#[derive(PartialEq)]
enum Holder {
    Unit(Unit),
    /// Every unit that asks for this item.
    Shared(u64),
}

/// The ids that one unit takes while it is translated.
pub struct UnitIds<'a> {
    all: &'a Ids,
    unit: &'a Unit,
    claims: BTreeMap<ShortId, Sharing>,
}

impl Ids {
    pub fn new(foreign: ForeignItems) -> Self {
        Self { foreign, claims: BTreeMap::new(), by_unit: BTreeMap::new() }
    }

    /// Replaces the claims of `unit` with those that `translate` makes. Returns the other units that win or lose an
    /// id by that, and so have to be translated again. They all sort after `unit`.
    pub fn replace(&mut self, unit: &Unit, translate: impl FnOnce(&mut UnitIds<'_>)) -> Vec<Unit> {
        let mut taken = UnitIds { all: self, unit, claims: BTreeMap::new() };
        translate(&mut taken);
        let (new, old) = (taken.claims, self.by_unit.remove(unit).unwrap_or_default());
        let before: BTreeMap<_, _> = old.iter().chain(new.keys()).map(|id| (*id, self.holder(*id))).collect();

        old.iter().for_each(|id| _ = self.claims.remove(&(*id, Some(unit.clone()))));
        self.claims.extend(new.iter().map(|(id, sharing)| ((*id, Some(unit.clone())), *sharing)));
        self.by_unit.extend((!new.is_empty()).then(|| (unit.clone(), new.into_keys().collect())));
        let moved = before.into_iter().filter(|(id, holder)| *holder != self.holder(*id));
        moved
            .flat_map(|(id, _)| self.claimants(id))
            .filter(|(other, _)| *other != unit)
            .map(|(other, _)| other.clone())
            .collect()
    }

    /// The units that ask for `id`, the first of which has it.
    fn claimants(&self, id: ShortId) -> impl Iterator<Item = (&Unit, Sharing)> {
        let claims = self.claims.range((id, None)..).take_while(move |((found, _), _)| *found == id);
        claims.filter_map(|((_, unit), sharing)| Some((unit.as_ref()?, *sharing)))
    }

    fn holder(&self, id: ShortId) -> Option<Holder> {
        self.claimants(id)
            .next()
            .map(|(unit, sharing)| sharing.map_or_else(|| Holder::Unit(unit.clone()), Holder::Shared))
    }
}

impl UnitIds<'_> {
    pub fn foreign(&self) -> &ForeignItems {
        &self.all.foreign
    }

    /// The short id for `name` if that is free in all of `lists`. Otherwise a long id, which `detail` makes unique.
    pub fn take(&mut self, lists: &[List], name: &str, sharing: Sharing, detail: impl FnOnce() -> String) -> Arc<str> {
        let crc = crc32fast::hash(name.as_bytes());
        let text: Arc<str> = format!("{crc:x}").into();
        let is_foreign = lists.iter().any(|list| self.all.foreign.ids.contains(&(*list, text.clone())));
        let list = lists.first().filter(|list| **list != List::Upstreams).copied().unwrap_or(List::Services);
        match !is_foreign && self.claim((list, crc), sharing) {
            true => text,
            false => naming::long_id(&format!("{name} {}", detail())),
        }
    }

    /// Returns whether this unit gets the id for this item.
    fn claim(&mut self, id: ShortId, sharing: Sharing) -> bool {
        let in_this_unit = self.claims.get(&id).copied();
        self.claims.entry(id).or_insert(sharing);
        let in_earlier_unit = self.all.claimants(id).next().filter(|(first, _)| *first < self.unit).map(|(_, it)| it);
        in_earlier_unit.or(in_this_unit).is_none_or(|first| first.is_some() && first == sharing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(ids: &mut Ids, unit: Unit, list: List, name: &str) -> (Arc<str>, Vec<Unit>) {
        let mut id = Arc::default();
        let displaced = ids.replace(&unit, |ids| id = ids.take(&[list], name, None, String::new));
        (id, displaced)
    }

    #[test]
    fn ids_are_unpadded_crcs() {
        let mut ids = Ids::new(ForeignItems::default());
        assert_eq!(&*take(&mut ids, Unit::Streams, List::Services, "default_httpbin_0").0, "57a0729f");
        assert_eq!(&*take(&mut ids, Unit::Listeners, List::Routes, "default_httpbin_0-0").0, "ff8a9d9");
    }

    #[test]
    fn the_earlier_unit_gets_an_id_whichever_asks_first() {
        let mut ids = Ids::new(ForeignItems::default());
        let mut ask = |unit, name| {
            let (id, displaced) = take(&mut ids, unit, List::Services, name);
            (id.len(), displaced)
        };
        assert_eq!(ask(Unit::Listeners, "default_httpbin_0"), (8, vec![]));
        assert_eq!(ask(Unit::Streams, "default_httpbin_0"), (8, vec![Unit::Listeners]));
        assert_eq!(ask(Unit::Listeners, "default_httpbin_0"), (32, vec![]));
        assert_eq!(ask(Unit::Streams, "another").1, [Unit::Listeners]);
        assert_eq!(ask(Unit::Listeners, "default_httpbin_0"), (8, vec![]));
    }

    #[test]
    fn each_list_has_separate_ids() {
        let mut ids = Ids::new(ForeignItems::default());
        let service = take(&mut ids, Unit::Streams, List::Services, "default_httpbin_0").0;
        assert_eq!(take(&mut ids, Unit::Listeners, List::Routes, "default_httpbin_0").0, service);
    }
}
