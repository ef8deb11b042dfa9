//! Backends as APISIX's upstreams.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::gateway::model::{Protocol, Route, Share, Tuning, Upstream};

/// The weights of a stream's nodes add up to about this.
const TOTAL_WEIGHT: u64 = 100_000;

fn node(address: &str, weight: u64) -> Option<Value> {
    let (host, port) = address.rsplit_once(':')?;
    Some(json!({"host": host, "port": port.parse::<u16>().ok()?, "weight": weight}))
}

pub fn scheme(route: &Route, upstream: &Upstream) -> &'static str {
    scheme_for(route, upstream.protocol == Protocol::Https)
}

/// Not h2c: nginx's one way to speak HTTP/2 to a backend would call every request `application/grpc`.
fn scheme_for(route: &Route, is_secure: bool) -> &'static str {
    match (route.is_grpc(), is_secure) {
        (true, true) => "grpcs",
        (true, false) => "grpc",
        (false, true) => "https",
        (false, false) => "http",
    }
}

/// With `once`, a request is not tried again on another node, which would multiply its time-out.
pub fn http(route: &Route, share: &Share<'_>, once: bool) -> Value {
    let upstream = share.to.map(|(_, upstream)| upstream);
    let scheme = match share.tuning.and_then(Tuning::scheme) {
        Some(own @ ("grpc" | "grpcs")) => own,
        Some(own) => scheme_for(route, matches!(own, "https" | "tls")),
        None => upstream.map_or("http", |upstream| scheme(route, upstream)),
    };
    let nodes = upstream.iter().flat_map(|upstream| &upstream.endpoints).filter_map(|address| node(address, 1));
    let mut object = json!({"nodes": nodes.collect::<Value>()});
    if once {
        object["retries"] = 0.into();
    }
    complete(object, scheme, share.tuning)
}

/// For a rule that forwards nothing. apisix-ingress-controller cannot read a service with no upstream.
pub fn none() -> Value {
    complete(json!({"nodes": []}), "http", None)
}

/// One upstream for all of a stream's backends, each of whose nodes has a part of that backend's weight. It is tuned as
/// the first one is.
pub fn stream(shares: &[&Share<'_>], udp: bool) -> Value {
    let total: u64 = shares.iter().map(|share| share.weight).sum();
    let mut weights = BTreeMap::<&str, u64>::new();
    for (weight, (_, Upstream { endpoints, .. })) in shares.iter().filter_map(|share| Some((share.weight, share.to?))) {
        for address in endpoints {
            let part = if shares.len() == 1 { 1 } else { weight * TOTAL_WEIGHT / total / endpoints.len() as u64 };
            *weights.entry(address).or_default() += part.max(1);
        }
    }
    let tuning = shares.first().and_then(|share| share.tuning);
    let scheme = match tuning.and_then(Tuning::scheme) {
        _ if udp => "udp",
        Some("tls") => "tls",
        _ => "tcp",
    };
    let nodes = weights.into_iter().filter_map(|(address, weight)| node(address, weight));
    complete(json!({"nodes": nodes.collect::<Value>()}), scheme, tuning)
}

fn complete(mut object: Value, scheme: &str, tuning: Option<&Tuning>) -> Value {
    object["type"] = "roundrobin".into();
    for (name, field) in tuning.iter().flat_map(|tuning| &tuning.fields) {
        object[name] = field.clone();
    }
    object["scheme"] = scheme.into();
    if let Some(fields) = object.as_object_mut().filter(|fields| fields.contains_key("service_name")) {
        fields.remove("nodes");
    }
    object
}

/// The `traffic-split` plugin. Its first share is that of the service's own upstream.
pub fn split(own: u64, others: &[(Arc<str>, u64)]) -> (String, Value) {
    let others = others.iter().map(|(id, weight)| json!({"upstream_id": id, "weight": weight}));
    let shares: Vec<_> = [json!({"weight": own})].into_iter().chain(others).collect();
    ("traffic-split".into(), json!({"rules": [{"weighted_upstreams": shares}]}))
}
