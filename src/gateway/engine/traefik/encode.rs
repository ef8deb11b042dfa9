//! The routing model as Traefik's dynamic configuration.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Value, json};

use super::{EntryPoints, rule};
use crate::gateway::engine::{Encoded, Stamp};
use crate::gateway::model::{Action, Config, Protocol, Ranked, Route, Served, ServicePort};

/// A middleware that no router uses, and that carries the [`Stamp`].
pub const STAMP: &str = "troupe-stamp";
const STAMP_HEADER: &str = "X-Troupe-Stamp";
/// The service, and its middleware, that answer 500.
const REFUSE: &str = "troupe-refuse";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Router<'a> {
    entry_points: Vec<&'a str>,
    rule: String,
    priority: u64,
    service: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Service {
    LoadBalancer {
        servers: Vec<Server>,
    },
    Weighted {
        services: Vec<Share>,
    },
    #[serde(untagged)]
    Other(Value),
}

#[derive(Serialize)]
struct Server {
    url: String,
}

#[derive(Serialize)]
struct Share {
    name: String,
    weight: u64,
}

pub fn encode(config: &Config, entry_points: &EntryPoints) -> Encoded<Bytes> {
    let mut services = BTreeMap::new();
    services
        .insert(REFUSE.to_owned(), Service::Other(json!({"middlewares": [REFUSE], "loadBalancer": {"servers": []}})));
    for (target, upstream) in &config.upstreams {
        let scheme = if upstream.protocol == Protocol::H2c { "h2c" } else { "http" };
        let servers = upstream.endpoints.iter().map(|address| Server { url: format!("{scheme}://{address}") });
        services.insert(upstream_name(target), Service::LoadBalancer { servers: servers.collect() });
    }

    // Routers are written as they are made: with thousands of them, a tree of the whole would be the peak of memory.
    let mut json = br#"{"http":{"routers":{"#.to_vec();
    let mut separator = "";
    for Ranked { served, position: [rule, nth, host], matcher, hostname, ports, priority } in config.ranked() {
        let entry_points: Vec<_> = ports.iter().filter_map(|port| entry_points.get(port)).map(String::as_str).collect();
        // To Traefik, no entry points means all of them.
        if !entry_points.is_empty() {
            let rule_name = format!("{}_{rule}", route_name(&served.route));
            let service = service(config, served, &served.rules[rule].action, &rule_name, &mut services);
            append(&mut json, separator, &format!("{rule_name}_{nth}_{host}"));
            append(&mut json, ":", &Router { entry_points, rule: rule::rule(hostname, matcher), priority, service });
            separator = ",";
        }
    }
    append(&mut json, r#"},"services":"#, &services);

    let mut stamp = Stamp { revision: String::new(), owner: config.owner.to_string(), memo: config.memo.clone() };
    let mut digest = xxhash_rust::xxh3::Xxh3::new();
    [&json, stamp.owner.as_bytes(), stamp.memo.as_bytes()].into_iter().for_each(|part| digest.update(part));
    stamp.revision = format!("{:032x}", digest.digest128());
    let middlewares = json!({
        // Traefik has no fixed response, but an allow-list that nobody is on can choose its status.
        REFUSE: {"ipAllowList": {"sourceRange": ["255.255.255.255/32"], "rejectStatusCode": 500}},
        STAMP: {"headers": {"customRequestHeaders": {STAMP_HEADER: json!(stamp).to_string()}}},
    });
    append(&mut json, r#","middlewares":"#, &middlewares);
    json.extend_from_slice(b"}}");
    json.shrink_to_fit();
    Encoded { revision: stamp.revision, payload: json.into() }
}

fn append(json: &mut Vec<u8>, punctuation: &str, value: &impl Serialize) {
    json.extend_from_slice(punctuation.as_bytes());
    serde_json::to_writer(json, value).expect("the configuration has only string keys, and memory takes any write");
}

pub fn read_stamp(middleware: &Value) -> Option<Stamp> {
    serde_json::from_str(middleware["headers"]["customRequestHeaders"][STAMP_HEADER].as_str()?).ok()
}

/// The name of the service for a rule. One that splits its traffic gets a service of its own.
fn service(
    config: &Config,
    served: &Served,
    action: &Action,
    name: &str,
    services: &mut BTreeMap<String, Service>,
) -> String {
    let Action::Forward(backends) = action else { return REFUSE.into() };
    let mut weights: BTreeMap<String, u64> = BTreeMap::new();
    for backend in backends.iter().filter(|backend| backend.weight > 0) {
        let name = config.reachable(served, backend).map_or(REFUSE.into(), upstream_name);
        *weights.entry(name).or_default() += u64::from(backend.weight);
    }
    if weights.len() <= 1 {
        return weights.into_keys().next().unwrap_or(REFUSE.into());
    }
    let shares = weights.into_iter().map(|(name, weight)| Share { name, weight }).collect();
    services.insert(name.into(), Service::Weighted { services: shares });
    name.into()
}

/// Kubernetes names hold no underscore, so these never collide.
pub fn route_name(route: &Route) -> String {
    format!("{}_{}_{}", route.kind, route.key.namespace(), route.key.name())
}

/// The [`route_name`] in a router's name.
pub fn route_of_router(router: &str) -> Option<&str> {
    router.rsplitn(4, '_').nth(3)
}

fn upstream_name(target: &ServicePort) -> String {
    format!("Service_{}_{}_{}", target.service.namespace(), target.service.name(), target.port)
}
