//! Matches as Envoy's route matchers.

use envoy_types::pb::envoy::config::route::v3::{
    HeaderMatcher, QueryParameterMatcher, RouteMatch, header_matcher::HeaderMatchSpecifier,
    query_parameter_matcher::QueryParameterMatchSpecifier, route_match::PathSpecifier,
};
use envoy_types::pb::envoy::r#type::matcher::v3::{RegexMatcher, StringMatcher, string_matcher::MatchPattern};

use super::pattern::{self, LENIENT_END, LENIENT_REST};
use crate::gateway::engine::xds::proto::default;
use crate::gateway::ir::{Match, Path, StringMatch};

/// A match that `refuses` its requests takes every spelling of its path, so that no client can get round it.
pub fn route_match(matcher: &Match, refuses: bool) -> RouteMatch {
    // A match with conditions is refused for Envoy.
    let Match { path, method, headers, query, conditions: _ } = matcher;
    let headers = headers.iter().map(|(name, value)| {
        let name = if &**name == "host" { ":authority" } else { name };
        match value {
            StringMatch::Exact(text) => header(name, exact(text)),
            StringMatch::Regex(text) => header(name, matching(pattern::anywhere(text))),
        }
    });
    let query = query.iter().map(|(name, value)| {
        let pattern = match value {
            StringMatch::Exact(text) => pattern::query_text(text),
            StringMatch::Regex(text) => pattern::query_regex(text).unwrap_or_default(),
        };
        let specifier = QueryParameterMatchSpecifier::StringMatch(matching(pattern));
        QueryParameterMatcher { name: name.to_string(), query_parameter_match_specifier: Some(specifier) }
    });
    RouteMatch {
        path_specifier: Some(path_specifier(path, refuses)),
        headers: method.iter().map(|method| header(":method", exact(method))).chain(headers).collect(),
        query_parameters: query.collect(),
        ..default()
    }
}

fn path_specifier(path: &Path, refuses: bool) -> PathSpecifier {
    let is_plain = |text: &str| !refuses && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"/-._~".contains(&it));
    let spelled = |text: &str, [end, lenient_end]: [&str; 2]| match refuses {
        true => PathSpecifier::SafeRegex(regex(pattern::lenient_path(text) + lenient_end)),
        false => PathSpecifier::SafeRegex(regex(pattern::path(text) + end)),
    };
    match path {
        // A rule with APISIX's URI patterns is refused for Envoy.
        Path::Fallback | Path::Uris(_) => PathSpecifier::Prefix("/".into()),
        Path::Prefix(prefix) if prefix.is_empty() => PathSpecifier::Prefix("/".into()),
        Path::Exact(path) if is_plain(path) => PathSpecifier::Path(path.to_string()),
        Path::Prefix(prefix) if is_plain(prefix) => PathSpecifier::PathSeparatedPrefix(prefix.to_string()),
        Path::Starts(start) if is_plain(start) => PathSpecifier::Prefix(start.to_string()),
        Path::Exact(path) => spelled(path, ["", LENIENT_END]),
        Path::Prefix(prefix) => spelled(prefix, ["(?:/.*)?", LENIENT_REST]),
        Path::Starts(start) => spelled(start, [".*", ".*"]),
        Path::Regex(text) => PathSpecifier::SafeRegex(regex(pattern::anywhere(text))),
        Path::Method(method) => PathSpecifier::SafeRegex(regex(format!("/[^/]+/{}", pattern::path(method)))),
    }
}

pub fn header(name: &str, value: StringMatcher) -> HeaderMatcher {
    HeaderMatcher {
        name: name.into(),
        header_match_specifier: Some(HeaderMatchSpecifier::StringMatch(value)),
        ..default()
    }
}

pub fn exact(text: &str) -> StringMatcher {
    StringMatcher { match_pattern: Some(MatchPattern::Exact(text.into())), ignore_case: false }
}

pub fn matching(pattern: String) -> StringMatcher {
    StringMatcher { match_pattern: Some(MatchPattern::SafeRegex(regex(pattern))), ignore_case: false }
}

pub fn regex(regex: String) -> RegexMatcher {
    RegexMatcher { regex, ..default() }
}
