//! Which rules APISIX can serve. Every field of a rule is named here, as one that is translated or refused.

use serde_json::Value;

use super::item::SIZE_LIMIT;
use super::{matching, plugins};
use crate::gateway::engine::support::required_processing;
use crate::gateway::ir::{
    AccessPolicy, Action, AttachedPolicy, AuthCall, Backend, Binding, Filters, NewPath, PolicyScope, Rule, Transport,
};

pub fn validate(rule: &Rule) -> Result<(), String> {
    match rule.matches.len() * filter_size(rule) {
        size if size > SIZE_LIMIT => {
            Err(format!("would take {} KiB in APISIX, where each match repeats its filters", size >> 10))
        }
        _ => rule.matches.iter().try_for_each(matching::check),
    }
}

/// About how many bytes a rule's filters take in each of its routes.
fn filter_size(rule: &Rule) -> usize {
    let Some(matcher) = rule.matches.first().filter(|_| rule.filters.is_some()) else { return 0 };
    let any_binding = Binding { hostname: None, port: 80, transport: Transport::Http };
    let mut all = plugins::of(rule, matcher, &any_binding);
    plugins::add_policies(&mut all, rule.filters());
    Value::from(all).to_string().len()
}

pub fn unsupported_feature(rule: &Rule) -> Option<&'static str> {
    let Rule { action, matches: _, filters: _, hosts: _, priority: _, name: _ } = rule;
    let Filters {
        request_headers,
        response_headers,
        path,
        mirrors,
        retry,
        access,
        session_affinity,
        host: _,
        cors: _,
        timeout_ms: _,
        websocket: _,
        plugins: _,
        timeouts: _,
        // This is refused below.
        processing: _,
    } = rule.filters();
    let (backends, redirect_path) = match action {
        Action::Forward(backends) => (&backends[..], None),
        Action::Redirect(redirect) => (&[][..], redirect.path.as_ref()),
        Action::DirectResponse => (&[][..], None),
    };
    let mut paths = path.iter().chain(redirect_path);
    let mut added = response_headers.iter().flat_map(|headers| &headers.add);
    let mut written = request_headers.iter().chain(response_headers).flat_map(|it| it.add.iter().chain(&it.set));
    if let Some(feature) = required_processing(rule) {
        Some(feature)
    } else if mirrors.len() > 1 {
        Some("several mirrors")
    } else if retry.is_some() {
        Some("retry")
    } else if session_affinity.is_some() {
        Some("sessionPersistence")
    } else if access.iter().any(|it| matches!(it, AccessPolicy::ExternalAuth(it) if it.call != AuthCall::Get)) {
        Some("the filter ExternalAuth")
    } else if backends.iter().any(|Backend { filters, weight: _, target: _, settings: _ }| filters.is_some()) {
        Some("a filter on a backend")
    } else if added.any(|(_, value)| value.contains(':')) {
        Some("a colon in a response header that is added, not set")
    } else if paths.any(|(NewPath::Whole(path) | NewPath::Prefix(path))| path.contains('?')) {
        Some("a question mark in a new path")
    } else {
        written.any(|(name, _)| name.contains('$')).then_some("a dollar sign in a header's name")
    }
}

/// APISIX's plugins for the other parts need consumers, count by route, or buffer a body.
pub fn unsupported_policy(AttachedPolicy { policy, scope }: &AttachedPolicy) -> Option<&'static str> {
    let of_access = policy.access.iter().find(|access| !matches!(access, AccessPolicy::IpRules(_)));
    (of_access.map(AccessPolicy::name).or(policy.tuning.names().next()))
        .or(policy.except_paths.first().map(|_| "exceptPaths"))
        // One route serves all of a rule's listeners.
        .or(matches!(scope, PolicyScope::Listener(_)).then_some("a policy for one listener"))
}
