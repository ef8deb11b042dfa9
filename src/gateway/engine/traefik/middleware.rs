//! Filters as Traefik's middlewares. None of these expands anything in a user's text.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::rule::METHODS;
use super::section::{ObjectName, Objects, Section, add_shared};
use crate::gateway::engine::resources::to_json;
use crate::gateway::ir::{Binding, Cors, Filters, Headers, Match, NewPath, Redirect, encoded};

/// Adds middlewares to a unit's objects. Each is named after its content, so that routes share them.
pub struct Middlewares<'a>(pub &'a mut Objects);

impl Middlewares<'_> {
    pub fn add(&mut self, middleware: Value) -> String {
        let json = to_json(&middleware);
        let name = format!("troupe-{:032x}", xxhash_rust::xxh3::xxh3_128(json.get().as_bytes()));
        add_shared(self.0, ObjectName::http(Section::Middlewares, &name), &json);
        name
    }

    pub fn remove_header(&mut self, name: &str) -> String {
        // Only the `headers` middleware can keep Traefik from adding X-Forwarded-For again.
        self.add(json!({"headers": {"customRequestHeaders": {name: ""}}}))
    }

    /// `access` runs after CORS, since a preflight has no credentials, and before any change to the request.
    pub fn of(&mut self, filters: &Filters, matcher: &Match, access: Vec<String>) -> Vec<String> {
        let of_responses = [
            filters.response_headers.as_ref().map(|changes| json!({"responseHeaderModifier": headers(changes)})),
            filters.cors.as_ref().map(cors),
        ];
        let mut names: Vec<_> = of_responses.into_iter().flatten().map(|middleware| self.add(middleware)).collect();
        names.extend(access);
        let whole = whole_path(filters.path.as_ref());
        if let Some(prefix) = self.replace_prefix(filters.path.as_ref(), matcher) {
            names.extend([prefix, self.remove_header("X-Replaced-Path")]);
        }
        if let Some(changes) = &filters.request_headers {
            names.push(self.add(json!({"requestHeaderModifier": headers(changes)})));
            let is_removed = changes.remove.contains(&"x-forwarded-for".into());
            names.extend(is_removed.then(|| self.remove_header("X-Forwarded-For")));
        }
        if filters.host.is_some() || whole.is_some() {
            names.push(self.add(json!({"URLRewrite": {"hostname": filters.host, "path": whole}})));
        }
        names
    }

    /// Adds the middlewares for a redirect. Traefik knows neither the listener's scheme nor its port, so both are
    /// always set.
    pub fn redirect(&mut self, redirect: &Redirect, matcher: &Match, binding: &Binding) -> Vec<String> {
        let Redirect { status, host, path, https: _, port: _ } = redirect;
        let (scheme, port) = redirect.scheme_and_port(binding);
        let settings = json!({
            "scheme": scheme,
            "hostname": host,
            "port": port.map_or(String::new(), |port| port.to_string()),
            "path": whole_path(path.as_ref()),
            "statusCode": status,
        });
        let prefix = self.replace_prefix(path.as_ref(), matcher);
        prefix.into_iter().chain([self.add(json!({"requestRedirect": settings}))]).collect()
    }

    /// Adds a middleware that replaces the matched prefix by a regular expression. Traefik's prefix middlewares decode
    /// the rest of the path, so `..%2F` would lead out of the new prefix.
    fn replace_prefix(&mut self, path: Option<&NewPath>, matcher: &Match) -> Option<String> {
        let Some(NewPath::Prefix(new)) = path else { return None };
        // The prefix is removed by counting segments, because the request may percent-encode them differently from the
        // route.
        let old = format!("^(?:/[^/]*){{{}}}", matcher.prefix().matches('/').count());
        let (regex, replacement) = match encoded(new).replace('$', "$$") {
            new if new.is_empty() => (old + "/?(.*)", "/${1}".into()),
            new => (old + "(.*)", new + "${1}"),
        };
        Some(self.add(json!({"replacePathRegex": {"regex": regex, "replacement": replacement}})))
    }
}

fn whole_path(path: Option<&NewPath>) -> Option<&str> {
    if let Some(NewPath::Whole(path)) = path { Some(path) } else { None }
}

fn headers(Headers { set, add, remove }: &Headers) -> Value {
    let [set, add] = [set, add].map(|pairs| pairs.iter().cloned().collect::<BTreeMap<_, _>>());
    json!({"set": set, "add": add, "remove": remove})
}

fn cors(Cors { origins, methods, headers, exposed, credentials, max_age }: &Cors) -> Value {
    // With credentials, browsers take `*` for the name of a method.
    let methods = if *credentials && *methods == ["*".into()] { json!(METHODS) } else { json!(methods) };
    json!({"headers": {
        "accessControlAllowOriginListRegex": origins,
        "accessControlAllowMethods": methods,
        "accessControlAllowHeaders": headers,
        "accessControlExposeHeaders": exposed,
        "accessControlAllowCredentials": credentials,
        "accessControlMaxAge": max_age,
        "addVaryHeader": true,
    }})
}
