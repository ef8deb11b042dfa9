//! Backends as Traefik's HTTP services.

use serde_json::{Value, json};

use super::middleware::Middlewares;
use super::names::upstream_name;
use super::section::{ObjectName, Objects, Section, add_shared};
use super::tls;
use crate::gateway::engine::resources::to_json;
use crate::gateway::ir::{
    Backend, Config, EffectiveRoute, Match, Mirror, Path, Protocol, Route, RouteProtocol, Rule, ServicePort,
    SessionAffinity, Upstream, WeightedBackend,
};
use crate::util::json::merged;

/// Traefik holds a mirrored request's body in memory. A larger one is served, and not mirrored.
const MIRRORED_BODY_LIMIT: u32 = 1 << 20;

/// Other requests move the balancer on as well, so a second attempt can meet the same dead pod.
const ATTEMPTS: usize = 5;
const LONGEST_DIAL_MS: u64 = 30_000;

/// The requests of one match that need a service, and so a router, of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Requests {
    Any,
    /// Traefik reads a body to its end before it mirrors it, which would hold up a stream. So only these are mirrored.
    Sized,
    /// h2c has no upgrades, so these are sent as HTTP/1.1.
    Upgrades,
}

impl Requests {
    /// The kinds of request that a rule needs separate routers for. A later kind gets a higher priority.
    pub fn of(effective: &EffectiveRoute, rule: &Rule) -> Vec<Self> {
        let mut upstreams = rule.backends().iter().filter_map(|backend| effective.upstream(backend.target.as_ref()?));
        let special = [
            (Self::Sized, !rule.filters().mirrors.is_empty()),
            (Self::Upgrades, upstreams.any(|upstream| upstream.protocol == Protocol::H2c)),
        ];
        let is_grpc = effective.route.semantics.protocol == RouteProtocol::Grpc;
        let needed = special.into_iter().filter(|(_, is_needed)| *is_needed && !is_grpc);
        [Self::Any].into_iter().chain(needed.map(|(requests, _)| requests)).collect()
    }

    /// What follows the match in a router's rule.
    pub fn condition(self) -> &'static str {
        match self {
            Self::Any => "",
            Self::Sized => {
                r#" && (HeaderRegexp("Content-Length", ".") || Method("GET") || Method("HEAD") || Method("DELETE") || Method("OPTIONS"))"#
            }
            Self::Upgrades => r#" && HeaderRegexp("Connection", "(?i)upgrade")"#,
        }
    }

    pub fn suffix(self) -> &'static str {
        match self {
            Self::Any => "",
            Self::Sized => "-mirrored",
            Self::Upgrades => "-upgrades",
        }
    }
}

/// Adds services to a unit's objects.
pub struct Services<'a> {
    pub config: &'a Config,
    pub objects: &'a mut Objects,
    /// The settings of the cookie that keeps a client on one pod.
    pub cookie: Option<Value>,
}

impl Services<'_> {
    /// The name of the service for a rule's `requests`. A rule that splits or mirrors them gets services of its own.
    pub fn of(&mut self, effective: &EffectiveRoute, rule: &Rule, name: &str, requests: Requests) -> String {
        let (route, filters, is_upgrade) = (&effective.route, rule.filters(), requests == Requests::Upgrades);
        let (name, mut shares) =
            (format!("{name}{}{}", if is_upgrade { "_upgrades" } else { "" }, self.cookie_suffix()), Vec::new());
        for backend in effective.weighted_backends(rule) {
            let WeightedBackend { to, weight, position, filters: _, settings: _ } = backend;
            let Backend { filters: backend_filters, weight: _, target: _, settings: _ } = &rule.backends()[position];
            let Some((target, upstream)) = to else {
                shares.push((self.direct_response(route.error_status()), weight));
                continue;
            };
            let mut service = self.load_balancer(route, target, upstream, filters.timeout_ms, is_upgrade);
            if let Some(backend_filters) = backend_filters {
                let middlewares = Middlewares(self.objects).of(backend_filters, &Match::of(Path::Fallback), Vec::new());
                let wrapper = merged(weighted(&[(service, 1)]), json!({"middlewares": middlewares}));
                service = self.add(format!("{name}_backend{}", shares.len()), &wrapper);
            }
            shares.push((service, weight));
        }
        let main = match shares.len() {
            0 => return self.direct_response(route.error_status()),
            1 => shares.swap_remove(0).0,
            _ => {
                let mut service = weighted(&shares);
                if let Some(cookie) = self.cookie.clone() {
                    let name = format!("{}-backend", cookie["name"].as_str().unwrap_or_default());
                    service["weighted"]["sticky"] = json!({"cookie": merged(cookie, json!({"name": name}))});
                }
                self.add(name.clone(), &service)
            }
        };

        let mirrors = filters.mirrors.iter().filter(|_| requests == Requests::Sized);
        let mirrors = mirrors.filter_map(|Mirror { target, share }| {
            let name = self.load_balancer(route, target, effective.upstream(target)?, None, false);
            Some(json!({"name": name, "percent": (share * 100.0).round().max(1.0) as u8}))
        });
        match mirrors.collect::<Vec<_>>() {
            mirrors if mirrors.is_empty() => main,
            mirrors => {
                let mirroring = json!({"service": main, "mirrors": mirrors, "maxBodySize": MIRRORED_BODY_LIMIT});
                self.add(format!("{name}_mirrored"), &json!({"mirroring": mirroring}))
            }
        }
    }

    /// The service that holds a port's endpoints. A service has one scheme and one time-out, so a port has a service
    /// for each pair that is in use.
    fn load_balancer(
        &mut self,
        route: &Route,
        target: &ServicePort,
        upstream: &Upstream,
        timeout_ms: Option<u64>,
        is_upgrade: bool,
    ) -> String {
        let Upstream { protocol, verification, websocket: _, cluster_address: _ } = upstream;
        let verified = verification.as_deref().map(|verification| tls::towards_backend(self.config, verification));
        let (scheme, variant) = match protocol {
            _ if let Some((name, _)) = &verified => ("https", name.as_str()),
            Protocol::Https => ("https", ""),
            Protocol::H2c if is_upgrade => ("http", "_http1"),
            Protocol::H2c => ("h2c", ""),
            Protocol::Http1 if route.semantics.protocol == RouteProtocol::Grpc => ("h2c", "_grpc"),
            Protocol::Http1 => ("http", ""),
        };
        let timeout = timeout_ms.map_or(String::new(), |ms| format!("_{ms}ms"));
        let name = format!("{}{variant}{timeout}{}", upstream_name(target), self.cookie_suffix());
        let object_name = ObjectName::http(Section::Services, &name);
        if self.objects.has_shared(&object_name) {
            return name;
        }

        let limit = timeout_ms.unwrap_or(0);
        let transport = (timeout_ms.is_some() || scheme == "https").then(|| {
            let dial = if limit == 0 { LONGEST_DIAL_MS } else { limit.min(LONGEST_DIAL_MS) };
            let timeouts = json!({"dialTimeout": format!("{dial}ms"), "responseHeaderTimeout": format!("{limit}ms"), "idleConnTimeout": "90s"});
            let settings = json!({"insecureSkipVerify": scheme == "https", "maxIdleConnsPerHost": 200, "forwardingTimeouts": timeouts});
            let (tls_name, tls) = verified.unwrap_or((String::new(), json!({})));
            let name = format!("troupe_{scheme}{tls_name}{timeout}");
            add_shared(self.objects, ObjectName::http(Section::ServersTransports, &name), &merged(settings, tls));
            name
        });
        // Traefik tries again only while nothing of the request has been sent, so this is safe for every method.
        let retry =
            Middlewares(self.objects).add(json!({"retry": {"attempts": ATTEMPTS, "timeout": format!("{limit}ms")}}));
        let (backend, cookie) = (target.clone(), self.cookie.clone().map(Box::new));
        self.objects.add_shared(object_name, std::slice::from_ref(target), move |config| {
            let endpoints = config.endpoints_of(&backend);
            let servers = endpoints.iter().map(|address| json!({"url": format!("{scheme}://{address}")}));
            let mut service = json!({"loadBalancer": {"servers": servers.collect::<Value>()}});
            transport.iter().for_each(|name| service["loadBalancer"]["serversTransport"] = json!(name));
            cookie.iter().for_each(|cookie| service["loadBalancer"]["sticky"] = json!({"cookie": cookie}));
            if endpoints.len() > 1 {
                service["middlewares"] = json!([retry]);
            }
            to_json(&service)
        });
        name
    }

    /// Traefik has no fixed response, but an allow-list that nobody is on can choose its status.
    pub fn direct_response(&mut self, status: u16) -> String {
        let name = format!("troupe-{status}");
        if self.objects.has_shared(&ObjectName::http(Section::Services, &name)) {
            return name;
        }
        let nobody = json!({"ipAllowList": {"sourceRange": ["255.255.255.255/32"], "rejectStatusCode": status}});
        let nobody = Middlewares(self.objects).add(nobody);
        self.add(name, &json!({"middlewares": [nobody], "loadBalancer": {"servers": []}}))
    }

    fn cookie_suffix(&self) -> String {
        self.cookie
            .iter()
            .map(|cookie| format!("_{:016x}", xxhash_rust::xxh3::xxh3_64(cookie.to_string().as_bytes())))
            .collect()
    }

    fn add(&mut self, name: String, service: &Value) -> String {
        add_shared(self.objects, ObjectName::http(Section::Services, &name), service);
        name
    }
}

/// Other kinds of affinity are refused for Traefik.
pub fn sticky_cookie(affinity: &SessionAffinity, is_https: bool) -> Option<Value> {
    let SessionAffinity::Cookie { name, lifetime_seconds } = affinity else { return None };
    Some(
        json!({"name": name, "path": "/", "httpOnly": true, "secure": is_https, "maxAge": lifetime_seconds.unwrap_or(0)}),
    )
}

pub fn weighted(shares: &[(String, u64)]) -> Value {
    let services = shares.iter().map(|(name, weight)| json!({"name": name, "weight": weight}));
    json!({"weighted": {"services": services.collect::<Value>()}})
}
