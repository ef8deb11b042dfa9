//! Which rules Traefik can serve. Every field of a rule is named here, as one that is translated or refused.

use crate::gateway::engine::support::{check_regexes, required_extension, required_processing};
use crate::gateway::ir::{
    AccessPolicy, Action, AuthCall, ExternalAuth, Filters, Match, Policy, ProxySettings, Rule, SessionAffinity,
};

pub fn validate(matcher: &Match) -> Result<(), String> {
    check_regexes(matcher)?;
    let Match { headers, path: _, method: _, query: _, conditions: _, tests: _ } = matcher;
    match headers.iter().any(|(name, _)| &**name == "host") {
        true => Err("matches on the Host header, which Traefik cannot do; use spec.hostnames".into()),
        false => Ok(()),
    }
}

pub fn unsupported_feature(rule: &Rule) -> Option<&'static str> {
    let Rule { action, matches: _, filters: _, hosts: _, priority: _, name: _ } = rule;
    let Filters {
        cors,
        retry,
        access,
        session_affinity,
        // These are refused below.
        plugins: _,
        processing: _,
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
    (required_extension(rule).or(required_processing(rule)).or(of_action))
        .or(allows_any_header.is_some_and(|cors| cors.credentials).then_some("CORS with credentials and any header"))
        .or(retry.as_ref().map(|_| "retry"))
        .or(access.iter().find_map(unsupported_access))
        .or(session_affinity.as_ref().and_then(unsupported_affinity))
}

pub fn unsupported_policy(policy: &Policy, settings: &ProxySettings) -> Option<&'static str> {
    // Traefik starts its counts afresh with each configuration, and buffers a body in order to limit it or send it again.
    let of_tuning = policy.tuning.names().find(|name| *name != "sessionAffinity");
    let has_ip_rules = policy.access.iter().any(|access| matches!(access, AccessPolicy::IpRules(_)));
    (policy.access.iter().find_map(unsupported_access).or(of_tuning))
        .or(policy.tuning.session_affinity.as_ref().and_then(unsupported_affinity))
        .or((has_ip_rules && hides_clients(settings)).then_some("clients behind trustedProxies without proxyProtocol"))
}

/// Traefik's allow list goes by either the connection or X-Forwarded-For, whoever has sent the request.
pub fn hides_clients(settings: &ProxySettings) -> bool {
    !settings.trusted_proxies.is_empty() && !settings.proxy_protocol
}

fn unsupported_access(access: &AccessPolicy) -> Option<&'static str> {
    match access {
        AccessPolicy::BasicAuth(basic) if basic.users.0.values().any(|hash| hash.is_nginx_only()) => {
            Some("a {PLAIN} or {SSHA} password")
        }
        AccessPolicy::IpRules(_) | AccessPolicy::BasicAuth(_) => None,
        AccessPolicy::ExternalAuth(external) => unsupported_external_auth(external),
        AccessPolicy::Consumer(_)
        | AccessPolicy::ApiKey(_)
        | AccessPolicy::Jwt(_)
        | AccessPolicy::Oidc(_)
        | AccessPolicy::AnyOf(_) => Some(access.name()),
    }
}

fn unsupported_external_auth(external: &ExternalAuth) -> Option<&'static str> {
    let ExternalAuth {
        server,
        call,
        client_headers,
        admitted_client_headers,
        sign_in,
        timeout,
        subrequest,
        // Only Gateway API's filter has these two.
        copies_all_headers: _,
        max_body_bytes: _,
        url: _,
        verifies_tls: _,
        request_headers: _,
        upstream_headers: _,
    } = external;
    let is_tls_to_service = server.as_ref().is_some_and(|it| it.service().is_some() && it.upstream.uses_tls());
    let lacking = [
        (*call == AuthCall::Grpc, "externalAuth over gRPC"),
        (*call == AuthCall::Prefixed, "the filter ExternalAuth"),
        (client_headers.is_some() || !admitted_client_headers.is_empty(), "externalAuth.clientHeaders"),
        (sign_in.is_some(), "externalAuth.signIn"),
        (timeout.is_some(), "externalAuth.timeout"),
        (subrequest.is_some(), "auth-url"),
        (is_tls_to_service, "externalAuth with TLS to a Service"),
    ];
    lacking.into_iter().find_map(|(is_used, name)| is_used.then_some(name))
}

fn unsupported_affinity(affinity: &SessionAffinity) -> Option<&'static str> {
    (!matches!(affinity, SessionAffinity::Cookie { .. })).then_some("session affinity other than by a cookie")
}
