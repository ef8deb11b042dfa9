//! What the operator has applied, read back from `managedFields`, so that an unchanged object gets no write.

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::index::Index;
use crate::client::{RawObject, WatchSpec};
use crate::types::{Cache, Key, Kind, Object, Value};

pub(crate) const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// Finds the objects that an owner controls, by the owner's UID.
pub(crate) const BY_CONTROLLER: Index<Object<Owned>> =
    Index::new("controller", |owned| owned.controller.iter().map(|owner| Key::global(&owner.uid)).collect());

#[derive(Debug, PartialEq)]
pub(crate) struct Owned {
    pub controller: Option<Owner>,
    /// The fields that we still manage, as JSON, or `None` if we never applied the object. A manager that changes or
    /// removes a field takes it from us, so drift shows as a missing field.
    pub fields: Option<Box<str>>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(crate) struct Owner {
    pub kind: Box<str>,
    pub name: Box<str>,
    pub uid: Box<str>,
}

pub(crate) fn owned_watch_spec(kind: Kind, manager: &'static str) -> WatchSpec {
    let cache = Cache::Labelled(format!("{MANAGED_BY}={manager}").into());
    WatchSpec {
        kind,
        other_versions: &[],
        cache,
        optional: false,
        keep_last_good: true,
        frozen_by_pause: false,
        awaited: true,
        keep_status: false,
        manager,
        project,
    }
}

fn project(raw: &RawObject<'_>, spec: &WatchSpec) -> Result<Box<dyn Value>, String> {
    let live: Json = raw.decode(spec.kind)?;
    let list = |name: &str| live["metadata"][name].as_array().into_iter().flatten();
    let controller = list("ownerReferences").find(|owner| owner["controller"] == true);
    let ours = list("managedFields").find(|entry| {
        entry["manager"] == spec.manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
    });
    Ok(raw.object(Owned {
        controller: controller.and_then(|owner| Owner::deserialize(owner).ok()),
        // The text is copied, because shrinking the `String` in place would fragment the heap.
        fields: ours.map(|entry| extract(&live, &entry["fieldsV1"]).to_string().as_str().into()),
    }))
}

/// The part of `live` that a `FieldsV1` set names.
pub(crate) fn extract(live: &Json, fields: &Json) -> Json {
    let Some(fields) = fields.as_object().filter(|fields| !fields.is_empty()) else { return live.clone() };
    match live {
        Json::Object(members) => {
            let ours = members.iter().filter_map(|(name, member)| {
                fields.get(&format!("f:{name}")).map(|fields| (name.clone(), extract(member, fields)))
            });
            Json::Object(ours.collect())
        }
        Json::Array(items) => {
            let selectors: Vec<(bool, Json, &Json)> = fields
                .iter()
                .filter_map(|(selector, fields)| {
                    let (form, json) = selector.split_once(':')?;
                    Some((form == "k", serde_json::from_str(json).ok()?, fields))
                })
                .collect();
            let ours = items.iter().filter_map(|item| {
                let found = selectors.iter().find(|(by_key, selector, _)| match selector.as_object() {
                    Some(keys) if *by_key => keys.iter().all(|(name, value)| item[name] == *value),
                    _ => selector == item,
                });
                found.map(|(_, _, fields)| extract(item, fields))
            });
            Json::Array(ours.collect())
        }
        scalar => scalar.clone(),
    }
}

impl Owned {
    /// Whether applying `manifest` would change nothing.
    pub fn matches(&self, manifest: &Json) -> bool {
        let Ok(mut fields) = serde_json::from_str::<Json>(self.fields.as_deref().unwrap_or("{}")) else { return false };
        // No manager owns the fields that identify the object, so they are not compared.
        let mut desired = manifest.clone();
        remove_all(&mut desired["metadata"], &["name", "namespace"]);
        remove_all(&mut desired, &["apiVersion", "kind", "status"]);
        remove_all(&mut fields, &["status"]);
        // The server never adds defaults to these maps, so an empty one is the same as none.
        for pointer in ["/metadata", ""] {
            if let Some(members) = desired.pointer_mut(pointer).and_then(Json::as_object_mut) {
                members.retain(|name, member| {
                    !(["labels", "annotations", "metadata"].contains(&name.as_str()) && *member == json!({}))
                });
            }
        }
        if desired == json!({}) { fields == desired } else { is_equivalent(&desired, &fields) }
    }
}

fn remove_all(object: &mut Json, names: &[&str]) {
    if let Some(members) = object.as_object_mut() {
        members.retain(|name, _| !names.contains(&name.as_str()));
    }
}

/// Compares desired and applied fields. It allows for the API server dropping empty lists and maps, and filling empty
/// objects with defaults.
fn is_equivalent(desired: &Json, ours: &Json) -> bool {
    let all_desired =
        |desired: &Map<String, Json>| desired.iter().all(|(name, member)| is_equivalent(member, &ours[name]));
    match (desired, ours) {
        (Json::Object(desired), Json::Object(_)) if desired.is_empty() => true,
        (Json::Object(desired), Json::Object(ours)) => {
            all_desired(desired) && ours.keys().all(|name| desired.contains_key(name))
        }
        (Json::Object(desired), Json::Null) => all_desired(desired),
        (Json::Array(desired), Json::Array(ours)) => {
            desired.len() == ours.len() && desired.iter().zip(ours).all(|(desired, ours)| is_equivalent(desired, ours))
        }
        (Json::Array(desired), Json::Null) => desired.is_empty(),
        (Json::Number(desired), Json::Number(ours)) => desired == ours || desired.as_f64() == ours.as_f64(),
        _ => desired == ours,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owned() -> Owned {
        let live = json!({
            "metadata": {"name": "web", "labels": {"ours": "1", "theirs": "2"}, "finalizers": ["theirs", "ours"]},
            "spec": {
                "clusterIP": "10.0.0.1",
                "selector": {"app": "web"},
                "ports": [{"port": 9, "protocol": "UDP"}, {"port": 80, "protocol": "TCP", "name": "http"}],
            },
        });
        let fields = json!({
            "f:metadata": {"f:labels": {"f:ours": {}}, "f:finalizers": {"v:\"ours\"": {}}},
            "f:spec": {
                "f:selector": {},
                "f:ports": {r#"k:{"port":80,"protocol":"TCP"}"#: {".": {}, "f:port": {}, "f:name": {}}},
            },
        });
        Owned { controller: None, fields: Some(extract(&live, &fields).to_string().into()) }
    }

    fn manifest() -> Json {
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": "web", "labels": {"ours": "1"}, "finalizers": ["ours"], "annotations": {}},
            "spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "name": "http"}], "externalIPs": []},
        })
    }

    #[test]
    fn defaults_and_other_managers_fields_are_ignored() {
        assert!(owned().matches(&manifest()));
    }

    #[test]
    fn the_empty_status_that_go_operators_apply_is_ignored() {
        let applied = Owned { controller: None, fields: Some(r#"{"spec": {"a": 1}, "status": {}}"#.into()) };
        assert!(
            applied.matches(&json!({"spec": {"a": 1}})) && applied.matches(&json!({"spec": {"a": 1}, "status": {}}))
        );
    }

    #[test]
    fn a_changed_added_or_dropped_field_is_a_difference() {
        for (path, value) in [
            ("/spec/ports/0/name", json!("web")),
            ("/spec/selector", json!({"app": "web", "tier": "front"})),
            ("/spec/ports/0", json!({"port": 80})),
            ("/spec/ports", json!([])),
            ("/metadata/labels", json!({})),
        ] {
            let mut changed = manifest();
            *changed.pointer_mut(path).unwrap() = value;
            assert!(!owned().matches(&changed), "{path}");
        }
    }
}
