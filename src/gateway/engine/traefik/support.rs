//! Which rules Traefik can serve. Every field of a rule is named here, as one that is translated or refused.

use crate::gateway::ir::{Action, Backend, Filters, Match, Path, Rule, UpstreamSettings};

pub fn validate(matcher: &Match) -> Result<(), String> {
    // Go's syntax differs from Rust's at the edges, so Traefik can still reject a pattern that passes here.
    matcher.regexes().try_for_each(|pattern| {
        let parsed = regex_syntax::ast::parse::ParserBuilder::new().octal(true).build().parse(pattern);
        parsed.map(drop).map_err(|error| format!("has an invalid regular expression, {pattern:?}: {}", error.kind()))
    })?;
    match matcher.headers.iter().any(|(name, _)| &**name == "host") {
        true => Err("matches on the Host header, which Traefik cannot do; use spec.hostnames".into()),
        false => Ok(()),
    }
}

pub fn unsupported_feature(rule: &Rule) -> Option<&'static str> {
    let Rule { matches, action, filters: _, hosts: _, priority: _ } = rule;
    let Filters {
        access,
        plugins,
        cors,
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
    if !access.is_empty() || !plugins.is_empty() {
        return Some("an APISIX plugin");
    }
    if matches.iter().any(has_extension) {
        return Some("a test in APISIX's terms");
    }
    let of_action = match action {
        Action::Forward(backends) => {
            backends.iter().any(needs_its_settings).then_some("APISIX's settings for a backend's nodes or its TLS")
        }
        // Versions after 3.7.5 can, but an older one would let the requests fall through to other routes.
        Action::Redirect(redirect) => (redirect.status > 302).then_some("a redirect status other than 301 and 302"),
        Action::DirectResponse => None,
    };
    let allows_any_header = cors.as_ref().filter(|cors| cors.headers == ["*".into()]);
    of_action
        .or(allows_any_header.is_some_and(|cors| cors.credentials).then_some("CORS with credentials and any header"))
}

fn has_extension(Match { path, conditions, method: _, headers: _, query: _ }: &Match) -> bool {
    conditions.is_some() || matches!(path, Path::Uris(_))
}

/// A backend is served without its other settings, such as retries, and its policy's status says so.
fn needs_its_settings(Backend { settings, weight: _, target: _, filters: _ }: &Backend) -> bool {
    let uses_tls = |settings: &UpstreamSettings| settings.scheme().is_some_and(|scheme| scheme.ends_with('s'));
    settings.as_deref().is_some_and(|settings| settings.name.is_some() || uses_tls(settings))
}
