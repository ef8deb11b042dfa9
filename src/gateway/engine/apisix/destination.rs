//! Where a rule's traffic goes: its service, its upstreams, and the plugins that share the traffic between them.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::encode::Encoder;
use super::item::List;
use super::{naming, plugins, upstream};
use crate::gateway::model::{Action, Served, Share};

/// APISIX cannot do without a time-out, so none is a day.
const NO_TIMEOUT_MS: u64 = 86_400_000;

impl<'a> Encoder<'a> {
    /// The fields that all of a rule's routes have.
    pub fn destination(&mut self, served: &'a Served, position: usize) -> Value {
        let rule = &served.rules[position];
        let (config, route, filters) = (self.config, &served.route, rule.filters());
        let shares = config.shares(served, rule);
        let valid: Vec<_> = shares.iter().filter(|share| !share.is_refused()).collect();
        let once = filters.timeout_ms.is_some_and(|ms| ms > 0);
        let own = valid.first().map(|first| upstream::http(route, first, once));
        let service = self.add_own_upstream(served, position, own.unwrap_or_else(upstream::none));

        let mut plugins = Map::new();
        if let [own, others @ ..] = &valid[..]
            && !others.is_empty()
        {
            let others =
                others.iter().map(|share| (self.further(served, position, &service, share, once), share.weight));
            plugins.extend([upstream::split(own.weight, &others.collect::<Vec<_>>())]);
        }
        let all: u64 = shares.iter().map(|share| share.weight).sum();
        let good: u64 = valid.iter().map(|share| share.weight).sum();
        let is_short = match rule.action {
            Action::Redirect(_) => false,
            // Its plugins may be what answers. If they do not, APISIX gives 503.
            Action::Forward(_) if good == 0 && route.is_apisix_route() => false,
            _ => good == 0 || good < all,
        };
        if is_short {
            let percent = (good > 0).then(|| (((all - good) * 200 / all).div_ceil(2)).clamp(1, 99));
            plugins.extend([plugins::abort(route.refusal_status(), percent)]);
        }
        plugins.extend(filters.mirrors.first().and_then(|mirror| {
            let upstream = config.reachable(served, &mirror.target)?;
            let address = upstream.cluster_address.map(|address| address.to_string());
            let address = address.or_else(|| upstream.endpoints.first().cloned())?;
            let host = format!("{}://{address}", upstream::scheme(route, upstream));
            Some(("proxy-mirror".into(), json!({"host": host, "sample_ratio": mirror.share.max(1e-5)})))
        }));

        let labels = naming::with_own(self.labels(route.kind, &route.key), &route.labels);
        let mut fields = json!({"service_id": service, "plugins": plugins, "labels": labels});
        let expects_websockets = || valid.iter().any(|share| share.to.is_some_and(|(_, upstream)| upstream.websocket));
        if filters.websocket.unwrap_or_else(expects_websockets) {
            fields["enable_websocket"] = true.into();
        }
        if let Some(ms) = filters.timeout_ms {
            let seconds = if ms == 0 { NO_TIMEOUT_MS } else { ms.min(NO_TIMEOUT_MS) } as f64 / 1000.0;
            fields["timeout"] = json!({"connect": seconds.min(60.0), "send": seconds, "read": seconds});
        }
        filters.timeouts.iter().for_each(|timeouts| fields["timeout"] = json!(timeouts));
        fields
    }

    /// The same, for a rule's stream routes.
    pub fn stream_destination(&mut self, served: &Served, position: usize, udp: bool) -> Value {
        let (route, rule) = (&served.route, &served.rules[position]);
        let shares = self.config.shares(served, rule);
        let (invalid, valid): (Vec<_>, Vec<_>) = shares.iter().partition(|share| share.is_refused());
        let service = self.add_own_upstream(served, position, upstream::stream(&valid, udp));
        self.add_service(served, position, &service, &[]);
        let (name, labels) = (naming::service(route, rule, position), self.labels(route.kind, &route.key));
        let mut fields = json!({"name": naming::cut(&name), "service_id": service, "labels": labels});
        let mut plugins = Map::new();
        if let Some(invalid) = invalid.first().filter(|_| !valid.is_empty()) {
            let good = valid.iter().map(|share| share.weight).sum();
            plugins.extend([upstream::split(good, &[(self.closed(), invalid.weight)])]);
        }
        plugins::add_own(&mut plugins, &rule.filters().plugins);
        if !plugins.is_empty() {
            fields["plugins"] = plugins.into();
        }
        fields
    }

    /// A service and an upstream with no nodes, which close their connections.
    pub fn closed(&mut self) -> Arc<str> {
        let id = "troupe-closed".into();
        self.idle_service(&id, "troupe-closed", upstream::stream(&[], false), &naming::own_labels(&self.plane));
        id
    }

    /// Adds the upstream of a rule's first backend, and returns its id, which is also that of the rule's service.
    fn add_own_upstream(&mut self, served: &Served, position: usize, upstream: Value) -> Arc<str> {
        let name = naming::service(&served.route, &served.rules[position], position);
        let id = self.ids.take(&[List::Services, List::Upstreams], &name, || served.route.kind.to_string());
        self.add_upstream(&id, &name, upstream, Some(served), None);
        id
    }

    /// A service repeats the hosts and plugins of its `routes`. apisix-ingress-controller keeps them only there, so
    /// during a change of controller, each one's routes run on the other's services.
    pub fn add_service(&mut self, served: &Served, position: usize, id: &Arc<str>, routes: &[&Value]) {
        let (route, name) = (&served.route, naming::service(&served.route, &served.rules[position], position));
        let mut service =
            json!({"name": naming::cut(&name), "upstream_id": id, "labels": self.labels(route.kind, &route.key)});
        if let Some(plugins) = routes.first().and_then(|first| first.get("plugins")) {
            service["plugins"] = plugins.clone();
        }
        // A route with no hosts would take on the service's.
        let hosts: Option<Vec<_>> = routes.iter().map(|route| route["hosts"].as_array()).collect();
        let hosts: BTreeSet<_> = hosts.into_iter().flatten().flatten().filter_map(Value::as_str).collect();
        if !hosts.is_empty() {
            service["hosts"] = json!(hosts);
        }
        self.add(List::Services, id, service, Some(&served.id));
    }

    /// A service with no nodes, for a route that answers by itself. apisix-ingress-controller sees no route without one.
    pub fn idle_service(&mut self, id: &Arc<str>, name: &str, upstream: Value, labels: &Value) {
        self.add_upstream(id, name, upstream, None, None);
        self.add(List::Services, id, json!({"name": naming::cut(name), "upstream_id": id, "labels": labels}), None);
    }

    /// The upstream of a rule's second or later backend. One with a user's settings may be rejected, so it is not shared.
    fn further(&mut self, served: &Served, position: usize, service: &str, share: &Share<'a>, once: bool) -> Arc<str> {
        let route = &served.route;
        let shareable = share.to.filter(|_| share.tuning.is_none() && !route.is_apisix_route());
        let shared = shareable.map(|(target, upstream)| (target, upstream::scheme(route, upstream), once));
        if let Some(id) = shared.and_then(|shared| self.shared.get(&shared)) {
            return id.clone();
        }
        let name = naming::upstream(route, position, share);
        let id = self.ids.take(&[List::Upstreams], &name, || match shared {
            Some((_, scheme, once)) => format!("{scheme} {once}"),
            None => format!("{} {position} {}", served.id, share.position),
        });
        let owner = shared.is_none().then_some(served);
        self.add_upstream(&id, &name, upstream::http(route, share, once), owner, Some(service));
        self.shared.extend(shared.map(|shared| (shared, id.clone())));
        id
    }

    /// `further_of` is the service, if this is not that one's own upstream.
    fn add_upstream(
        &mut self,
        id: &Arc<str>,
        name: &str,
        mut object: Value,
        owner: Option<&Served>,
        further_of: Option<&str>,
    ) {
        (object["name"], object["labels"]) =
            (naming::cut(name).into(), naming::upstream_labels(&self.plane, further_of));
        self.add(List::Upstreams, id, object, owner.map(|served| &served.id));
    }
}
