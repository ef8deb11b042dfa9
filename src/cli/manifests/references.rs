//! Finds references to classes and parents that are not in the input. No status reports these, because the referring
//! object could belong to another controller.

use serde_json::Value as Json;
use troupe_actors::Key;

/// A warning for each class or parent that the object at `key` names, and that `is_present` does not find by kind and key.
pub fn missing_references(
    object: &Json,
    key: &Key,
    mut is_present: impl FnMut(&'static str, &Key) -> bool,
) -> Vec<String> {
    let spec = &object["spec"];
    let classes = [("GatewayClass", "gatewayClassName"), ("IngressClass", "ingressClassName")].into_iter();
    let classes = classes.filter_map(|(kind, field)| Some((kind, Key::global(spec[field].as_str()?))));
    let parents = spec["parentRefs"].as_array().into_iter().flatten().chain([&spec["parentRef"]]);
    let named = classes.chain(parents.filter_map(|parent| locate(parent, key)));
    let missing = named.filter(|(kind, key)| !is_present(kind, key));
    missing.map(|(kind, key)| format!("It names {kind} {key}, which is not in the input")).collect()
}

fn locate(parent: &Json, child: &Key) -> Option<(&'static str, Key)> {
    let kind =
        ["Gateway", "ListenerSet"].into_iter().find(|kind| parent["kind"].as_str().unwrap_or("Gateway") == *kind)?;
    Some((kind, Key::new(parent["namespace"].as_str().unwrap_or(child.namespace()), parent["name"].as_str()?)))
}
