//! Which rules Traefik can serve. Every field of a rule is named here, as one that is translated or refused.

use crate::gateway::engine::support::{check_regexes, required_extension};
use crate::gateway::ir::{Action, Filters, Match, Rule};

pub fn validate(matcher: &Match) -> Result<(), String> {
    check_regexes(matcher)?;
    let Match { headers, path: _, method: _, query: _, conditions: _ } = matcher;
    match headers.iter().any(|(name, _)| &**name == "host") {
        true => Err("matches on the Host header, which Traefik cannot do; use spec.hostnames".into()),
        false => Ok(()),
    }
}

pub fn unsupported_feature(rule: &Rule) -> Option<&'static str> {
    let Rule { action, matches: _, filters: _, hosts: _, priority: _ } = rule;
    let Filters {
        cors,
        retry,
        // These are extensions.
        access: _,
        plugins: _,
        request_headers: _,
        response_headers: _,
        host: _,
        path: _,
        mirrors: _,
        timeout_ms: _,
        // Traefik passes WebSockets on for every route.
        websocket: _,
        // Sources set `timeout_ms` in its place, for an engine without extensions.
        timeouts: _,
    } = rule.filters();
    let of_action = match action {
        // Versions after 3.7.5 can, but an older one would let the requests fall through to other routes.
        Action::Redirect(redirect) => (redirect.status > 302).then_some("a redirect status other than 301 and 302"),
        Action::Forward(_) | Action::DirectResponse => None,
    };
    let allows_any_header = cors.as_ref().filter(|cors| cors.headers == ["*".into()]);
    (required_extension(rule).or(of_action))
        .or(allows_any_header.is_some_and(|cors| cors.credentials).then_some("CORS with credentials and any header"))
        .or(retry.as_ref().map(|_| "retry"))
}
