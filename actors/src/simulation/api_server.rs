//! Imitates what the API server does to an object when it stores it, as far as reconcilers can tell.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Map, Value as Json, json};

use crate::store::extract;
use crate::types::{Key, Kind};

/// Parses an object, and adds `apiVersion` and `kind`, which the items in a list of a built-in kind lack.
pub fn typed(json: &str, kind: Kind) -> Option<Json> {
    let mut object: Json = serde_json::from_str(json).ok()?;
    let members = object.as_object_mut()?;
    members.entry("apiVersion").or_insert(kind.api_version().into());
    members.entry("kind").or_insert(kind.name().into());
    Some(object)
}

/// Gives a new object its UID, generation and creation time. An object from a live cluster keeps those that it has.
pub fn admit(object: &mut Json, kind: Kind, key: &Key, now: Timestamp) {
    let assigned = json!({"uid": format!("(unknown UID of {kind} {key})"), "generation": 1, "creationTimestamp": now});
    let mut admitted = json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": assigned});
    // A merge patch also drops the nulls that Helm templates leave behind.
    json_patch::merge(&mut admitted, object);
    let namespace = Some(key.namespace()).filter(|namespace| !namespace.is_empty());
    json_patch::merge(&mut admitted, &json!({"metadata": {"name": key.name(), "namespace": namespace}}));
    *object = admitted;

    if kind.is_secret()
        && let Some(Json::Object(texts)) = object.as_object_mut().and_then(|fields| fields.remove("stringData"))
    {
        let encoded = |text: Json| text.as_str().map_or(text.clone(), |text| STANDARD.encode(text).into());
        let data: Map<_, _> = texts.into_iter().map(|(name, text)| (name, encoded(text))).collect();
        json_patch::merge(object, &json!({"data": data}));
    }
    if (kind.group(), kind.name()) == ("", "Namespace") {
        json_patch::merge(object, &json!({"metadata": {"labels": {"kubernetes.io/metadata.name": key.name()}}}));
    }
}

/// Imitates server-side apply. No schema is known, so list items are matched by `name`, or else by position.
pub fn apply(live: &mut Json, manifest: &Json, manager: &str) {
    let managed = live["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    let is_ours =
        |entry: &Json| entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null();
    let (before, mut entries): (Vec<_>, Vec<_>) = managed.into_iter().partition(is_ours);
    let applied = before.first().map_or(Json::Null, |entry| extract(live, &entry["fieldsV1"]));

    // No manager owns the fields that identify an object.
    let (mut owned, unowned) = (json!({}), json!({"name": null, "namespace": null, "uid": null}));
    json_patch::merge(&mut owned, manifest);
    json_patch::merge(&mut owned, &json!({"apiVersion": null, "kind": null, "status": null, "metadata": unowned}));
    *live = overlay(live.take(), &applied, &owned);
    entries.push(json!({"manager": manager, "operation": "Apply", "fieldsV1": fields_of(&owned, live)}));
    json_patch::merge(live, &json!({"metadata": {"managedFields": entries}}));
}

/// Replaces the fields that the manager `applied` with the `desired` ones. Defaults and other managers' fields are kept.
fn overlay(live: Json, applied: &Json, desired: &Json) -> Json {
    match (live, desired) {
        (Json::Object(mut members), Json::Object(desired)) => {
            members.retain(|name, member| match applied.get(name).filter(|_| !desired.contains_key(name)) {
                Some(applied) if member.is_object() => {
                    *member = overlay(member.take(), applied, &json!({}));
                    *member != json!({})
                }
                dropped => dropped.is_none(),
            });
            for (name, desired_member) in desired {
                let member = members.remove(name).unwrap_or_default();
                members.insert(name.clone(), overlay(member, &applied[name], desired_member));
            }
            members.into()
        }
        (Json::Array(items), Json::Array(desired)) if desired.iter().all(Json::is_object) => {
            let applied = applied.as_array().map_or(&[][..], Vec::as_slice);
            let merged = desired.iter().enumerate().map(|(position, desired_item)| {
                match matching_item(&items, position, desired_item) {
                    Some(item) => overlay(
                        item.clone(),
                        matching_item(applied, position, desired_item).unwrap_or(&Json::Null),
                        desired_item,
                    ),
                    None => desired_item.clone(),
                }
            });
            let is_among = |list: &[Json], item: &Json| list.iter().any(|other| other["name"] == item["name"]);
            let foreign = items.iter().filter(|item| {
                item["name"].is_string() && !applied.is_empty() && !is_among(applied, item) && !is_among(desired, item)
            });
            merged.chain(foreign.cloned()).collect()
        }
        (_, desired) => desired.clone(),
    }
}

fn matching_item<'a>(list: &'a [Json], position: usize, item: &Json) -> Option<&'a Json> {
    let at_same_position = list.get(position).filter(|other| other["name"] == item["name"]);
    at_same_position.or_else(|| list.iter().find(|other| other["name"].is_string() && other["name"] == item["name"]))
}

/// The `FieldsV1` set that picks `owned` out of `live`. An empty set stands for all of a value.
fn fields_of(owned: &Json, live: &Json) -> Json {
    match owned {
        // Applying an empty map claims the map, but none of the entries that other managers add to it.
        Json::Object(members) if members.is_empty() => json!({".": {}}),
        Json::Object(members) => {
            members.iter().map(|(name, member)| (format!("f:{name}"), fields_of(member, &live[name]))).collect()
        }
        Json::Array(items) if owned != live => {
            let selected =
                |(position, item): (usize, &Json)| (format!("v:{}", live[position]), fields_of(item, &live[position]));
            items.iter().enumerate().map(selected).collect()
        }
        _ => json!({}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apply_drops_only_the_fields_that_its_manager_no_longer_sets() {
        let mut live = json!({"metadata": {"name": "a", "labels": {"theirs": "1"}}});
        apply(&mut live, &json!({"metadata": {"labels": {"old": "1"}}, "spec": {"gone": {}, "ports": [1]}}), "us");
        apply(&mut live, &json!({"metadata": {"labels": {"new": "1"}}, "spec": {"ports": [2]}}), "us");
        assert_eq!(live["metadata"]["labels"], json!({"theirs": "1", "new": "1"}));
        assert_eq!(live["spec"], json!({"ports": [2]}));
    }

    #[test]
    fn an_apply_keeps_the_defaults_and_the_foreign_items_of_a_list() {
        let fields = json!({"f:containers": {r#"k:{"name":"app"}"#: {"f:name": {}, "f:image": {}, "f:args": {}}}});
        let mut live = json!({
            "metadata": {"managedFields": [{"manager": "us", "operation": "Apply", "fieldsV1": fields}]},
            "containers": [{"name": "app", "image": "1", "args": ["-v"], "pull": "Always"}, {"name": "theirs"}],
        });
        let manifest = json!({"containers": [{"name": "app", "image": "2"}]});
        apply(&mut live, &manifest, "us");
        assert_eq!(live["containers"], json!([{"name": "app", "image": "2", "pull": "Always"}, {"name": "theirs"}]));
        assert_eq!(
            extract(&live, &live["metadata"]["managedFields"][0]["fieldsV1"])["containers"],
            manifest["containers"]
        );
    }
}
