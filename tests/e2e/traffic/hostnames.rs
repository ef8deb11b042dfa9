//! On one proxy, a hostname belongs to the namespace that claimed it first.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https};
use testbed::{Backend, Call, Reply};

use super::capability::Capability::CertificatePerHostname;
use super::env::TrafficEnv;
use super::expect::certificate;
use super::manifests::{ingress_rule, listener, merged, prefix, rule, secure, service};

fn certificate_and_answer(reply: &Reply) -> String {
    format!("{} {}", certificate(reply), reply.answer())
}

/// Returns a namespace that serves `shop.a.test/cart` with a certificate, and a second namespace on the same proxy.
fn shop_and_neighbour() -> Result<(TrafficEnv, TrafficEnv)> {
    let shop = TrafficEnv::for_ingresses(&["app"])?;
    shop.certificate("tls", "shop", &["*.a.test"])?;
    shop.ingress("shop", json!({}), with_tls("shop.a.test", "/cart"))?;
    shop.expect_responses(&[("https://shop.a.test/cart", "app")])?;
    let neighbour = shop.neighbour()?;
    neighbour.service("app", Backend::web("neighbour", None)?, json!({}))?;
    Ok((shop, neighbour))
}

fn with_tls(host: &str, path: &str) -> Value {
    json!({"tls": [{"hosts": [host], "secretName": "tls"}], "rules": [ingress_rule(host, &[("Prefix", path, "app")])]})
}

fn expect_unchanged(shop: &TrafficEnv) -> Result<()> {
    shop.expect_output(
        certificate_and_answer,
        &[
            ("https://shop.a.test/cart", "shop app"),
            ("https://shop.a.test/cart/pay", "shop app"),
            ("https://shop.a.test/other", "shop 404"),
            ("http://shop.a.test/cart/pay", "none app"),
            ("http://shop.a.test/other", "none 404"),
        ],
    )
}

#[test]
fn another_namespaces_ingress_gets_a_hostname_only_once_its_owner_has_left() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    neighbour.certificate("tls", "neighbour", &["shop.a.test"])?;
    let mut spec = with_tls("shop.a.test", "/cart/pay");
    spec["rules"] = json!([spec["rules"][0], ingress_rule("own.b.test", &[("Prefix", "/", "app")])]);
    neighbour.ingress("takeover", json!({}), spec)?;

    neighbour.wait_for_event("takeover", "HostnameConflict")?;
    neighbour.expect_responses(&[("http://own.b.test/", "neighbour")])?;
    expect_unchanged(&shop)?;

    shop.delete("Ingress", "shop")?;
    shop.expect_output(certificate_and_answer, &[("https://shop.a.test/cart/pay", "neighbour neighbour")])
}

#[test]
fn another_namespaces_default_backend_wildcard_or_rule_for_any_host_takes_no_path_of_a_hostname() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    let rules = [ingress_rule("*.a.test", &[("Prefix", "/", "app")]), ingress_rule("", &[("Exact", "/other", "app")])];
    neighbour.ingress("wide", json!({}), json!({"defaultBackend": service("app"), "rules": rules}))?;
    neighbour.expect_responses(&[("http://blog.a.test/", "neighbour"), ("http://elsewhere.test/", "neighbour")])?;
    expect_unchanged(&shop)
}

#[test]
fn another_namespaces_gateway_takes_no_path_and_no_certificate() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    neighbour.certificate("named", "neighbour", &["shop.a.test"])?;
    neighbour.gateway(&[secure("named", "HTTPS", 443, "shop.a.test"), listener("any", "HTTP", 80, "")])?;
    let rules = [rule(prefix("/cart/pay"), "app"), rule(prefix("/other"), "app")];
    neighbour.route_with("HTTPRoute", "takeover", json!({"hostnames": ["shop.a.test"], "rules": rules}))?;
    neighbour.route("any", &rules)?;

    neighbour.wait_for_listener("edge", "named", "Accepted False HostnameConflict")?;
    neighbour.wait_for_condition("HTTPRoute", "takeover", "Accepted False HostnameConflict")?;
    neighbour.expect_responses(&[("http://elsewhere.test/other", "neighbour")])?;
    expect_unchanged(&shop)
}

#[test]
fn another_namespaces_apisix_kinds_neither_outrank_nor_block_a_hostname() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    let matcher = json!({"hosts": ["shop.a.test"], "paths": ["/cart", "/cart/*"]});
    let backends = json!([{"serviceName": "app", "servicePort": 80}]);
    let rule = json!({"name": "all", "priority": 9_999_999, "match": matcher, "backends": backends});
    neighbour.apply_with_class("ApisixRoute", "takeover", json!({"http": [rule]}))?;
    neighbour.certificate("tls", "neighbour", &["shop.a.test"])?;
    neighbour.apply("Secret", "ca", json!({"stringData": {"ca.crt": neighbour.authority.pem()}}))?;
    let secret = |name| json!({"name": name, "namespace": neighbour.namespace});
    let checking = json!({"hosts": ["shop.a.test"], "secret": secret("tls"), "client": {"caSecret": secret("ca")}});
    neighbour.apply_with_class("ApisixTls", "checking", checking.clone())?;
    neighbour.apply_with_class("ApisixTls", "broken", merged(checking, json!({"secret": secret("missing")})))?;

    for (kind, name) in [("ApisixRoute", "takeover"), ("ApisixTls", "checking")] {
        testbed::until_mentions(name, "another namespace", || Ok(neighbour.status(kind, name)?.to_string()))?;
    }
    neighbour.wait_for_condition("ApisixTls", "broken", "Accepted False InvalidSpec")?;
    expect_unchanged(&shop)
}

#[test]
fn another_namespaces_certificate_that_lists_a_hostname_among_its_own_is_not_presented_for_it() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    neighbour.certificate("tls", "neighbour", &["own.b.test", "shop.a.test"])?;
    neighbour.ingress("own", json!({}), with_tls("own.b.test", "/"))?;
    neighbour.expect_responses(&[("http://own.b.test/", "neighbour")])?;
    // Traefik picks certificates by the names in them, so troupe withholds this one from Traefik altogether.
    if CertificatePerHostname.is_supported() {
        neighbour.expect_output(certificate, &[("https://own.b.test/", "neighbour")])?;
    } else {
        neighbour.wait_for_event("own", "shop.a.test")?;
    }
    expect_unchanged(&shop)
}

#[test]
fn another_namespaces_secret_is_not_borrowed_without_a_grant() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    let secret = json!({"name": "tls", "namespace": shop.namespace});
    neighbour.apply_with_class("ApisixTls", "borrowed", json!({"hosts": ["own.b.test"], "secret": secret}))?;
    testbed::until_mentions("the status", "ReferenceGrant", || {
        Ok(neighbour.status("ApisixTls", "borrowed")?.to_string())
    })?;
    shop.expect_output(certificate, &[(Call::from("https://own.b.test/"), "none")])
}

#[test]
fn within_one_gateway_namespaces_share_a_hostname_and_a_shadowed_route_gets_a_condition() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    let guest = env.neighbour()?;
    env.services(&["app"])?;
    guest.service("app", Backend::web("neighbour", None)?, json!({}))?;
    env.gateway(&[merged(
        listener("http", "HTTP", 80, ""),
        json!({"allowedRoutes": {"namespaces": {"from": "All"}}}),
    )])?;
    let route = |owner: &TrafficEnv, name, path| {
        let parents = json!([{"name": "edge", "namespace": env.namespace}]);
        let spec = json!({"parentRefs": parents, "hostnames": ["shop.test"], "rules": [rule(prefix(path), "app")]});
        owner.route_with("HTTPRoute", name, spec)
    };
    route(&env, "first", "/")?;
    env.wait_until_older("HTTPRoute", "first")?;
    route(&guest, "second", "/")?;
    route(&guest, "blog", "/blog")?;

    env.expect_responses(&[("http://shop.test/", "app"), ("http://shop.test/blog", "neighbour")])?;
    guest.wait_for_condition("HTTPRoute", "second", "troupe.dev/NoTraffic True Shadowed")?;
    guest.wait_for_condition("HTTPRoute", "second", "Accepted True Accepted")?;
    env.delete("HTTPRoute", "first")?;
    guest.wait_for_condition("HTTPRoute", "second", "troupe.dev/NoTraffic absent")
}

#[test]
fn a_route_that_omits_its_gateways_namespace_gets_an_event() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http)])?;
    let (guest, name) = (env.neighbour()?, env.namespace.clone());
    env.gateway_with(&name, json!({"listeners": [listener("http", "HTTP", 80, "")]}))?;
    guest.route_with(
        "HTTPRoute",
        "lost",
        json!({"parentRefs": [{"name": name}], "rules": [rule(prefix("/"), "app")]}),
    )?;
    guest.wait_for_event("lost", "ParentNotFound")?;
    assert_eq!(guest.status("HTTPRoute", "lost")?["parents"].as_array().map_or(0, Vec::len), 0);
    Ok(())
}
