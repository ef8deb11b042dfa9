//! How a rule's backends are resolved, weighted and connected to.

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{Backend, Port, Reply, eventually};

use super::capability::Capability::H2cBackends;
use super::env::{TrafficEnv, slice};
use super::manifests::{backend, listener, merged, prefix, rule, secure, weighted};

#[test]
fn each_backend_keeps_its_weight_and_a_bad_ones_share_fails() -> Result<()> {
    let env = TrafficEnv::http(&["big", "small", "unused"])?;
    env.apply("Service", "empty", json!({"spec": {"ports": [{"port": 80}]}}))?;
    let split = |path, weights| json!({"matches": [prefix(path)], "backendRefs": weighted(weights)});
    env.route(
        "split",
        &[
            split("/good", &[("unused", 0), ("small", 1), ("big", 3)]),
            split("/twice", &[("big", 1), ("small", 1), ("big", 2)]),
            split("/mixed", &[("missing", 3), ("big", 5), ("unused", 0), ("empty", 2)]),
            split("/missing", &[("missing", 1)]),
            split("/empty", &[("empty", 1)]),
            split("/zero", &[("big", 0), ("small", 0)]),
            split("/none", &[]),
        ],
    )?;
    env.wait_for_condition("HTTPRoute", "split", "ResolvedRefs False BackendNotFound")?;
    env.wait_for_condition("HTTPRoute", "split", "Accepted True Accepted")?;
    env.expect_responses(&[("/missing", "500"), ("/empty", "503"), ("/zero", "500"), ("/none", "500")])?;
    env.expect_shares("/good", &[("big", 75), ("small", 25)])?;
    env.expect_shares("/twice", &[("big", 75), ("small", 25)])?;
    env.expect_shares("/mixed", &[("500", 30), ("big", 50), ("503", 20)])
}

#[test]
fn a_backend_slower_than_its_rules_timeout_gives_504() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let limited = |path, timeouts| merged(rule(prefix(path), "app"), json!({"timeouts": timeouts}));
    env.route(
        "timeouts",
        &[
            limited("/request", json!({"request": "500ms"})),
            limited("/backend", json!({"request": "1m", "backendRequest": "500ms"})),
            limited("/unlimited", json!({"request": "0s"})),
            rule(prefix("/unset"), "app"),
        ],
    )?;
    env.expect_responses(&[
        ("/request | x-delay: 50", "app"),
        ("/request | x-delay: 1500", "504"),
        ("/backend | x-delay: 50", "app"),
        ("/backend | x-delay: 1500", "504"),
        ("/unlimited | x-delay: 1000", "app"),
        ("/unset | x-delay: 1000", "app"),
    ])
}

#[test]
fn a_backend_is_reached_with_its_app_protocol() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    env.certificate("tls", "a", &["a.test"])?;
    env.gateway(&[listener("web", "HTTP", 80, ""), secure("tls", "HTTPS", 443, "")])?;
    let unverifiable = env.authority.issue("backend", &["elsewhere.test"])?;
    for (name, protocol, identity) in [
        ("plain", None, None),
        ("h2c", Some("kubernetes.io/h2c"), None),
        ("ws", Some("kubernetes.io/ws"), None),
        ("tls", Some("https"), Some(&unverifiable)),
    ] {
        env.service(name, Backend::web(name, identity)?, json!({"appProtocol": protocol}))?;
        env.route(name, &[rule(prefix(&format!("/{name}")), name)])?;
    }
    env.route(
        "mixed",
        &[json!({"matches": [prefix("/mixed")], "backendRefs": weighted(&[("plain", 1), ("tls", 1)])})],
    )?;
    env.expect_shares("/mixed", &[("plain", 50), ("tls", 50)])?;
    env.expect_responses(&[("ws://a.test/ws", "ws"), ("wss://a.test/ws", "ws"), ("/ws", "ws"), ("/tls", "tls")])?;

    // APISIX speaks HTTP/2 to a backend only as gRPC.
    env.wait_for_condition(
        "HTTPRoute",
        "h2c",
        H2cBackends.pick("ResolvedRefs True ResolvedRefs", "ResolvedRefs False UnsupportedProtocol"),
    )?;
    let h2c = H2cBackends.pick("HTTP/2.0", "HTTP/1.1");
    let protocol = |reply: &Reply| reply.received.as_ref().map_or_else(|| reply.answer(), |seen| seen.protocol.clone());
    env.expect_output(
        protocol,
        &[
            ("/plain", "HTTP/1.1"),
            ("h2c://a.test/plain", "HTTP/1.1"),
            ("h2://a.test/plain", "HTTP/1.1"),
            ("/h2c", h2c),
            ("h2c://a.test/h2c", h2c),
        ],
    )
}

#[test]
fn named_ports_and_external_names_lead_to_their_backends() -> Result<()> {
    let env = TrafficEnv::http(&["headless"])?;
    let [shop, admin, outside] =
        [Backend::web("shop", None)?, Backend::web("admin", None)?, Backend::web("outside", None)?];
    let ports =
        json!([{"name": "shop", "port": 80, "targetPort": "web"}, {"name": "admin", "port": 81, "targetPort": "ops"}]);
    env.apply("Service", "app", json!({"spec": {"ports": ports}}))?;
    let targets = [json!({"name": "admin", "port": admin.port}), json!({"name": "shop", "port": shop.port})];
    env.apply("EndpointSlice", "app", slice("app", &targets, json!({})))?;
    let external = json!({"type": "ExternalName", "externalName": "localhost", "ports": [{"port": outside.port}]});
    env.apply("Service", "outside", json!({"spec": external}))?;

    let to = |path, service, port: u16| json!({"matches": [prefix(path)], "backendRefs": [merged(backend(service), json!({"port": port}))]});
    env.route(
        "ports",
        &[
            to("/shop", "app", 80),
            to("/admin", "app", 81),
            to("/other", "app", 82),
            to("/headless", "headless", 80),
            to("/outside", "outside", outside.port),
        ],
    )?;
    env.expect_responses(&[
        ("/shop", "shop"),
        ("/admin", "admin"),
        ("/other", "500"),
        ("/headless", "headless"),
        ("/outside", "outside"),
    ])
}

#[test]
fn terminating_endpoints_are_a_last_resort() -> Result<()> {
    let env = TrafficEnv::http(&[])?;
    let [old, new] = [Backend::web("old", None)?, Backend::web("new", None)?];
    env.apply("Service", "app", json!({"spec": {"ports": [{"name": "main", "port": 80}]}}))?;
    env.route("shop", &[rule(prefix("/"), "app")])?;
    let set = |name, pod: &Backend, [ready, serving, terminating]: [bool; 3]| {
        let conditions = json!({"ready": ready, "serving": serving, "terminating": terminating});
        env.apply("EndpointSlice", name, slice("app", &[json!({"name": "main", "port": pod.port})], conditions))
    };

    set("old", &old, [true, true, false])?;
    set("new", &new, [true, true, false])?;
    env.expect_shares("/", &[("old", 50), ("new", 50)])?;
    set("old", &old, [false, true, true])?;
    env.expect_shares("/", &[("new", 100)])?;
    set("new", &new, [false, false, false])?;
    env.expect_shares("/", &[("old", 100)])?;
    set("old", &old, [false, false, true])?;
    env.expect_responses(&[("/", "503")])
}

#[test]
fn a_request_goes_to_another_pod_when_one_refuses_connections() -> Result<()> {
    let (env, dead) = (TrafficEnv::http(&["app"])?, Port::reserve()?);
    env.apply("EndpointSlice", "dead", slice("app", &[json!({"name": "main", "port": dead.number})], json!({})))?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.wait_for_condition("HTTPRoute", "app", "Accepted True Accepted")?;
    env.expect_shares("/", &[("app", 100)])?;
    env.expect_shares("POST /", &[("app", 100)])
}

#[test]
fn an_h2c_backend_gets_upgrades_and_keeps_its_timeout_or_says_that_it_does_not() -> Result<()> {
    let env = TrafficEnv::http(&[])?;
    env.service("h2", Backend::web("h2", None)?, json!({"appProtocol": "kubernetes.io/h2c"}))?;
    env.route("socket", &[rule(prefix("/socket"), "h2")])?;
    env.route("slow", &[merged(rule(prefix("/slow"), "h2"), json!({"timeouts": {"request": "300ms"}}))])?;
    if H2cBackends.is_supported() {
        env.expect_responses(&[("ws://a.test/socket", "h2")])?;
    }
    env.expect_responses(&[("/slow", "h2")])?;
    eventually("a time-out, or a status that says there is none", || {
        let (answer, status) =
            (env.proxy.send(&"/slow | x-delay: 900".into())?.answer(), env.status("HTTPRoute", "slow")?);
        ensure!(answer == "504" || status.to_string().contains("3.7.6"), "it got {answer}, and says {status}");
        Ok(())
    })
}

#[test]
fn an_external_name_is_served_only_if_it_is_listed_and_over_https_only_if_it_is_verified() -> Result<()> {
    let env = TrafficEnv::http(&[])?;
    let backend = Backend::web("outside", Some(&env.authority.issue("untrusted", &["localhost"])?))?;
    for (name, host) in [("unlisted", "127.0.0.1.test"), ("unverified", "localhost")] {
        let port = json!({"port": backend.port, "appProtocol": "https"});
        env.apply("Service", name, json!({"spec": {"type": "ExternalName", "externalName": host, "ports": [port]}}))?;
        env.route(
            name,
            &[json!({"matches": [prefix(&format!("/{name}"))], "backendRefs": [{"name": name, "port": backend.port}]})],
        )?;
    }
    env.wait_for_condition("HTTPRoute", "unlisted", "ResolvedRefs False RefNotPermitted")?;
    let is_refused = |reply: &Reply| reply.status.starts_with('5').to_string();
    env.expect_output(is_refused, &[("/unlisted", "true"), ("/unverified", "true")])?;
    assert_eq!(backend.hits("/unverified"), 0);
    Ok(())
}
