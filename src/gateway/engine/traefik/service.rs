//! Backends as Traefik's HTTP services.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::middleware::Middlewares;
use super::names::upstream_name;
use super::tls;
use crate::gateway::model::{Config, Match, Path, Protocol, Route, Rule, Served, ServicePort, Share, Upstream};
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
    /// Those that a rule tells apart. A later one wins.
    pub fn of(config: &Config, served: &Served, rule: &Rule) -> Vec<Self> {
        let mut targets =
            rule.backends().iter().filter_map(|backend| config.reachable(served, backend.target.as_ref()?));
        let own = [
            (Self::Sized, !rule.filters().mirrors.is_empty()),
            (Self::Upgrades, targets.any(|upstream| upstream.protocol == Protocol::H2c)),
        ];
        let own = own.into_iter().filter(|(_, is_needed)| *is_needed && !served.route.is_grpc());
        [Self::Any].into_iter().chain(own.map(|(requests, _)| requests)).collect()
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

pub struct Services<'a> {
    config: &'a Config,
    pub services: BTreeMap<String, Value>,
    pub transports: BTreeMap<String, Value>,
    pub middlewares: Middlewares,
}

impl<'a> Services<'a> {
    pub fn new(config: &'a Config) -> Self {
        let (services, transports, middlewares) = Default::default();
        Self { config, services, transports, middlewares }
    }

    /// The name of the service for a rule's `requests`. A rule that splits or mirrors them gets services of its own.
    pub fn of(&mut self, served: &Served, rule: &Rule, name: &str, requests: Requests) -> String {
        let (config, route, filters) = (self.config, &served.route, rule.filters());
        let is_upgrade = requests == Requests::Upgrades;
        let (name, mut shares) = (format!("{name}{}", if is_upgrade { "_upgrades" } else { "" }), Vec::new());
        for Share { to, weight, filters: own, .. } in config.shares(served, rule) {
            let Some((target, upstream)) = to else {
                shares.push((self.refusal(route.refusal_status()), weight));
                continue;
            };
            let mut service = self.upstream(route, target, upstream, filters.timeout_ms, is_upgrade);
            if let Some(own) = own {
                let middlewares = self.middlewares.of(own, &Match::of(Path::Fallback));
                let wrapper = merged(weighted(&[(service, 1)]), json!({"middlewares": middlewares}));
                service = self.add(format!("{name}_backend{}", shares.len()), wrapper);
            }
            shares.push((service, weight));
        }
        let main = match shares.len() {
            0 => return self.refusal(route.refusal_status()),
            1 => shares.swap_remove(0).0,
            _ => self.add(name.clone(), weighted(&shares)),
        };

        let mirrors = filters.mirrors.iter().filter(|_| requests == Requests::Sized).filter_map(|mirror| {
            let name = self.upstream(route, &mirror.target, config.reachable(served, &mirror.target)?, None, false);
            Some(json!({"name": name, "percent": (mirror.share * 100.0).round().max(1.0) as u8}))
        });
        match mirrors.collect::<Vec<_>>() {
            mirrors if mirrors.is_empty() => main,
            mirrors => {
                let mirroring = json!({"service": main, "mirrors": mirrors, "maxBodySize": MIRRORED_BODY_LIMIT});
                self.add(format!("{name}_mirrored"), json!({"mirroring": mirroring}))
            }
        }
    }

    /// The scheme and the time-out belong to a service, so a port has one for each pair that is used.
    fn upstream(
        &mut self,
        route: &Route,
        target: &ServicePort,
        upstream: &Upstream,
        timeout_ms: Option<u64>,
        is_upgrade: bool,
    ) -> String {
        let verified = upstream.verification(route).map(|verification| tls::towards_backend(self.config, verification));
        let (scheme, variant) = match upstream.protocol {
            _ if let Some((name, _)) = &verified => ("https", name.as_str()),
            Protocol::Https => ("https", ""),
            Protocol::H2c if is_upgrade => ("http", "_http1"),
            Protocol::H2c => ("h2c", ""),
            Protocol::Http1 if route.is_grpc() => ("h2c", "_grpc"),
            Protocol::Http1 => ("http", ""),
        };
        let timeout = timeout_ms.map_or(String::new(), |ms| format!("_{ms}ms"));
        let name = format!("{}{variant}{timeout}", upstream_name(target));
        if self.services.contains_key(&name) {
            return name;
        }
        let servers = upstream.endpoints.iter().map(|address| json!({"url": format!("{scheme}://{address}")}));
        let (mut service, limit) =
            (json!({"loadBalancer": {"servers": servers.collect::<Value>()}}), timeout_ms.unwrap_or(0));
        if timeout_ms.is_some() || scheme == "https" {
            let dial = if limit == 0 { LONGEST_DIAL_MS } else { limit.min(LONGEST_DIAL_MS) };
            let timeouts = json!({"dialTimeout": format!("{dial}ms"), "responseHeaderTimeout": format!("{limit}ms"), "idleConnTimeout": "90s"});
            let transport = format!("troupe_{scheme}{}{timeout}", verified.as_ref().map_or("", |(name, _)| name));
            service["loadBalancer"]["serversTransport"] = transport.as_str().into();
            let settings = json!({"insecureSkipVerify": scheme == "https", "maxIdleConnsPerHost": 200, "forwardingTimeouts": timeouts});
            self.transports.insert(transport, merged(settings, verified.map_or(json!({}), |(_, own)| own)));
        }
        // Traefik tries again only while nothing of the request has been sent, so this is safe for every method.
        if upstream.endpoints.len() > 1 {
            let retry = json!({"retry": {"attempts": ATTEMPTS, "timeout": format!("{limit}ms")}});
            service["middlewares"] = json!([self.middlewares.add(retry)]);
        }
        self.add(name, service)
    }

    /// Traefik has no fixed response, but an allow-list that nobody is on can choose its status.
    pub fn refusal(&mut self, status: u16) -> String {
        let name = format!("troupe-{status}");
        if self.services.contains_key(&name) {
            return name;
        }
        let nobody = json!({"ipAllowList": {"sourceRange": ["255.255.255.255/32"], "rejectStatusCode": status}});
        let nobody = self.middlewares.add(nobody);
        self.add(name, json!({"middlewares": [nobody], "loadBalancer": {"servers": []}}))
    }

    fn add(&mut self, name: String, service: Value) -> String {
        self.services.insert(name.clone(), service);
        name
    }
}

pub fn weighted(shares: &[(String, u64)]) -> Value {
    let services = shares.iter().map(|(name, weight)| json!({"name": name, "weight": weight}));
    json!({"weighted": {"services": services.collect::<Value>()}})
}
