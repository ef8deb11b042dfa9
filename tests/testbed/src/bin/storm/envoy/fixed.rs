//! Envoys whose whole configuration is written by hand.

use std::net::SocketAddr;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Envoy;

use super::bench::ANSWERS;

pub fn typed(name: &str, mut fields: Value) -> Value {
    fields["@type"] = format!("type.googleapis.com/envoy.extensions.{name}").into();
    fields
}

/// Two backends that answer by themselves, and so much faster than any proxy in front of them.
pub fn backends(addresses: [SocketAddr; 2]) -> Result<Envoy> {
    let listeners = addresses.into_iter().zip(ANSWERS).map(|(address, answer)| {
        listener(
            address,
            json!({"match": {"prefix": "/"}, "direct_response": {"status": 200, "body": {"inline_string": answer}}}),
        )
    });
    Envoy::with_bootstrap(json!({"static_resources": {"listeners": listeners.collect::<Value>()}}))
}

/// The least that forwards every request to `backend`.
pub fn proxy(address: SocketAddr, backend: SocketAddr) -> Result<Envoy> {
    let listener = listener(address, json!({"match": {"prefix": "/"}, "route": {"cluster": "app"}}));
    Envoy::with_bootstrap(json!({"static_resources": {"listeners": [listener], "clusters": [cluster("app", backend)]}}))
}

pub fn cluster(name: &str, address: SocketAddr) -> Value {
    let endpoints = json!([{"lb_endpoints": [{"endpoint": {"address": socket(address)}}]}]);
    json!({"name": name, "load_assignment": {"cluster_name": name, "endpoints": endpoints}})
}

fn listener(address: SocketAddr, route: Value) -> Value {
    let manager = json!({
        "stat_prefix": "web",
        "route_config": {"virtual_hosts": [{"name": "all", "domains": ["*"], "routes": [route]}]},
        "http_filters": [{"name": "router", "typed_config": typed("filters.http.router.v3.Router", json!({}))}],
    });
    let manager = typed("filters.network.http_connection_manager.v3.HttpConnectionManager", manager);
    json!({"address": socket(address), "filter_chains": [{"filters": [{"name": "http", "typed_config": manager}]}]})
}

fn socket(address: SocketAddr) -> Value {
    json!({"socket_address": {"address": address.ip(), "port_value": address.port()}})
}
