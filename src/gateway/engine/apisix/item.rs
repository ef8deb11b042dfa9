//! APISIX's objects, as they are compared and sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use troupe_actors::Key;
use xxhash_rust::xxh3::Xxh3;

use crate::gateway::engine::resources::to_json;

/// The most bytes that one rule or consumer may take. A proxy's store is shared, and one tenant must not fill it.
pub const SIZE_LIMIT: usize = 128 << 10;
/// The standalone API applies an item only when this field differs from the one that it has.
const INDEX: &str = "modifiedIndex";

/// The lists that troupe writes to. An item refers only to earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum List {
    Ssls,
    Upstreams,
    Consumers,
    /// Global rules are written before routes, because they may hold the routes' access control.
    GlobalRules,
    PluginMetadata,
    Services,
    Routes,
    StreamRoutes,
    /// Plugin configs are written last, since the stamp among them lists the global rules and metadata that are
    /// troupe's.
    PluginConfigs,
}

impl List {
    pub const ALL: [Self; 9] = [
        Self::Ssls,
        Self::Upstreams,
        Self::Consumers,
        Self::GlobalRules,
        Self::PluginMetadata,
        Self::Services,
        Self::Routes,
        Self::StreamRoutes,
        Self::PluginConfigs,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ssls => "ssls",
            Self::Upstreams => "upstreams",
            Self::Consumers => "consumers",
            Self::Services => "services",
            Self::Routes => "routes",
            Self::StreamRoutes => "stream_routes",
            Self::GlobalRules => "global_rules",
            Self::PluginMetadata => "plugin_metadata",
            Self::PluginConfigs => "plugin_configs",
        }
    }

    pub fn noun(self) -> &'static str {
        self.name().trim_end_matches('s')
    }
}

pub type Id = (List, Arc<str>);
pub type Items = BTreeMap<Id, Item>;

/// The consumer of a credential. Credentials are among the consumers, as `USERNAME/credentials/ID`.
pub fn consumer_of((list, id): &Id) -> Option<Id> {
    let (username, _) = id.split_once("/credentials/").filter(|_| *list == List::Consumers)?;
    Some((List::Consumers, username.into()))
}

#[derive(Clone)]
pub struct Item {
    /// The object as the standalone API takes it, with its index.
    pub json: Arc<RawValue>,
    /// A hash of the content, which is the same for the item as it is sent and as it is read back.
    pub hash: u64,
    pub refers_to: Arc<[Id]>,
    /// The id under which a rejection is published. It is `None` for an item that is shared, or was read from the
    /// proxy.
    pub owner: Option<Key>,
}

/// All the items that troupe should have in a proxy.
#[derive(Default)]
pub struct Document {
    pub items: Items,
    pub revision: u64,
    /// What is left out because APISIX would accept it and then fail, as the owner's id and the reason.
    pub skipped: Vec<(Key, String)>,
    /// Global rules whose settings are not known.
    pub unresolved: Vec<Id>,
}

impl Item {
    /// Builds an item from `object`, without the fields that APISIX adds and would refuse if they were sent back.
    pub fn new(list: List, mut object: Value, owner: Option<Key>) -> Self {
        if let Some(fields) = object.as_object_mut() {
            fields.retain(|name, _| ![INDEX, "create_time", "update_time"].contains(&name.as_str()));
        }
        // A private key is not read back as it was sent, and its certificate determines it, so it is not hashed.
        let (parent, name) = if list == List::Ssls { ("", "key") } else { ("/tls", "client_key") };
        let key = object.pointer_mut(parent).and_then(Value::as_object_mut).and_then(|fields| fields.remove(name));
        let mut hasher = Xxh3::new();
        hasher.update(list.name().as_bytes());
        digest(&object, &mut hasher);
        let hash = hasher.digest();

        object.pointer_mut(parent).zip(key).into_iter().for_each(|(parent, key)| parent[name] = key);
        // APISIX keeps 14 digits of a number.
        object.as_object_mut().map(|fields| fields.insert(INDEX.into(), (hash % 99_999_999_999_999 + 1).into()));
        Self { json: to_json(&object).into(), hash, refers_to: references(&object), owner }
    }

    /// The item at `id`, which is written into `object`.
    pub fn at(id @ (list, name): &Id, mut object: Value, owner: Option<Key>) -> Self {
        let is_consumer = *list == List::Consumers && consumer_of(id).is_none();
        object[if is_consumer { "username" } else { "id" }] = (**name).into();
        Self::new(*list, object, owner)
    }

    /// The object without its index.
    pub fn parsed(&self) -> Value {
        let mut object: Value = serde_json::from_str(self.json.get()).unwrap_or_default();
        object.as_object_mut().and_then(|fields| fields.remove(INDEX));
        object
    }

    pub fn size(&self) -> usize {
        self.json.get().len()
    }
}

/// Hashes a value, ignoring what APISIX's Lua changes: the order of keys, the form of numbers, and whether an empty
/// table is a list.
fn digest(value: &Value, hasher: &mut Xxh3) {
    match value {
        Value::Object(fields) => {
            let mut sorted: Vec<_> = fields.iter().collect();
            sorted.sort_unstable_by_key(|(name, _)| *name);
            hasher.update(b"(");
            for (name, field) in sorted {
                text(name, hasher);
                digest(field, hasher);
            }
            hasher.update(b")");
        }
        Value::Array(items) => {
            hasher.update(b"(");
            items.iter().for_each(|item| digest(item, hasher));
            hasher.update(b")");
        }
        Value::String(string) => text(string, hasher),
        Value::Number(number) => hasher.update(format!("#{:.13e}", number.as_f64().unwrap_or_default()).as_bytes()),
        Value::Bool(_) | Value::Null => hasher.update(value.to_string().as_bytes()),
    }
}

fn text(string: &str, hasher: &mut Xxh3) {
    hasher.update(b"\"");
    hasher.update(&string.len().to_le_bytes());
    hasher.update(string.as_bytes());
}

/// Returns an id as text. APISIX also allows an id to be a number.
pub fn id_text(id: &Value) -> Option<Arc<str>> {
    id.as_str().map(Arc::from).or_else(|| Some(id.as_u64()?.to_string().into()))
}

/// Returns the items that `object` refers to. It looks only where APISIX reads an id, since elsewhere a header or a
/// plugin setting can have the same name.
fn references(object: &Value) -> Arc<[Id]> {
    let rules = object["plugins"]["traffic-split"]["rules"].as_array().into_iter().flatten();
    let shares = rules.flat_map(|rule| rule["weighted_upstreams"].as_array().into_iter().flatten());
    let upstreams =
        shares.chain([object]).filter_map(|holder| Some((List::Upstreams, id_text(&holder["upstream_id"])?)));
    upstreams.chain(id_text(&object["service_id"]).map(|id| (List::Services, id))).collect()
}

/// Copies the items at `ids`, and those that they refer to, where `to` has none.
pub fn pull_in(ids: &[Id], from: &Items, to: &mut Items) {
    for (id, item) in ids.iter().filter_map(|id| from.get_key_value(id)) {
        if !to.contains_key(id) {
            to.insert(id.clone(), item.clone());
            pull_in(&item.refers_to, from, to);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_header_that_is_named_like_a_reference_is_none() {
        let plugins = json!({"proxy-rewrite": {"headers": {"set": {"service_id": "a", "upstream_id": "b"}}}});
        let route = Item::new(List::Routes, json!({"service_id": 7, "plugins": plugins}), None);
        assert_eq!(*route.refers_to, [(List::Services, "7".into())]);
    }

    #[test]
    fn an_item_reads_back_as_it_was_sent() {
        let hash = |list, object| Item::new(list, object, None).hash;
        let sent = hash(List::Upstreams, json!({"id": "a", "nodes": [], "timeout": 1.0, "ratio": 1.0 / 3.0}));
        let read = json!({"ratio": 0.33333333333333, "timeout": 1, "nodes": {}, "id": "a", "create_time": 1, "modifiedIndex": 2});
        assert_eq!(hash(List::Upstreams, read), sent);
        assert_ne!(hash(List::Upstreams, json!({"id": "a", "nodes": [], "timeout": 2, "ratio": 1.0 / 3.0})), sent);
        assert_eq!(hash(List::Ssls, json!({"cert": "c", "key": "k"})), hash(List::Ssls, json!({"cert": "c"})));
    }
}
