//! JSON merge patches (RFC 7386).

use serde_json::{Map, Value as Json};

/// `base` after the merge patch `patch`, in which a null removes a field.
pub fn merged(mut base: Json, patch: Json) -> Json {
    json_patch::merge(&mut base, &patch);
    base
}

/// The merge patch that turns `live` into `desired`, if they differ.
pub fn merge_patch(live: &Json, desired: &Json) -> Option<Json> {
    let (Some(live), Some(desired)) = (live.as_object(), desired.as_object()) else {
        return (live != desired).then(|| desired.clone());
    };
    let member = |members: &Map<String, Json>, name| members.get(name).cloned().unwrap_or_default();
    let names = live.keys().chain(desired.keys());
    let patch: Map<_, _> = names
        .filter_map(|name| Some((name.clone(), merge_patch(&member(live, name), &member(desired, name))?)))
        .collect();
    (!patch.is_empty()).then(|| patch.into())
}
