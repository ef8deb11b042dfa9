//! What the caller may be told.

use std::fmt::Display;

use troupe_actors::Key;

/// The namespace that a tenant has asked in. `None` for whoever may ask in the operator's.
#[derive(Clone, Copy)]
pub struct Audience<'a>(pub Option<&'a str>);

impl Audience<'_> {
    pub fn may_see(self, key: &Key) -> bool {
        self.0.is_none_or(|own| own == key.namespace())
    }

    pub fn name(self, kind: impl Display, key: &Key) -> String {
        if self.may_see(key) { format!("{kind} {key}") } else { format!("{kind} (withheld)") }
    }
}
