//! Backends as APISIX's upstreams.

use serde_json::{Value, json};

use crate::gateway::model::{Protocol, Route, Tuning, Upstream};

/// The weights of a stream's nodes add up to about this.
const TOTAL_WEIGHT: u64 = 100_000;

fn node(address: &str, weight: u64) -> Option<Value> {
    let (host, port) = address.rsplit_once(':')?;
    Some(json!({"host": host, "port": port.parse::<u16>().ok()?, "weight": weight}))
}

pub fn scheme(route: &Route, upstream: &Upstream) -> &'static str {
    match upstream.protocol {
        Protocol::Https if route.is_grpc() => "grpcs",
        Protocol::Https => "https",
        Protocol::Http1 | Protocol::H2c if route.is_grpc() => "grpc",
        // nginx's one way to speak HTTP/2 to a backend would call every request `application/grpc`.
        Protocol::Http1 | Protocol::H2c => "http",
    }
}

/// With `once`, a request is not tried again on another node, which would multiply its time-out.
pub fn http(scheme: &str, upstream: &Upstream, once: bool) -> Value {
    let nodes: Vec<_> = upstream.endpoints.iter().filter_map(|address| node(address, 1)).collect();
    let mut object = json!({"type": "roundrobin", "scheme": scheme, "nodes": nodes});
    if once {
        object["retries"] = 0.into();
    }
    object
}

pub fn tuned(mut object: Value, tuning: Option<&Tuning>) -> Value {
    let Some(Tuning { scheme, retries, connect, send, read }) = tuning else { return object };
    scheme.iter().for_each(|scheme| object["scheme"] = json!(scheme));
    retries.iter().for_each(|retries| object["retries"] = json!(retries));
    if connect.or(*send).or(*read).is_some() {
        // APISIX wants all three or none.
        let [connect, send, read] = [connect, send, read].map(|seconds| seconds.unwrap_or(60.0));
        object["timeout"] = json!({"connect": connect, "send": send, "read": read});
    }
    object
}

/// One upstream for all of a stream's backends, each of whose nodes has a part of that backend's weight.
pub fn stream(backends: &[(&Upstream, u64)], udp: bool) -> Value {
    let total: u64 = backends.iter().map(|(_, weight)| weight).sum();
    let mut weights = std::collections::BTreeMap::<&str, u64>::new();
    for (upstream, weight) in backends {
        for address in &upstream.endpoints {
            let share =
                if backends.len() == 1 { 1 } else { weight * TOTAL_WEIGHT / total / upstream.endpoints.len() as u64 };
            *weights.entry(address).or_default() += share.max(1);
        }
    }
    let nodes: Vec<_> = weights.into_iter().filter_map(|(address, weight)| node(address, weight)).collect();
    json!({"type": "roundrobin", "scheme": if udp { "udp" } else { "tcp" }, "nodes": nodes})
}

/// The `traffic-split` plugin. Its first share is that of the service's own upstream.
pub fn split(own: u64, others: &[(std::sync::Arc<str>, u64)]) -> (String, Value) {
    let others = others.iter().map(|(id, weight)| json!({"upstream_id": id, "weight": weight}));
    let shares: Vec<_> = [json!({"weight": own})].into_iter().chain(others).collect();
    ("traffic-split".into(), json!({"rules": [{"weighted_upstreams": shares}]}))
}
