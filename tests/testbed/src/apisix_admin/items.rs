//! APISIX's lists of items, and how Lua changes their JSON.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// Each list, and the name of its items' schema.
pub const LISTS: [(&str, &str); 13] = [
    ("routes", "route"),
    ("services", "service"),
    ("upstreams", "upstream"),
    ("ssls", "ssl"),
    ("consumers", "consumer"),
    ("consumer_groups", "consumer_group"),
    ("stream_routes", "stream_route"),
    ("global_rules", "global_rule"),
    ("plugin_configs", "plugin_config"),
    ("plugin_metadata", ""),
    ("protos", "proto"),
    ("secrets", ""),
    ("plugins", ""),
];

/// Fields that hold the id of another item: the field, that item's list, and what messages call it.
pub const REFERENCES: [(&str, &str, &str); 4] = [
    ("upstream_id", "upstreams", "upstream"),
    ("service_id", "services", "service"),
    ("plugin_config_id", "plugin_configs", "plugin config"),
    ("group_id", "consumer_groups", "consumer group"),
];

/// Items by list and id.
pub type Items = BTreeMap<String, BTreeMap<String, Value>>;

pub fn lists() -> impl Iterator<Item = &'static str> {
    LISTS.iter().map(|(list, _)| *list)
}

pub fn version_key(list: &str) -> String {
    format!("{list}_conf_version")
}

pub fn find<'a>(items: &'a Items, list: &str, id: &str) -> Option<&'a Value> {
    items.get(list)?.get(id)
}

/// Every item, with its list and id.
pub fn each(items: &Items) -> impl Iterator<Item = (&str, &str, &Value)> {
    items.iter().flat_map(|(list, items)| items.iter().map(move |(id, item)| (list.as_str(), id.as_str(), item)))
}

pub fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// An id as text. APISIX allows both strings and numbers as ids.
pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| value.as_number().map(ToString::to_string))
}

pub fn id_of(item: &Value) -> Option<String> {
    text(&item["username"]).or_else(|| text(&item["id"]))
}

/// The `weighted_upstreams` of each of an item's `traffic-split` rules.
pub fn splits(item: &Value) -> impl Iterator<Item = &[Value]> {
    elements(&item["plugins"]["traffic-split"]["rules"]).iter().map(|rule| elements(&rule["weighted_upstreams"]))
}

pub fn split_ids(item: &Value) -> impl Iterator<Item = String> {
    splits(item).flatten().filter_map(|share| text(&share["upstream_id"]))
}

/// An item without the index and timestamps that APISIX adds.
pub fn content(item: &Value) -> Value {
    let kept =
        fields(item).filter(|(name, _)| !["modifiedIndex", "create_time", "update_time"].contains(&name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Cuts numbers to the 14 digits that APISIX writes.
pub fn round(value: &mut Value) {
    visit(value, &|value| {
        if let Some(number) = value.as_f64().filter(|number| number.abs() >= 1e14) {
            *value = json!(format!("{number:.13e}").parse().unwrap_or(number));
        }
    });
}

/// Lua cannot tell an empty array from an empty object, and the standalone store writes both as objects.
pub fn empty_arrays_to_objects(value: &mut Value) {
    visit(value, &|value| {
        if value.as_array().is_some_and(Vec::is_empty) {
            *value = json!({});
        }
    });
}

fn visit(value: &mut Value, change: &impl Fn(&mut Value)) {
    change(value);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, change)),
        _ => {}
    }
}
