//! What one namespace can reach of another's.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https, Tcp, Tls, Udp};
use testbed::{Backend, Call, Ref, until};

use super::expect::{certificate, reached};
use super::manifests::{backend, clients_of, filtered, listener, merged, mirror, prefix, rule, section, secure};
use super::site::Site;
use crate::shared_cluster;

/// Lets the site's objects of one kind use what `to` names in `owner`.
fn grant(site: &Site, owner: &str, from: &str, to: Value) -> Result<Ref> {
    let grant = Ref::new("ReferenceGrant", owner, &format!("grant-{:x}", fastrand::u32(..)));
    let from = json!({"group": "gateway.networking.k8s.io", "kind": from, "namespace": site.namespace});
    site.api.apply(&grant.manifest(json!({"spec": {"from": [from], "to": [merged(json!({"group": ""}), to)]}})))?;
    Ok(grant)
}

#[test]
fn each_kind_of_route_reaches_anothers_service_only_while_it_has_a_grant() -> Result<()> {
    let site = Site::start(&[(80, Http), (8080, Http), (8443, Tls), (7001, Tcp), (7002, Udp)])?;
    let other = shared_cluster()?.namespace("other")?;
    site.service_in(&other, "web", Backend::web("theirs", None)?, json!({}))?;
    site.service_in(&other, "tcp", Backend::tcp("theirs", None)?, json!({}))?;
    site.service_in(&other, "udp", Backend::udp("theirs")?, json!({"protocol": "UDP"}))?;
    site.certificate("tls", "a", &["a.test"])?;
    let plain = [("http", "HTTP", 80), ("grpc", "HTTP", 8080), ("tcp", "TCP", 7001), ("udp", "UDP", 7002)];
    let plain = plain.map(|(name, protocol, port)| listener(name, protocol, port, ""));
    site.gateway(&[&plain[..], &[secure("tls", "TLS", 8443, "a.test")]].concat())?;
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
        site.route_with(kind, name, merged(section(name, service), json!({"hostnames": hostnames, "rules": rules})))?;
        // None of these is a grant for that Service by its owner.
        grant(&site, &other, kind, json!({"kind": "Service", "name": "another"}))?;
        grant(&site, &other, kind, json!({"kind": "Secret"}))?;
        grant(&site, &site.namespace, kind, json!({"kind": "Service"}))?;
    }
    let expect = |granted| {
        for (kind, name, ..) in routes {
            let state = if kind == granted { "True ResolvedRefs" } else { "False RefNotPermitted" };
            site.says(kind, name, &format!("ResolvedRefs {state}"))?;
        }
        site.answers(&routes.map(|(kind, .., call, refusal)| (call, if kind == granted { "theirs" } else { refusal })))
    };

    for (kind, _, service, ..) in routes {
        let grant = grant(&site, &other, kind, json!({"kind": "Service", "name": service}))?;
        expect(kind)?;
        site.api.delete(&grant)?;
    }
    expect("none")
}

#[test]
fn anothers_service_gets_copies_only_while_there_is_a_grant() -> Result<()> {
    let (site, other) = (Site::http(&["app"])?, shared_cluster()?.namespace("other")?);
    let ours = site.service("copies", Backend::web("ours", None)?, json!({}))?;
    let theirs = site.service_in(&other, "copies", Backend::web("theirs", None)?, json!({}))?;
    let to = |namespace| [mirror(json!({"backendRef": merged(backend("copies"), json!({"namespace": namespace}))}))];
    site.route("mirrors", &[filtered("/always", &to(&site.namespace)), filtered("/theirs", &to(&other))])?;
    let is_copied = || Ok(site.mirrored("/theirs", 10, &theirs, &ours)? > 0);

    site.says("HTTPRoute", "mirrors", "ResolvedRefs False RefNotPermitted")?;
    site.answers(&[("/always", "app"), ("/theirs", "app")])?;
    assert!(!is_copied()?);
    let grant = grant(&site, &other, "HTTPRoute", json!({"kind": "Service"}))?;
    until("copies", true, is_copied)?;
    site.api.delete(&grant)?;
    site.says("HTTPRoute", "mirrors", "ResolvedRefs False RefNotPermitted")?;
    until("the copies to stop", false, is_copied)
}

#[test]
fn anothers_certificate_and_authority_are_used_only_while_there_is_a_grant() -> Result<()> {
    let (site, other) = (Site::start(&[(443, Https)])?, shared_cluster()?.namespace("other")?);
    site.api.apply(&site.authority.issue("theirs", &["a.test"])?.secret(&other, "tls"))?;
    site.api.apply(&Ref::new("ConfigMap", &other, "ca").manifest(json!({"data": {"ca.crt": site.authority.pem()}})))?;
    site.certificate("checked", "ours", &["b.test"])?;
    site.services(&["app"])?;
    let borrowed = json!({"tls": {"certificateRefs": [{"name": "tls", "namespace": other}]}});
    site.gateway(&[merged(secure("borrowed", "HTTPS", 443, "a.test"), borrowed)])?;
    site.gateway_with(
        "checked",
        json!({
            "tls": clients_of(json!({"group": "", "kind": "ConfigMap", "name": "ca", "namespace": other})),
            "listeners": [secure("checked", "HTTPS", 443, "b.test")],
        }),
    )?;
    let parents = json!([{"name": "edge"}, {"name": "checked"}]);
    site.route_with("HTTPRoute", "shop", json!({"parentRefs": parents, "rules": [rule(prefix("/"), "app")]}))?;
    let client = site.authority.issue("client", &[])?;
    let expect = |granted| {
        let state = |kind| {
            if kind == granted { "ResolvedRefs True ResolvedRefs" } else { "ResolvedRefs False RefNotPermitted" }
        };
        site.listener_says("edge", "borrowed", state("Secret"))?;
        site.listener_says("checked", "checked", state("ConfigMap"))?;
        let known = if granted == "ConfigMap" { "app" } else { "refused" };
        site.shows(
            reached,
            &[(Call::from("https://b.test/").by(&client), known), ("https://b.test/".into(), "refused")],
        )?;
        site.shows(certificate, &[("https://a.test/", if granted == "Secret" { "theirs" } else { "none" })])
    };

    grant(&site, &other, "HTTPRoute", json!({"kind": "Secret"}))?;
    for kind in ["ConfigMap", "Secret"] {
        let grant = grant(&site, &other, "Gateway", json!({"kind": kind}))?;
        expect(kind)?;
        site.api.delete(&grant)?;
    }
    expect("none")
}

#[test]
fn anothers_route_attaches_only_while_the_listener_allows_its_namespace() -> Result<()> {
    let (site, other) = (Site::start(&[(80, Http)])?, shared_cluster()?.namespace("other")?);
    let chosen = json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"tenant": site.namespace}}}});
    site.gateway(&[
        listener("own", "HTTP", 80, "own.test"),
        merged(listener("all", "HTTP", 80, "all.test"), json!({"allowedRoutes": {"namespaces": {"from": "All"}}})),
        merged(listener("chosen", "HTTP", 80, "chosen.test"), json!({"allowedRoutes": chosen})),
    ])?;
    site.service_in(&other, "app", Backend::web("theirs", None)?, json!({}))?;
    let spec =
        json!({"parentRefs": [{"name": "edge", "namespace": site.namespace}], "rules": [rule(prefix("/"), "app")]});
    site.api.apply(&Ref::new("HTTPRoute", &other, "guest").manifest(json!({"spec": spec})))?;

    for (label, answer) in [(None, "404"), (Some(&site.namespace), "theirs"), (None, "404")] {
        site.api.patch(&Ref::new("Namespace", "", &other), &json!({"metadata": {"labels": {"tenant": label}}}))?;
        site.answers(&[("http://own.test/", "404"), ("http://all.test/", "theirs"), ("http://chosen.test/", answer)])?;
    }
    Ok(())
}
