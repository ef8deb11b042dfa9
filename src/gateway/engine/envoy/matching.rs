//! Matches as Envoy's route matchers, and the routes that only answer what they match.

use envoy_types::pb::envoy::config::core::v3::CidrRange;
use envoy_types::pb::envoy::config::route::v3::{
    DirectResponseAction, HeaderMatcher, QueryParameterMatcher, Route, RouteMatch,
    header_matcher::HeaderMatchSpecifier, query_parameter_matcher::QueryParameterMatchSpecifier, route,
    route_match::PathSpecifier,
};
use envoy_types::pb::envoy::r#type::matcher::v3::{RegexMatcher, StringMatcher, string_matcher::MatchPattern};
use ipnet::IpNet;

use super::pattern::{self, LENIENT_END, LENIENT_REST};
use crate::gateway::engine::xds::proto::{default, uint};
use crate::gateway::ir::{Match, Path, StringMatch, is_under};

/// A match that `refuses` any requests takes every spelling of its path and method, so that no client can get round it.
pub fn route_match(matcher: &Match, refuses: bool) -> RouteMatch {
    // A match with conditions is refused for Envoy. Tests are added to each of a match's routes.
    let Match { path, method, headers, query, conditions: _, tests: _ } = matcher;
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
    let method = method.as_deref().map(|method| match method {
        _ if !refuses => exact(method),
        // Backends answer HEAD with the code for GET.
        "GET" => matching("(?i)GET|HEAD".into()),
        _ => StringMatcher { ignore_case: true, ..exact(method) },
    });
    RouteMatch {
        path_specifier: Some(path_specifier(path, refuses)),
        headers: method.into_iter().map(|method| header(":method", method)).chain(headers).collect(),
        query_parameters: query.collect(),
        ..default()
    }
}

/// Takes a match's requests as they are spelled, and HEAD with GET, since backends answer both with the same code.
pub fn route_match_with_head(matcher: &Match) -> RouteMatch {
    let mut wider = route_match(matcher, false);
    if matcher.method.as_deref() == Some("GET") {
        wider.headers[0] = header(":method", matching("GET|HEAD".into()));
    }
    wider
}

/// Takes only those of a match's requests that are under an excepted prefix, as that is spelled.
pub fn route_match_under(matcher: &Match, prefix: &str) -> RouteMatch {
    let mut narrowed = route_match(matcher, false);
    let mut also = |pattern| narrowed.headers.push(header(":path", matching(pattern)));
    // Most routes need no regular expression for it.
    match &matcher.path {
        Path::Prefix(own) if is_under(prefix, own) => {
            narrowed.path_specifier = Some(PathSpecifier::PathSeparatedPrefix(prefix.into()))
        }
        _ => also(format!("{}(?:[/?].*)?", regex_syntax::escape(prefix))),
    }
    narrowed
}

pub fn direct_response(status: u16) -> Option<route::Action> {
    Some(route::Action::DirectResponse(DirectResponseAction { status: status.into(), ..default() }))
}

/// A route that answers the requests for these paths with `status`.
pub fn answer(path: PathSpecifier, status: u16) -> Route {
    let matcher = RouteMatch { path_specifier: Some(path), ..default() };
    Route { r#match: Some(matcher), action: direct_response(status), ..default() }
}

pub fn answer_all(status: u16) -> Route {
    answer(PathSpecifier::Prefix("/".into()), status)
}

/// Matches the requests that have a cookie whose `NAME=VALUE` begins with `start`.
pub fn cookie(start: &str) -> HeaderMatcher {
    header("cookie", matching(format!("(?:.*[;,] *)?{}.*", regex_syntax::escape(start))))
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

pub fn cidr(range: &IpNet) -> CidrRange {
    CidrRange { address_prefix: range.network().to_string(), prefix_len: uint(range.prefix_len().into()) }
}
