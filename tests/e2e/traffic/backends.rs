//! How a rule's backends are found, shared and spoken to.

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{Backend, Port, Reply, eventually};

use super::capability::Capability::H2cBackends;
use super::manifests::{backend, listener, merged, prefix, rule, secure, weighted};
use super::site::{Site, slice};

#[test]
fn each_backend_keeps_its_weight_and_a_bad_ones_share_fails() -> Result<()> {
    let site = Site::http(&["big", "small", "unused"])?;
    site.apply("Service", "empty", json!({"spec": {"ports": [{"port": 80}]}}))?;
    let split = |path, weights| json!({"matches": [prefix(path)], "backendRefs": weighted(weights)});
    site.route(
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
    site.says("HTTPRoute", "split", "ResolvedRefs False BackendNotFound")?;
    site.says("HTTPRoute", "split", "Accepted True Accepted")?;
    site.answers(&[("/missing", "500"), ("/empty", "503"), ("/zero", "500"), ("/none", "500")])?;
    site.shares("/good", &[("big", 75), ("small", 25)])?;
    site.shares("/twice", &[("big", 75), ("small", 25)])?;
    site.shares("/mixed", &[("500", 30), ("big", 50), ("503", 20)])
}

#[test]
fn a_backend_slower_than_its_rules_timeout_gives_504() -> Result<()> {
    let site = Site::http(&["app"])?;
    let limited = |path, timeouts| merged(rule(prefix(path), "app"), json!({"timeouts": timeouts}));
    site.route(
        "timeouts",
        &[
            limited("/request", json!({"request": "500ms"})),
            limited("/backend", json!({"request": "1m", "backendRequest": "500ms"})),
            limited("/unlimited", json!({"request": "0s"})),
            rule(prefix("/unset"), "app"),
        ],
    )?;
    site.answers(&[
        ("/request | x-delay: 50", "app"),
        ("/request | x-delay: 1500", "504"),
        ("/backend | x-delay: 50", "app"),
        ("/backend | x-delay: 1500", "504"),
        ("/unlimited | x-delay: 1000", "app"),
        ("/unset | x-delay: 1000", "app"),
    ])
}

#[test]
fn a_backend_is_spoken_to_in_its_app_protocol() -> Result<()> {
    let site = Site::start(&[(80, Http), (443, Https)])?;
    site.certificate("tls", "a", &["a.test"])?;
    site.gateway(&[listener("web", "HTTP", 80, ""), secure("tls", "HTTPS", 443, "")])?;
    let unverifiable = site.authority.issue("backend", &["elsewhere.test"])?;
    for (name, protocol, identity) in [
        ("plain", None, None),
        ("h2c", Some("kubernetes.io/h2c"), None),
        ("ws", Some("kubernetes.io/ws"), None),
        ("tls", Some("https"), Some(&unverifiable)),
    ] {
        site.service(name, Backend::web(name, identity)?, json!({"appProtocol": protocol}))?;
        site.route(name, &[rule(prefix(&format!("/{name}")), name)])?;
    }
    site.route(
        "mixed",
        &[json!({"matches": [prefix("/mixed")], "backendRefs": weighted(&[("plain", 1), ("tls", 1)])})],
    )?;
    site.shares("/mixed", &[("plain", 50), ("tls", 50)])?;
    site.answers(&[("ws://a.test/ws", "ws"), ("wss://a.test/ws", "ws"), ("/ws", "ws"), ("/tls", "tls")])?;

    // APISIX speaks HTTP/2 to a backend only as gRPC.
    site.says(
        "HTTPRoute",
        "h2c",
        H2cBackends.pick("ResolvedRefs True ResolvedRefs", "ResolvedRefs False UnsupportedProtocol"),
    )?;
    let h2c = H2cBackends.pick("HTTP/2.0", "HTTP/1.1");
    let protocol = |reply: &Reply| reply.received.as_ref().map_or_else(|| reply.answer(), |seen| seen.protocol.clone());
    site.shows(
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
    let site = Site::http(&["headless"])?;
    let [shop, admin, outside] =
        [Backend::web("shop", None)?, Backend::web("admin", None)?, Backend::web("outside", None)?];
    let ports =
        json!([{"name": "shop", "port": 80, "targetPort": "web"}, {"name": "admin", "port": 81, "targetPort": "ops"}]);
    site.apply("Service", "app", json!({"spec": {"ports": ports}}))?;
    let targets = [json!({"name": "admin", "port": admin.port}), json!({"name": "shop", "port": shop.port})];
    site.apply("EndpointSlice", "app", slice("app", &targets, json!({})))?;
    let external = json!({"type": "ExternalName", "externalName": "localhost", "ports": [{"port": outside.port}]});
    site.apply("Service", "outside", json!({"spec": external}))?;

    let to = |path, service, port: u16| json!({"matches": [prefix(path)], "backendRefs": [merged(backend(service), json!({"port": port}))]});
    site.route(
        "ports",
        &[
            to("/shop", "app", 80),
            to("/admin", "app", 81),
            to("/other", "app", 82),
            to("/headless", "headless", 80),
            to("/outside", "outside", outside.port),
        ],
    )?;
    site.answers(&[
        ("/shop", "shop"),
        ("/admin", "admin"),
        ("/other", "500"),
        ("/headless", "headless"),
        ("/outside", "outside"),
    ])
}

#[test]
fn terminating_endpoints_are_a_last_resort() -> Result<()> {
    let site = Site::http(&[])?;
    let [old, new] = [Backend::web("old", None)?, Backend::web("new", None)?];
    site.apply("Service", "app", json!({"spec": {"ports": [{"name": "main", "port": 80}]}}))?;
    site.route("shop", &[rule(prefix("/"), "app")])?;
    let set = |name, pod: &Backend, [ready, serving, terminating]: [bool; 3]| {
        let conditions = json!({"ready": ready, "serving": serving, "terminating": terminating});
        site.apply("EndpointSlice", name, slice("app", &[json!({"name": "main", "port": pod.port})], conditions))
    };

    set("old", &old, [true, true, false])?;
    set("new", &new, [true, true, false])?;
    site.shares("/", &[("old", 50), ("new", 50)])?;
    set("old", &old, [false, true, true])?;
    site.shares("/", &[("new", 100)])?;
    set("new", &new, [false, false, false])?;
    site.shares("/", &[("old", 100)])?;
    set("old", &old, [false, false, true])?;
    site.answers(&[("/", "503")])
}

#[test]
fn a_request_goes_to_another_pod_when_one_refuses_connections() -> Result<()> {
    let (site, dead) = (Site::http(&["app"])?, Port::reserve()?);
    site.apply("EndpointSlice", "dead", slice("app", &[json!({"name": "main", "port": dead.number})], json!({})))?;
    site.route("app", &[rule(prefix("/"), "app")])?;
    site.says("HTTPRoute", "app", "Accepted True Accepted")?;
    site.shares("/", &[("app", 100)])?;
    site.shares("POST /", &[("app", 100)])
}

#[test]
fn an_h2c_backend_gets_upgrades_and_keeps_its_timeout_or_says_that_it_does_not() -> Result<()> {
    let site = Site::http(&[])?;
    site.service("h2", Backend::web("h2", None)?, json!({"appProtocol": "kubernetes.io/h2c"}))?;
    site.route("socket", &[rule(prefix("/socket"), "h2")])?;
    site.route("slow", &[merged(rule(prefix("/slow"), "h2"), json!({"timeouts": {"request": "300ms"}}))])?;
    if H2cBackends.is_supported() {
        site.answers(&[("ws://a.test/socket", "h2")])?;
    }
    site.answers(&[("/slow", "h2")])?;
    eventually("a time-out, or word that there is none", || {
        let (answer, status) =
            (site.proxy.send(&"/slow | x-delay: 900".into())?.answer(), site.status("HTTPRoute", "slow")?);
        ensure!(answer == "504" || status.to_string().contains("3.7.6"), "it got {answer}, and says {status}");
        Ok(())
    })
}

#[test]
fn an_external_name_is_served_only_if_it_is_listed_and_over_https_only_if_it_is_verified() -> Result<()> {
    let site = Site::http(&[])?;
    let backend = Backend::web("outside", Some(&site.authority.issue("untrusted", &["localhost"])?))?;
    for (name, host) in [("unlisted", "127.0.0.1.test"), ("unverified", "localhost")] {
        let port = json!({"port": backend.port, "appProtocol": "https"});
        site.apply("Service", name, json!({"spec": {"type": "ExternalName", "externalName": host, "ports": [port]}}))?;
        site.route(
            name,
            &[json!({"matches": [prefix(&format!("/{name}"))], "backendRefs": [{"name": name, "port": backend.port}]})],
        )?;
    }
    site.says("HTTPRoute", "unlisted", "ResolvedRefs False RefNotPermitted")?;
    let is_refused = |reply: &Reply| reply.status.starts_with('5').to_string();
    site.shows(is_refused, &[("/unlisted", "true"), ("/unverified", "true")])?;
    assert_eq!(backend.hits("/unverified"), 0);
    Ok(())
}
