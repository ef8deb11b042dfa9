//! Access policies as APISIX's plugins.

use std::collections::BTreeMap;

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::gateway::ir::{
    AccessPolicy, AuthCall, ConsumerAuth, EffectiveRoute, Filters, IpRules, Policies, Rule, is_access_control,
};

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
        // APISIX takes only one of the lists.
        AccessPolicy::IpRules(both @ IpRules { allow: Some(_), deny: Some(_) }) => whitelist(vec![both]),
        AccessPolicy::IpRules(IpRules { allow, deny }) => {
            let [allow, deny] =
                [allow, deny].map(|ranges| Some(Vec::from_iter(ranges.as_ref()?.iter().map(range_text))));
            ("ip-restriction", json!({"whitelist": allow, "blacklist": deny}))
        }
        AccessPolicy::Consumer(ConsumerAuth::Password) => ("basic-auth", json!({})),
        AccessPolicy::Consumer(ConsumerAuth::Key { header }) => ("key-auth", json!({"header": header})),
        AccessPolicy::Consumer(ConsumerAuth::Token { header, query, cookie }) => {
            ("jwt-auth", json!({"header": header, "query": query, "cookie": cookie}))
        }
        AccessPolicy::ExternalAuth(external) if external.call == AuthCall::Get => {
            let settings = json!({
                "uri": external.url,
                "ssl_verify": external.verifies_tls,
                "request_headers": external.request_headers,
                "upstream_headers": external.upstream_headers,
                "client_headers": external.client_headers,
            });
            ("forward-auth", settings)
        }
        // These are refused for APISIX, but a rule is stored in this form whatever its engine.
        AccessPolicy::ExternalAuth(_)
        | AccessPolicy::BasicAuth(_)
        | AccessPolicy::ApiKey(_)
        | AccessPolicy::Jwt(_)
        | AccessPolicy::Oidc(_)
        | AccessPolicy::AnyOf(_) => ("fault-injection", json!({"abort": {"http_status": 500}})),
    }
}

/// The plugin for a rule's RoutePolicies. One route serves several bindings, so it has the policies of them all.
pub fn of_route_policies(effective: &EffectiveRoute, rule: &Rule) -> Option<(String, Value)> {
    let all: Vec<_> =
        effective.served_bindings(rule).map(|(_, binding)| effective.policies_of(rule, binding)).collect();
    if all.iter().any(Policies::is_closed) && !rule.matches.is_empty() {
        return Some(("fault-injection".into(), json!({"abort": {"http_status": effective.route.error_status()}})));
    }
    let rules: Vec<_> =
        all.iter().filter(|policies| !policies.applied.is_empty()).flat_map(Policies::ip_rules).collect();
    (!rules.is_empty()).then(|| whitelist(rules)).map(|(name, settings)| (name.into(), settings))
}

fn whitelist(rules: Vec<&IpRules>) -> (&'static str, Value) {
    ("ip-restriction", json!({"whitelist": IpRules::admitted(rules).iter().map(range_text).collect::<Value>()}))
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
