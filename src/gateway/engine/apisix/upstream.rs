//! Backends as APISIX's upstreams.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::gateway::engine::resources::to_json;
use crate::gateway::ir::{
    Config, Protocol, Route, RouteProtocol, ServicePort, Upstream, UpstreamSettings, WeightedBackend,
};

/// The weights of a stream's nodes add up to about this.
const TOTAL_WEIGHT: u64 = 100_000;

/// An upstream whose nodes are still to be filled in from the endpoints of its backends.
pub struct UpstreamTemplate {
    pub object: Value,
    /// Each Service port, with its weight.
    weights: Vec<(ServicePort, u64)>,
}

impl UpstreamTemplate {
    fn new(backends: &[&WeightedBackend<'_>], mut object: Value, scheme: &str) -> Self {
        (object["nodes"], object["type"]) = (json!([]), "roundrobin".into());
        let settings = backends.first().and_then(|first| first.settings);
        for (name, field) in settings.iter().flat_map(|settings| &settings.fields) {
            object[name] = field.clone();
        }
        object["scheme"] = scheme.into();
        let mut weights: Vec<_> = backends.iter().filter_map(|it| Some((it.to?.0.clone(), it.weight))).collect();
        // A service registry provides the nodes.
        if let Some(fields) = object.as_object_mut().filter(|fields| fields.contains_key("service_name")) {
            fields.remove("nodes");
            weights.clear();
        }
        Self { object, weights }
    }

    pub fn backends(&self) -> Vec<ServicePort> {
        self.weights.iter().map(|(target, _)| target.clone()).collect()
    }

    /// A function that gives the upstream with its current nodes. It holds text, which is far smaller than a tree.
    pub fn into_builder(self) -> impl Fn(&Config) -> Value + Send {
        let (json, weights) = (to_json(&self.object), self.weights.into_boxed_slice());
        move |config| {
            let mut object: Value = serde_json::from_str(json.get()).unwrap_or_default();
            if !weights.is_empty() {
                object["nodes"] = nodes(config, &weights);
            }
            object
        }
    }
}

/// With several backends, each endpoint gets an equal part of its backend's weight.
fn nodes(config: &Config, weights: &[(ServicePort, u64)]) -> Value {
    let total: u64 = weights.iter().map(|(_, weight)| weight).sum();
    let mut by_address = BTreeMap::<&str, u64>::new();
    for (target, weight) in weights {
        let endpoints = config.endpoints_of(target);
        for address in endpoints {
            let part = if weights.len() == 1 { 1 } else { weight * TOTAL_WEIGHT / total / endpoints.len() as u64 };
            *by_address.entry(address).or_default() += part.max(1);
        }
    }
    let node = |(address, weight): (&str, u64)| {
        let (host, port) = address.rsplit_once(':')?;
        Some(json!({"host": host, "port": port.parse::<u16>().ok()?, "weight": weight}))
    };
    by_address.into_iter().filter_map(node).collect()
}

pub fn scheme(route: &Route, upstream: &Upstream) -> &'static str {
    // APISIX verifies no backend, so a backend that must be verified is not among a route's upstreams.
    let Upstream { protocol, verification: _, websocket: _, cluster_address: _ } = upstream;
    scheme_for(route, *protocol == Protocol::Https)
}

/// Chooses an upstream's scheme. It is never h2c, because nginx speaks HTTP/2 to a backend only as gRPC, which would
/// mark every request `application/grpc`.
fn scheme_for(route: &Route, is_secure: bool) -> &'static str {
    match (route.semantics.protocol == RouteProtocol::Grpc, is_secure) {
        (true, true) => "grpcs",
        (true, false) => "grpc",
        (false, true) => "https",
        (false, false) => "http",
    }
}

/// The upstream for one HTTP backend. With `once`, a request is not retried on another node, which would multiply its
/// time-out.
pub fn http(route: &Route, backend: &WeightedBackend<'_>, once: bool) -> UpstreamTemplate {
    let scheme = match backend.settings.and_then(UpstreamSettings::scheme) {
        Some(grpc @ ("grpc" | "grpcs")) => grpc,
        Some(other) => scheme_for(route, matches!(other, "https" | "tls")),
        None => backend.to.map_or("http", |(_, upstream)| scheme(route, upstream)),
    };
    UpstreamTemplate::new(&[backend], if once { json!({"retries": 0}) } else { json!({}) }, scheme)
}

/// An upstream with no nodes, for a rule that forwards nothing. apisix-ingress-controller cannot read a service with no
/// upstream.
pub fn none() -> UpstreamTemplate {
    UpstreamTemplate::new(&[], json!({}), "http")
}

/// One upstream for all of a stream's backends, with the settings of the first.
pub fn stream(backends: &[&WeightedBackend<'_>], udp: bool) -> UpstreamTemplate {
    let scheme = match backends.first().and_then(|first| first.settings?.scheme()) {
        _ if udp => "udp",
        Some("tls") => "tls",
        _ => "tcp",
    };
    UpstreamTemplate::new(backends, json!({}), scheme)
}

/// The `traffic-split` plugin. Its first share is that of the service's own upstream.
pub fn split(first_weight: u64, others: &[(Arc<str>, u64)]) -> (String, Value) {
    let others = others.iter().map(|(id, weight)| json!({"upstream_id": id, "weight": weight}));
    let shares: Vec<_> = [json!({"weight": first_weight})].into_iter().chain(others).collect();
    ("traffic-split".into(), json!({"rules": [{"weighted_upstreams": shares}]}))
}
