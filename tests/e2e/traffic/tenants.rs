//! References across namespaces need a ReferenceGrant, or a listener that allows them.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https, Tcp, Tls, Udp};
use testbed::{Backend, Call, Ref, until};

use super::env::TrafficEnv;
use super::expect::{backend_or_refused, certificate};
use super::manifests::{backend, client_validation, filtered, listener, merged, mirror, prefix, rule, section, secure};
use crate::shared_cluster;

/// Creates a ReferenceGrant in the namespace `owner`, from this namespace's kind `from` to `to`.
fn grant(env: &TrafficEnv, owner: &str, from: &str, to: Value) -> Result<Ref> {
    let grant = Ref::new("ReferenceGrant", owner, &format!("grant-{:x}", fastrand::u32(..)));
    let from = json!({"group": "gateway.networking.k8s.io", "kind": from, "namespace": env.namespace});
    env.api.apply(&grant.manifest(json!({"spec": {"from": [from], "to": [merged(json!({"group": ""}), to)]}})))?;
    Ok(grant)
}

#[test]
fn each_kind_of_route_reaches_another_namespaces_service_only_while_it_has_a_grant() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (8080, Http), (8443, Tls), (7001, Tcp), (7002, Udp)])?;
    let other = shared_cluster()?.namespace("other")?;
    env.service_in(&other, "web", Backend::web("neighbour", None)?, json!({}))?;
    env.service_in(&other, "tcp", Backend::tcp("neighbour", None)?, json!({}))?;
    env.service_in(&other, "udp", Backend::udp("neighbour")?, json!({"protocol": "UDP"}))?;
    env.certificate("tls", "a", &["a.test"])?;
    let plain = [("http", "HTTP", 80), ("grpc", "HTTP", 8080), ("tcp", "TCP", 7001), ("udp", "UDP", 7002)];
    let plain = plain.map(|(name, protocol, port)| listener(name, protocol, port, ""));
    env.gateway(&[&plain[..], &[secure("tls", "TLS", 8443, "a.test")]].concat())?;
    let routes = [
        ("HTTPRoute", "http", "web", "http://a.test/", "500"),
        ("GRPCRoute", "grpc", "web", "grpc://a.test:8080/Shop/Add", "Unavailable"),
        ("TLSRoute", "tls", "tcp", "tls://a.test:8443", "closed"),
        ("TCPRoute", "tcp", "tcp", "tcp://a.test:7001", "closed"),
        ("UDPRoute", "udp", "udp", "udp://a.test:7002", "closed"),
    ];
    for (kind, name, service, ..) in routes {
        let rules = [json!({"backendRefs": [merged(backend(service), json!({"namespace": other}))]})];
        let hostnames = (kind == "TLSRoute").then_some(["a.test"]);
        env.route_with(kind, name, merged(section(name, service), json!({"hostnames": hostnames, "rules": rules})))?;
        // None of these grants covers the Service: they have the wrong name, kind or namespace.
        grant(&env, &other, kind, json!({"kind": "Service", "name": "another"}))?;
        grant(&env, &other, kind, json!({"kind": "Secret"}))?;
        grant(&env, &env.namespace, kind, json!({"kind": "Service"}))?;
    }
    let expect = |granted| {
        for (kind, name, ..) in routes {
            let state = if kind == granted { "True ResolvedRefs" } else { "False RefNotPermitted" };
            env.wait_for_condition(kind, name, &format!("ResolvedRefs {state}"))?;
        }
        env.expect_responses(
            &routes.map(|(kind, .., call, refusal)| (call, if kind == granted { "neighbour" } else { refusal })),
        )
    };

    for (kind, _, service, ..) in routes {
        let grant = grant(&env, &other, kind, json!({"kind": "Service", "name": service}))?;
        expect(kind)?;
        env.api.delete(&grant)?;
    }
    expect("none")
}

#[test]
fn another_namespaces_service_gets_copies_only_while_there_is_a_grant() -> Result<()> {
    let (env, other) = (TrafficEnv::http(&["app"])?, shared_cluster()?.namespace("other")?);
    let local_mirror = env.service("copies", Backend::web("local", None)?, json!({}))?;
    let remote_mirror = env.service_in(&other, "copies", Backend::web("neighbour", None)?, json!({}))?;
    let to = |namespace| [mirror(json!({"backendRef": merged(backend("copies"), json!({"namespace": namespace}))}))];
    env.route("mirrors", &[filtered("/always", &to(&env.namespace)), filtered("/neighbour", &to(&other))])?;
    let is_copied = || Ok(env.count_mirrored("/neighbour", 10, &remote_mirror, &local_mirror)? > 0);

    env.wait_for_condition("HTTPRoute", "mirrors", "ResolvedRefs False RefNotPermitted")?;
    env.expect_responses(&[("/always", "app"), ("/neighbour", "app")])?;
    assert!(!is_copied()?);
    let grant = grant(&env, &other, "HTTPRoute", json!({"kind": "Service"}))?;
    until("copies", true, is_copied)?;
    env.api.delete(&grant)?;
    env.wait_for_condition("HTTPRoute", "mirrors", "ResolvedRefs False RefNotPermitted")?;
    until("the copies to stop", false, is_copied)
}

#[test]
fn another_namespaces_certificate_and_authority_are_used_only_while_there_is_a_grant() -> Result<()> {
    let (env, other) = (TrafficEnv::start(&[(443, Https)])?, shared_cluster()?.namespace("other")?);
    env.api.apply(&env.authority.issue("neighbour", &["a.test"])?.secret(&other, "tls"))?;
    env.api.apply(&Ref::new("ConfigMap", &other, "ca").manifest(json!({"data": {"ca.crt": env.authority.pem()}})))?;
    env.certificate("checked", "local", &["b.test"])?;
    env.services(&["app"])?;
    let borrowed = json!({"tls": {"certificateRefs": [{"name": "tls", "namespace": other}]}});
    env.gateway(&[merged(secure("borrowed", "HTTPS", 443, "a.test"), borrowed)])?;
    env.gateway_with(
        "checked",
        json!({
            "tls": client_validation(json!({"group": "", "kind": "ConfigMap", "name": "ca", "namespace": other})),
            "listeners": [secure("checked", "HTTPS", 443, "b.test")],
        }),
    )?;
    let parents = json!([{"name": "edge"}, {"name": "checked"}]);
    env.route_with("HTTPRoute", "shop", json!({"parentRefs": parents, "rules": [rule(prefix("/"), "app")]}))?;
    let client = env.authority.issue("client", &[])?;
    let expect = |granted| {
        let state = |kind| {
            if kind == granted { "ResolvedRefs True ResolvedRefs" } else { "ResolvedRefs False RefNotPermitted" }
        };
        env.wait_for_listener("edge", "borrowed", state("Secret"))?;
        env.wait_for_listener("checked", "checked", state("ConfigMap"))?;
        let known = if granted == "ConfigMap" { "app" } else { "refused" };
        env.expect_output(
            backend_or_refused,
            &[(Call::from("https://b.test/").with_client_cert(&client), known), ("https://b.test/".into(), "refused")],
        )?;
        env.expect_output(certificate, &[("https://a.test/", if granted == "Secret" { "neighbour" } else { "none" })])
    };

    grant(&env, &other, "HTTPRoute", json!({"kind": "Secret"}))?;
    for kind in ["ConfigMap", "Secret"] {
        let grant = grant(&env, &other, "Gateway", json!({"kind": kind}))?;
        expect(kind)?;
        env.api.delete(&grant)?;
    }
    expect("none")
}

#[test]
fn another_namespaces_route_attaches_only_while_the_listener_allows_its_namespace() -> Result<()> {
    let (env, other) = (TrafficEnv::start(&[(80, Http)])?, shared_cluster()?.namespace("other")?);
    let chosen = json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"tenant": env.namespace}}}});
    env.gateway(&[
        listener("own", "HTTP", 80, "own.test"),
        merged(listener("all", "HTTP", 80, "all.test"), json!({"allowedRoutes": {"namespaces": {"from": "All"}}})),
        merged(listener("chosen", "HTTP", 80, "chosen.test"), json!({"allowedRoutes": chosen})),
    ])?;
    env.service_in(&other, "app", Backend::web("neighbour", None)?, json!({}))?;
    let spec =
        json!({"parentRefs": [{"name": "edge", "namespace": env.namespace}], "rules": [rule(prefix("/"), "app")]});
    env.api.apply(&Ref::new("HTTPRoute", &other, "guest").manifest(json!({"spec": spec})))?;

    for (label, answer) in [(None, "404"), (Some(&env.namespace), "neighbour"), (None, "404")] {
        env.api.patch(&Ref::new("Namespace", "", &other), &json!({"metadata": {"labels": {"tenant": label}}}))?;
        env.expect_responses(&[
            ("http://own.test/", "404"),
            ("http://all.test/", "neighbour"),
            ("http://chosen.test/", answer),
        ])?;
    }
    Ok(())
}
