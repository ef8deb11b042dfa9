//! The route that takes every request whose path may have another spelling, and has it routed again.

use envoy_types::pb::envoy::config::route::v3::header_matcher::HeaderMatchSpecifier;
use envoy_types::pb::envoy::config::route::v3::{FilterConfig, HeaderMatcher, Route};
use serde_json::json;

use super::original::{NORMALIZED, saved};
use super::scripts::{PATHS, metadata};
use crate::gateway::engine::envoy::matching::{answer_all, header, matching};
use crate::gateway::engine::envoy::slots;
use crate::gateway::engine::xds::proto::{any, default};
use crate::gateway::ir::ProxySettings;

/// The characters, apart from the dot, that normalizing leaves alone.
const PLAIN: &str = r"!$&'()*+,:;=@\[\]\w~-";

/// It answers 400 itself if the script fails. With `as_nginx` false, the path is normalized as Envoy would.
/// `others` are the filters, besides the slots, that a route can turn on.
pub fn normalizing_route(as_nginx: bool, settings: &ProxySettings, others: [&str; 2]) -> Route {
    let segment = format!(r"(?:\.?[{PLAIN}]|\.\.[.{PLAIN}])[.{PLAIN}]*");
    let is_plain = header(&saved("path"), matching(format!("(?:/{segment})*/?")));
    let is_new = Some(HeaderMatchSpecifier::PresentMatch(false));
    let mut route = answer_all(400);
    route.r#match.iter_mut().for_each(|matcher| {
        matcher.headers = vec![
            HeaderMatcher { invert_match: true, ..is_plain.clone() },
            HeaderMatcher { name: saved(NORMALIZED), header_match_specifier: is_new.clone(), ..default() },
        ];
    });

    // Envoy creates a request's filters for its first route, and each then reads the settings of the second.
    let names = [PATHS.0].into_iter().chain(others).map(String::from).chain(slots::names());
    let enabled = any(&FilterConfig { config: Some(default()), ..default() });
    Route {
        metadata: metadata(&json!({"as_nginx": as_nginx, "merges_slashes": settings.merge_slashes})),
        typed_per_filter_config: names.map(|name| (name, enabled.clone())).collect(),
        ..route
    }
}

/// Such a proxy takes any method, so it has to refuse those that a backend could take for another.
pub fn malformed_methods() -> Route {
    let (mut route, is_plain) = (answer_all(400), header(":method", matching("[A-Z_-]+".into())));
    route.r#match.iter_mut().for_each(|it| it.headers = vec![HeaderMatcher { invert_match: true, ..is_plain.clone() }]);
    route
}
