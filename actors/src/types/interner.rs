//! Keeps one copy of each distinct value.

use std::borrow::Borrow;
use std::hash::Hash;
use std::rc::Rc;

use hashbrown::HashSet;

/// Shares one allocation among equal values. The routes of one Gateway mostly have the same status.
pub(crate) struct Interner<T: ?Sized> {
    values: HashSet<Rc<T>>,
    /// The size at which values that nothing uses are next dropped. It doubles, so the cost per value is constant.
    sweep_at: usize,
}

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self { values: HashSet::new(), sweep_at: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, value: impl Borrow<T> + Into<Rc<T>>) -> Rc<T> {
        if let Some(known) = self.values.get(value.borrow()) {
            return known.clone();
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|value| Rc::strong_count(value) > 1);
            self.sweep_at = self.values.len() * 2;
        }
        self.values.get_or_insert(value.into()).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_are_shared_and_unused_ones_do_not_pile_up() {
        let mut interner = Interner::<str>::default();
        let kept = interner.intern("kept");
        (0..1000).for_each(|number| drop(interner.intern(number.to_string())));
        assert!(Rc::ptr_eq(&kept, &interner.intern("kept")));
        assert_eq!(interner.values.len(), 2);
    }
}
