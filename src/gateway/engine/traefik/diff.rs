//! Compares a configuration with what Traefik's API shows of the one that it is running.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::names::object_of_router;
use super::stamp::STAMP;
use crate::gateway::engine::delivery::Diff;
use crate::util::diff::{Change, Side};
use crate::util::redact;

/// Each section's name in the API, and its place in a configuration. TLS and transports are not shown.
const SECTIONS: [(&str, &str); 8] = [
    ("routers", "/http/routers"),
    ("middlewares", "/http/middlewares"),
    ("services", "/http/services"),
    ("tcpRouters", "/tcp/routers"),
    ("tcpMiddlewares", "/tcp/middlewares"),
    ("tcpServices", "/tcp/services"),
    ("udpRouters", "/udp/routers"),
    ("udpServices", "/udp/services"),
];

/// The fields that Traefik adds as defaults or as status. troupe never sets them, so they are not compared.
const ADDED: [&str; 10] = [
    "error",
    "observability",
    "passHostHeader",
    "responseForwarding",
    "ruleSyntax",
    "serverStatus",
    "status",
    "strategy",
    "usedBy",
    "using",
];

pub fn between(running: &Value, wanted: &Value) -> Diff {
    let mut changes = Diff::default();
    for (section, place) in SECTIONS {
        let [live, wanted] = [(running.get(section), "@rest"), (wanted.pointer(place), "")].map(|(items, suffix)| {
            let items = items.and_then(Value::as_object).into_iter().flatten();
            items.filter_map(|(name, item)| Some((name.strip_suffix(suffix)?, item))).collect::<BTreeMap<_, _>>()
        });
        for name in live.keys().chain(wanted.keys()).filter(|name| **name != STAMP).collect::<BTreeSet<_>>() {
            let (before, after) = (live.get(name), wanted.get(name));
            let [before, after] = match before.zip(after) {
                // A middleware is named after its content, so two with the same name are equal.
                Some(_) if section == "middlewares" => continue,
                Some((before, after)) if normalize(before) == normalize(after) => continue,
                Some((before, after)) => [before, after].map(|item| Some(normalize(item))),
                None => [before, after].map(|item| item.copied().cloned()),
            };
            if let Some((router, object)) =
                before.as_ref().zip(object_of_router(name)).filter(|_| place.ends_with("/routers"))
            {
                changes.replaced.entry(object).or_default().insert(router["rule"].as_str().unwrap_or("UDP").into());
            }
            let side = |item| Side::new(item, redact::credentials);
            changes.items.push(Change::new(
                format!("{} {name}", section.trim_end_matches('s')),
                before.map(side),
                after.map(side),
            ));
        }
    }
    changes
}

/// Removes the fields and suffixes that Traefik adds or drops, so that a sent object equals the one that is read back.
fn normalize(value: &Value) -> Value {
    let is_default = |name: &str, member: &Value| match member {
        Value::Array(items) => items.is_empty(),
        Value::Bool(flag) => !flag,
        _ => name == "options" && member == "default",
    };
    match value {
        Value::Object(members) => {
            let significant =
                members.iter().filter(|(name, member)| !ADDED.contains(&name.as_str()) && !is_default(name, member));
            significant.map(|(name, member)| (name.clone(), normalize(member))).collect()
        }
        Value::Array(items) => items.iter().map(normalize).collect(),
        Value::String(text) => text.strip_suffix("@rest").unwrap_or(text).into(),
        _ => value.clone(),
    }
}
