//! The parts of a request as the client sent them. They are saved in headers before Envoy changes them.

use envoy_types::pb::envoy::config::common::mutation_rules::v3::header_mutation::{Action, RemoveOnMatch};
use envoy_types::pb::envoy::config::route::v3::HeaderMatcher;
use envoy_types::pb::envoy::r#type::matcher::v3::{StringMatcher, string_matcher::MatchPattern};

use crate::gateway::engine::envoy::headers::{OVERWRITE, formatted};
use crate::gateway::engine::envoy::matching::{header, matching};
use crate::gateway::ir::{RequestPart, Test};

/// `shared.lua` has these names too.
const PREFIX: &str = "x-troupe-original-";
const HEADERS: [&str; 5] =
    ["x-forwarded-for", "x-forwarded-host", "x-forwarded-port", "x-forwarded-proto", "x-request-id"];
const OTHERS: [(&str, &str); 3] =
    [("uri", "%REQ(:PATH)%"), ("path", "%PATH(NQ:PATH)%"), ("port", "%DOWNSTREAM_LOCAL_PORT%")];
/// `paths.lua` sets this one, and puts the new path under `path`.
pub const NORMALIZED: &str = "normalized";

pub fn saved(name: &str) -> String {
    [PREFIX, name].concat()
}

pub fn save_headers() -> Vec<Action> {
    let prefix = StringMatcher { match_pattern: Some(MatchPattern::Prefix(PREFIX.into())), ignore_case: false };
    let formats = HEADERS.map(|name| (name, format!("%REQ({name})%"))).into_iter();
    let formats = formats.chain(OTHERS.map(|(name, format)| (name, format.into())));
    let copies = formats.map(|(name, format)| Action::Append(formatted(&saved(name), &format, OVERWRITE)));
    [Action::RemoveOnMatch(RemoveOnMatch { key_matcher: Some(prefix) })].into_iter().chain(copies).collect()
}

/// The headers that no backend is sent.
pub fn internal_headers() -> Vec<String> {
    HEADERS
        .into_iter()
        .chain(OTHERS.map(|(name, _)| name))
        .chain([NORMALIZED])
        .map(saved)
        .chain(["x-envoy-external-address".into()])
        .collect()
}

/// The header that holds a part of the request.
pub fn header_of(part: &RequestPart) -> String {
    match part {
        RequestPart::Path => saved("path"),
        RequestPart::Uri => saved("uri"),
        RequestPart::Port => saved("port"),
        RequestPart::Method => ":method".into(),
        RequestPart::ForwardedScheme => "x-forwarded-proto".into(),
        RequestPart::Header(name) if name == "host" => ":authority".into(),
        RequestPart::Header(name) if HEADERS.contains(&&**name) => saved(name),
        RequestPart::Header(name) => name.clone(),
    }
}

pub fn header_matcher(Test { on, pattern, is_negated }: &Test) -> HeaderMatcher {
    // A dot would not match a byte that is not UTF-8, and a client could add one to get round a test.
    let matcher = header(&header_of(on), matching(format!(r"\C*(?:{pattern})\C*")));
    HeaderMatcher { invert_match: *is_negated, treat_missing_header_as_empty: true, ..matcher }
}
