//! The details of a rule that follows nginx.

use super::detail::Detail;
use crate::gateway::ir::{FixedAnswer, HeaderChange, Processing};

pub fn answer(FixedAnswer { status, location, body }: &FixedAnswer) -> Detail {
    let text = location.as_ref().map_or(status.to_string(), |location| format!("{status} to {location}"));
    Detail::new(Detail::ANSWER, text, (status, location, body))
}

/// What it does besides answering. No text holds a header's value, which may be a credential.
pub fn details(processing: &Processing) -> Vec<Detail> {
    let Processing {
        proxy_protocol,
        forwarding,
        client_certificate,
        cors,
        uri,
        request_headers,
        hash_key,
        mirror,
        connection,
        error_pages,
        replacements,
        affinity_cookie,
        response_headers,
        drops_final_slash,
        answer: _,
        groups: _,
    } = processing;
    let headers = |name, direction, changes: &[HeaderChange]| {
        let names = Vec::from_iter(changes.iter().map(|change| &*change.name)).join(", ");
        (!changes.is_empty())
            .then(|| Detail::new(name, format!("{direction} header {names} by nginx's rules"), changes))
    };
    let all = [
        proxy_protocol.contains(&true).then(|| Detail::new("PROXY protocol", "PROXY protocol", proxy_protocol)),
        connection.as_ref().map(|it| {
            let text = format!("nginx's forwarded headers, and {}s between reads", it.read_seconds);
            Detail::new("nginx proxy settings", text, (it, forwarding))
        }),
        client_certificate.as_ref().map(|it| Detail::new("certificate check", "400 without a trusted certificate", it)),
        cors.as_ref().map(|it| Detail::new("CORS", format!("nginx's CORS for {}", it.origins.join(", ")), it)),
        uri.as_ref().map(|uri| Detail::new(Detail::REWRITE, format!("path rewritten to {uri}"), ())),
        headers("computed request header", "request", request_headers),
        headers("computed response header", "response", response_headers),
        hash_key.as_ref().map(|key| Detail::new("hash key", format!("pod picked by {key}"), key)),
        mirror.as_ref().map(|it| Detail::new("mirror", format!("mirrored to {}", it.host), it)),
        error_pages.as_ref().map(|it| Detail::new("error pages", format!("error pages for {:?}", it.statuses), it)),
        (!replacements.is_empty())
            .then(|| Detail::new("replacement", "replacements in redirects or cookies", replacements)),
        affinity_cookie.as_ref().map(|it| {
            Detail::new(
                "attributes from session-cookie-*",
                format!("cookie with{}", it.text.trim_start_matches(';')),
                it,
            )
        }),
        drops_final_slash.then(|| Detail::plain("final slash dropped", "final slash dropped")),
    ];
    all.into_iter().flatten().collect()
}
