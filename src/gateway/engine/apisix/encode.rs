//! The routing model as APISIX's objects: for each rule a service and an upstream, and for each match a route.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Map, Value, json};
use troupe_actors::{Key, Kind};

use super::held::Others;
use super::item::{Document, Item, List};
use super::naming::{self, Ids};
use super::{consumers, globals, matching, plugins, ssl, upstream};
use crate::gateway::model::{Action, Binding, Config, Ranked, Rule, Served, ServicePort, Stream, Transport, Upstream};

/// Above the 0 of routes that others have made. Competitors count down from here.
const TOP_PRIORITY: i64 = 1_000_000;
/// APISIX cannot do without a time-out, so none is a day.
const NO_TIMEOUT_MS: u64 = 86_400_000;

pub struct Encoder<'a> {
    pub config: &'a Config,
    pub ids: Ids<'a>,
    plane: String,
    pub document: Document,
    /// The upstreams of second and later backends, by Service port, scheme and whether they retry.
    shared: BTreeMap<(&'a ServicePort, &'static str, bool), Arc<str>>,
}

/// Where one route of APISIX's answers.
struct Place<'a> {
    /// Empty for any.
    hostnames: Vec<&'a str>,
    /// One of those that it stands for.
    binding: &'a Binding,
    tests: Vec<Value>,
}

pub fn encode(config: &Config, others: &Others) -> Document {
    let (document, shared) = Default::default();
    let mut encoder = Encoder { config, ids: Ids::new(others), plane: config.owner.to_string(), document, shared };
    ssl::encode(&mut encoder);
    encoder.http();
    encoder.streams();
    encoder.isolate();
    consumers::encode(&mut encoder, others);
    globals::encode(&mut encoder, others);
    let mut document = encoder.document;
    document.revision = document.items.values().fold(0, |sum, item| sum.wrapping_add(item.hash));
    document
}

impl<'a> Encoder<'a> {
    pub fn add(&mut self, list: List, id: &Arc<str>, mut object: Value, owner: Option<&Key>) {
        object[list.id_field()] = (**id).into();
        self.document.items.insert((list, id.clone()), Item::new(list, object, owner.cloned()));
    }

    pub fn labels(&self, kind: Kind, key: &Key) -> Value {
        naming::labels(&self.plane, &self.config.controller, kind, key)
    }

    fn add_upstream(&mut self, id: &Arc<str>, name: &str, mut object: Value, owner: Option<&Key>) {
        (object["name"], object["labels"]) = (naming::cut(name).into(), naming::upstream_labels(&self.plane));
        self.add(List::Upstreams, id, object, owner);
    }

    /// Adds a rule's service, and its upstream if it has one.
    fn add_service(&mut self, served: &Served, rule: &Rule, position: usize, upstream: Option<Value>) -> Arc<str> {
        let (route, name) = (&served.route, naming::service(&served.route, rule, position));
        let id = self.ids.take(&[List::Services, List::Upstreams], &name, || route.kind.to_string());
        let mut service = json!({"name": naming::cut(&name), "labels": self.labels(route.kind, &route.key)});
        if let Some(upstream) = upstream {
            service["upstream_id"] = (*id).into();
            self.add_upstream(&id, &name, upstream, Some(&served.id));
        }
        self.add(List::Services, &id, service, Some(&served.id));
        id
    }

    fn http(&mut self) {
        // A priority counts down only past routes that share a host and a key, so a new route changes few others.
        let mut lowest: HashMap<(Option<&str>, String), i64> = HashMap::new();
        let mut entries = Vec::new();
        for ranked in self.config.ranked() {
            let uris = matching::uris(&ranked.matcher.path);
            let places = self.places(&ranked).into_iter().map(|place| {
                let hosts = place.hostnames.iter().copied().map(Some).chain(place.hostnames.is_empty().then_some(None));
                let slots: Vec<_> =
                    hosts.flat_map(|host| uris.keys.iter().map(move |key| (host, key.clone()))).collect();
                let priority =
                    slots.iter().filter_map(|slot| lowest.get(slot)).min().map_or(TOP_PRIORITY, |lowest| lowest - 1);
                lowest.extend(slots.into_iter().map(|slot| (slot, priority)));
                (place, priority)
            });
            entries.push((places.collect::<Vec<_>>(), uris, ranked));
        }

        entries.sort_by_key(|(_, _, ranked)| {
            (ranked.served.route.created, &ranked.served.route.key, &ranked.served.id, ranked.position)
        });
        let is_same_rule =
            |one: &Ranked<'_>, next: &Ranked<'_>| std::ptr::eq(one.rule, next.rule) && one.served.id == next.served.id;
        for matches in entries.chunk_by(|one, next| is_same_rule(&one.2, &next.2)) {
            let Ranked { served, rule, position: [position, _], .. } = matches[0].2;
            let shared = self.destination(served, rule, position);
            for (places, uris, ranked) in matches {
                for (nth, (place, priority)) in places.iter().enumerate() {
                    let name = naming::route(&served.route, rule, ranked.position);
                    let id = self.ids.take(&[List::Routes], &name, || format!("{} {nth}", served.route.kind));
                    let mut object = route(ranked, uris, place, shared.clone());
                    (object["name"], object["priority"]) = (naming::cut(&name).into(), (*priority).into());
                    self.add(List::Routes, &id, object, Some(&served.id));
                }
            }
        }
    }

    /// The fields that all of a rule's routes have: where its requests go.
    fn destination(&mut self, served: &'a Served, rule: &'a Rule, position: usize) -> Value {
        let (config, route, filters) = (self.config, &served.route, rule.filters());
        let shares = config.shares(served, rule);
        let valid: Vec<_> = shares.iter().filter_map(|share| Some((share.to?, share.weight))).collect();
        let once = filters.timeout_ms.is_some_and(|ms| ms > 0);
        let own = valid.first().map(|((_, first), _)| upstream::http(upstream::scheme(route, first), first, once));
        let own = own.map(|own| upstream::tuned(own, filters.tuning.as_deref()));
        let service = self.add_service(served, rule, position, own);

        let mut plugins = Map::new();
        if let [(_, own), others @ ..] = &valid[..]
            && !others.is_empty()
        {
            let others = others.iter().map(|((target, upstream), weight)| {
                (self.share(target, upstream, upstream::scheme(route, upstream), once), *weight)
            });
            plugins.extend([upstream::split(*own, &others.collect::<Vec<_>>())]);
        }
        let (all, good) =
            (shares.iter().map(|share| share.weight).sum::<u64>(), valid.iter().map(|(_, weight)| weight).sum::<u64>());
        if !matches!(rule.action, Action::Redirect(_)) && (good == 0 || good < all) {
            let percent = (good > 0).then(|| (((all - good) * 200 / all).div_ceil(2)).clamp(1, 99));
            plugins.extend([plugins::abort(route.refusal_status(), percent)]);
        }
        plugins.extend(filters.mirrors.first().and_then(|mirror| {
            let upstream = config.reachable(served, &mirror.target)?;
            let address = upstream
                .cluster_address
                .map(|address| address.to_string())
                .or_else(|| upstream.endpoints.first().cloned())?;
            let host = format!("{}://{address}", upstream::scheme(route, upstream));
            Some(("proxy-mirror".into(), json!({"host": host, "sample_ratio": mirror.share.max(1e-5)})))
        }));

        let mut fields =
            json!({"service_id": service, "plugins": plugins, "labels": self.labels(route.kind, &route.key)});
        if filters.websocket || valid.iter().any(|((_, upstream), _)| upstream.websocket) {
            fields["enable_websocket"] = true.into();
        }
        if let Some(ms) = filters.timeout_ms {
            let seconds = if ms == 0 { NO_TIMEOUT_MS } else { ms.min(NO_TIMEOUT_MS) } as f64 / 1000.0;
            fields["timeout"] = json!({"connect": seconds.min(60.0), "send": seconds, "read": seconds});
        }
        fields
    }

    fn share(&mut self, target: &'a ServicePort, upstream: &Upstream, scheme: &'static str, once: bool) -> Arc<str> {
        if let Some(id) = self.shared.get(&(target, scheme, once)) {
            return id.clone();
        }
        let name = naming::upstream(target);
        let id = self.ids.take(&[List::Upstreams], &name, || format!("{scheme} {once}"));
        self.add_upstream(&id, &name, upstream::http(scheme, upstream, once), None);
        self.shared.insert((target, scheme, once), id.clone());
        id
    }

    /// Merges a match's bindings into as few routes as can be.
    fn places(&self, ranked: &Ranked<'a>) -> Vec<Place<'a>> {
        let mut by_host: BTreeMap<_, Vec<&Binding>> = BTreeMap::new();
        for (_, binding) in ranked.bindings() {
            let origin = if let Action::Redirect(redirect) = &ranked.rule.action {
                Some(redirect.origin(binding))
            } else {
                None
            };
            by_host.entry((origin, binding.hostname.as_deref())).or_default().push(binding);
        }
        let mut places: Vec<(_, Place<'a>)> = Vec::new();
        for ((origin, hostname), bindings) in by_host {
            let mut tests = self.listener_tests(&bindings, ranked.rule.ingress.is_some());
            if let Some(suffix) =
                hostname.and_then(|name| name.strip_prefix('*')).filter(|_| ranked.rule.ingress.is_some())
            {
                tests.push(json!(["host", "~~", format!(r"^[^.]+{}\z", regex_syntax::escape(suffix))]));
            }
            let alike = places
                .iter_mut()
                .find(|(theirs, place)| *theirs == origin && place.tests == tests && !place.hostnames.is_empty());
            match alike {
                Some((_, place)) => place.hostnames.extend(hostname),
                None => {
                    places.push((origin, Place { hostnames: Vec::from_iter(hostname), binding: bindings[0], tests }))
                }
            }
        }
        places.into_iter().map(|(_, place)| place).collect()
    }

    /// Tests that a request came by one of `bindings`, which share a hostname. A port that is only a guess is not tested.
    fn listener_tests(&self, bindings: &[&Binding], is_ingress: bool) -> Vec<Value> {
        let (map, mut tests) = (&self.config.port_map, Vec::new());
        if bindings.iter().all(|binding| binding.transport == bindings[0].transport) {
            tests.push(json!([
                "scheme",
                "==",
                if bindings[0].transport == Transport::Https { "https" } else { "http" }
            ]));
        }
        let known = |binding: &&Binding| {
            map.mapped.get(&binding.port).copied().or((map.is_complete && !is_ingress).then_some(binding.port))
        };
        if let Some(ports) = bindings.iter().map(known).collect::<Option<BTreeSet<_>>>() {
            tests.push(json!(["server_port", "in", ports.iter().map(u16::to_string).collect::<Vec<_>>()]));
        }
        // The `ssl` demands the certificate. This keeps the route shut should another `ssl` ever answer for its name.
        if bindings.iter().any(|binding| self.config.client_check(binding).is_some()) {
            tests.push(json!(["OR", ["scheme", "==", "http"], ["ssl_client_verify", "==", "SUCCESS"]]));
        }
        tests
    }

    fn streams(&mut self) {
        let mut services = HashMap::new();
        for Stream { binding, served } in self.config.streams() {
            let port = self.config.port_map.real(binding.port);
            let detail = format!("{port} {}", binding.hostname.as_deref().unwrap_or_default());
            let (id, mut object) = match served {
                Some(served) => {
                    let fields: &Value =
                        services.entry(&served.id).or_insert_with(|| self.stream_destination(served, binding));
                    let name = naming::service(&served.route, &served.rules[0], 0);
                    (self.ids.take(&[List::StreamRoutes], &name, || detail), fields.clone())
                }
                None => (
                    naming::long_id(&detail),
                    json!({"upstream_id": self.closed(), "labels": naming::own_labels(&self.plane)}),
                ),
            };
            object["server_port"] = port.into();
            binding.hostname.iter().for_each(|hostname| object["sni"] = json!(hostname));
            self.add(List::StreamRoutes, &id, object, served.map(|served| &served.id));
        }
    }

    fn stream_destination(&mut self, served: &Served, binding: &Binding) -> Value {
        let (route, rule) = (&served.route, &served.rules[0]);
        let shares = self.config.shares(served, rule);
        let valid: Vec<_> = shares.iter().filter_map(|share| Some((share.to?.1, share.weight))).collect();
        let service =
            self.add_service(served, rule, 0, Some(upstream::stream(&valid, binding.transport == Transport::Udp)));
        let name = naming::service(route, rule, 0);
        let mut fields =
            json!({"name": naming::cut(&name), "service_id": service, "labels": self.labels(route.kind, &route.key)});
        if let Some(invalid) = shares.iter().find(|share| share.to.is_none() && !valid.is_empty()) {
            let split =
                upstream::split(valid.iter().map(|(_, weight)| weight).sum(), &[(self.closed(), invalid.weight)]);
            fields["plugins"] = Map::from_iter([split]).into();
        }
        fields
    }

    /// An upstream with no nodes, which closes its connections.
    fn closed(&mut self) -> Arc<str> {
        let id = "troupe-closed".into();
        self.add_upstream(&id, "troupe-closed", upstream::stream(&[], false), None);
        id
    }

    fn isolate(&mut self) {
        for frontage in &self.config.frontages {
            for binding in frontage.isolated.iter().filter(|binding| binding.transport.is_http()) {
                let object = json!({
                    "hosts": [binding.hostname],
                    "uris": ["/*"],
                    "vars": self.listener_tests(&[binding], false),
                    "priority": -1,
                    "plugins": Map::from_iter([plugins::abort(404, None)]),
                    "labels": self.labels(frontage.kind, &frontage.key),
                });
                self.add(List::Routes, &naming::long_id(&format!("{} {binding:?}", frontage.key)), object, None);
            }
        }
    }
}

/// Completes a rule's `fields` for one match in one place.
fn route(ranked: &Ranked<'_>, uris: &matching::Uris, place: &Place<'_>, mut fields: Value) -> Value {
    if let Some(all) = fields["plugins"].as_object_mut() {
        all.extend(plugins::of(ranked.rule, ranked.matcher, place.binding));
        plugins::add_own(all, &ranked.rule.filters().plugins);
    }
    let vars: Vec<_> =
        place.tests.iter().cloned().chain(uris.test.clone()).chain(matching::vars(ranked.matcher)).collect();
    (fields["uris"], fields["vars"]) = (json!(uris.keys), vars.into());
    (fields["hosts"], fields["methods"]) =
        (json!(place.hostnames), ranked.matcher.method.iter().map(|method| json!(method)).collect());
    // An empty list of hosts is refused, and the other empty parts say nothing.
    let is_empty =
        |field: &Value| field.as_array().is_some_and(Vec::is_empty) || field.as_object().is_some_and(Map::is_empty);
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !is_empty(field)));
    fields
}
