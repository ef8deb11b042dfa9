//! Filters as APISIX's plugins. A route has one instance of each, so filters that need the same one are merged.
//!
//! APISIX expands variables in most text, the gateway's environment among them, so all of a filter's is escaped.

use serde_json::{Map, Value, json};

use super::access;
use crate::gateway::ir::{Action, Binding, Cors, Filters, Headers, Match, NewPath, Redirect, Rule, decoded, encoded};

/// The plugins for one match, except those that depend on backends. A redirect takes its default scheme and port from
/// `binding`.
pub fn of(rule: &Rule, matcher: &Match, binding: &Binding) -> Map<String, Value> {
    let (filters, mut plugins, mut rewrite) = (rule.filters(), Map::new(), Map::new());
    let mut path = filters.path.as_ref();
    if let Action::Redirect(redirect) = &rule.action {
        let Redirect { status, host, path: new_path, https: _, port: _ } = &**redirect;
        // The `redirect` plugin cannot both keep the host and change the path, so it is given the rewritten path.
        path = new_path.as_ref();
        let (scheme, port) = redirect.scheme_and_port(binding);
        let (host, port) =
            (host.as_deref().unwrap_or("${host}"), port.map_or(String::new(), |port| format!(":{port}")));
        let rest = if path.is_some() { "${upstream_uri}" } else { "${real_request_uri}" };
        plugins.insert("redirect".into(), json!({"uri": format!("{scheme}://{host}{port}{rest}"), "ret_code": status}));
    }

    rewrite.extend(filters.host.as_ref().map(|host| ("host".into(), json!(host))));
    rewrite.extend(filters.request_headers.as_ref().map(|headers| ("headers".into(), header_changes(headers, false))));
    rewrite.extend(path.map(|path| ("regex_uri".into(), json!(substitutions(path, matcher)))));
    // Otherwise the plugin would decode and normalise what it keeps of the path.
    if !rewrite.is_empty() && !matches!(path, Some(NewPath::Whole(_))) {
        rewrite.insert("use_real_request_uri_unsafe".into(), true.into());
    }
    plugins.extend((!rewrite.is_empty()).then(|| ("proxy-rewrite".into(), rewrite.into())));
    plugins.extend(
        filters
            .response_headers
            .as_ref()
            .map(|headers| ("response-rewrite".into(), json!({"headers": header_changes(headers, true)}))),
    );
    plugins.extend(filters.cors.as_ref().map(|settings| ("cors".into(), cors(settings))));
    plugins
}

/// Adds a rule's access policies and plugins to those that its other filters and its backends need. Where both set one
/// thing, the filter's value counts.
pub fn add_policies(all: &mut Map<String, Value>, filters: &Filters) {
    for (name, settings) in &access::as_plugins(filters) {
        let merged = match (name.as_str(), all.remove(name)) {
            (_, None) => settings.clone(),
            // `fault-injection` has only one abort. The user's abort may be access control, so only a refusal of every
            // request replaces it.
            ("fault-injection", Some(needed)) if needed["abort"]["percentage"].is_null() => needed,
            ("fault-injection", Some(_)) => settings.clone(),
            (_, Some(needed)) => merged(settings.clone(), needed),
        };
        all.insert(name.clone(), merged);
    }
}

fn merged(mut from_user: Value, mut needed: Value) -> Value {
    // The user's `uri` would override the filter's new path, and `use_real_request_uri_unsafe` would override the
    // user's.
    match needed.get("regex_uri") {
        Some(_) => from_user.as_object_mut().and_then(|fields| fields.remove("uri")),
        None => needed.as_object_mut().and_then(|fields| fields.remove("use_real_request_uri_unsafe")),
    };
    // The user's entries go first, because `traffic-split` uses the first rule that matches, and the backends' rule
    // always matches.
    for list in ["/rules", "/headers/add", "/headers/remove"] {
        if let (Some(Value::Array(items)), Some(Value::Array(first))) =
            (needed.pointer_mut(list), from_user.pointer(list))
        {
            items.splice(..0, first.iter().cloned());
        }
    }
    json_patch::merge(&mut from_user, &needed);
    from_user
}

/// Answers with `status`: always, or for some of the requests, at random.
pub fn abort(status: u16, percent: Option<u64>) -> (String, Value) {
    let mut abort = json!({"http_status": status});
    percent.into_iter().for_each(|percent| abort["percentage"] = percent.into());
    ("fault-injection".into(), json!({"abort": abort}))
}

/// Keeps APISIX from expanding `text`. It has no escape for `$` and `\`, so each is written as the default of an unset
/// variable.
fn literal(text: &str) -> String {
    text.chars().map(|c| if matches!(c, '$' | '\\') { default_to(c) } else { c.into() }).collect()
}

fn default_to(c: char) -> String {
    format!("${{troupe_unset??{c}}}")
}

fn header_changes(Headers { set, add, remove }: &Headers, of_response: bool) -> Value {
    let map = |pairs: &[(Box<str>, Box<str>)]| {
        pairs.iter().map(|(name, value)| (name.to_string(), literal(value).into())).collect::<Map<_, _>>()
    };
    let line = |(name, value): &(Box<str>, Box<str>)| match value.strip_suffix('/') {
        // The schema refuses a final slash.
        Some(rest) => format!("{name}: {}{}", literal(rest), default_to('/')),
        None => format!("{name}: {}", literal(value)),
    };
    let added = if of_response { add.iter().map(line).collect() } else { Value::from(map(add)) };
    let parts = [
        ("set", !set.is_empty(), map(set).into()),
        ("add", !add.is_empty(), added),
        ("remove", !remove.is_empty(), json!(remove)),
    ];
    // APISIX refuses an empty `set`, `add` or `remove`.
    parts
        .into_iter()
        .filter(|(_, is_used, _)| *is_used)
        .map(|(name, _, part)| (name.to_owned(), part))
        .collect::<Map<_, _>>()
        .into()
}

/// Patterns, each followed by its replacement. Those for a prefix are for the request as the client wrote it.
fn substitutions(path: &NewPath, matcher: &Match) -> Vec<String> {
    const SLASH: &str = "(?:/|%2[Ff])";
    let new = match path {
        NewPath::Whole(path) => return vec![r"(?s)^.*".into(), path.replace('$', "$$")],
        NewPath::Prefix(new) => encoded(new).replace('$', "$$"),
    };
    // The prefix is removed by counting segments, because the request may percent-encode them differently from the
    // route.
    let segments = decoded(matcher.prefix()).matches('/').count();
    let old = format!("^(?:{SLASH}+(?:(?!{SLASH})[^?])++){{{segments}}}");
    vec![format!("{old}{SLASH}"), format!("{new}/"), old, if new.is_empty() { "/".into() } else { new }]
}

fn cors(Cors { origins, methods, headers, exposed, credentials, max_age }: &Cors) -> Value {
    // With credentials, browsers take `*` literally. `**` has APISIX repeat the names that the request asks for.
    let list = |names: &[Box<str>]| if names == ["*".into()] { "**".into() } else { names.join(",") };
    json!({
        // Without this filter, the plugin would answer every OPTIONS request itself.
        "_meta": {"filter": [["OR", ["request_method", "~=", "OPTIONS"], ["http_access_control_request_method", "~~", "."]]]},
        "allow_origins": "null",
        "allow_origins_by_regex": [if origins.is_empty() { "^(?!)".into() } else { origins.join("|") }],
        "allow_methods": list(methods),
        "allow_headers": list(headers),
        "expose_headers": exposed.join(","),
        "allow_credential": credentials,
        "max_age": max_age,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_loses_no_header_change_and_keeps_the_filters_path() {
        let from_user = json!({"uri": "/own", "method": "GET", "headers": {"remove": ["x-user"]}});
        let needed = json!({"regex_uri": ["^", "/new"], "headers": {"remove": ["x-debug"]}});
        let expected =
            json!({"regex_uri": ["^", "/new"], "method": "GET", "headers": {"remove": ["x-user", "x-debug"]}});
        assert_eq!(merged(from_user, needed), expected);
    }
}
