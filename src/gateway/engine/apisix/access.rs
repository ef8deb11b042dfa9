//! Access policies as APISIX's plugins.

use std::collections::BTreeMap;

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::gateway::ir::{AccessPolicy, ExternalAuth, Filters, is_access_control};

/// A rule's plugins, with one for each of its access policies. A policy replaces a plugin of the same name.
pub fn as_plugins(filters: &Filters) -> BTreeMap<String, Value> {
    let mut plugins = filters.plugins.settings.clone();
    for (name, mut settings) in filters.access.iter().map(as_plugin) {
        settings.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
        plugins.insert(name.into(), settings);
    }
    plugins
}

fn as_plugin(policy: &AccessPolicy) -> (&'static str, Value) {
    match policy {
        AccessPolicy::IpRules { allow, deny } => {
            let [allow, deny] =
                [allow, deny].map(|ranges| Some(Vec::from_iter(ranges.as_ref()?.iter().map(range_text))));
            ("ip-restriction", json!({"whitelist": allow, "blacklist": deny}))
        }
        AccessPolicy::BasicAuth => ("basic-auth", json!({})),
        AccessPolicy::ApiKey { header } => ("key-auth", json!({"header": header})),
        AccessPolicy::Jwt { header, query, cookie } => {
            ("jwt-auth", json!({"header": header, "query": query, "cookie": cookie}))
        }
        AccessPolicy::ExternalAuth(ExternalAuth {
            url,
            verifies_tls,
            request_headers,
            upstream_headers,
            client_headers,
        }) => {
            let settings = json!({
                "uri": url,
                "ssl_verify": verifies_tls,
                "request_headers": request_headers,
                "upstream_headers": upstream_headers,
                "client_headers": client_headers,
            });
            ("forward-auth", settings)
        }
    }
}

fn range_text(range: &IpNet) -> String {
    if range.prefix_len() == range.max_prefix_len() { range.addr().to_string() } else { range.to_string() }
}

/// It compares plugins and not policies, since a user can write one restriction in either form. `old` must have every
/// plugin of `new`, and those that control access with the same settings.
pub fn is_as_strict(old: &Filters, new: &Filters) -> bool {
    let old = as_plugins(old);
    as_plugins(new).iter().all(|(name, new)| old.get(name).is_some_and(|old| old == new || !is_access_control(name)))
}
