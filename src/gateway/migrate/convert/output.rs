//! The objects that a conversion writes, and their names.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind};

use crate::module::Requirement;

/// Why something has no counterpart in Gateway API. It completes "It stays an Ingress, because …".
pub type Obstacle = String;

#[derive(Default)]
pub struct Conversion {
    pub objects: Vec<Json>,
    /// The Ingresses that the objects take the place of.
    pub replaced: BTreeSet<Key>,
    pub kept: BTreeMap<Key, Obstacle>,
    /// The converted hosts that have no certificate, and so no HTTPS listener.
    pub plain_hosts: BTreeSet<String>,
    /// The objects that exist or have been written, by the name of their kind.
    pub(super) taken: BTreeSet<(String, Key)>,
    pub(super) grants: BTreeSet<Requirement>,
}

impl Conversion {
    /// A key like `wanted` that no other object of the kind has.
    pub(super) fn claim(&mut self, kind: Kind, wanted: &Key) -> Key {
        let mut keys = names_like(wanted.name(), 253).map(|name| wanted.sibling(&name));
        keys.find(|key| self.taken.insert((kind.name().into(), key.clone()))).unwrap_or_else(|| wanted.clone())
    }

    /// Refers to `target` from an object in `namespace`, and notes the grant that this takes.
    pub(super) fn refer(&mut self, (from, namespace): (Kind, &str), (to, target): (Kind, &Key)) -> Json {
        if target.namespace() == namespace {
            return json!({"name": target.name()});
        }
        self.grants.insert(Requirement::grant((from, namespace), (to, target)));
        json!({"name": target.name(), "namespace": target.namespace()})
    }
}

/// `name`, and then `name-2` and so on, each of at most `limit` bytes.
pub fn names_like(name: &str, limit: usize) -> impl Iterator<Item = String> {
    (1..).map(move |number: u32| {
        let end = if number == 1 { String::new() } else { format!("-{number}") };
        let start = &name[..name.floor_char_boundary(limit - end.len())];
        format!("{}{end}", start.trim_end_matches(['-', '.']))
    })
}

pub fn manifest(kind: Kind, key: &Key, spec: Json) -> Json {
    let metadata = json!({"name": key.name(), "namespace": key.namespace()});
    without_nulls(json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata, "spec": spec}))
}

/// Drops the fields that are null or an empty list, which keeps conditions out of the code that writes manifests.
pub fn without_nulls(mut value: Json) -> Json {
    match &mut value {
        Json::Object(fields) => fields.retain(|_, field| {
            *field = without_nulls(field.take());
            !field.is_null() && *field != json!([])
        }),
        Json::Array(items) => items.iter_mut().for_each(|item| *item = without_nulls(item.take())),
        _ => {}
    }
    value
}
