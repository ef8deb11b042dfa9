//! The file that Envoy starts with. It says where troupe is, and serves the probes. Everything else comes over xDS.

use std::net::{IpAddr, SocketAddr};

use serde_json::{Value, json};

use super::cluster::NO_LIMIT;
use crate::gateway::engine::xds::{
    DATA_PLANE_HEADER, ExternalProxy, LISTEN_ADDRESS_HEADER, READY_KEY, RUNTIME_LAYER, SERVER_NAME, TOKEN_HEADER,
};
use crate::gateway::ir::XdsServer;
use crate::util::json::merged;

pub const ALIVE_PATH: &str = "/alive";
pub const READY_PATH: &str = "/ready";
pub const XDS_CLUSTER: &str = "troupe-xds";
pub const ADMIN_CLUSTER: &str = "troupe-admin";
/// RE2's default of 100 is exceeded by ordinary patterns.
const MAX_REGEX_SIZE: u32 = 1_000_000;
const MAX_CONNECTIONS: u32 = 100_000;
/// Envoy has about a hundred statistics for each cluster, which would be most of its memory.
const BACKEND_STATISTICS: &str = r"cluster\.[^.]+\.(upstream_rq_(total|time|timeout|retry|active|[1-5]xx)|upstream_cx_(active|connect_fail)|membership_total)";
const ROUTE_STATISTICS: &str = r"vhost\.[^.]+\.route\.[^.]+\.upstream_rq_(total|time|[1-5]xx)";
const OTHER_STATISTICS: [&str; 9] = [
    "server.",
    "http.",
    "tcp.",
    "udp.",
    "listener.",
    "listener_manager.",
    "cluster_manager.",
    "control_plane.",
    "overload.",
];

/// What differs between a proxy that troupe runs and one that it does not.
pub struct Bootstrap<'a> {
    pub server: &'a XdsServer,
    pub data_plane: &'a str,
    pub route_metrics: bool,
    /// The admin API can stop the process and dump its keys, so it is only ever on a Unix socket.
    pub admin_socket: Value,
    pub probes: Option<SocketAddr>,
    pub metrics: Option<SocketAddr>,
    /// More for the probes' listener to serve.
    pub hook: Hook,
}

#[derive(Default)]
pub struct Hook {
    pub routes: Vec<Value>,
    pub filters: Vec<Value>,
    pub clusters: Vec<Value>,
    /// An address at which the proxy reaches those routes itself.
    pub address: Option<Value>,
}

pub fn external(proxy: &ExternalProxy<'_>) -> Value {
    let ExternalProxy { server, data_plane, token, listen_address, probe_address } = *proxy;
    let socket = format!("/tmp/troupe-envoy-{}.sock", probe_address.map_or(0, |address| address.port()));
    let admin_socket = json!({"path": socket, "mode": 0o600});
    let (probes, metrics) = (probe_address, probe_address);
    let file =
        Bootstrap { server, data_plane, route_metrics: true, admin_socket, probes, metrics, hook: Hook::default() }
            .to_json();
    merged(file, subscription(data_plane, token, listen_address))
}

/// The part of the file that holds the token.
pub fn subscription(data_plane: &str, token: &str, listen_address: IpAddr) -> Value {
    let listen_address = listen_address.to_string();
    let headers = [(DATA_PLANE_HEADER, data_plane), (TOKEN_HEADER, token), (LISTEN_ADDRESS_HEADER, &listen_address)];
    let headers = headers.iter().map(|(key, value)| json!({"key": key, "value": value}));
    // By default Envoy would wait up to 30 seconds before it tried another replica.
    let retries = json!({"retry_back_off": {"base_interval": "0.1s", "max_interval": "1s"}});
    let service = json!({
        "envoy_grpc": {"cluster_name": XDS_CLUSTER, "retry_policy": retries},
        "initial_metadata": headers.collect::<Value>(),
    });
    let ads = json!({"api_type": "DELTA_GRPC", "grpc_services": [service], "set_node_on_first_message_only": true});
    json!({"dynamic_resources": {"ads_config": ads}})
}

impl Bootstrap<'_> {
    pub fn to_json(&self) -> Value {
        // With a time-out, Envoy would start without its configuration.
        let ads = json!({"ads": {}, "resource_api_version": "V3", "initial_fetch_timeout": "0s"});
        let limits = json!({"re2.max_program_size": {"error_level": MAX_REGEX_SIZE, "warn_level": MAX_REGEX_SIZE}});
        let layers = json!([
            {"name": "limits", "static_layer": limits},
            {"name": RUNTIME_LAYER, "rtds_layer": {"name": RUNTIME_LAYER, "rtds_config": ads}},
        ]);
        let connections = typed(
            "extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig",
            json!({"max_active_downstream_connections": MAX_CONNECTIONS}),
        );
        let connections =
            json!({"name": "envoy.resource_monitors.global_downstream_max_connections", "typed_config": connections});
        let admin = self.probes.map(|_| json!({"pipe": self.admin_socket}));
        let clusters =
            [self.xds_cluster()].into_iter().chain(admin.iter().map(|address| cluster(ADMIN_CLUSTER, address)));
        let clusters = clusters.chain(self.hook.clusters.iter().cloned());
        let mut addresses = Vec::from_iter(self.probes.into_iter().chain(self.metrics));
        addresses.dedup();
        let listeners = addresses.into_iter().map(|address| {
            let is_dual_stack = address.is_ipv6() && address.ip().is_unspecified();
            let socket = json!({"address": address.ip(), "port_value": address.port(), "ipv4_compat": is_dual_stack});
            let is_for = |wanted: Option<SocketAddr>| wanted == Some(address);
            self.listener(
                &address.port().to_string(),
                json!({"socket_address": socket}),
                is_for(self.probes),
                is_for(self.metrics),
            )
        });
        let internal = self.hook.address.iter().map(|address| self.listener("internal", address.clone(), true, false));
        let internal_listeners = typed("extensions.bootstrap.internal_listener.v3.InternalListener", json!({}));
        let file = json!({
            "node": {"id": "envoy", "cluster": self.data_plane},
            "dynamic_resources": {"cds_config": ads, "lds_config": ads},
            "layered_runtime": {"layers": layers},
            "static_resources": {
                "clusters": clusters.collect::<Value>(),
                "listeners": listeners.chain(internal).collect::<Value>(),
            },
            "bootstrap_extensions": [{"name": "envoy.bootstrap.internal_listener", "typed_config": internal_listeners}],
            "cluster_manager": {"enable_deferred_cluster_creation": true},
            "deferred_stat_options": {"enable_deferred_creation_stats": true},
            "stats_config": {"stats_matcher": {"inclusion_list": {"patterns": self.statistics()}}},
            "overload_manager": {"resource_monitors": [connections]},
        });
        merged(file, json!({"admin": admin.map(|address| json!({"address": address}))}))
    }

    fn xds_cluster(&self) -> Value {
        let XdsServer { host, port, ca } = self.server;
        let name = json!({"san_type": "DNS", "matcher": {"exact": SERVER_NAME}});
        let validation = json!({"trusted_ca": {"inline_string": ca}, "match_typed_subject_alt_names": [name]});
        // As a client, Envoy stops at TLS 1.2 by default.
        let versions = json!({"tls_minimum_protocol_version": "TLSv1_3", "tls_maximum_protocol_version": "TLSv1_3"});
        let common = json!({"alpn_protocols": ["h2"], "tls_params": versions, "validation_context": validation});
        let tls = json!({"sni": SERVER_NAME, "common_tls_context": common});
        let http2 = json!({"connection_keepalive": {"interval": "5s", "timeout": "10s"}});
        let options = "extensions.upstreams.http.v3.HttpProtocolOptions";
        let http = typed(options, json!({"explicit_http_config": {"http2_protocol_options": http2}}));
        let dns = typed("extensions.clusters.dns.v3.DnsCluster", json!({"dns_lookup_family": "V4_PREFERRED"}));
        // A flood of passwords to check must leave room for the subscription.
        let limits = json!({"max_requests": NO_LIMIT, "max_pending_requests": NO_LIMIT, "max_retries": NO_LIMIT});
        let settings = json!({
            "circuit_breakers": {"thresholds": [limits]},
            "cluster_type": {"name": "envoy.cluster.dns", "typed_config": dns},
            "transport_socket": {"name": "tls", "typed_config": typed("extensions.transport_sockets.tls.v3.UpstreamTlsContext", tls)},
            "typed_extension_protocol_options": {format!("envoy.{options}"): http},
        });
        merged(cluster(XDS_CLUSTER, &json!({"socket_address": {"address": host, "port_value": port}})), settings)
    }

    /// Serves the probes, the metrics or both. No other path leads to the admin API.
    fn listener(&self, name: &str, address: Value, has_probes: bool, has_metrics: bool) -> Value {
        let answer = |matcher: Value, status: u16| json!({"match": matcher, "direct_response": {"status": status}});
        let is_ready = json!({"runtime_key": READY_KEY, "default_value": {"numerator": 0}});
        let probes = [
            answer(json!({"path": ALIVE_PATH}), 200),
            answer(json!({"path": READY_PATH, "runtime_fraction": is_ready}), 200),
            answer(json!({"path": READY_PATH}), 503),
        ];
        let to_admin = json!({"cluster": ADMIN_CLUSTER, "prefix_rewrite": "/stats/prometheus"});
        let metrics = json!({"match": {"path": "/metrics"}, "route": to_admin});
        let routes = probes.into_iter().chain(self.hook.routes.iter().cloned()).filter(|_| has_probes);
        let routes: Value = routes.chain(has_metrics.then_some(metrics)).collect();
        let router =
            json!({"name": "router", "typed_config": typed("extensions.filters.http.router.v3.Router", json!({}))});
        let manager = json!({
            "stat_prefix": "probes",
            "route_config": {"virtual_hosts": [{"name": "probes", "domains": ["*"], "routes": routes}]},
            "http_filters": self.hook.filters.iter().chain([&router]).collect::<Vec<_>>(),
        });
        let manager = typed("extensions.filters.network.http_connection_manager.v3.HttpConnectionManager", manager);
        json!({
            "name": format!("troupe-{name}"),
            "address": address,
            "ignore_global_conn_limit": true,
            "filter_chains": [{"filters": [{"name": "http", "typed_config": manager}]}],
        })
    }

    fn statistics(&self) -> Value {
        let detailed = [BACKEND_STATISTICS, ROUTE_STATISTICS].into_iter().filter(|_| self.route_metrics);
        let detailed = detailed.map(|regex| json!({"safe_regex": {"regex": regex}}));
        OTHER_STATISTICS.into_iter().map(|prefix| json!({"prefix": prefix})).chain(detailed).collect()
    }
}

pub fn cluster(name: &str, address: &Value) -> Value {
    let endpoints = json!([{"lb_endpoints": [{"endpoint": {"address": address}}]}]);
    json!({"name": name, "connect_timeout": "3s", "load_assignment": {"cluster_name": name, "endpoints": endpoints}})
}

pub fn typed(name: &str, fields: Value) -> Value {
    merged(json!({"@type": format!("type.googleapis.com/envoy.{name}")}), fields)
}
