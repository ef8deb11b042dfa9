//! The features with which one namespace could reach every other namespace's traffic and keys.

use serde_json::Value;

use super::access;
use crate::gateway::ir::{Consumer, Rule};

pub fn of_rule(rule: &Rule) -> Option<String> {
    let has_function = rule.matches.iter().any(|matcher| matcher.conditions().function.is_some());
    let function = has_function.then(|| "filter_func runs code in the proxy".into());
    function.or_else(|| first_privilege(&access::as_plugins(rule.filters())))
}

pub fn of_consumer(consumer: &Consumer) -> Option<String> {
    let credentials = consumer.credentials.iter().map(|credential| (&credential.plugin, &credential.settings));
    first_privilege(consumer.plugins.iter().chain(credentials))
}

fn first_privilege<'a>(plugins: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Option<String> {
    plugins.into_iter().find_map(|(name, settings)| Some(format!("Plugin {name} {}", of_plugin(name, settings)?)))
}

fn of_plugin(name: &str, settings: &Value) -> Option<&'static str> {
    let runs_code = ["body-transformer", "exit-transformer", "mcp-bridge"].contains(&name)
        || ["serverless-", "ext-plugin-"].iter().any(|family| name.starts_with(family));
    let splits = settings["rules"].as_array().into_iter().flatten().filter(|_| name == "traffic-split");
    let mut shares = splits.flat_map(|rule| rule["weighted_upstreams"].as_array().into_iter().flatten());
    if runs_code {
        Some("runs code in the proxy")
    } else if name == "file-logger" {
        Some("writes to the proxy's files")
    } else if shares.any(|share| !share["upstream"].is_null() || !share["upstream_id"].is_null()) {
        Some("sends requests to upstreams of its own choice")
    } else {
        names_a_secret(settings).then_some("reads the proxy's environment or secret stores")
    }
}

fn names_a_secret(settings: &Value) -> bool {
    match settings {
        Value::String(text) => {
            ["$env://", "$secret://", "${{"].iter().any(|start| text.to_ascii_lowercase().contains(start))
        }
        Value::Array(items) => items.iter().any(names_a_secret),
        Value::Object(fields) => fields.values().any(names_a_secret),
        _ => false,
    }
}
