use std::collections::BTreeSet;

use hashbrown::HashMap;

use crate::object::Value;
use crate::{Key, Stored};

/// Finds the objects or facts of one type by something other than their key.
///
/// ```
/// # use troupe_actors::{Fact, Index, Key};
/// #[derive(PartialEq)]
/// struct Attachment { gateways: Vec<Key> }
/// impl Fact for Attachment {}
///
/// const BY_GATEWAY: Index<Attachment> = Index::new("gateway", |attachment| attachment.gateways.clone());
/// ```
pub struct Index<T> {
    pub(crate) name: &'static str,
    terms: fn(&T) -> Vec<Key>,
}

impl<T: Stored> Index<T> {
    /// An index that files each value under its `terms`. The name must be unique among the indexes of `T`.
    pub const fn new(name: &'static str, terms: fn(&T) -> Vec<Key>) -> Self {
        Self { name, terms }
    }

    pub(crate) fn empty(&self) -> Postings {
        let terms = self.terms;
        Postings::new(self.name, Box::new(move |value| value.downcast().map(terms).unwrap_or_default()))
    }
}

type Terms = Box<dyn Fn(&dyn Value) -> Vec<Key>>;

/// The contents of an index.
pub(crate) struct Postings {
    pub name: &'static str,
    terms: Terms,
    members: HashMap<Key, BTreeSet<Key>>,
}

impl Postings {
    pub fn new(name: &'static str, terms: Terms) -> Self {
        Self { name, terms, members: HashMap::new() }
    }

    pub fn members(&self, term: &Key) -> Option<&BTreeSet<Key>> {
        self.members.get(term)
    }

    /// Refiles `key`. `touched` hears of each term that it is or was under, and whether it joined or left.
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
            if let Some(members) = self.members.get_mut(term)
                && members.remove(key)
                && members.is_empty()
            {
                self.members.remove(term);
            }
        }
        for term in new {
            touched(&term, !old.contains(&term));
            self.members.entry(term).or_default().insert(key.clone());
        }
    }
}
