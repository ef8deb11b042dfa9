//! What standalone workers make of the stored document.

use std::collections::BTreeMap;

use serde_json::Value;

use super::items::{Items, content, elements, id_of, lists, version_key};

#[derive(Default)]
pub struct Workers {
    pub items: Items,
    versions: BTreeMap<&'static str, Value>,
    /// What each item held under each index that it has had. Caches outlive items, so an index that returns brings it back.
    cached: BTreeMap<(&'static str, String, String), Value>,
}

impl Workers {
    pub fn apply(&mut self, document: &Value) {
        for list in lists() {
            let version = &document[version_key(list)];
            if self.versions.insert(list, version.clone()).as_ref() == Some(version) {
                continue;
            }
            let items = identified(&document[list]).map(|(id, item)| {
                let index = item.get("modifiedIndex").unwrap_or(version).to_string();
                (id.clone(), self.cached.entry((list, id, index)).or_insert_with(|| content(item)).clone())
            });
            self.items.insert(list.into(), items.collect());
        }
    }
}

/// An item without an id goes by its position.
pub fn identified(list: &Value) -> impl Iterator<Item = (String, &Value)> {
    elements(list).iter().enumerate().map(|(index, item)| (id_of(item).unwrap_or(format!("arr_{index}")), item))
}
