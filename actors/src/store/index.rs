//! Secondary indexes on a table.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use crate::types::{Key, Stored, Value};

/// Finds the objects or derived values of one type by something other than their key.
///
/// ```
/// # use troupe_actors::{Derived, Index, Key};
/// #[derive(PartialEq)]
/// struct Attachment { gateways: Vec<Key> }
/// impl Derived for Attachment {}
///
/// const BY_GATEWAY: Index<Attachment> = Index::new("gateway", |attachment| attachment.gateways.clone());
/// ```
pub struct Index<T> {
    pub(crate) name: &'static str,
    terms: fn(&T) -> Vec<Key>,
}

impl<T: Stored> Index<T> {
    /// Creates an index that lists each value under its `terms`. The name must be unique among the indexes of `T`.
    pub const fn new(name: &'static str, terms: fn(&T) -> Vec<Key>) -> Self {
        Self { name, terms }
    }

    pub(crate) fn empty(&self) -> IndexData {
        let terms = self.terms;
        IndexData::new(self.name, Box::new(move |value| value.downcast().map(terms).unwrap_or_default()))
    }
}

type Terms = Box<dyn Fn(&dyn Value) -> Vec<Key>>;

/// The contents of an index.
pub(crate) struct IndexData {
    pub name: &'static str,
    terms: Terms,
    members: HashMap<Key, Members>,
}

/// The keys under one term. Most terms have one key, for which a tree would take ten times the memory.
enum Members {
    One(Key),
    Several(BTreeSet<Key>),
}

impl IndexData {
    pub fn new(name: &'static str, terms: Terms) -> Self {
        Self { name, terms, members: HashMap::new() }
    }

    /// The keys under `term`, in order.
    pub fn members(&self, term: &Key) -> impl Iterator<Item = &Key> + use<'_> {
        let (one, several) = match self.members.get(term) {
            None => (None, None),
            Some(Members::One(key)) => (Some(key), None),
            Some(Members::Several(keys)) => (None, Some(keys)),
        };
        one.into_iter().chain(several.into_iter().flatten())
    }

    pub fn count(&self, term: &Key) -> usize {
        self.members.get(term).map_or(0, |members| match members {
            Members::One(_) => 1,
            Members::Several(keys) => keys.len(),
        })
    }

    /// Re-indexes `key`. `touched` is called with each of its old and new terms, and whether the key joined or left
    /// that term.
    pub fn update(
        &mut self,
        key: &Key,
        old: Option<&dyn Value>,
        new: Option<&dyn Value>,
        mut touched: impl FnMut(&Key, bool),
    ) {
        let [old, new] = [old, new].map(|value| value.map(&*self.terms).unwrap_or_default());
        for term in old.iter().filter(|term| !new.contains(term)) {
            touched(term, true);
            self.remove(term, key);
        }
        for term in new {
            touched(&term, !old.contains(&term));
            self.insert(term, key);
        }
    }

    fn insert(&mut self, term: Key, key: &Key) {
        let members = self.members.entry(term).or_insert_with(|| Members::One(key.clone()));
        match members {
            Members::One(only) if only == key => {}
            Members::One(other) => *members = Members::Several([other.clone(), key.clone()].into()),
            Members::Several(keys) => _ = keys.insert(key.clone()),
        }
    }

    fn remove(&mut self, term: &Key, key: &Key) {
        let was_last = self.members.get_mut(term).is_some_and(|members| match members {
            Members::One(only) => only == key,
            Members::Several(keys) => keys.remove(key) && keys.is_empty(),
        });
        if was_last {
            self.members.remove(term);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_keys_under_a_term_behave_like_a_set(steps in prop::collection::vec((any::<bool>(), "[a-c]"), 0..20)) {
            let (mut index_data, term) = (IndexData::new("", Box::new(|_| Vec::new())), Key::global("term"));
            let mut expected = BTreeSet::new();
            for (joins, name) in steps {
                let key = Key::global(&name);
                if joins {
                    index_data.insert(term.clone(), &key);
                    expected.insert(key);
                } else {
                    index_data.remove(&term, &key);
                    expected.remove(&key);
                }
                prop_assert_eq!(Vec::from_iter(index_data.members(&term)), Vec::from_iter(&expected));
                prop_assert_eq!(index_data.count(&term), expected.len());
                prop_assert_eq!(index_data.members.is_empty(), expected.is_empty());
            }
        }
    }
}
