//! Where requests go.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;
use testbed::{Backend, Edge, Ref, Traefik, http, until};

use crate::{edge_with, shared_cluster};

#[test]
fn traffic_follows_a_routes_creation_edit_and_deletion() -> Result<()> {
    let edge = edge_with(&["blue", "green"])?;
    assert_eq!(edge.proxy.get("/shop")?, "404");
    edge.serve("shop", "blue")?;
    edge.wait_for_attached(1)?;
    edge.serve("shop", "green")?;

    edge.api.delete(&edge.at("HTTPRoute", "shop"))?;
    edge.proxy.wait_for("/shop", "404")?;
    edge.wait_for_attached(0)
}

#[test]
fn traffic_follows_endpoints_and_the_route_gets_no_write() -> Result<()> {
    let edge = edge_with(&["app"])?;
    edge.serve("shop", "app")?;
    edge.wait_for("HTTPRoute", "shop", "ResolvedRefs", "True ResolvedRefs")?;
    let (before, slice) = (edge.api.get(&edge.at("HTTPRoute", "shop"))?, edge.at("EndpointSlice", "app"));

    edge.service_in(&edge.namespace, "app", "moved")?;
    edge.proxy.wait_for("/shop", "moved")?;
    edge.api.patch(&slice, &json!({"endpoints": [{"addresses": ["127.0.0.1"], "conditions": {"ready": false}}]}))?;
    edge.proxy.wait_for("/shop", "503")?;
    assert_eq!(edge.api.get(&edge.at("HTTPRoute", "shop"))?, before);
    Ok(())
}

/// No request is sent: these addresses are from the range kept for documentation.
#[test]
fn pod_addresses_reach_the_proxy_sorted_and_once() -> Result<()> {
    let edge = edge_with(&[])?;
    edge.api.apply(&Backend::service(&edge.namespace, "app"))?;
    for (name, family, addresses) in [
        ("a", "IPv4", ["192.0.2.2", "192.0.2.1"]),
        ("b", "IPv4", ["192.0.2.2", "192.0.2.3"]),
        ("c", "IPv6", ["2001:db8::1", "2001:db8::2"]),
    ] {
        edge.api.apply(&edge.at("EndpointSlice", name).manifest(json!({
            "metadata": {"labels": {"kubernetes.io/service-name": "app"}},
            "addressType": family,
            "ports": [{"name": "metrics", "port": 9090}, {"name": "http", "port": 8080}],
            "endpoints": addresses.map(|address| json!({"addresses": [address]})),
        })))?;
    }
    edge.api.apply(&edge.route("shop", "app"))?;

    let expected = json!([1, 2, 3].map(|host| json!({"url": format!("http://192.0.2.{host}:8080")})));
    let service = format!("Service_{}_app_80@rest", edge.namespace);
    until(
        "the servers",
        expected,
        || Ok(edge.proxy.raw_data()?["services"][&service]["loadBalancer"]["servers"].take()),
    )
}

#[test]
fn traffic_follows_a_grant_given_and_revoked() -> Result<()> {
    let (edge, other) = (edge_with(&[])?, shared_cluster()?.namespace("other")?);
    edge.service_in(&other, "db", "theirs")?;
    let rules = json!([{"backendRefs": [{"name": "db", "namespace": other, "port": 80}]}]);
    edge.api.apply(&edge.route_with("shop", json!({"rules": rules})))?;
    let expect = |answer, condition| {
        edge.proxy.wait_for("/", answer)?;
        edge.wait_for("HTTPRoute", "shop", "ResolvedRefs", condition)
    };

    expect("500", "False RefNotPermitted")?;
    edge.api.apply(&edge.grant(&other))?;
    expect("theirs", "True ResolvedRefs")?;
    edge.api.delete(&Ref::of(&edge.grant(&other)))?;
    expect("500", "False RefNotPermitted")?;
    assert!(
        !edge.proxy.raw_data()?.to_string().contains(&other),
        "the other namespace's endpoints are still in the proxy"
    );
    Ok(())
}

#[test]
fn a_route_made_before_all_that_it_needs_comes_right() -> Result<()> {
    let cluster = shared_cluster()?;
    let (edge, other) = (Edge::bare(cluster, Traefik::start()?)?, cluster.namespace("other")?);
    let rules = json!([{"backendRefs": [{"name": "db", "namespace": other, "port": 80}]}]);
    edge.api.apply(&edge.route_with("early", json!({"rules": rules})))?;

    edge.api.apply(&edge.gateway())?;
    edge.wait_for("Gateway", "edge", "Accepted", "False InvalidParameters")?;
    edge.api.apply(&edge.data_plane())?;
    edge.wait_for("Gateway", "edge", "Programmed", "True Programmed")?;
    edge.wait_for("HTTPRoute", "early", "ResolvedRefs", "False RefNotPermitted")?;
    edge.api.apply(&edge.grant(&other))?;
    edge.wait_for("HTTPRoute", "early", "ResolvedRefs", "False BackendNotFound")?;
    edge.service_in(&other, "db", "at last")?;
    edge.wait_for("HTTPRoute", "early", "ResolvedRefs", "True ResolvedRefs")?;
    edge.proxy.wait_for("/", "at last")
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
    let edge = edge_with(&["wildcard", "host"])?;
    for (name, matcher) in &matches {
        edge.service(name)?;
        edge.api.apply(&edge.route_with(name, json!({"rules": [Edge::rule(matcher.clone(), name)]})))?;
    }
    for (name, hostname, path) in [("wildcard", "*.example.com", "/"), ("host", "a.example.com", "/a")] {
        let rules = [Edge::rule(json!({"path": {"value": path}}), name)];
        edge.api.apply(&edge.route_with(name, json!({"hostnames": [hostname], "rules": rules})))?;
    }

    let get = |path| edge.proxy.request(path);
    let answers = || {
        let requests = [
            get("/apple"),
            get("/app"),
            get("/app/v2/x"),
            get("/app/v2"),
            get("/app/42"),
            http().post(format!("{}/app", edge.proxy.web.url())).header("x-tier", "gold"),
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
    let edge = edge_with(&["big", "small", "unused"])?;
    edge.api.apply(&Backend::service(&edge.namespace, "empty"))?;
    let weights = [("missing", 2), ("big", 4), ("small", 1), ("unused", 0), ("empty", 3)];
    let backends = weights.map(|(name, weight)| json!({"name": name, "port": 80, "weight": weight}));
    edge.api.apply(&edge.route_with("split", json!({"rules": [{"backendRefs": backends}]})))?;

    // Round robin is exact over whole cycles, give or take the one that is under way.
    until("the shares", "500:2 503:3 big:4 small:1", || {
        let mut counts = BTreeMap::<_, u32>::new();
        for _ in 0..100 {
            *counts.entry(edge.proxy.get("/")?).or_default() += 1;
        }
        Ok(counts.iter().map(|(answer, count)| format!("{answer}:{}", (count + 5) / 10)).collect::<Vec<_>>().join(" "))
    })?;
    edge.wait_for("HTTPRoute", "split", "ResolvedRefs", "False BackendNotFound")?;
    edge.wait_for("HTTPRoute", "split", "Accepted", "True Accepted")
}

#[test]
fn a_routes_text_stays_text() -> Result<()> {
    let edge = edge_with(&["app"])?;
    let hostile = r#"a`) || PathPrefix(`/") || PathPrefix("/\"#;
    let rules = [
        Edge::rule(json!({"headers": [{"name": "x-token", "value": hostile}]}), "app"),
        Edge::rule(json!({"path": {"type": "Exact", "value": "/$a/(b)*/caf%C3%A9%20x"}}), "app"),
    ];
    edge.api.apply(&edge.route_with("odd", json!({"rules": rules})))?;

    edge.proxy.wait_for("/$a/(b)*/caf%C3%A9%20x", "app")?;
    assert_eq!(Traefik::answer(edge.proxy.request("/").header("x-token", hostile))?, "app");
    assert_eq!(Traefik::answer(edge.proxy.request("/").header("x-token", "a"))?, "404");
    Ok(())
}
