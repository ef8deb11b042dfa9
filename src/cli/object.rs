//! Reads the parts of objects that the commands hold as JSON.

use serde_json::Value as Json;
use troupe_actors::Key;

pub fn key_of(object: &Json) -> Key {
    let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap_or_default());
    Key::new(namespace, name)
}

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}
