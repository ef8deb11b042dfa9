//! Finds references to classes and parents that are not in the input. No status reports these, because the referring
//! object could belong to another controller.

use std::collections::HashSet;

use serde_json::Value as Json;
use troupe_actors::{Key, Outcome};

pub struct InputObjects<'a>(HashSet<(&'a str, Key)>);

impl<'a> InputObjects<'a> {
    pub fn new(outcomes: impl Iterator<Item = &'a Outcome>) -> Self {
        Self(outcomes.map(|outcome| (outcome.kind.name(), outcome.key.clone())).collect())
    }

    /// A warning for each class or parent that an input object names and the input lacks.
    pub fn missing_references(&self, outcome: &Outcome) -> Vec<String> {
        let Some(object) = outcome.before() else { return Vec::new() };
        let spec = &object["spec"];
        let classes = [("GatewayClass", "gatewayClassName"), ("IngressClass", "ingressClassName")].into_iter();
        let classes = classes.filter_map(|(kind, field)| Some((kind, Key::global(spec[field].as_str()?))));
        let parents = spec["parentRefs"].as_array().into_iter().flatten().chain([&spec["parentRef"]]);
        let named = classes.chain(parents.filter_map(|parent| locate(parent, &outcome.key)));
        let missing = named.filter(|named| !self.0.contains(named));
        missing.map(|(kind, key)| format!("It names {kind} {key}, which is not in the input")).collect()
    }
}

fn locate(parent: &Json, child: &Key) -> Option<(&'static str, Key)> {
    let kind =
        ["Gateway", "ListenerSet"].into_iter().find(|kind| parent["kind"].as_str().unwrap_or("Gateway") == *kind)?;
    Some((kind, Key::new(parent["namespace"].as_str().unwrap_or(child.namespace()), parent["name"].as_str()?)))
}
