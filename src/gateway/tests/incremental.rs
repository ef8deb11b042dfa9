//! Work follows the change, and gives the same result as starting afresh.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::{ProptestConfig, Strategy, any, prop, prop_assert, prop_assert_eq, prop_oneof, proptest};
use serde_json::{Value, json};
use troupe_actors::{Meta, Resource};

use super::harness::{GatewayHarness, key};
use crate::api::core::{EndpointSlice, Secret, Service};
use crate::api::http_route::HttpRoute;
use crate::api::ingress::Ingress;
use crate::gateway::deliver::Record;
use crate::gateway::engine::{ENGINES, Engine};
use crate::gateway::ir::{
    Action, Backend, Binding, Changes, ListenerBinding, Match, Path, PublishedRoute, Route, Rule, ServicePort,
    Transport, UpstreamSettings,
};

const ROUTES: usize = 50_000;
const ROUTES_PER_HOST: usize = 5;
const SERVICES: usize = 500;

fn put_endpoints(harness: &mut GatewayHarness, service: &str, pods: u8) {
    let labels = json!({"kubernetes.io/service-name": key(service).name()});
    let endpoints: Value = (1..=pods).map(|pod| json!({"addresses": [format!("10.0.0.{pod}")]})).collect();
    let slice = json!({"metadata": {"labels": labels}, "addressType": "IPv4", "ports": [{"port": 8080}], "endpoints": endpoints});
    harness.put::<EndpointSlice>(service, slice);
}

fn put_service(harness: &mut GatewayHarness, name: &str) {
    harness.put::<Service>(name, json!({"spec": {"ports": [{"port": 80}]}}));
    put_endpoints(harness, name, 1);
}

/// Publishes routes as the HTTPRoute reconciler would. That reconciler is left out only because it is slow unoptimised.
fn publish_many_routes(harness: &mut GatewayHarness, model: &Route) {
    (0..SERVICES).for_each(|number| put_service(harness, &format!("app-{number}")));
    for number in 0..ROUTES {
        let target = ServicePort::new(key(&format!("app-{}", number % SERVICES)), 80, false);
        let action = Action::Forward([Backend::new(1, Some(target), UpstreamSettings::default())].into());
        let rule = Rule::new([Match::of(Path::Prefix(format!("/{number}").into()))].into(), action);
        let hostname = Some(format!("host-{}.test", number / ROUTES_PER_HOST).into());
        let binding = Binding { hostname, port: 80, transport: Transport::Http };
        let object = (HttpRoute::KIND, &key(&format!("route-{number}")));
        let route = Route {
            listeners: [ListenerBinding { binding: binding.clone(), ..model.listeners[0].clone() }].into(),
            bindings: [binding].into(),
            ..Route::new(key("edge"), object, &Meta::default(), model.semantics, [rule].into())
        };
        harness.cluster.publish(&route.id(), Some(PublishedRoute(route.into())));
    }
}

#[test]
fn among_50_000_routes_a_change_translates_only_what_it_touches() {
    let mut harness = GatewayHarness::plain();
    let put_route = |harness: &mut GatewayHarness, path: &str| {
        let rule = json!({"matches": [{"path": {"value": path}}], "backendRefs": [{"name": "probe", "port": 80}]});
        harness.route("probe", json!({"hostnames": ["host-7.test"], "rules": [rule]}));
    };
    put_service(&mut harness, "probe");
    put_route(&mut harness, "/a");
    let model = harness.only_route().route;
    publish_many_routes(&mut harness, &model);

    let mut config = harness.config();
    let mut renderers = ENGINES.map(Engine::renderer);
    assert!(renderers.iter_mut().all(|renderer| renderer.update(&config) >= ROUTES));
    let mut translate = |harness: &mut GatewayHarness| {
        let old = std::mem::replace(&mut config, harness.config());
        (Changes::between(Some(&old), &config), renderers.each_mut().map(|renderer| renderer.update(&config)))
    };

    put_endpoints(&mut harness, "probe", 2);
    let (changes, translated) = translate(&mut harness);
    assert_eq!((changes.endpoints.len(), changes.routes.len()), (1, 0));
    assert_eq!(translated, [1; ENGINES.len()]);

    put_route(&mut harness, "/b");
    let (changes, translated) = translate(&mut harness);
    assert_eq!((changes.routes, Vec::from_iter(changes.virtual_hosts)), (vec![model.id()], vec!["host-7.test".into()]));
    // A route is at most a router, a service, an upstream and a middleware.
    let most = 4 * (ROUTES_PER_HOST + 1);
    assert!(translated.iter().all(|count| (1..=most).contains(count)), "{translated:?}");
}

const NAMES: [&str; 4] = ["shop/a", "shop/b", "blog/a", "blog/b"];
const HOSTS: [Option<&str>; 5] = [None, Some("*.test"), Some("a.test"), Some("b.test"), Some("c.test")];
const PATHS: [&str; 3] = ["/", "/a", "/a/b"];

#[derive(Clone, Debug)]
enum Edit {
    /// An HTTPRoute or an Ingress, with a rule for each path and Service.
    Put {
        is_ingress: bool,
        name: &'static str,
        host: Option<&'static str>,
        rules: Vec<(&'static str, &'static str)>,
    },
    Delete {
        is_ingress: bool,
        name: &'static str,
    },
    DeleteService(&'static str),
    Scale {
        service: &'static str,
        pods: u8,
    },
}

fn any_edit() -> impl Strategy<Value = Edit> {
    let name = || prop::sample::select(&NAMES[..]);
    let rules = prop::collection::vec((prop::sample::select(&PATHS[..]), prop::sample::select(&["a", "b"][..])), 1..3);
    prop_oneof![
        6 => (any::<bool>(), name(), prop::sample::select(&HOSTS[..]), rules)
            .prop_map(|(is_ingress, name, host, rules)| Edit::Put { is_ingress, name, host, rules }),
        2 => (any::<bool>(), name()).prop_map(|(is_ingress, name)| Edit::Delete { is_ingress, name }),
        1 => name().prop_map(Edit::DeleteService),
        3 => (name(), 0..3u8).prop_map(|(service, pods)| Edit::Scale { service, pods }),
    ]
}

fn apply(harness: &mut GatewayHarness, edit: Edit) {
    match edit {
        Edit::Put { is_ingress: true, name, host, rules } => {
            let path = |(path, service)| json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"number": 80}}}});
            let rule = json!({"host": host.unwrap_or_default(), "http": {"paths": rules.into_iter().map(path).collect::<Value>()}});
            harness.put::<Ingress>(name, json!({"spec": {"ingressClassName": "ours", "rules": [rule]}}));
        }
        Edit::Put { is_ingress: false, name, host, rules } => {
            let rule = |(path, service)| json!({"matches": [{"path": {"value": path}}], "backendRefs": [{"name": service, "port": 80}]});
            let (parents, rules) = (json!([{"namespace": "shop", "name": "edge"}]), rules.into_iter().map(rule));
            harness.route(
                name,
                json!({"parentRefs": parents, "hostnames": host.as_slice(), "rules": rules.collect::<Value>()}),
            );
        }
        Edit::Delete { is_ingress: true, name } => harness.cluster.remove::<Ingress>(&key(name)),
        Edit::Delete { is_ingress: false, name } => harness.cluster.remove::<HttpRoute>(&key(name)),
        Edit::DeleteService(name) => harness.cluster.remove::<Service>(&key(name)),
        Edit::Scale { service, pods } => {
            put_service(harness, service);
            put_endpoints(harness, service, pods);
        }
    }
    harness.cluster.settle();
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    /// Otherwise a new leader would push a configuration that differs, although nothing has changed.
    #[test]
    fn any_edits_give_what_a_new_leader_works_out(
        engine in 0..ENGINES.len(),
        edits in prop::collection::vec(any_edit(), 1..24),
    ) {
        let (all, tls) = (json!({"namespaces": {"from": "All"}}), json!({"certificateRefs": [{"name": "tls"}]}));
        let listeners = json!([
            {"name": "http", "protocol": "HTTP", "port": 80, "allowedRoutes": all},
            {"name": "https", "protocol": "HTTPS", "port": 443, "allowedRoutes": all, "tls": tls},
        ]);
        let (mut harness, engine) = (GatewayHarness::new(listeners), ENGINES[engine]);
        let pair = rcgen::generate_simple_self_signed(["*.test".into(), "b.test".into()]).unwrap();
        let [chain, private_key] = [pair.cert.pem(), pair.signing_key.serialize_pem()].map(|pem| STANDARD.encode(pem));
        harness.put::<Secret>("tls", json!({"type": "kubernetes.io/tls", "data": {"tls.crt": chain, "tls.key": private_key}}));
        harness.set_engine(engine.name());
        harness.serve_ingresses();
        NAMES.into_iter().for_each(|name| put_service(&mut harness, name));
        let (mut renderer, mut stored) = (engine.renderer(), Record::default());
        for edit in edits {
            apply(&mut harness, edit);
            let config = harness.config();
            stored = harness.state.take_record().unwrap_or(stored);
            let mut fresh = harness.new_state(stored.clone());
            prop_assert!(config.frontends == fresh.config().frontends && !config.frontends[0].certificates.is_empty());
            prop_assert!(fresh.take_record().as_ref() == Some(&stored));
            prop_assert_eq!(renderer.render(&config), engine.renderer().render(fresh.config()));
            prop_assert_eq!(harness.state.unserved(), fresh.unserved());
        }
    }
}
