//! Where a rule's traffic goes: its service, its upstreams, and the plugins that share the traffic between them.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::encoder::Encoder;
use super::item::List;
use super::upstream::{self, UpstreamTemplate};
use super::{access, naming, plugins};
use crate::gateway::ir::{Action, Config, EffectiveRoute, Mirror, Rule, ServicePort, WeightedBackend};

/// APISIX cannot do without a time-out, so no limit becomes a day.
const NO_TIMEOUT_MS: u64 = 86_400_000;

/// One rule of one route.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    effective: &'a EffectiveRoute,
    rule: &'a Rule,
    position: usize,
}

impl<'a> Destination<'a> {
    pub fn new(effective: &'a EffectiveRoute, position: usize) -> Self {
        Self { effective, rule: &effective.rules[position], position }
    }

    pub fn service_name(self) -> String {
        naming::service(&self.effective.route, self.rule, self.position)
    }

    /// Adds the rule's upstreams, and returns the fields that all of its HTTP routes have.
    pub fn http_fields(self, encoder: &mut Encoder<'_, '_>) -> Value {
        let (route, filters) = (&self.effective.route, self.rule.filters());
        let backends = self.effective.weighted_backends(self.rule);
        let valid: Vec<_> = backends.iter().filter(|backend| !backend.is_invalid()).collect();
        let once = filters.timeout_ms.is_some_and(|ms| ms > 0);
        let first = valid.first().map_or_else(upstream::none, |first| upstream::http(route, first, once));
        let service = self.add_first_upstream(encoder, first);

        let mut plugins = Map::new();
        if let [first, further @ ..] = &valid[..]
            && !further.is_empty()
        {
            let further = further.iter().map(|it| (self.add_further_upstream(encoder, &service, it, once), it.weight));
            plugins.extend([upstream::split(first.weight, &further.collect::<Vec<_>>())]);
        }
        plugins.extend(self.abort(&backends));
        plugins.extend(filters.mirrors.first().and_then(|mirror| self.mirror(encoder.config, mirror)));

        let labels = naming::with_object_labels(encoder.labels(&route.origin), &route.labels);
        let mut fields = json!({"service_id": service, "plugins": plugins, "labels": labels});
        let expects_websockets = || valid.iter().any(|it| it.to.is_some_and(|(_, upstream)| upstream.websocket));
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

    /// Adds the rule's service and upstream, and returns the fields that all of its stream routes have.
    pub fn stream_fields(self, encoder: &mut Encoder<'_, '_>, udp: bool) -> Value {
        let backends = self.effective.weighted_backends(self.rule);
        let (invalid, valid): (Vec<_>, Vec<_>) = backends.iter().partition(|backend| backend.is_invalid());
        let service = self.add_first_upstream(encoder, upstream::stream(&valid, udp));
        self.add_service(encoder, &service, &[]);
        let labels = encoder.labels(&self.effective.route.origin);
        let mut fields = json!({"name": naming::cut(&self.service_name()), "service_id": service, "labels": labels});
        let mut plugins = Map::new();
        if let Some(invalid) = invalid.first().filter(|_| !valid.is_empty()) {
            let valid_weight = valid.iter().map(|backend| backend.weight).sum();
            plugins.extend([upstream::split(valid_weight, &[(add_closed_service(encoder), invalid.weight)])]);
        }
        plugins::add_policies(&mut plugins, self.rule.filters());
        plugins.extend(access::of_route_policies(self.effective, self.rule));
        if !plugins.is_empty() {
            fields["plugins"] = plugins.into();
        }
        fields
    }

    /// A service repeats the hosts and plugins of its `routes`. apisix-ingress-controller keeps them only there, and
    /// during a change of controller, each one's routes run on the other's services.
    pub fn add_service(self, encoder: &mut Encoder<'_, '_>, id: &Arc<str>, routes: &[&Value]) {
        let labels = encoder.labels(&self.effective.route.origin);
        let mut service = json!({"name": naming::cut(&self.service_name()), "upstream_id": id, "labels": labels});
        if let Some(plugins) = routes.first().and_then(|first| first.get("plugins")) {
            service["plugins"] = plugins.clone();
        }
        // A route with no hosts would inherit the service's, so the service has hosts only if all of its routes do.
        let hosts: Option<Vec<_>> = routes.iter().map(|route| route["hosts"].as_array()).collect();
        let hosts: BTreeSet<_> = hosts.into_iter().flatten().flatten().filter_map(Value::as_str).collect();
        if !hosts.is_empty() {
            service["hosts"] = json!(hosts);
        }
        encoder.add(List::Services, id, service, Some(&self.effective.id));
    }

    /// The plugin that answers with an error for the share of the backends that are invalid.
    fn abort(self, backends: &[WeightedBackend<'_>]) -> Option<(String, Value)> {
        let route = &self.effective.route;
        let total: u64 = backends.iter().map(|backend| backend.weight).sum();
        let valid: u64 = backends.iter().filter(|backend| !backend.is_invalid()).map(|backend| backend.weight).sum();
        let is_needed = match self.rule.action {
            Action::Redirect(_) => false,
            // A native route's plugins may be what answers. If they do not, APISIX gives 503.
            Action::Forward(_) if valid == 0 && route.semantics.is_native => false,
            Action::Forward(_) | Action::DirectResponse => valid == 0 || valid < total,
        };
        let percent = (valid > 0).then(|| ((total - valid) * 200 / total).div_ceil(2).clamp(1, 99));
        is_needed.then(|| plugins::abort(route.error_status(), percent))
    }

    /// APISIX mirrors to one address: the Service's cluster IP, or else its first endpoint.
    fn mirror(self, config: &Config, Mirror { target, share }: &Mirror) -> Option<(String, Value)> {
        let upstream = self.effective.upstream(target)?;
        let address = upstream.cluster_address.map(|address| address.to_string());
        let address = address.or_else(|| config.endpoints_of(target).first().cloned())?;
        let host = format!("{}://{address}", upstream::scheme(&self.effective.route, upstream));
        Some(("proxy-mirror".into(), json!({"host": host, "sample_ratio": share.max(1e-5)})))
    }

    /// Returns the upstream's id, which is also that of the rule's service.
    fn add_first_upstream(self, encoder: &mut Encoder<'_, '_>, upstream: UpstreamTemplate) -> Arc<str> {
        let (name, kind) = (self.service_name(), self.effective.route.origin.kind);
        let id = encoder.ids.take(&[List::Services, List::Upstreams], &name, None, || kind.to_string());
        encoder.add_upstream(&id, &name, upstream, Some(&self.effective.id), None);
        id
    }

    /// Routes share the upstream of a second or later backend, unless it has a user's settings and so may be rejected.
    fn add_further_upstream(
        self,
        encoder: &mut Encoder<'_, '_>,
        service: &str,
        backend: &WeightedBackend<'_>,
        once: bool,
    ) -> Arc<str> {
        let WeightedBackend { to, settings, position: nth, weight: _, filters: _ } = backend;
        let (route_id, route) = (&self.effective.id, &self.effective.route);
        let shareable = to.filter(|_| settings.is_none() && !route.semantics.is_native);
        let shared = shareable.map(|(target, upstream)| (target, upstream::scheme(route, upstream), once));
        let sharing = shared.map(|shared| BuildHasherDefault::<DefaultHasher>::default().hash_one(shared));
        let name = naming::upstream(route, self.position, backend);
        let id = encoder.ids.take(&[List::Upstreams], &name, sharing, || match shared {
            Some((_, scheme, once)) => format!("{scheme} {once}"),
            None => format!("{route_id} {} {nth}", self.position),
        });
        let owner = shared.is_none().then_some(route_id);
        encoder.add_upstream(&id, &name, upstream::http(route, backend, once), owner, Some(service));
        id
    }
}

/// Adds a service and an upstream with no nodes, which close their connections, and returns their id.
pub fn add_closed_service(encoder: &mut Encoder<'_, '_>) -> Arc<str> {
    let (id, labels) = ("troupe-closed".into(), naming::owner_labels(&encoder.data_plane));
    encoder.add_idle_service(&id, &id, upstream::stream(&[], false), &labels);
    id
}

/// The Service ports whose first endpoint a route mirrors to. Its routes, and not only an upstream, hold that address.
pub fn mirrored_endpoints(effective: &EffectiveRoute) -> Vec<ServicePort> {
    let targets = effective.rules.iter().flat_map(|rule| &rule.filters().mirrors).map(|mirror| &mirror.target);
    targets
        .filter(|target| effective.upstream(target).is_some_and(|it| it.cluster_address.is_none()))
        .cloned()
        .collect()
}
