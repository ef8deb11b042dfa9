//! The configuration that standalone workers load from the stored document.

use std::collections::BTreeMap;

use serde_json::Value;

use super::items::{Items, content, elements, id_of, lists, version_key};

#[derive(Default)]
pub struct Workers {
    pub items: Items,
    versions: BTreeMap<&'static str, Value>,
    /// Each item's content by list, id and `modifiedIndex`. APISIX's caches outlive items, so reusing an index restores
    /// the old content.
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

/// Pairs each item with its id. APISIX names an item that has no id after its position.
pub fn identified(list: &Value) -> impl Iterator<Item = (String, &Value)> {
    elements(list).iter().enumerate().map(|(index, item)| (id_of(item).unwrap_or(format!("arr_{index}")), item))
}
