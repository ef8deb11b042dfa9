//! What other controllers and people have put in a proxy, as far as troupe's own items must avoid it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::item::Id;

#[derive(Clone, Default, PartialEq)]
pub struct ForeignItems {
    pub ids: Arc<BTreeSet<Id>>,
    /// The plugins of foreign global rules whose ids are not the plugins' names.
    pub global_plugins: Arc<BTreeSet<String>>,
}
