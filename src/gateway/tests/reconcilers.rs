//! What the reconcilers and the state machine make of small clusters.

use serde_json::{Value, json};

use super::harness::{GatewayHarness, key};
use crate::api::apisix::route::ApisixRoute;
use crate::api::core::{EndpointSlice, Service};
use crate::api::gateway::{Gateway, ReferenceGrant};
use crate::api::http_route::HttpRoute;
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::stream_route::TcpRoute;
use crate::gateway::engine::{Apisix, Engine, Rejected, Traefik};
use crate::gateway::ir::{AccessPolicy, Action, ConsumerAuth, InitialSyncDone, Match, Path, Rule};
use crate::gateway::resolve::data_plane::DataPlane;

/// Each parent's reason for one of an HTTPRoute's conditions.
fn parent_reasons(harness: &GatewayHarness, route: &str, kind: &str) -> Vec<String> {
    let status = harness.cluster.status::<HttpRoute>(&key(route));
    status["parents"].as_array().into_iter().flatten().map(|parent| reason(parent, kind)).collect()
}

fn reason(holder: &Value, kind: &str) -> String {
    let found = holder["conditions"].as_array().unwrap().iter().find(|condition| condition["type"] == kind);
    found.map_or("absent", |condition| condition["reason"].as_str().unwrap()).into()
}

#[test]
fn a_route_is_served_only_where_each_listener_accepts_it() {
    let mut harness = GatewayHarness::new(json!([
        {"name": "wide", "protocol": "HTTP", "port": 80, "hostname": "*.a.com"},
        {"name": "narrow", "protocol": "HTTP", "port": 81, "hostname": "x.b.com"},
        {"name": "other", "protocol": "HTTP", "port": 82, "hostname": "c.com"},
        {"name": "grpc", "protocol": "HTTP", "port": 83, "allowedRoutes": {"kinds": [{"kind": "TCPRoute"}]}},
    ]));
    let parents =
        ["wide", "narrow", "other", "grpc", "none"].map(|section| json!({"name": "edge", "sectionName": section}));
    let foreign = [json!({"name": "elsewhere"}), json!({"name": "edge", "kind": "Service", "group": ""})];
    harness.route(
        "r",
        json!({"parentRefs": ([&parents[..], &foreign].concat()), "hostnames": ["y.a.com", "*.b.com", "a.com"]}),
    );

    let expected = ["Accepted", "Accepted", "NoMatchingListenerHostname", "NotAllowedByListeners", "NoMatchingParent"];
    assert_eq!(parent_reasons(&harness, "r", "Accepted"), expected);
    let only = harness.only_route();
    let effective: Vec<_> =
        only.route.bindings.iter().map(|own| (own.hostname.as_deref().unwrap(), own.port)).collect();
    assert_eq!(effective, [("x.b.com", 81), ("y.a.com", 80)]);
    assert_eq!(
        reason(&harness.cluster.status::<Gateway>(&key("edge"))["listeners"][3], "ResolvedRefs"),
        "InvalidRouteKinds"
    );
}

#[test]
fn conflicting_listeners_count_their_routes_and_serve_none() {
    let mut harness = GatewayHarness::new(json!([
        {"name": "http", "protocol": "HTTP", "port": 80},
        {"name": "tcp", "protocol": "TCP", "port": 80},
    ]));
    harness.route("r", json!({}));
    let status = harness.cluster.status::<Gateway>(&key("edge"));
    assert_eq!(reason(&status["listeners"][0], "Conflicted"), "ProtocolConflict");
    assert_eq!(
        (&status["listeners"][0]["attachedRoutes"], &status["conditions"][0]["status"]),
        (&json!(1), &json!("False"))
    );
    assert!(harness.config().routes.by_id.is_empty());
}

#[test]
fn ties_go_to_the_oldest_route_then_by_name_then_to_the_first_rule() {
    let mut harness = GatewayHarness::plain();
    for (name, created) in [("b", "2021"), ("a", "2021"), ("z", "2020")] {
        let metadata = json!({"creationTimestamp": format!("{created}-01-01T00:00:00Z")});
        harness.put::<HttpRoute>(
            name,
            json!({"metadata": metadata, "spec": {"parentRefs": [{"name": "edge"}], "rules": [{}, {}]}}),
        );
    }
    let config = harness.config();
    let order: Vec<_> = config
        .matches_on("")
        .iter()
        .map(|entry| format!("{}{}", entry.effective.route.origin.key.name(), entry.position[0]))
        .collect();
    assert_eq!(order, ["z0", "z1", "a0", "a1", "b0", "b1"]);
}

#[test]
fn a_grant_must_name_the_right_source_and_target_and_an_undecodable_one_grants_nothing() {
    let mut harness = GatewayHarness::plain();
    harness.put::<Service>("bank/db", json!({"spec": {"ports": [{"port": 80}]}}));
    harness.route("r", json!({"rules": [{"backendRefs": [{"namespace": "bank", "name": "db", "port": 80}]}]}));
    for (kind, namespace, name, expected) in [
        ("GRPCRoute", "shop", json!("db"), "RefNotPermitted"),
        ("HTTPRoute", "blog", json!("db"), "RefNotPermitted"),
        ("HTTPRoute", "shop", json!("cache"), "RefNotPermitted"),
        ("HTTPRoute", "shop", json!("db"), "ResolvedRefs"),
        ("HTTPRoute", "shop", json!(7), "RefNotPermitted"),
    ] {
        let from = json!({"group": "gateway.networking.k8s.io", "kind": kind, "namespace": namespace});
        harness.put::<ReferenceGrant>(
            "bank/g",
            json!({"spec": {"from": [from], "to": [{"group": "", "kind": "Service", "name": name}]}}),
        );
        assert_eq!(parent_reasons(&harness, "r", "ResolvedRefs"), [expected], "{kind} {namespace} {name}");
        assert_eq!(harness.config().endpoints.len(), usize::from(expected == "ResolvedRefs"));
    }
}

#[test]
fn endpoint_churn_runs_no_route_and_draining_pods_are_a_last_resort() {
    let mut harness = GatewayHarness::plain();
    harness.put::<Service>("app", json!({"spec": {"ports": [{"port": 80}]}}));
    harness.route("r", json!({"rules": [{"backendRefs": [{"name": "app", "port": 80}]}]}));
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
        assert_eq!(harness.put::<EndpointSlice>("app-1", slice), [""; 0]);
        assert_eq!(**harness.config().endpoints.values().next().unwrap(), expected);
    }
}

#[test]
fn a_field_that_is_not_honoured_is_reported() {
    let mut harness = GatewayHarness::plain();
    harness.route("r", json!({"rules": [{"name": "fine", "filters": []}, {"retry": {"attempts": 2}}]}));
    let status = harness.cluster.status::<HttpRoute>(&key("r"));
    assert_eq!(parent_reasons(&harness, "r", "Accepted"), ["Accepted"]);
    assert_eq!(
        status["parents"][0]["conditions"][2]["message"],
        "Dropped Rule: spec.rules[1] uses retry, which Traefik cannot do. Requests that match are answered with 500"
    );
}

#[test]
fn no_status_is_written_before_the_proxy_has_been_asked() {
    let mut harness = GatewayHarness::plain();
    harness.cluster.publish::<InitialSyncDone>(&key("edge"), None);
    harness.route("r", json!({}));
    assert_eq!(harness.cluster.status::<HttpRoute>(&key("r")), Value::Null);
    assert_eq!(harness.config().routes.by_id.len(), 1);
}

/// A later release must still read this.
const MEMO: &str = r#"{"shop/r/HTTPRoute/shop/edge":{"uid":"u1","good":[1,[{"matches":[{"path":{"Prefix":"/old"},"method":"GET","headers":[["a",{"Exact":"b"}]],"query":[["c",{"Regex":"d"}]]}],"action":{"Forward":[{"weight":1,"target":{"service":"shop/app","port":80}}]}}]],"rejected":[2,"no"],"digest":7}}"#;

#[test]
fn last_good_rules_are_restored_for_the_same_object_only_and_never_hide_a_new_filter() {
    let mut harness = GatewayHarness::plain();
    harness.state.restore(MEMO);
    let rules = json!([
        {"matches": [{"path": {"value": "/old"}}], "filters": [{"type": "ExtensionRef"}]},
        {"matches": [{"path": {"type": "RegularExpression", "value": "("}}]},
    ]);
    let mut served_for = |uid| {
        let metadata = json!({"uid": uid, "generation": 3});
        harness.put::<HttpRoute>(
            "r",
            json!({"metadata": metadata, "spec": {"parentRefs": [{"name": "edge"}], "rules": rules}}),
        );
        (
            Vec::from_iter(harness.only_route().rules.iter().map(|rule| rule.action.clone())),
            harness.config().memo.clone(),
        )
    };

    let (actions, memo) = served_for("u1");
    assert_eq!((actions.len(), &actions[0], &*memo), (2, &Action::DirectResponse, MEMO));
    assert_eq!(served_for("u2").0, [Action::DirectResponse]);
}

#[test]
fn a_tcp_listener_cannot_take_a_port_that_carries_others_http() {
    let mut harness = GatewayHarness::plain();
    let external = json!({"endpoints": ["http://proxy"], "ports": [{"port": 80, "targetPort": 8000}, {"port": 443, "targetPort": 8443}]});
    harness.put::<DataPlane>("edge", json!({"spec": {"engine": "Traefik", "external": external}}));
    let listeners = [8000, 8443, 9000].map(|port| json!({"name": format!("p{port}"), "protocol": "TCP", "port": port}));
    harness.put::<Gateway>("younger", json!({"spec": {"gatewayClassName": "ours", "listeners": listeners}}));
    let reasons = |harness: &GatewayHarness| {
        [0, 1, 2].map(|at| reason(&harness.cluster.status::<Gateway>(&key("younger"))["listeners"][at], "Accepted"))
    };
    assert_eq!(reasons(&harness), ["PortUnavailable", "Accepted", "Accepted"]);

    harness.serve_ingresses();
    assert_eq!(reasons(&harness), ["PortUnavailable", "PortUnavailable", "Accepted"]);
}

#[test]
fn of_stream_routes_made_together_the_first_by_name_has_the_port() {
    let mut harness = GatewayHarness::new(json!([{"name": "tcp", "protocol": "TCP", "port": 5432}]));
    for name in ["db-2", "db"] {
        harness.put::<TcpRoute>(name, json!({"spec": {"parentRefs": [{"name": "edge"}]}}));
    }
    let config = harness.config();
    assert_eq!(
        config
            .streams()
            .iter()
            .map(|stream| stream.route.map(|(effective, _)| effective).unwrap().route.origin.key.name())
            .collect::<Vec<_>>(),
        ["db"]
    );
}

#[test]
fn an_ingress_that_comes_to_ask_for_protection_does_not_fall_back_to_open_rules() {
    let mut harness = GatewayHarness::plain();
    harness.serve_ingresses();
    let ingress = |generation: u8, path: &str, annotations: Value| {
        let paths = json!([{"path": path, "pathType": "Prefix", "backend": {"service": {"name": "app", "port": {"number": 80}}}}]);
        json!({"metadata": {"generation": generation, "annotations": annotations}, "spec": {"ingressClassName": "ours", "rules": [{"http": {"paths": paths}}]}})
    };
    harness.put::<Ingress>("shop", ingress(1, "/old", json!({})));
    harness.report(Rejected::new());
    harness.put::<Ingress>("shop", ingress(2, "/new", json!({"nginx.ingress.kubernetes.io/auth-type": "basic"})));
    let id = harness.only_route().id;
    harness.report([(id, "no".into())].into());
    let actions = |harness: &mut GatewayHarness| {
        harness.only_route().rules.iter().map(|rule| rule.action.clone()).collect::<Vec<_>>()
    };
    assert_eq!(actions(&mut harness), [Action::DirectResponse, Action::DirectResponse]);

    // The proxy has been away, and is given the current rules again.
    harness.state.clear_rejections();
    assert_eq!(actions(&mut harness), [Action::DirectResponse]);
}

#[test]
fn a_rule_that_would_fill_apisixs_store_is_refused() {
    let mut harness = GatewayHarness::plain();
    harness.set_engine("APISIX");
    let filter = json!({"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": [{"name": "a", "value": "$".repeat(4096)}]}});
    for (matches, is_refused) in [(1, false), (64, true)] {
        harness.route("r", json!({"rules": [{"matches": vec![json!({}); matches], "filters": [filter]}]}));
        assert_eq!(harness.only_route().route.validation_error.is_some(), is_refused);
    }
}

#[test]
fn apisix_is_given_patterns_that_only_pcre_reads() {
    let rule = |pattern: &str| Rule::new([Match::of(Path::Regex(pattern.into()))].into(), Action::DirectResponse);
    let takes = |pattern| [&Apisix as &dyn Engine, &Traefik].map(|engine| engine.validate(&rule(pattern)).is_ok());
    assert_eq!(["^/(?!admin).*", "^/(a", "^/a+"].map(takes), [[true, false], [false, false], [true, true]]);
}

#[test]
fn another_controllers_default_class_takes_no_object_of_apisixs_kinds() {
    let mut harness = GatewayHarness::plain();
    let default = |at: &str| json!({"creationTimestamp": at, "annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}});
    let parameters = json!({"apiGroup": "troupe.dev", "kind": "DataPlane", "namespace": "shop", "name": "edge"});
    let ours = json!({"controller": "example.com/us", "parameters": parameters});
    harness.put::<IngressClass>("/ours", json!({"metadata": default("2020-01-01T00:00:00Z"), "spec": ours}));
    harness.put::<IngressClass>(
        "/theirs",
        json!({"metadata": default("2021-01-01T00:00:00Z"), "spec": {"controller": "example.com/them"}}),
    );
    harness.put::<ApisixRoute>("a", json!({"spec": {"http": [{"name": "a", "match": {"paths": ["/"]}}]}}));
    assert_eq!(harness.config().routes.by_id.len(), 1);
}

#[test]
fn editing_a_managed_proxys_replicas_runs_no_route() {
    let mut harness = GatewayHarness::plain();
    let managed = |replicas: u8| json!({"spec": {"engine": "Traefik", "managed": {"replicas": replicas}}});
    let runs_route = |runs: Vec<String>| runs.iter().any(|run| run.starts_with("httproute"));
    harness.route("r", json!({}));
    assert!(runs_route(harness.put::<DataPlane>("edge", managed(1))));
    assert!(!runs_route(harness.put::<DataPlane>("edge", managed(3))));
}

#[test]
fn a_paused_route_does_not_reach_another_engine_without_its_authentication() {
    let mut harness = GatewayHarness::plain();
    harness.serve_ingresses();
    harness.set_engine("APISIX");
    harness.put::<Service>("app", json!({"spec": {"ports": [{"port": 80}]}}));
    let backends = json!([{"serviceName": "app", "servicePort": 80}]);
    let rule = json!({"name": "a", "match": {"paths": ["/"]}, "backends": backends, "authentication": {"enable": true, "type": "keyAuth"}});
    let route = |annotations| json!({"metadata": {"annotations": annotations}, "spec": {"ingressClassName": "ours", "http": [rule]}});
    harness.put::<ApisixRoute>("a", route(json!({})));
    harness.report(Rejected::new());
    assert_eq!(
        harness.only_route().rules[0].filters().access,
        [AccessPolicy::Consumer(ConsumerAuth::Key { header: None })]
    );

    harness.put::<ApisixRoute>("a", route(json!({"troupe.dev/paused": "true"})));
    assert!(harness.only_route().route.pause.is_some());
    // An earlier release reads the memo after a rollback, and knows authentication only as a plugin.
    assert!(harness.config().memo.contains(r#""plugins":{"settings":{"key-auth":{}}"#));
    harness.set_engine("Traefik");
    assert_eq!(Vec::from_iter(harness.only_route().rules.iter().map(|rule| &rule.action)), [&Action::DirectResponse]);
}

fn prefix_route(harness: &mut GatewayHarness, generation: u8, path_type: &str, path: &str) {
    let spec = json!({"parentRefs": [{"name": "edge"}], "rules": [{"matches": [{"path": {"type": path_type, "value": path}}]}]});
    harness.put::<HttpRoute>("r", json!({"metadata": {"generation": generation}, "spec": spec}));
}

/// Breaks the route, and returns the path of the last good rule that is served in its place.
fn last_good_path(harness: &mut GatewayHarness) -> Option<String> {
    prefix_route(harness, 9, "RegularExpression", "(");
    harness.only_route().rules.first().map(|rule| rule.matches[0].prefix().into())
}

#[test]
fn rules_that_a_restarted_proxy_accepts_become_the_last_good_ones() {
    let mut harness = GatewayHarness::plain();
    prefix_route(&mut harness, 1, "PathPrefix", "/first");
    harness.report(Rejected::new());
    prefix_route(&mut harness, 2, "PathPrefix", "/second");
    let id = harness.only_route().id;
    harness.report([(id, "no".into())].into());

    harness.state.clear_rejections();
    harness.report(Rejected::new());
    assert_eq!(last_good_path(&mut harness).as_deref(), Some("/second"));
}

#[test]
fn a_route_that_is_withdrawn_and_returns_between_two_pushes_has_last_good_rules() {
    let mut harness = GatewayHarness::plain();
    prefix_route(&mut harness, 1, "PathPrefix", "/first");
    harness.report(Rejected::new());
    harness.cluster.remove::<HttpRoute>(&key("r"));
    harness.cluster.settle();
    assert!(harness.config().routes.by_id.is_empty());

    prefix_route(&mut harness, 1, "PathPrefix", "/first");
    harness.report(Rejected::new());
    assert_eq!(last_good_path(&mut harness).as_deref(), Some("/first"));
}

#[test]
fn cors_with_credentials_exposes_the_headers_that_are_listed_beside_a_wildcard() {
    let mut harness = GatewayHarness::plain();
    let cors = json!({"allowCredentials": true, "exposeHeaders": ["*", "X-Total"]});
    harness.route("r", json!({"rules": [{"filters": [{"type": "CORS", "cors": cors}]}]}));
    assert_eq!(harness.only_route().rules[0].filters().cors.as_ref().unwrap().exposed, ["X-Total".into()]);
}

#[test]
fn a_gateway_may_spell_its_ipv6_address_in_any_way() {
    let mut harness = GatewayHarness::plain();
    let external = json!({"endpoints": ["http://proxy"], "addresses": ["2001:db8::1"]});
    harness.put::<DataPlane>("edge", json!({"spec": {"engine": "Traefik", "external": external}}));
    let (listeners, addresses) =
        (json!([{"name": "http", "protocol": "HTTP", "port": 80}]), json!([{"value": "2001:DB8:0::1"}]));
    harness.put::<Gateway>(
        "edge",
        json!({"spec": {"gatewayClassName": "ours", "listeners": listeners, "addresses": addresses}}),
    );
    assert_eq!(reason(&harness.cluster.status::<Gateway>(&key("edge")), "Programmed"), "Programmed");
}
