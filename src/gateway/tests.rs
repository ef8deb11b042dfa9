//! The module's reconcilers and assembly, rehearsed with no cluster.

use serde_json::{Value, json};
use troupe_actors::{Key, Operator, Resource, TestHarness};

use super::engine::EngineKind;
use super::model::{Action, Config, Match, Path, Rule};
use super::proxy::{Inspected, Ledger, Report, assemble};
use crate::api::apisix::route::ApisixRoute;
use crate::api::core::{EndpointSlice, Service};
use crate::api::gateway::{Gateway, GatewayClass, ReferenceGrant};
use crate::api::http_route::HttpRoute;
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::stream_route::TcpRoute;
use crate::gateway::data_plane::DataPlane;

struct Stage(TestHarness);

fn key(name: &str) -> Key {
    name.split_once('/').map_or(Key::new("shop", name), |(namespace, name)| Key::new(namespace, name))
}

impl Stage {
    /// Gateway `edge`, on a proxy that has been inspected.
    fn new(listeners: Value) -> Self {
        let base = json!({"gateway": {"controllerName": "example.com/us"}});
        let operator = crate::operator_config::install(Operator::new("test"), "troupe", base, &[]);
        let mut stage = Self(
            TestHarness::new(super::install(operator, &crate::module::Installation::named("troupe-system", "troupe")))
                .unwrap(),
        );
        let parameters = json!({"group": "troupe.dev", "kind": "DataPlane", "namespace": "shop", "name": "edge"});
        stage.put::<GatewayClass>(
            "/ours",
            json!({"spec": {"controllerName": "example.com/us", "parametersRef": parameters}}),
        );
        stage.put::<DataPlane>(
            "edge",
            json!({"spec": {"engine": "Traefik", "external": {"endpoints": ["http://proxy"]}}}),
        );
        stage.0.publish(
            &key("edge"),
            Some(Report { instances: [("http://proxy".into(), None)].into(), ..Report::default() }),
        );
        stage.0.publish(&key("edge"), Some(Inspected(Default::default())));
        stage.put::<Gateway>("edge", json!({"spec": {"gatewayClassName": "ours", "listeners": listeners}}));
        stage
    }

    fn plain() -> Self {
        Self::new(json!([{"name": "http", "protocol": "HTTP", "port": 80}]))
    }

    fn put<R: Resource>(&mut self, name: &str, mut object: Value) -> Vec<String> {
        (object["apiVersion"], object["kind"]) = (R::KIND.api_version().into(), R::KIND.name().into());
        (object["metadata"]["namespace"], object["metadata"]["name"]) =
            (key(name).namespace().into(), key(name).name().into());
        self.0.put(&object).unwrap();
        self.0.settle()
    }

    fn route(&mut self, name: &str, mut spec: Value) {
        if spec["parentRefs"].is_null() {
            spec["parentRefs"] = json!([{"name": "edge"}]);
        }
        self.put::<HttpRoute>(name, json!({"spec": spec}));
    }

    fn serve_ingresses(&mut self) {
        let parameters = json!({"apiGroup": "troupe.dev", "kind": "DataPlane", "namespace": "shop", "name": "edge"});
        self.put::<IngressClass>("/ours", json!({"spec": {"controller": "example.com/us", "parameters": parameters}}));
    }

    fn config(&self, ledger: &Ledger) -> Config {
        self.0.read(|view| assemble(&key("edge"), view.derived(&key("edge")).unwrap(), ledger, view).config)
    }

    /// Each parent's reason for a condition.
    fn reasons(&self, route: &str, kind: &str) -> Vec<String> {
        let status = self.0.status::<HttpRoute>(&key(route));
        status["parents"].as_array().into_iter().flatten().map(|parent| reason(parent, kind)).collect()
    }
}

fn reason(holder: &Value, kind: &str) -> String {
    let found = holder["conditions"].as_array().unwrap().iter().find(|condition| condition["type"] == kind);
    found.map_or("absent", |condition| condition["reason"].as_str().unwrap()).into()
}

#[test]
fn a_route_is_served_only_where_each_listener_accepts_it() {
    let mut stage = Stage::new(json!([
        {"name": "wide", "protocol": "HTTP", "port": 80, "hostname": "*.a.com"},
        {"name": "narrow", "protocol": "HTTP", "port": 81, "hostname": "x.b.com"},
        {"name": "other", "protocol": "HTTP", "port": 82, "hostname": "c.com"},
        {"name": "grpc", "protocol": "HTTP", "port": 83, "allowedRoutes": {"kinds": [{"kind": "TCPRoute"}]}},
    ]));
    let parents =
        ["wide", "narrow", "other", "grpc", "none"].map(|section| json!({"name": "edge", "sectionName": section}));
    let foreign = [json!({"name": "elsewhere"}), json!({"name": "edge", "kind": "Service", "group": ""})];
    stage.route(
        "r",
        json!({"parentRefs": ([&parents[..], &foreign].concat()), "hostnames": ["y.a.com", "*.b.com", "a.com"]}),
    );

    let expected = ["Accepted", "Accepted", "NoMatchingListenerHostname", "NotAllowedByListeners", "NoMatchingParent"];
    assert_eq!(stage.reasons("r", "Accepted"), expected);
    let config = stage.config(&Ledger::default());
    let served: Vec<_> =
        config.routes[0].route.bindings.iter().map(|own| (own.hostname.as_deref().unwrap(), own.port)).collect();
    assert_eq!(served, [("x.b.com", 81), ("y.a.com", 80)]);
    assert_eq!(reason(&stage.0.status::<Gateway>(&key("edge"))["listeners"][3], "ResolvedRefs"), "InvalidRouteKinds");
}

#[test]
fn conflicting_listeners_count_their_routes_and_serve_none() {
    let mut stage = Stage::new(json!([
        {"name": "http", "protocol": "HTTP", "port": 80},
        {"name": "tcp", "protocol": "TCP", "port": 80},
    ]));
    stage.route("r", json!({}));
    let status = stage.0.status::<Gateway>(&key("edge"));
    assert_eq!(reason(&status["listeners"][0], "Conflicted"), "ProtocolConflict");
    assert_eq!(
        (&status["listeners"][0]["attachedRoutes"], &status["conditions"][0]["status"]),
        (&json!(1), &json!("False"))
    );
    assert!(stage.config(&Ledger::default()).routes.is_empty());
}

#[test]
fn ties_go_to_the_oldest_route_then_by_name_then_to_the_first_rule() {
    let mut stage = Stage::plain();
    for (name, created) in [("b", "2021"), ("a", "2021"), ("z", "2020")] {
        let metadata = json!({"creationTimestamp": format!("{created}-01-01T00:00:00Z")});
        stage.put::<HttpRoute>(
            name,
            json!({"metadata": metadata, "spec": {"parentRefs": [{"name": "edge"}], "rules": [{}, {}]}}),
        );
    }
    let config = stage.config(&Ledger::default());
    let order: Vec<_> =
        config.ranked().iter().map(|entry| format!("{}{}", entry.served.route.key.name(), entry.position[0])).collect();
    assert_eq!(order, ["z0", "z1", "a0", "a1", "b0", "b1"]);
}

#[test]
fn a_grant_must_name_the_right_source_and_target_and_an_undecodable_one_grants_nothing() {
    let mut stage = Stage::plain();
    stage.put::<Service>("bank/db", json!({"spec": {"ports": [{"port": 80}]}}));
    stage.route("r", json!({"rules": [{"backendRefs": [{"namespace": "bank", "name": "db", "port": 80}]}]}));
    for (kind, namespace, name, expected) in [
        ("GRPCRoute", "shop", json!("db"), "RefNotPermitted"),
        ("HTTPRoute", "blog", json!("db"), "RefNotPermitted"),
        ("HTTPRoute", "shop", json!("cache"), "RefNotPermitted"),
        ("HTTPRoute", "shop", json!("db"), "ResolvedRefs"),
        ("HTTPRoute", "shop", json!(7), "RefNotPermitted"),
    ] {
        let from = json!({"group": "gateway.networking.k8s.io", "kind": kind, "namespace": namespace});
        stage.put::<ReferenceGrant>(
            "bank/g",
            json!({"spec": {"from": [from], "to": [{"group": "", "kind": "Service", "name": name}]}}),
        );
        assert_eq!(stage.reasons("r", "ResolvedRefs"), [expected], "{kind} {namespace} {name}");
        assert_eq!(stage.config(&Ledger::default()).upstreams.len(), usize::from(expected == "ResolvedRefs"));
    }
}

#[test]
fn endpoint_churn_runs_no_route_and_draining_pods_are_a_last_resort() {
    let mut stage = Stage::plain();
    stage.put::<Service>("app", json!({"spec": {"ports": [{"port": 80}]}}));
    stage.route("r", json!({"rules": [{"backendRefs": [{"name": "app", "port": 80}]}]}));
    let draining =
        json!({"addresses": ["fd00::1"], "conditions": {"ready": false, "serving": true, "terminating": true}});
    for (endpoints, expected) in [
        (json!([draining, {"addresses": ["fd00::2"]}]), vec!["[fd00::2]:8080"]),
        (json!([draining, {"addresses": ["fd00::2"], "conditions": {"ready": false}}]), vec!["[fd00::1]:8080"]),
        (json!(null), vec![]),
    ] {
        let metadata = json!({"labels": {"kubernetes.io/service-name": "app"}});
        let slice =
            json!({"metadata": metadata, "addressType": "IPv6", "ports": [{"port": 8080}], "endpoints": endpoints});
        assert_eq!(stage.put::<EndpointSlice>("app-1", slice), [""; 0]);
        assert_eq!(stage.config(&Ledger::default()).upstreams.into_values().next().unwrap().endpoints, expected);
    }
}

#[test]
fn a_field_that_is_not_honoured_is_reported() {
    let mut stage = Stage::plain();
    stage.route("r", json!({"rules": [{"name": "fine", "filters": []}, {"retry": {"attempts": 2}}]}));
    let status = stage.0.status::<HttpRoute>(&key("r"));
    assert_eq!(stage.reasons("r", "Accepted"), ["Accepted"]);
    assert_eq!(
        status["parents"][0]["conditions"][2]["message"],
        "Dropped Rule: spec.rules[1] uses retry, which is not supported. Requests that match are answered with 500"
    );
}

#[test]
fn no_status_is_written_before_the_proxy_has_been_asked() {
    let mut stage = Stage::plain();
    stage.0.publish::<Inspected>(&key("edge"), None);
    stage.route("r", json!({}));
    assert_eq!(stage.0.status::<HttpRoute>(&key("r")), Value::Null);
    assert_eq!(stage.config(&Ledger::default()).routes.len(), 1);
}

/// A later release must still read this.
const MEMO: &str = r#"{"shop/r/HTTPRoute/shop/edge":{"uid":"u1","good":[1,[{"matches":[{"path":{"Prefix":"/old"},"method":"GET","headers":[["a",{"Exact":"b"}]],"query":[["c",{"Regex":"d"}]]}],"action":{"Forward":[{"weight":1,"target":{"service":"shop/app","port":80}}]}}]],"rejected":[2,"no"]}}"#;

#[test]
fn last_good_rules_are_recalled_for_the_same_object_only_and_never_hide_a_new_filter() {
    let (mut stage, mut ledger) = (Stage::plain(), Ledger::default());
    ledger.recall(MEMO);
    let rules = json!([
        {"matches": [{"path": {"value": "/old"}}], "filters": [{"type": "ExtensionRef"}]},
        {"matches": [{"path": {"type": "RegularExpression", "value": "("}}]},
    ]);
    let mut served_for = |uid| {
        let metadata = json!({"uid": uid, "generation": 3});
        stage.put::<HttpRoute>(
            "r",
            json!({"metadata": metadata, "spec": {"parentRefs": [{"name": "edge"}], "rules": rules}}),
        );
        let config = stage.config(&ledger);
        (config.routes[0].rules.iter().map(|rule| json!(rule.action)).collect::<Vec<_>>(), config.memo)
    };

    let (actions, memo) = served_for("u1");
    assert_eq!((actions.len(), &actions[0], &*memo), (2, &json!("Refuse"), MEMO));
    assert_eq!(served_for("u2").0, [json!("Refuse")]);
}

#[test]
fn a_tcp_listener_cannot_take_a_port_that_carries_others_http() {
    let mut stage = Stage::plain();
    let external = json!({"endpoints": ["http://proxy"], "ports": [{"port": 80, "targetPort": 8000}, {"port": 443, "targetPort": 8443}]});
    stage.put::<DataPlane>("edge", json!({"spec": {"engine": "Traefik", "external": external}}));
    let listeners = [8000, 8443, 9000].map(|port| json!({"name": format!("p{port}"), "protocol": "TCP", "port": port}));
    stage.put::<Gateway>("younger", json!({"spec": {"gatewayClassName": "ours", "listeners": listeners}}));
    let reasons = |stage: &Stage| {
        [0, 1, 2].map(|at| reason(&stage.0.status::<Gateway>(&key("younger"))["listeners"][at], "Accepted"))
    };
    assert_eq!(reasons(&stage), ["PortUnavailable", "Accepted", "Accepted"]);

    stage.serve_ingresses();
    assert_eq!(reasons(&stage), ["PortUnavailable", "PortUnavailable", "Accepted"]);
}

#[test]
fn of_stream_routes_made_together_the_first_by_name_has_the_port() {
    let mut stage = Stage::new(json!([{"name": "tcp", "protocol": "TCP", "port": 5432}]));
    for name in ["db-2", "db"] {
        stage.put::<TcpRoute>(name, json!({"spec": {"parentRefs": [{"name": "edge"}]}}));
    }
    let config = stage.config(&Ledger::default());
    assert_eq!(
        config
            .streams()
            .iter()
            .map(|stream| stream.taker.map(|(served, _)| served).unwrap().route.key.name())
            .collect::<Vec<_>>(),
        ["db"]
    );
}

#[test]
fn an_ingress_that_comes_to_ask_for_protection_does_not_fall_back_to_open_rules() {
    let (mut stage, mut ledger) = (Stage::plain(), Ledger::default());
    stage.serve_ingresses();
    let ingress = |generation: u8, path: &str, annotations: Value| {
        let paths = json!([{"path": path, "pathType": "Prefix", "backend": {"service": {"name": "app", "port": {"number": 80}}}}]);
        json!({"metadata": {"generation": generation, "annotations": annotations}, "spec": {"ingressClassName": "ours", "rules": [{"http": {"paths": paths}}]}})
    };
    stage.put::<Ingress>("shop", ingress(1, "/old", json!({})));
    ledger.record(&stage.config(&ledger), &[]);
    stage.put::<Ingress>("shop", ingress(2, "/new", json!({"nginx.ingress.kubernetes.io/auth-type": "basic"})));
    let config = stage.config(&ledger);
    ledger.record(&config, &[(config.routes[0].id.clone(), "no".into())]);
    let actions = |ledger: &Ledger| {
        stage.config(ledger).routes[0].rules.iter().map(|rule| rule.action.clone()).collect::<Vec<_>>()
    };
    assert_eq!(actions(&ledger), [Action::Refuse, Action::Refuse]);

    // The proxy has been away, and is given the current rules again.
    ledger.forgive();
    assert_eq!(actions(&ledger), [Action::Refuse]);
}

#[test]
fn a_rule_that_would_fill_apisixs_store_is_refused() {
    let mut stage = Stage::plain();
    stage.put::<DataPlane>("edge", json!({"spec": {"engine": "APISIX", "external": {"endpoints": ["http://proxy"]}}}));
    let filter = json!({"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": [{"name": "a", "value": "$".repeat(4096)}]}});
    for (matches, is_refused) in [(1, false), (64, true)] {
        stage.route("r", json!({"rules": [{"matches": vec![json!({}); matches], "filters": [filter]}]}));
        assert_eq!(stage.config(&Ledger::default()).routes[0].route.fault.is_some(), is_refused);
    }
}

#[test]
fn apisix_is_given_patterns_that_only_pcre_reads() {
    let rule = |pattern: &str| Rule::new([Match::of(Path::Regex(pattern.into()))].into(), Action::Refuse);
    let takes = |pattern| [EngineKind::Apisix, EngineKind::Traefik].map(|engine| engine.check(&rule(pattern)).is_ok());
    assert_eq!(["^/(?!admin).*", "^/(a", "^/a+"].map(takes), [[true, false], [false, false], [true, true]]);
}

#[test]
fn another_controllers_default_class_takes_no_object_of_apisixs_kinds() {
    let mut stage = Stage::plain();
    let default = |at: &str| json!({"creationTimestamp": at, "annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}});
    let parameters = json!({"apiGroup": "troupe.dev", "kind": "DataPlane", "namespace": "shop", "name": "edge"});
    let ours = json!({"controller": "example.com/us", "parameters": parameters});
    stage.put::<IngressClass>("/ours", json!({"metadata": default("2020-01-01T00:00:00Z"), "spec": ours}));
    stage.put::<IngressClass>(
        "/theirs",
        json!({"metadata": default("2021-01-01T00:00:00Z"), "spec": {"controller": "example.com/them"}}),
    );
    stage.put::<ApisixRoute>("a", json!({"spec": {"http": [{"name": "a", "match": {"paths": ["/"]}}]}}));
    assert_eq!(stage.config(&Ledger::default()).routes.len(), 1);
}
