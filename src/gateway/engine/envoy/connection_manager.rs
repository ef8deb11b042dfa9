//! Envoy's HTTP connection manager, set up for the edge.
//!
//! A change to it drains its connections, so it depends only on the data plane's settings. The filters that some routes
//! need are always listed, and are off unless a route configures them.

use std::collections::BTreeMap;
use std::time::Duration;

use envoy_types::pb::envoy::config::accesslog::v3::{AccessLog, access_log};
use envoy_types::pb::envoy::config::common::mutation_rules::v3::{HeaderMutation as Mutation, header_mutation};
use envoy_types::pb::envoy::config::core::v3::grpc_service::{EnvoyGrpc, TargetSpecifier};
use envoy_types::pb::envoy::config::core::v3::{
    GrpcService, Http1ProtocolOptions, HttpProtocolOptions, SubstitutionFormatString,
    substitution_format_string::Format,
};
use envoy_types::pb::envoy::config::listener::v3::Filter;
use envoy_types::pb::envoy::config::trace::v3::{OpenTelemetryConfig, tracing as provider};
use envoy_types::pb::envoy::extensions::access_loggers::stream::v3::{StdoutAccessLog, stdout_access_log};
use envoy_types::pb::envoy::extensions::compression::gzip::compressor::v3::Gzip;
use envoy_types::pb::envoy::extensions::filters::http::filter_chain::v3::FilterChainConfig;
use envoy_types::pb::envoy::extensions::filters::http::{compressor::v3::Compressor, cors::v3::Cors};
use envoy_types::pb::envoy::extensions::filters::http::{lua::v3::Lua, router::v3::Router};
use envoy_types::pb::envoy::extensions::filters::network::http_connection_manager::v3::{
    HttpConnectionManager, HttpFilter, Rds, http_connection_manager as manager,
};
use envoy_types::pb::envoy::extensions::http::early_header_mutation::header_mutation::v3::HeaderMutation;
use envoy_types::pb::envoy::extensions::http::original_ip_detection::xff::v3::{XffConfig, XffTrustedCidrs};
use envoy_types::pb::envoy::r#type::tracing::v3::{CustomTag, custom_tag};
use envoy_types::pb::envoy::r#type::v3::Percent;
use envoy_types::pb::google::protobuf::value::Kind;
use ipnet::IpNet;

use super::cluster::{TRACING_CLUSTER, http2};
use super::headers::{APPEND, OVERWRITE, formatted};
use super::matching::{cidr, matching};
use super::{nginx, slots};
use crate::gateway::engine::xds::proto::{
    ads, any, boolean, default, duration, extension, http_filter, merged, network_filter, one_field, uint,
};
use crate::gateway::ir::{DataPlaneInfo, ProxySettings, Tracing, port_name};

pub const CORS_FILTER: &str = "cors";
/// Each of these three runs the filters that a route, or its route configuration, lists under its name.
pub const LIMITS_FILTER: &str = "limits";
pub const GATEWAY_POLICIES_FILTER: &str = "gateway-policies";
pub const POLICIES_FILTER: &str = "policies";
pub const LUA_FILTER: &str = "lua";
/// Longer than the clouds' load balancers keep a connection, so that they are the ones to close it.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(3600);
const REQUEST_HEADERS_TIMEOUT: Duration = Duration::from_secs(60);

/// The query is left out, because it can hold credentials.
const ACCESS_LOG: [(&str, &str); 14] = [
    ("time", "%START_TIME%"),
    ("client", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"),
    ("method", "%REQ(:METHOD)%"),
    ("host", "%REQ(:AUTHORITY)%"),
    ("path", "%PATH(NQ:ORIG_OR_PATH)%"),
    ("protocol", "%PROTOCOL%"),
    ("status", "%RESPONSE_CODE%"),
    ("details", "%RESPONSE_CODE_DETAILS%"),
    ("duration_ms", "%DURATION%"),
    ("bytes_received", "%BYTES_RECEIVED%"),
    ("bytes_sent", "%BYTES_SENT%"),
    ("route", "%ROUTE_NAME%"),
    ("backend", "%UPSTREAM_CLUSTER_RAW%"),
    ("endpoint", "%UPSTREAM_HOST%"),
];
/// What a proxy tells a backend about the client. Nobody else's word on it is passed on.
const FORWARDED: [&str; 5] =
    ["x-forwarded-for", "x-forwarded-proto", "x-forwarded-host", "x-forwarded-port", "forwarded"];

/// Some load balancers write the client's port too, and Envoy would then take the balancer for the client. This is empty,
/// and so changes nothing, for a header that has no port.
const WITHOUT_PORT: &str =
    r"%CEL(re.extract(request.headers['x-forwarded-for'], '^(.*[.][0-9]+):[0-9]+(.*)$', r'\1\2'))%";

/// Whose word on the client's address counts, on one filter chain.
#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    /// The connection's address is the client's. That may be one that a trusted proxy gave by the PROXY protocol.
    Client,
    /// A trusted proxy, whose forwarded headers are believed.
    TrustedProxy,
    /// A client on a port that takes the PROXY protocol, and that may have lied in it.
    UntrustedProxy,
}

pub fn filter(data_plane: &DataPlaneInfo, port: u16, route_configuration: &str, peer: Peer) -> Filter {
    let ProxySettings {
        trusted_proxies,
        client_header,
        merge_slashes,
        access_log: log_fields,
        request_headers_timeout,
        idle_connection_timeout,
        idle_stream_timeout,
        max_request_headers_kib,
        compression,
        tracing,
        follows_nginx,
        // Listeners, their TLS and routes apply these.
        proxy_protocol: _,
        tls_versions: _,
        route_metrics: _,
    } = &data_plane.settings;
    let gzip = Compressor {
        compressor_library: Some(extension("gzip", &Gzip::default())),
        response_direction_config: follows_nginx.then(nginx::compression),
        ..default()
    };
    let chain = |name| HttpFilter { disabled: true, ..http_filter(name, &FilterChainConfig::default()) };
    let (first, policies): (&[_], Vec<_>) = match follows_nginx {
        true => (&[nginx::PATHS, nginx::BEFORE], slots::http_filters().chain([nginx::filter(nginx::AFTER)]).collect()),
        false => (&[], [LIMITS_FILTER, GATEWAY_POLICIES_FILTER, POLICIES_FILTER].map(chain).into()),
    };
    // A preflight has no credentials, and a browser can read a refusal only if that has CORS headers.
    let mut http_filters = Vec::from_iter(compression.then(|| http_filter("compressor", &gzip)));
    http_filters.extend(first.iter().copied().map(nginx::filter));
    http_filters.push(HttpFilter { disabled: true, ..http_filter(CORS_FILTER, &Cors::default()) });
    http_filters.extend(policies);
    http_filters.push(HttpFilter { disabled: true, ..http_filter(LUA_FILTER, &Lua::default()) });
    http_filters.push(http_filter("router", &Router { suppress_envoy_headers: true, ..default() }));
    let routes = Rds { config_source: ads(), route_config_name: route_configuration.into() };
    let http1 = Http1ProtocolOptions { accept_http_10: true, default_host_for_http_10: "_".into(), ..default() };
    // Apache HttpClient offers to upgrade every plain request to TLS, which Envoy would answer with 403.
    let ignore_http_11_upgrade = vec![matching("TLS/.*".into())];
    let websocket = manager::UpgradeConfig { upgrade_type: "websocket".into(), ..default() };
    let other_upgrades = nginx::UPGRADES.into_iter().map(|name| manager::UpgradeConfig {
        upgrade_type: name.into(),
        enabled: boolean(false),
        ..default()
    });
    let manager = HttpConnectionManager {
        stat_prefix: port_name((port, false)),
        route_specifier: Some(manager::RouteSpecifier::Rds(routes)),
        http_filters,
        upgrade_configs: [websocket].into_iter().chain(other_upgrades.filter(|_| *follows_nginx)).collect(),
        http_protocol_options: Some(Http1ProtocolOptions {
            enable_trailers: true,
            ignore_http_11_upgrade,
            allow_custom_methods: *follows_nginx,
            ..http1
        }),
        http2_protocol_options: Some(http2()),
        common_http_protocol_options: Some(HttpProtocolOptions {
            idle_timeout: duration(idle_connection_timeout.unwrap_or(IDLE_TIMEOUT)),
            max_headers_count: uint(nginx::MAX_HEADERS).filter(|_| *follows_nginx),
            ..default()
        }),
        request_headers_timeout: duration(request_headers_timeout.unwrap_or(REQUEST_HEADERS_TIMEOUT)),
        stream_idle_timeout: duration(idle_stream_timeout.unwrap_or(IDLE_TIMEOUT)),
        max_request_headers_kb: max_request_headers_kib.and_then(|kib| uint(kib.into())),
        normalize_path: boolean(!follows_nginx),
        merge_slashes: *merge_slashes && !follows_nginx,
        path_with_escaped_slashes_action: manager::PathWithEscapedSlashesAction::KeepUnchanged.into(),
        strip_trailing_host_dot: true,
        server_header_transformation: manager::ServerHeaderTransformation::PassThrough.into(),
        access_log: log_fields.iter().map(access_log).collect(),
        tracing: tracing.as_ref().map(|tracing| tracer(tracing, data_plane)),
        ..client_address(
            peer,
            (trusted_proxies, client_header.as_deref()),
            if *follows_nginx { nginx::save_headers() } else { Vec::new() },
        )
    };
    network_filter("http", &manager)
}

/// Envoy's own way of adding to `x-forwarded-for` would put its own address in place of a client's on loopback.
fn client_address(
    peer: Peer,
    (trusted_proxies, client_header): (&[IpNet], Option<&str>),
    mut changes: Vec<header_mutation::Action>,
) -> HttpConnectionManager {
    let add = |name, format, action| header_mutation::Action::Append(formatted(name, format, action));
    let (detection, sender) = match peer {
        Peer::Client => (None, "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"),
        Peer::TrustedProxy | Peer::UntrustedProxy => {
            let trusted = XffTrustedCidrs { cidrs: trusted_proxies.iter().map(cidr).collect() };
            let xff_trusted_cidrs = (peer == Peer::TrustedProxy).then_some(trusted);
            let detection = XffConfig { xff_trusted_cidrs, skip_xff_append: boolean(true), ..default() };
            (Some(detection), "%DOWNSTREAM_DIRECT_REMOTE_ADDRESS_WITHOUT_PORT%")
        }
    };
    if peer != Peer::TrustedProxy {
        changes.extend(FORWARDED.map(|name| header_mutation::Action::Remove(name.into())));
        changes.push(add("x-forwarded-host", "%REQ(:AUTHORITY)%", OVERWRITE));
    } else {
        if let Some(name) = client_header {
            changes.push(header_mutation::Action::Remove("x-forwarded-for".into()));
            changes.push(header_mutation::Action::Append(formatted(
                "x-forwarded-for",
                &format!("%REQ({name})%"),
                OVERWRITE,
            )));
        }
        changes.push(add("x-forwarded-for", WITHOUT_PORT, OVERWRITE));
    }
    changes.push(add("x-forwarded-for", sender, APPEND));
    let mutations = changes.into_iter().map(|action| Mutation { action: Some(action) }).collect();
    HttpConnectionManager {
        skip_xff_append: true,
        use_remote_address: boolean(detection.is_none()),
        original_ip_detection_extensions: detection.iter().map(|xff| extension("xff", xff)).collect(),
        early_header_mutation_extensions: vec![extension("forwarded", &HeaderMutation { mutations })],
        ..default()
    }
}

fn access_log(fields: &BTreeMap<String, String>) -> AccessLog {
    let chosen = fields.iter().map(|(name, format)| (&**name, &**format));
    let each = chosen.chain(ACCESS_LOG.into_iter().filter(|_| fields.is_empty())).map(|(name, format)| {
        let format = Some(Format::JsonFormat(one_field(name, Kind::StringValue(format.into()))));
        let format = stdout_access_log::AccessLogFormat::LogFormat(SubstitutionFormatString { format, ..default() });
        StdoutAccessLog { access_log_format: Some(format) }
    });
    let config_type = Some(access_log::ConfigType::TypedConfig(merged(each)));
    AccessLog { name: "stdout".into(), config_type, filter: None }
}

fn tracer(tracing: &Tracing, data_plane: &DataPlaneInfo) -> manager::Tracing {
    let collector = TargetSpecifier::EnvoyGrpc(EnvoyGrpc { cluster_name: TRACING_CLUSTER.into(), ..default() });
    let otlp = OpenTelemetryConfig {
        grpc_service: Some(GrpcService { target_specifier: Some(collector), ..default() }),
        service_name: data_plane.key.to_string(),
        ..default()
    };
    let config_type = Some(provider::http::ConfigType::TypedConfig(any(&otlp)));
    let url = "%REQ(:SCHEME)%://%REQ(:AUTHORITY)%%PATH(NQ:ORIG_OR_PATH)%";
    manager::Tracing {
        provider: Some(provider::Http { name: "envoy.tracers.opentelemetry".into(), config_type }),
        random_sampling: Some(Percent { value: tracing.percent }),
        // Otherwise any client could have all of its requests traced, by a header.
        client_sampling: Some(Percent { value: 0.0 }),
        operation: "%REQ(:METHOD)% %ROUTE_NAME%".into(),
        // Envoy's own tag has the query, which may hold a key.
        custom_tags: vec![CustomTag { tag: "http.url".into(), r#type: Some(custom_tag::Type::Value(url.into())) }],
        ..default()
    }
}
