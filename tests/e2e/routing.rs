//! Requests through Traefik follow routes, endpoints and grants.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;
use testbed::{Backend, GatewayEnv, Ref, Traefik, http, until};

use crate::{gateway_env, shared_cluster};

#[test]
fn traffic_follows_a_routes_creation_edit_and_deletion() -> Result<()> {
    let env = gateway_env(&["blue", "green"])?;
    assert_eq!(env.proxy.get("/shop")?, "404");
    env.serve("shop", "blue")?;
    env.wait_for_attached(1)?;
    env.serve("shop", "green")?;

    env.api.delete(&env.at("HTTPRoute", "shop"))?;
    env.proxy.wait_for("/shop", "404")?;
    env.wait_for_attached(0)
}

#[test]
fn traffic_follows_endpoints_and_the_route_gets_no_write() -> Result<()> {
    let env = gateway_env(&["app"])?;
    env.serve("shop", "app")?;
    env.wait_for("HTTPRoute", "shop", "ResolvedRefs", "True ResolvedRefs")?;
    let (before, slice) = (env.api.get(&env.at("HTTPRoute", "shop"))?, env.at("EndpointSlice", "app"));

    env.service_in(&env.namespace, "app", "moved")?;
    env.proxy.wait_for("/shop", "moved")?;
    env.api.patch(&slice, &json!({"endpoints": [{"addresses": ["127.0.0.1"], "conditions": {"ready": false}}]}))?;
    env.proxy.wait_for("/shop", "503")?;
    assert_eq!(env.api.get(&env.at("HTTPRoute", "shop"))?, before);
    Ok(())
}

/// No request is sent, because these addresses are from the ranges reserved for documentation.
#[test]
fn pod_addresses_reach_the_proxy_sorted_and_once() -> Result<()> {
    let env = gateway_env(&[])?;
    env.api.apply(&Backend::service(&env.namespace, "app"))?;
    for (name, family, addresses) in [
        ("a", "IPv4", ["192.0.2.2", "192.0.2.1"]),
        ("b", "IPv4", ["192.0.2.2", "192.0.2.3"]),
        ("c", "IPv6", ["2001:db8::1", "2001:db8::2"]),
    ] {
        env.api.apply(&env.at("EndpointSlice", name).manifest(json!({
            "metadata": {"labels": {"kubernetes.io/service-name": "app"}},
            "addressType": family,
            "ports": [{"name": "metrics", "port": 9090}, {"name": "http", "port": 8080}],
            "endpoints": addresses.map(|address| json!({"addresses": [address]})),
        })))?;
    }
    env.api.apply(&env.route("shop", "app"))?;

    let expected = json!([1, 2, 3].map(|host| json!({"url": format!("http://192.0.2.{host}:8080")})));
    let service = format!("Service_{}_app_80@rest", env.namespace);
    until("the servers", expected, || Ok(env.proxy.raw_data()?["services"][&service]["loadBalancer"]["servers"].take()))
}

#[test]
fn traffic_follows_a_grants_creation_and_deletion() -> Result<()> {
    let (env, other) = (gateway_env(&[])?, shared_cluster()?.namespace("other")?);
    env.service_in(&other, "db", "third-party")?;
    let rules = json!([{"backendRefs": [{"name": "db", "namespace": other, "port": 80}]}]);
    env.api.apply(&env.route_with("shop", json!({"rules": rules})))?;
    let expect = |answer, condition| {
        env.proxy.wait_for("/", answer)?;
        env.wait_for("HTTPRoute", "shop", "ResolvedRefs", condition)
    };

    expect("500", "False RefNotPermitted")?;
    env.api.apply(&env.grant(&other))?;
    expect("third-party", "True ResolvedRefs")?;
    env.api.delete(&Ref::of(&env.grant(&other)))?;
    expect("500", "False RefNotPermitted")?;
    assert!(
        !env.proxy.raw_data()?.to_string().contains(&other),
        "the other namespace's endpoints are still in the proxy"
    );
    Ok(())
}

#[test]
fn a_route_created_before_its_dependencies_converges() -> Result<()> {
    let cluster = shared_cluster()?;
    let (env, other) = (GatewayEnv::bare(cluster, Traefik::start()?)?, cluster.namespace("other")?);
    let rules = json!([{"backendRefs": [{"name": "db", "namespace": other, "port": 80}]}]);
    env.api.apply(&env.route_with("early", json!({"rules": rules})))?;

    env.api.apply(&env.gateway())?;
    env.wait_for("Gateway", "edge", "Accepted", "False InvalidParameters")?;
    env.api.apply(&env.data_plane())?;
    env.wait_for("Gateway", "edge", "Programmed", "True Programmed")?;
    env.wait_for("HTTPRoute", "early", "ResolvedRefs", "False RefNotPermitted")?;
    env.api.apply(&env.grant(&other))?;
    env.wait_for("HTTPRoute", "early", "ResolvedRefs", "False BackendNotFound")?;
    env.service_in(&other, "db", "at last")?;
    env.wait_for("HTTPRoute", "early", "ResolvedRefs", "True ResolvedRefs")?;
    env.proxy.wait_for("/", "at last")
}

#[test]
fn matches_are_ranked_across_routes() -> Result<()> {
    let matches = [
        ("root", json!({"path": {"value": "/"}})),
        ("prefix", json!({"path": {"value": "/app/"}})),
        ("longer", json!({"path": {"value": "/app/v2"}})),
        ("exact", json!({"path": {"type": "Exact", "value": "/app/v2"}})),
        ("regex", json!({"path": {"type": "RegularExpression", "value": r"^/app/\d+$"}})),
        ("method", json!({"path": {"value": "/app"}, "method": "POST"})),
        ("header", json!({"path": {"value": "/app"}, "headers": [{"name": "X-Tier", "value": "gold"}]})),
        (
            "query",
            json!({"path": {"value": "/app"}, "queryParams": [{"type": "RegularExpression", "name": "v", "value": "^[12]$"}]}),
        ),
    ];
    let env = gateway_env(&["wildcard", "host"])?;
    for (name, matcher) in &matches {
        env.service(name)?;
        env.api.apply(&env.route_with(name, json!({"rules": [GatewayEnv::rule(matcher.clone(), name)]})))?;
    }
    for (name, hostname, path) in [("wildcard", "*.example.com", "/"), ("host", "a.example.com", "/a")] {
        let rules = [GatewayEnv::rule(json!({"path": {"value": path}}), name)];
        env.api.apply(&env.route_with(name, json!({"hostnames": [hostname], "rules": rules})))?;
    }

    let get = |path| env.proxy.request(path);
    let answers = || {
        let requests = [
            get("/apple"),
            get("/app"),
            get("/app/v2/x"),
            get("/app/v2"),
            get("/app/42"),
            http().post(format!("{}/app", env.proxy.web.url())).header("x-tier", "gold"),
            get("/app?v=1").header("x-tier", "gold"),
            get("/app?v=1").header("x-tier", "tin"),
            get("/app?v=3"),
            get("/a").header("host", "A.example.com:80"),
            get("/app/v2").header("host", "a.example.com"),
            get("/a").header("host", "x.y.example.com"),
            get("/a").header("host", "example.com"),
        ];
        requests.into_iter().map(Traefik::answer).collect::<Result<Vec<_>>>()
    };
    let expected = "root prefix longer exact regex method header query prefix host wildcard wildcard root";
    until("the winners", expected, || Ok(answers()?.join(" ")))
}

#[test]
fn weights_are_kept_and_a_bad_backends_share_fails() -> Result<()> {
    let env = gateway_env(&["big", "small", "unused"])?;
    env.api.apply(&Backend::service(&env.namespace, "empty"))?;
    let weights = [("missing", 2), ("big", 4), ("small", 1), ("unused", 0), ("empty", 3)];
    let backends = weights.map(|(name, weight)| json!({"name": name, "port": 80, "weight": weight}));
    env.api.apply(&env.route_with("split", json!({"rules": [{"backendRefs": backends}]})))?;

    // Round robin is exact only over whole cycles, so the counts are rounded to tens.
    until("the shares", "500:2 503:3 big:4 small:1", || {
        let mut counts = BTreeMap::<_, u32>::new();
        for _ in 0..100 {
            *counts.entry(env.proxy.get("/")?).or_default() += 1;
        }
        Ok(counts.iter().map(|(answer, count)| format!("{answer}:{}", (count + 5) / 10)).collect::<Vec<_>>().join(" "))
    })?;
    env.wait_for("HTTPRoute", "split", "ResolvedRefs", "False BackendNotFound")?;
    env.wait_for("HTTPRoute", "split", "Accepted", "True Accepted")
}

#[test]
fn a_routes_text_stays_text() -> Result<()> {
    let env = gateway_env(&["app"])?;
    let hostile = r#"a`) || PathPrefix(`/") || PathPrefix("/\"#;
    let rules = [
        GatewayEnv::rule(json!({"headers": [{"name": "x-token", "value": hostile}]}), "app"),
        GatewayEnv::rule(json!({"path": {"type": "Exact", "value": "/$a/(b)*/caf%C3%A9%20x"}}), "app"),
    ];
    env.api.apply(&env.route_with("odd", json!({"rules": rules})))?;

    env.proxy.wait_for("/$a/(b)*/caf%C3%A9%20x", "app")?;
    assert_eq!(Traefik::answer(env.proxy.request("/").header("x-token", hostile))?, "app");
    assert_eq!(Traefik::answer(env.proxy.request("/").header("x-token", "a"))?, "404");
    Ok(())
}
