//! One match of a rule, as Envoy's routes.

use std::time::Duration;

use envoy_types::pb::envoy::config::core::v3::RuntimeFractionalPercent;
use envoy_types::pb::envoy::config::route::v3::redirect_action::{
    PathRewriteSpecifier, RedirectResponseCode, SchemeRewriteSpecifier,
};
use envoy_types::pb::envoy::config::route::v3::route_action::{
    ClusterNotFoundResponseCode, ClusterSpecifier, HostRewriteSpecifier, RequestMirrorPolicy, UpgradeConfig,
};
use envoy_types::pb::envoy::config::route::v3::{
    DirectResponseAction, RedirectAction, RetryPolicy, Route, RouteAction, WeightedCluster, retry_policy, route,
    weighted_cluster::ClusterWeight,
};
use envoy_types::pb::envoy::extensions::filters::http::cors::v3::CorsPolicy;
use envoy_types::pb::envoy::extensions::filters::http::lua::v3::{LuaPerRoute, lua_per_route};
use envoy_types::pb::envoy::extensions::retry::host::previous_hosts::v3::PreviousHostsPredicate;
use envoy_types::pb::envoy::r#type::matcher::v3::RegexMatchAndSubstitute;
use envoy_types::pb::envoy::r#type::v3::{FractionalPercent, fractional_percent::DenominatorType};
use envoy_types::pb::google::protobuf::UInt64Value;

use super::balancing::Balancing;
use super::cluster::{ClusterOptions, Clusters, HttpVersion};
use super::connection_manager::{CORS_FILTER, IDLE_TIMEOUT, LUA_FILTER};
use super::headers::{APPEND, header_changes, literal};
use super::matching::{
    direct_response, header, matching, regex, route_match, route_match_under, route_match_with_head,
};
use super::nginx::{Plan, UPGRADES, mirror_script};
use super::policy::{GatewayPolicies, affinity};
use crate::gateway::engine::xds::proto::{any, boolean, default, duration, inline, uint};
use crate::gateway::ir::{
    self, Action, Backend, BackendConnection, Binding, Cors, Filters, FixedAnswer, Match, Mirror, NewPath, Policies,
    RankedMatch, Redirect, Retry, RouteProtocol, Semantics, SessionCookies, Transport, encoded,
};

/// No cluster has this name, so a backend's share that is sent there gets the route's error status.
const INVALID_BACKEND: &str = "invalid-backend";
/// Envoy tries again in these cases only while the backend has seen nothing of the request, so any method is safe.
const UNSENT: &str = "connect-failure,refused-stream,reset-before-request";
const CONNECT_RETRIES: u32 = 4;
/// How much of a body is kept for a route that asks for retries. For others it is only a connection's buffer.
const RETRIED_BODY_BYTES: u64 = 1 << 20;
/// A redirect would otherwise keep a port that the client had put in its Host header.
const DROP_PORT: &str = r#"function envoy_on_request(request)
  request:headers():replace(":authority", (request:headers():get(":authority"):gsub(":%d+$", "")))
end"#;

/// The name of all of an object's routes, in the access log and in a rejection.
pub fn name(route: &ir::Route) -> String {
    format!("{}/{}", route.origin.kind, route.origin.key)
}

/// Where a match is served.
pub struct Place<'a> {
    pub binding: &'a Binding,
    /// The virtual host's name, if that is an exact one.
    pub host: Option<&'a str>,
    /// Whether another route there would serve a request that this one refuses.
    pub can_be_bypassed: bool,
    pub cookies: &'a SessionCookies<'a>,
    pub gateway_policies: &'a GatewayPolicies,
}

/// Translates those of a match's requests that have these `policies`.
pub fn translate(
    ranked: &RankedMatch<'_>,
    policies: &Policies<'_>,
    place: &Place<'_>,
    clusters: &mut Clusters<'_>,
) -> Vec<Route> {
    let RankedMatch { effective, rule, matcher, position: _ } = *ranked;
    let Filters {
        request_headers,
        response_headers,
        cors,
        processing,
        // These are among `policies`.
        access: _,
        retry: _,
        session_affinity: _,
        // `forward` translates these.
        host: _,
        path: _,
        mirrors: _,
        timeout_ms: _,
        // A rule with these is refused for Envoy.
        plugins: _,
        // Envoy passes WebSockets on for every route.
        websocket: _,
        // Sources set `timeout_ms` in its place, for an engine without extensions.
        timeouts: _,
    } = rule.filters();
    let (request_headers_to_add, request_headers_to_remove) = header_changes(request_headers.as_ref());
    let (mut response_headers_to_add, response_headers_to_remove) = header_changes(response_headers.as_ref());
    response_headers_to_add.extend(cors.as_ref().map(|_| literal("vary", "Origin", APPEND)));
    let name = name(&effective.route);
    let is_refused = rule.action == Action::DirectResponse || policies.is_closed();
    let mut route = Route {
        // Envoy splits the names of its statistics at dots.
        stat_prefix: if clusters.config.data_plane.settings.route_metrics { name.replace('.', "_") } else { default() },
        name,
        r#match: Some(match policies.prefix {
            Some(prefix) => route_match_under(matcher, prefix),
            None if place.can_be_bypassed && rule.action != Action::DirectResponse => route_match_with_head(matcher),
            None => route_match(matcher, rule.action == Action::DirectResponse),
        }),
        request_headers_to_add,
        request_headers_to_remove,
        response_headers_to_add,
        response_headers_to_remove,
        request_body_buffer_limit: policies.retry().map(|_| UInt64Value { value: RETRIED_BODY_BYTES }),
        typed_per_filter_config: cors.iter().map(|cors| (CORS_FILTER.into(), any(&cors_policy(cors)))).collect(),
        ..default()
    };
    if is_refused {
        place.gateway_policies.opt_out(&mut route);
        return vec![Route { action: direct_response(effective.route.error_status()), ..route }];
    }
    let plan = processing.as_deref().map(|processing| Plan {
        processing,
        filters: rule.filters(),
        policies,
        binding: place.binding,
    });
    // nginx's cookies are told apart by their paths.
    let affinity = policies
        .session_affinity()
        .map(|it| if plan.is_some() { it.clone() } else { place.cookies.for_rule(it, rule) });
    let session = affinity.as_ref().and_then(|it| affinity::filter(it, place.binding.transport == Transport::Https));
    let first = plan.as_ref().map(Plan::filters).unwrap_or_default();
    place.gateway_policies.apply(&mut route, policies, (first, session), clusters);
    plan.iter().for_each(|plan| plan.apply(&mut route, clusters));
    if let Some(FixedAnswer { status, body, location: _ }) = processing.as_ref().and_then(|it| it.answer.as_ref()) {
        let answer =
            DirectResponseAction { status: (*status).into(), body: body.as_deref().and_then(inline), ..default() };
        return vec![Route { action: Some(route::Action::DirectResponse(answer)), ..route }];
    }
    let backends = effective.weighted_backends(rule);
    match &rule.action {
        Action::Redirect(to) => vec![redirect(route, to, matcher, place)],
        Action::Forward(_) if backends.iter().any(|backend| backend.to.is_some()) => {
            let [usual, upgrades] = [false, true].map(|is_upgrade| forward(ranked, policies, is_upgrade, clusters));
            // HTTP/2 has no upgrades, so they need a cluster that speaks HTTP/1.1.
            let upgrades = (upgrades != usual).then(|| {
                let mut route = Route { action: Some(route::Action::Route(upgrades)), ..route.clone() };
                route.r#match.iter_mut().for_each(|it| it.headers.push(header("upgrade", matching(".+".into()))));
                route
            });
            let routes = upgrades.into_iter().chain([Route { action: Some(route::Action::Route(usual)), ..route }]);
            match &affinity {
                Some(affinity) => routes.flat_map(|route| affinity::routes(route, affinity, &backends)).collect(),
                None => routes.collect(),
            }
        }
        Action::Forward(_) | Action::DirectResponse => {
            vec![Route { action: direct_response(effective.route.error_status()), ..route }]
        }
    }
}

/// What every route does unless it has retries of its own: it tries another pod when one cannot be reached.
pub fn default_retries() -> RetryPolicy {
    let config_type = retry_policy::retry_host_predicate::ConfigType::TypedConfig(any(&PreviousHostsPredicate {}));
    let other_pods = retry_policy::RetryHostPredicate { name: "previous_hosts".into(), config_type: Some(config_type) };
    RetryPolicy {
        retry_on: UNSENT.into(),
        num_retries: uint(CONNECT_RETRIES),
        retry_host_predicate: vec![other_pods],
        host_selection_retry_max_attempts: CONNECT_RETRIES.into(),
        ..default()
    }
}

fn forward(
    ranked: &RankedMatch<'_>,
    policies: &Policies<'_>,
    is_upgrade: bool,
    clusters: &mut Clusters<'_>,
) -> RouteAction {
    let (effective, rule, filters) = (ranked.effective, ranked.rule, ranked.rule.filters());
    // Wildcards are the virtual host's concern. Ports and backend TLS are resolved already, and no route is native.
    let Semantics { protocol, wildcard: _, ports: _, uses_backend_tls: _, is_native: _, follows_nginx: _ } =
        effective.route.semantics;
    let connection = rule.processing().and_then(|processing| processing.connection.as_ref());
    let version = match protocol {
        RouteProtocol::Grpc => HttpVersion::Http2,
        _ if is_upgrade || connection.is_some_and(|it| it.is_http1) => HttpVersion::Http1,
        _ => HttpVersion::AsBackendAsks,
    };
    let limits = connection.map(|it| (it.connect_seconds, it.max_response_header_kib));
    let options = ClusterOptions { balancing: Balancing::of(policies), limits, ..default() };
    let shares = effective.weighted_backends(rule).into_iter().map(|backend| {
        let Backend { filters, weight: _, target: _, settings: _ } = &rule.backends()[backend.position];
        let filters = filters.as_deref().unwrap_or(Filters::NONE);
        let (request_headers_to_add, request_headers_to_remove) = header_changes(filters.request_headers.as_ref());
        let (response_headers_to_add, response_headers_to_remove) = header_changes(filters.response_headers.as_ref());
        ClusterWeight {
            name: backend
                .to
                .map_or(INVALID_BACKEND.into(), |(target, to)| clusters.http(target, to, version, &options)),
            weight: uint(backend.weight.try_into().unwrap_or(u32::MAX)),
            request_headers_to_add,
            request_headers_to_remove,
            response_headers_to_add,
            response_headers_to_remove,
            ..default()
        }
    });
    let cluster_specifier = match &shares.collect::<Vec<_>>()[..] {
        [only] if rule.backends().iter().all(|it| it.filters.is_none()) => ClusterSpecifier::Cluster(only.name.clone()),
        shares => ClusterSpecifier::WeightedClusters(WeightedCluster { clusters: shares.into(), ..default() }),
    };
    let mirrors = filters.mirrors.iter().filter_map(|Mirror { target, share }| {
        let million = FractionalPercent {
            numerator: (share * 1e6).round().max(1.0) as u32,
            denominator: DenominatorType::Million.into(),
        };
        Some(RequestMirrorPolicy {
            cluster: clusters.http(target, effective.upstream(target)?, version, &default()),
            runtime_fraction: Some(RuntimeFractionalPercent { default_value: Some(million), ..default() }),
            disable_shadow_host_suffix_append: true,
            ..default()
        })
    });
    let mut request_mirror_policies: Vec<_> = mirrors.collect();
    request_mirror_policies.extend(rule.processing().and_then(|it| it.mirror.as_ref()).map(|mirror| {
        RequestMirrorPolicy {
            cluster: clusters.server(&mirror.server, HttpVersion::Http1, mirror_script(mirror)),
            host_rewrite_literal: mirror.host.clone(),
            ..default()
        }
    }));
    let timeout = Duration::from_millis(filters.timeout_ms.unwrap_or(0));
    let idle_timeout = clusters.config.data_plane.settings.idle_stream_timeout.unwrap_or(IDLE_TIMEOUT);
    let mut action = RouteAction {
        cluster_specifier: Some(cluster_specifier),
        cluster_not_found_response_code: match effective.route.error_status() {
            500 => ClusterNotFoundResponseCode::InternalServerError.into(),
            _ => ClusterNotFoundResponseCode::ServiceUnavailable.into(),
        },
        host_rewrite_specifier: filters.host.as_deref().map(|it| HostRewriteSpecifier::HostRewriteLiteral(it.into())),
        regex_rewrite: filters.path.as_ref().map(|path| new_path(path, ranked.matcher)),
        // Envoy's default would cut every response after 15 seconds.
        timeout: duration(timeout),
        idle_timeout: duration(timeout).filter(|_| timeout > idle_timeout),
        retry_policy: policies.retry().map(retries),
        request_mirror_policies,
        ..default()
    };
    connection.into_iter().for_each(|connection| proxy_as_nginx(&mut action, connection));
    action
}

/// Passes more upgrades on, and times each wait for the backend in place of the whole request.
fn proxy_as_nginx(action: &mut RouteAction, connection: &BackendConnection) {
    let seconds = |count: u32| duration(Duration::from_secs(count.into()));
    action.upgrade_configs =
        UPGRADES.map(|name| UpgradeConfig { upgrade_type: name.into(), enabled: boolean(true), ..default() }).into();
    let retries = action.retry_policy.get_or_insert_with(default_retries);
    retries.per_try_idle_timeout = seconds(connection.read_seconds);
    if !connection.retries_any_method {
        // A script adds the other cases, for the methods that can be repeated.
        retries.retry_on = UNSENT.into();
    }
    // An upload or a WebSocket has only this limit. It must not end a request that has attempts left.
    let attempts = retries.num_retries.map_or(1, |count| count.value + 1);
    let longest = connection.read_seconds.max(connection.send_seconds).max(connection.connect_seconds);
    action.idle_timeout = seconds(longest.saturating_mul(attempts).saturating_add(1));
}

fn retries(retry: &Retry) -> RetryPolicy {
    // The cluster keeps the budget.
    let Retry { codes, attempts, backoff_ms, attempt_timeout_ms, only_unsent, budget_percent: _ } = retry;
    let milliseconds = |ms: u64| duration(Duration::from_millis(ms));
    let back_off = |ms: u64| retry_policy::RetryBackOff { base_interval: milliseconds(ms.max(1)), max_interval: None };
    RetryPolicy {
        retry_on: format!("{UNSENT}{},retriable-status-codes", if *only_unsent { "" } else { ",reset" }),
        num_retries: uint(*attempts),
        retriable_status_codes: codes.iter().copied().map(u32::from).collect(),
        retry_back_off: backoff_ms.map(back_off),
        per_try_timeout: attempt_timeout_ms.and_then(milliseconds),
        ..default_retries()
    }
}

fn redirect(mut route: Route, to: &Redirect, matcher: &Match, place: &Place<'_>) -> Route {
    let Redirect { status, host, path, https: _, port: _ } = to;
    let ((scheme, port), host) = (to.scheme_and_port(place.binding), host.as_deref().or(place.host));
    if host.is_none() && port.is_none() {
        let lua = LuaPerRoute { r#override: inline(DROP_PORT).map(lua_per_route::Override::SourceCode), ..default() };
        route.typed_per_filter_config.insert(LUA_FILTER.into(), any(&lua));
    }
    let response_code = match status {
        301 => RedirectResponseCode::MovedPermanently,
        303 => RedirectResponseCode::SeeOther,
        307 => RedirectResponseCode::TemporaryRedirect,
        308 => RedirectResponseCode::PermanentRedirect,
        _ => RedirectResponseCode::Found,
    };
    let action = RedirectAction {
        scheme_rewrite_specifier: Some(SchemeRewriteSpecifier::SchemeRedirect(scheme.into())),
        host_redirect: host.unwrap_or_default().into(),
        port_redirect: port.unwrap_or_default().into(),
        path_rewrite_specifier: path.as_ref().map(|path| PathRewriteSpecifier::RegexRewrite(new_path(path, matcher))),
        response_code: response_code.into(),
        strip_query: false,
    };
    Route { action: Some(route::Action::Redirect(action)), ..route }
}

/// A prefix is removed by counting segments, because the request may spell them otherwise than the route does. An
/// encoded path has no backslash, so nothing in it is read as a group.
fn new_path(path: &NewPath, matcher: &Match) -> RegexMatchAndSubstitute {
    let old = format!("^(?:/[^/]*){{{}}}", matcher.prefix().matches('/').count());
    let (pattern, substitution) = match path {
        NewPath::Whole(path) => ("^.+$".into(), encoded(path)),
        NewPath::Prefix(new) if new.is_empty() => (old + "/?(.*)$", r"/\1".into()),
        NewPath::Prefix(new) => (old + "(.*)$", encoded(new) + r"\1"),
    };
    RegexMatchAndSubstitute { pattern: Some(regex(pattern)), substitution }
}

fn cors_policy(Cors { origins, methods, headers, exposed, credentials, max_age }: &Cors) -> CorsPolicy {
    CorsPolicy {
        allow_origin_string_match: origins.iter().cloned().map(matching).collect(),
        // For `*`, Envoy repeats what the preflight asks for, as a browser needs when it sends credentials.
        allow_methods: methods.join(","),
        allow_headers: headers.join(","),
        expose_headers: exposed.join(","),
        max_age: max_age.to_string(),
        allow_credentials: boolean(*credentials),
        forward_not_matching_preflights: boolean(false),
        ..default()
    }
}
