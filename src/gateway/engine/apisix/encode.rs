//! The routing model as APISIX's objects: for each rule a service and an upstream, and for each match a route.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Map, Value, json};
use troupe_actors::{Key, Kind};

use super::held::Others;
use super::item::{Document, Item, List, holder};
use super::naming::{self, Ids};
use super::{consumers, globals, matching, plugins, ssl, upstream};
use crate::gateway::hostname;
use crate::gateway::model::{Action, Binding, Config, Ranked, Route, Served, ServicePort, Stream, Tests, Transport};

/// Above the 0 of routes that others have made. Competitors count down from here.
const TOP_PRIORITY: i64 = 1_000_000;
/// The usual ports of a Service in front of APISIX, and the ones that APISIX has by default.
const USUAL_PORTS: [(u16, u16); 2] = [(80, 9080), (443, 9443)];
/// APISIX keeps 14 digits.
const PRIORITY_LIMIT: i64 = 10_i64.pow(13);

pub struct Encoder<'a> {
    pub config: &'a Config,
    pub ids: Ids<'a>,
    pub plane: String,
    pub document: Document,
    /// The upstreams of second and later backends, by Service port, scheme and whether they retry.
    pub shared: BTreeMap<(&'a ServicePort, &'static str, bool), Arc<str>>,
    listener_ports: BTreeSet<(Transport, u16)>,
    /// The lowest priority so far, by host and key.
    lowest: HashMap<(Option<&'a str>, String), i64>,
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
    let (document, shared, lowest) = Default::default();
    let (ids, plane, listener_ports) = (Ids::new(others), config.owner.to_string(), config.listener_ports());
    let mut encoder = Encoder { config, ids, plane, document, shared, listener_ports, lowest };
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
        let is_consumer = list == List::Consumers && holder(&(list, id.clone())).is_none();
        object[if is_consumer { "username" } else { "id" }] = (**id).into();
        self.document.items.insert((list, id.clone()), Item::new(list, object, owner.cloned()));
    }

    pub fn labels(&self, kind: Kind, key: &Key) -> Value {
        naming::labels(&self.plane, &self.config.controller, kind, key)
    }

    fn http(&mut self) {
        let (mut all, mut entries) = (self.config.ranked(), Vec::new());
        all.sort_by_key(|ranked| Reverse(ranked.rule.priority.unwrap_or(0)));
        for ranked in all {
            let uris = matching::uris(&ranked.matcher.path);
            let asked = ranked.rule.priority.unwrap_or(TOP_PRIORITY).clamp(-PRIORITY_LIMIT, PRIORITY_LIMIT);
            let places = self.places(&ranked).into_iter();
            let places = places.map(|place| (self.priority(asked, &place.hostnames, &uris.keys), place));
            let places: Vec<_> = places.collect();
            entries.extend((!places.is_empty()).then_some((places, uris, ranked)));
        }
        entries.sort_by_key(|(_, _, ranked)| {
            (ranked.served.route.created, &ranked.served.route.key, &ranked.served.id, ranked.position)
        });
        let is_same_rule =
            |one: &Ranked<'_>, next: &Ranked<'_>| std::ptr::eq(one.rule, next.rule) && one.served.id == next.served.id;
        for matches in entries.chunk_by(|one, next| is_same_rule(&one.2, &next.2)) {
            let Ranked { served, rule, position: [position, _], .. } = matches[0].2;
            let (shared, mut routes) = (self.destination(served, position), Vec::new());
            for (places, uris, ranked) in matches {
                for (nth, (priority, place)) in places.iter().enumerate() {
                    let name = naming::route(&served.route, rule, ranked.position);
                    let id = self.ids.take(&[List::Routes], &name, || format!("{} {nth}", served.route.kind));
                    let mut object = route(ranked, uris, place, shared.clone());
                    (object["name"], object["priority"]) = (naming::cut(&name).into(), (*priority).into());
                    routes.push((id, object));
                }
            }
            let service = shared["service_id"].as_str().unwrap_or_default().into();
            self.add_service(served, position, &service, &routes.iter().map(|(_, route)| route).collect::<Vec<_>>());
            routes.into_iter().for_each(|(id, route)| self.add(List::Routes, &id, route, Some(&served.id)));
        }
    }

    /// It counts down only past routes that share a host and a key, so a new route changes few others.
    fn priority(&mut self, asked: i64, hostnames: &[&'a str], keys: &[String]) -> i64 {
        let hosts = hostnames.iter().copied().map(Some).chain(hostnames.is_empty().then_some(None));
        let slots: Vec<_> = hosts.flat_map(|host| keys.iter().map(move |key| (host, key.clone()))).collect();
        let priority =
            slots.iter().filter_map(|slot| self.lowest.get(slot)).map(|lowest| lowest - 1).fold(asked, i64::min);
        self.lowest.extend(slots.into_iter().map(|slot| (slot, priority)));
        priority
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
            let mut tests = self.listener_tests(&bindings, Some(&ranked.served.route));
            if let Some(suffix) =
                hostname.and_then(|name| name.strip_prefix('*')).filter(|_| ranked.served.route.is_ingress())
            {
                tests.push(json!(["host", "~~", format!(r"^[^.]+{}\z", regex_syntax::escape(suffix))]));
            }
            tests.extend(exclusions(ranked.served, &bindings));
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

    /// Tests that a request came by one of `bindings`, which share a hostname.
    fn listener_tests(&self, bindings: &[&Binding], route: Option<&Route>) -> Vec<Value> {
        let (map, mut tests) = (&self.config.port_map, Vec::new());
        if bindings.iter().all(|binding| binding.transport == bindings[0].transport) {
            tests.push(json!([
                "scheme",
                "==",
                if bindings[0].transport == Transport::Https { "https" } else { "http" }
            ]));
        }
        let known = |binding: &&Binding| match route {
            // It answers on all of APISIX's ports.
            Some(route) if route.is_apisix_route() => None,
            Some(route) if route.is_ingress() => map.mapped.get(&binding.port).copied(),
            _ => map.is_known(binding.port).then(|| map.real(binding.port)),
        };
        if let Some(ports) = bindings.iter().map(known).collect::<Option<BTreeSet<_>>>() {
            tests.push(json!(["server_port", "in", ports.iter().map(u16::to_string).collect::<Vec<_>>()]));
        } else if route.is_some_and(|route| !route.listeners.is_empty()) {
            let others = self.other_ports(bindings);
            tests.extend((!others.is_empty()).then(|| json!(["server_port", "!", "in", others])));
        }
        // The `ssl` demands the certificate. This keeps the route shut should another `ssl` ever answer for its name.
        if let Some(check) = bindings.iter().find_map(|binding| self.config.client_check(binding)) {
            let ways = [json!("OR"), json!(["scheme", "==", "http"]), json!(["ssl_client_verify", "==", "SUCCESS"])];
            tests.push(ways.into_iter().chain(check.exempt.iter().map(|path| json!(["uri", "~~", path]))).collect());
        }
        tests
    }

    /// Where a listener's own port in APISIX is not known, its routes at least keep off the other listeners' ports.
    fn other_ports(&self, bindings: &[&Binding]) -> BTreeSet<String> {
        let could_be_own = |port: u16| {
            let mut own = bindings.iter().map(|binding| self.config.port_map.real(binding.port));
            own.any(|own| own == port || USUAL_PORTS.contains(&(own, port)))
        };
        let alike =
            self.listener_ports.iter().filter(|(transport, _)| bindings.iter().any(|own| own.transport == *transport));
        alike.filter(|(_, port)| !could_be_own(*port)).map(|(_, port)| port.to_string()).collect()
    }

    fn streams(&mut self) {
        let mut services = HashMap::new();
        let streams = self.config.streams();
        let closed = excluded_streams(&streams);
        let takes_any_port = self.config.has_one_unknown_stream_port();
        let closed = closed.iter().map(|(port, binding)| Stream { binding, port: *port, taker: None });
        for Stream { binding, port, taker } in streams.into_iter().chain(closed) {
            let detail = format!("{port} {}", binding.hostname.as_deref().unwrap_or_default());
            let (id, mut object) = match taker {
                Some((served, position)) => {
                    let udp = binding.transport == Transport::Udp;
                    let fields = services.entry((&served.id, position));
                    let fields: &Value = fields.or_insert_with(|| self.stream_destination(served, position, udp));
                    let name = naming::service(&served.route, &served.rules[position], position);
                    (self.ids.take(&[List::StreamRoutes], &name, || detail), fields.clone())
                }
                None => (
                    naming::long_id(&detail),
                    json!({"name": naming::cut(&format!("closed {detail}")), "service_id": self.closed(), "labels": naming::own_labels(&self.plane)}),
                ),
            };
            if !takes_any_port {
                object["server_port"] = port.into();
            }
            binding.hostname.iter().for_each(|hostname| object["sni"] = json!(hostname));
            self.add(List::StreamRoutes, &id, object, taker.map(|(served, _)| &served.id));
        }
    }

    fn isolate(&mut self) {
        for frontage in &self.config.frontages {
            for binding in frontage.isolated.iter().filter(|binding| binding.transport.is_http()) {
                let tests = match frontage.shut.is_empty() {
                    true => self.listener_tests(&[binding], None),
                    // A certificate holds on every port.
                    false => vec![json!(["scheme", "==", "https"])],
                };
                let (id, labels) = (
                    naming::long_id(&format!("{} {binding:?}", frontage.key)),
                    self.labels(frontage.kind, &frontage.key),
                );
                let name = format!("{}_unmatched_{id}", naming::stem(&frontage.key));
                self.idle_service(&id, &name, upstream::none(), &labels);
                let object = json!({
                    "name": naming::cut(&name),
                    "service_id": id,
                    "hosts": [binding.hostname],
                    "uris": ["/*"],
                    "vars": tests,
                    "priority": self.priority(-1, binding.hostname.as_deref().as_slice(), &["/*".into()]),
                    "plugins": Map::from_iter([plugins::abort(404, None)]),
                    "labels": labels,
                });
                self.add(List::Routes, &id, object, None);
            }
        }
    }
}

/// Tests that a request is not for another namespace's hostname.
fn exclusions(served: &Served, bindings: &[&Binding]) -> impl Iterator<Item = Value> + use<> {
    let all: BTreeSet<_> = bindings.iter().flat_map(|binding| served.excluded_from(binding)).collect();
    let (wildcards, exact): (Vec<_>, Vec<_>) = all.into_iter().partition(|name| name.starts_with('*'));
    // PCRE takes only so long a pattern.
    let patterns =
        wildcards.chunks(64).map(|names| json!(["host", "!", "~~", hostname::pattern(names.iter().copied())]));
    let tests: Vec<_> =
        (!exact.is_empty()).then(|| json!(["host", "!", "in", exact])).into_iter().chain(patterns).collect();
    tests.into_iter()
}

/// A stream route has no such tests, so each of those hostnames gets one that closes its connections.
fn excluded_streams(streams: &[Stream<'_>]) -> BTreeSet<(u16, Binding)> {
    let taken: BTreeSet<_> = streams.iter().map(|stream| (stream.port, stream.binding.hostname.as_ref())).collect();
    let excluded = streams.iter().flat_map(|Stream { binding, port, taker }| {
        let names = taker.iter().flat_map(|(served, _)| served.excluded_from(binding));
        let names = names.filter(|name| !taken.contains(&(*port, Some(name))));
        names.map(|name| (*port, Binding { hostname: Some(name.clone()), port: *port, transport: binding.transport }))
    });
    excluded.collect()
}

/// Completes a rule's `fields` for one match in one place.
fn route(ranked: &Ranked<'_>, uris: &matching::Uris, place: &Place<'_>, mut fields: Value) -> Value {
    if let Some(all) = fields["plugins"].as_object_mut() {
        all.extend(plugins::of(ranked.rule, ranked.matcher, place.binding));
        plugins::add_own(all, &ranked.rule.filters().plugins);
    }
    let vars = place.tests.iter().cloned().chain(uris.test.clone()).chain(matching::vars(ranked.matcher));
    let vars: Vec<_> = vars.chain([matching::no_dot_segment()]).collect();
    (fields["uris"], fields["vars"]) = (json!(uris.keys), vars.into());
    let Tests { methods, addresses, function, .. } = ranked.matcher.tests();
    let methods: Vec<_> = ranked.matcher.method.iter().chain(methods).collect();
    (fields["hosts"], fields["methods"], fields["remote_addrs"]) =
        (json!(place.hostnames), json!(methods), json!(addresses));
    function.iter().for_each(|function| fields["filter_func"] = json!(function));
    // An empty list of hosts is refused, and the other empty parts say nothing.
    let is_empty =
        |field: &Value| field.as_array().is_some_and(Vec::is_empty) || field.as_object().is_some_and(Map::is_empty);
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !is_empty(field)));
    fields
}
