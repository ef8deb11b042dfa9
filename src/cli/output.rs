//! Prepares objects for printing, with no secrets and nothing that differs from run to run, and prints.

use std::io::Write;

use serde_json::{Value as Json, json};
use troupe_actors::Outcome;

use crate::util::json::merge_patch;
use crate::util::redact;

/// An object that troupe would create, without the fields that the API server assigns.
pub fn created_object(object: &Json) -> Json {
    let mut shown = object.clone();
    let assigned = json!({"uid": null, "generation": null, "creationTimestamp": null, "managedFields": null});
    json_patch::merge(&mut shown, &json!({"metadata": assigned}));
    remove_times(&mut shown);
    hide_secrets(&mut shown);
    shown
}

pub fn hide_secrets(object: &mut Json) {
    if object["kind"] == "Secret" {
        redact::fields(object, "data");
    }
}

/// What troupe would change in an input object: its name, a merge patch, and troupe's part of its status. `None` if
/// nothing changes.
pub fn changed_object(outcome: &Outcome, before: &Json, after: &Json) -> Option<Json> {
    let mut patch = merge_patch(before, after).unwrap_or(json!({}));
    json_patch::merge(&mut patch, &json!({"status": null, "metadata": {"managedFields": null}}));
    if patch == json!({"metadata": {}}) && outcome.status().is_none() {
        return None;
    }
    let namespace = Some(outcome.key.namespace()).filter(|namespace| !namespace.is_empty());
    let metadata = json!({"name": outcome.key.name(), "namespace": namespace});
    let name = json!({"apiVersion": after["apiVersion"], "kind": after["kind"], "metadata": metadata, "status": outcome.status()});
    json_patch::merge(&mut patch, &name);
    Some(created_object(&patch))
}

pub fn remove_times(value: &mut Json) {
    match value {
        Json::Object(members) => {
            members.retain(|name, _| name != "lastTransitionTime");
            members.values_mut().for_each(remove_times);
        }
        Json::Array(items) => items.iter_mut().for_each(remove_times),
        _ => {}
    }
}

/// Replaces each value that differs in a `second` run with `(unknown)`. Such a value comes from the clock or from a new
/// key.
pub fn hide_unstable_values(value: &mut Json, second: &Json) {
    match value {
        Json::Object(members) => {
            members.iter_mut().for_each(|(name, member)| hide_unstable_values(member, &second[name]))
        }
        Json::Array(items) => {
            items.iter_mut().enumerate().for_each(|(position, item)| hide_unstable_values(item, &second[position]))
        }
        _ if value != second => *value = "(unknown)".into(),
        _ => {}
    }
}

pub fn print(text: &[u8]) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text) {
        // The reader, such as `head`, has closed the pipe, which is no error.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
