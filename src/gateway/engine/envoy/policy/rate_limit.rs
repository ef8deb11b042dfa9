//! Rate limits. Each policy's counts are kept by a listener inside the proxy, which its routes ask.
//!
//! A filter on the route would count each port apart, and would start afresh whenever any route on the port changed.

use envoy_types::pb::envoy::config::core::v3::{HeaderValue, RuntimeFractionalPercent};
use envoy_types::pb::envoy::config::listener::v3::{FilterChain, Listener, listener::ListenerSpecifier};
use envoy_types::pb::envoy::config::route::v3::rate_limit::action::{self, ActionSpecifier};
use envoy_types::pb::envoy::config::route::v3::{self as route, RouteConfiguration, VirtualHost, rate_limit::Action};
use envoy_types::pb::envoy::extensions::common::ratelimit::v3::{
    LocalRateLimitDescriptor, rate_limit_descriptor::Entry,
};
use envoy_types::pb::envoy::extensions::filters::http::ext_authz::v3::{ExtAuthz, HttpService, ext_authz::Services};
use envoy_types::pb::envoy::extensions::filters::http::{local_ratelimit::v3::LocalRateLimit, router::v3::Router};
use envoy_types::pb::envoy::extensions::filters::network::http_connection_manager::v3::{
    HttpConnectionManager, http_connection_manager::RouteSpecifier,
};
use envoy_types::pb::envoy::r#type::matcher::v3::metadata_matcher::{PathSegment, path_segment::Segment};
use envoy_types::pb::envoy::r#type::matcher::v3::{MetadataMatcher, ValueMatcher, value_matcher::MatchPattern};
use envoy_types::pb::envoy::r#type::v3::{FractionalPercent, TokenBucket};
use envoy_types::pb::google::protobuf::Any;
use xxhash_rust::xxh3::xxh3_64;

use super::clients;
use super::external_auth::{DEFAULT_TIMEOUT, http_service};
use crate::gateway::engine::envoy::cluster::Clusters;
use crate::gateway::engine::envoy::headers::{OVERWRITE, literal};
use crate::gateway::engine::envoy::matching::{answer_all, exact, header, matching};
use crate::gateway::engine::xds::INTERNAL_LISTENER;
use crate::gateway::engine::xds::proto::{any, boolean, default, duration, http_filter, network_filter, uint};
use crate::gateway::ir::{ClientLimits, IpRules, Policy, RateLimit, RateLimitKey};

const KEY_HEADER: &str = "troupe-key";
/// Only so much of a header's value counts, which bounds the memory that clients can take.
const MAX_KEY_BYTES: usize = 2048;
/// One IPv6 client has a whole network of addresses.
const IPV6_PREFIX_LENGTH: u32 = 64;

/// An edited limit gets a new listener, since a changed one would go on serving its open connections as before.
fn name(policy: &Policy, limit: &RateLimit) -> String {
    let identity = format!("{} {limit:?} {:?}", policy.origin, status(policy));
    format!("{INTERNAL_LISTENER}{:016x}", xxh3_64(identity.as_bytes()))
}

/// The status that a client beyond the limit gets in place of 429.
fn status(policy: &Policy) -> Option<u16> {
    policy.tuning.client_limits.as_ref().map(|limits| limits.rate_status)
}

/// The filters for the rates of a policy's client limits.
pub fn client_filters(policy: &Policy, limits: &ClientLimits, clusters: &mut Clusters<'_>) -> Vec<Any> {
    let exempt = IpRules { allow: Some(limits.exempt.clone()), deny: None };
    let marking = (!limits.exempt.is_empty()).then(|| clients::marking("exempt_", &exempt));
    let is_counted = marking.as_ref().map(|_| MetadataMatcher {
        filter: "envoy.filters.http.rbac".into(),
        path: vec![PathSegment { segment: Some(Segment::Key("exempt_shadow_engine_result".into())) }],
        value: Some(ValueMatcher { match_pattern: Some(MatchPattern::StringMatch(exact("allowed"))) }),
        invert: true,
    });
    let each = limits.rates.iter().map(|limit| {
        any(&ExtAuthz { filter_enabled_metadata: is_counted.clone(), ..question(policy, limit, "", clusters) })
    });
    marking.into_iter().chain(each).collect()
}

/// The filter that asks for the route called `route_name`.
pub fn filter(policy: &Policy, limit: &RateLimit, route_name: &str, clusters: &mut Clusters<'_>) -> Any {
    any(&question(policy, limit, route_name, clusters))
}

fn question(policy: &Policy, limit: &RateLimit, route_name: &str, clusters: &mut Clusters<'_>) -> ExtAuthz {
    let name = name(policy, limit);
    clusters.internal(&name);
    let key = match &limit.key {
        RateLimitKey::ClientAddress => None,
        RateLimitKey::Header(name) => Some(format!("%REQ({name}):{MAX_KEY_BYTES}%")),
        RateLimitKey::Route => Some(route_name.replace('%', "%%")),
    };
    let address = ("x-forwarded-for", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%".into());
    let headers = [address].into_iter().chain(key.map(|key| (KEY_HEADER, key)));
    let headers = headers.map(|(name, value)| HeaderValue { key: name.into(), value, ..default() }).collect();
    let service = HttpService { path_override: "/".into(), ..http_service(&name, DEFAULT_TIMEOUT, headers) };
    // The listener is replaced a moment before the routes are, and closed first when the proxy stops.
    ExtAuthz { services: Some(Services::HttpService(service)), failure_mode_allow: true, ..default() }
}

pub fn listeners(policy: &Policy) -> impl Iterator<Item = Listener> {
    let of_clients = policy.tuning.client_limits.iter().flat_map(|limits| &limits.rates);
    policy.tuning.rate_limit.iter().chain(of_clients).map(|limit| listener(policy, limit))
}

fn listener(policy: &Policy, limit: &RateLimit) -> Listener {
    // The filter that asks takes a 5xx for a failure, so a script puts this status in place afterwards.
    let status = status(policy).map(|status| literal("x-troupe-status", &status.to_string(), OVERWRITE));
    let counts = LocalRateLimit { response_headers_to_add: Vec::from_iter(status), ..counts(limit) };
    let host =
        VirtualHost { name: "counts".into(), domains: vec!["*".into()], routes: vec![answer_all(200)], ..default() };
    let manager = HttpConnectionManager {
        stat_prefix: "rate-limits".into(),
        route_specifier: Some(RouteSpecifier::RouteConfig(RouteConfiguration {
            virtual_hosts: vec![host],
            ..default()
        })),
        http_filters: vec![http_filter("limit", &counts), http_filter("router", &Router::default())],
        generate_request_id: boolean(false),
        // The client's Authorization header comes along, and must not get a request refused that the port has taken.
        max_request_headers_kb: uint(8192),
        ..default()
    };
    Listener {
        name: name(policy, limit),
        stat_prefix: "rate-limits".into(),
        listener_specifier: Some(ListenerSpecifier::InternalListener(default())),
        filter_chains: vec![FilterChain { filters: vec![network_filter("http", &manager)], ..default() }],
        ..default()
    }
}

/// Counts by the key if there is one, and otherwise by the address.
fn counts(RateLimit { requests, per, key: _ }: &RateLimit) -> LocalRateLimit {
    let by_key = action::RequestHeaders { header_name: KEY_HEADER.into(), descriptor_key: "key".into(), ..default() };
    let has_no_key = action::HeaderValueMatch {
        descriptor_value: "none".into(),
        descriptor_key: "key".into(),
        expect_match: boolean(false),
        headers: vec![header(KEY_HEADER, matching(r"\C+".into()))],
        ..default()
    };
    let by_address =
        action::MaskedRemoteAddress { v4_prefix_mask_len: uint(32), v6_prefix_mask_len: uint(IPV6_PREFIX_LENGTH) };
    let ways = [
        (vec!["key"], vec![ActionSpecifier::RequestHeaders(by_key)]),
        (
            vec!["key", "masked_remote_address"],
            vec![ActionSpecifier::HeaderValueMatch(has_no_key), ActionSpecifier::MaskedRemoteAddress(by_address)],
        ),
    ];
    let bucket = TokenBucket { max_tokens: *requests, tokens_per_fill: uint(*requests), fill_interval: duration(*per) };
    let each = ways.into_iter().map(|(keys, actions)| {
        // An entry with no value stands for a count for each value.
        let entries = keys.into_iter().map(|key| Entry { key: key.into(), value: String::new() }).collect();
        let actions = actions.into_iter().map(|action| Action { action_specifier: Some(action) }).collect();
        (
            LocalRateLimitDescriptor { entries, token_bucket: Some(bucket), ..default() },
            route::RateLimit { actions, ..default() },
        )
    });
    let (descriptors, rate_limits) = each.unzip();
    let always = RuntimeFractionalPercent {
        default_value: Some(FractionalPercent { numerator: 100, ..default() }),
        ..default()
    };
    LocalRateLimit {
        stat_prefix: "http".into(),
        filter_enabled: Some(always.clone()),
        filter_enforced: Some(always),
        descriptors,
        rate_limits,
        always_consume_default_token_bucket: boolean(false),
        max_dynamic_descriptors: uint(RateLimit::MAX_KEYS),
        enable_retry_after_header: true,
        ..default()
    }
}
