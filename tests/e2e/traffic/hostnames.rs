//! On one proxy, a hostname belongs to the namespace that claimed it first.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https};
use testbed::{Backend, Call, Reply};

use super::capability::Capability::CertificatePerHostname;
use super::expect::certificate;
use super::manifests::{ingress_rule, listener, merged, prefix, rule, secure, service};
use super::site::Site;

fn certificate_and_answer(reply: &Reply) -> String {
    format!("{} {}", certificate(reply), reply.answer())
}

/// A namespace that serves `shop.a.test/cart` with a certificate, and a neighbour whose Service `app` answers `theirs`.
fn shop_and_neighbour() -> Result<(Site, Site)> {
    let shop = Site::for_ingresses(&["app"])?;
    shop.certificate("tls", "shop", &["*.a.test"])?;
    shop.ingress("shop", json!({}), with_tls("shop.a.test", "/cart"))?;
    shop.answers(&[("https://shop.a.test/cart", "app")])?;
    let neighbour = shop.neighbour()?;
    neighbour.service("app", Backend::web("theirs", None)?, json!({}))?;
    Ok((shop, neighbour))
}

fn with_tls(host: &str, path: &str) -> Value {
    json!({"tls": [{"hosts": [host], "secretName": "tls"}], "rules": [ingress_rule(host, &[("Prefix", path, "app")])]})
}

fn is_untouched(shop: &Site) -> Result<()> {
    shop.shows(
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
fn anothers_ingress_gets_a_hostname_only_once_its_owner_has_left() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    neighbour.certificate("tls", "theirs", &["shop.a.test"])?;
    let mut spec = with_tls("shop.a.test", "/cart/pay");
    spec["rules"] = json!([spec["rules"][0], ingress_rule("own.b.test", &[("Prefix", "/", "app")])]);
    neighbour.ingress("thief", json!({}), spec)?;

    neighbour.has_event("thief", "HostnameConflict")?;
    neighbour.answers(&[("http://own.b.test/", "theirs")])?;
    is_untouched(&shop)?;

    shop.delete("Ingress", "shop")?;
    shop.shows(certificate_and_answer, &[("https://shop.a.test/cart/pay", "theirs theirs")])
}

#[test]
fn anothers_default_backend_wildcard_or_rule_for_any_host_takes_no_path_of_a_hostname() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    let rules = [ingress_rule("*.a.test", &[("Prefix", "/", "app")]), ingress_rule("", &[("Exact", "/other", "app")])];
    neighbour.ingress("wide", json!({}), json!({"defaultBackend": service("app"), "rules": rules}))?;
    neighbour.answers(&[("http://blog.a.test/", "theirs"), ("http://elsewhere.test/", "theirs")])?;
    is_untouched(&shop)
}

#[test]
fn anothers_gateway_takes_no_path_and_no_certificate() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    neighbour.certificate("named", "theirs", &["shop.a.test"])?;
    neighbour.gateway(&[secure("named", "HTTPS", 443, "shop.a.test"), listener("any", "HTTP", 80, "")])?;
    let rules = [rule(prefix("/cart/pay"), "app"), rule(prefix("/other"), "app")];
    neighbour.route_with("HTTPRoute", "thief", json!({"hostnames": ["shop.a.test"], "rules": rules}))?;
    neighbour.route("any", &rules)?;

    neighbour.listener_says("edge", "named", "Accepted False HostnameConflict")?;
    neighbour.says("HTTPRoute", "thief", "Accepted False HostnameConflict")?;
    neighbour.answers(&[("http://elsewhere.test/other", "theirs")])?;
    is_untouched(&shop)
}

#[test]
fn anothers_apisix_kinds_neither_outrank_nor_shut_a_hostname() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    let matcher = json!({"hosts": ["shop.a.test"], "paths": ["/cart", "/cart/*"]});
    let backends = json!([{"serviceName": "app", "servicePort": 80}]);
    let rule = json!({"name": "all", "priority": 9_999_999, "match": matcher, "backends": backends});
    neighbour.classed("ApisixRoute", "thief", json!({"http": [rule]}))?;
    neighbour.certificate("tls", "theirs", &["shop.a.test"])?;
    neighbour.apply("Secret", "ca", json!({"stringData": {"ca.crt": neighbour.authority.pem()}}))?;
    let secret = |name| json!({"name": name, "namespace": neighbour.namespace});
    let checking = json!({"hosts": ["shop.a.test"], "secret": secret("tls"), "client": {"caSecret": secret("ca")}});
    neighbour.classed("ApisixTls", "checking", checking.clone())?;
    neighbour.classed("ApisixTls", "broken", merged(checking, json!({"secret": secret("missing")})))?;

    for (kind, name) in [("ApisixRoute", "thief"), ("ApisixTls", "checking")] {
        testbed::until_mentions(name, "another namespace", || Ok(neighbour.status(kind, name)?.to_string()))?;
    }
    neighbour.says("ApisixTls", "broken", "Accepted False InvalidSpec")?;
    is_untouched(&shop)
}

#[test]
fn anothers_certificate_that_lists_a_hostname_among_its_own_is_not_presented_for_it() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    neighbour.certificate("tls", "theirs", &["own.b.test", "shop.a.test"])?;
    neighbour.ingress("own", json!({}), with_tls("own.b.test", "/"))?;
    neighbour.answers(&[("http://own.b.test/", "theirs")])?;
    // Traefik goes by the names in a certificate, so there it is withheld altogether.
    if CertificatePerHostname.is_supported() {
        neighbour.shows(certificate, &[("https://own.b.test/", "theirs")])?;
    } else {
        neighbour.has_event("own", "shop.a.test")?;
    }
    is_untouched(&shop)
}

#[test]
fn anothers_secret_is_not_borrowed_without_a_grant() -> Result<()> {
    let (shop, neighbour) = shop_and_neighbour()?;
    let secret = json!({"name": "tls", "namespace": shop.namespace});
    neighbour.classed("ApisixTls", "borrowed", json!({"hosts": ["own.b.test"], "secret": secret}))?;
    testbed::until_mentions("the status", "ReferenceGrant", || {
        Ok(neighbour.status("ApisixTls", "borrowed")?.to_string())
    })?;
    shop.shows(certificate, &[(Call::from("https://own.b.test/"), "none")])
}

#[test]
fn within_one_gateway_namespaces_share_a_hostname_and_a_route_that_gets_nothing_is_told() -> Result<()> {
    let site = Site::start(&[(80, Http), (443, Https)])?;
    let guest = site.neighbour()?;
    site.services(&["app"])?;
    guest.service("app", Backend::web("theirs", None)?, json!({}))?;
    site.gateway(&[merged(
        listener("http", "HTTP", 80, ""),
        json!({"allowedRoutes": {"namespaces": {"from": "All"}}}),
    )])?;
    let route = |owner: &Site, name, path| {
        let parents = json!([{"name": "edge", "namespace": site.namespace}]);
        let spec = json!({"parentRefs": parents, "hostnames": ["shop.test"], "rules": [rule(prefix(path), "app")]});
        owner.route_with("HTTPRoute", name, spec)
    };
    route(&site, "first", "/")?;
    site.let_age("HTTPRoute", "first")?;
    route(&guest, "second", "/")?;
    route(&guest, "blog", "/blog")?;

    site.answers(&[("http://shop.test/", "app"), ("http://shop.test/blog", "theirs")])?;
    guest.says("HTTPRoute", "second", "troupe.dev/NoTraffic True Shadowed")?;
    guest.says("HTTPRoute", "second", "Accepted True Accepted")?;
    site.delete("HTTPRoute", "first")?;
    guest.says("HTTPRoute", "second", "troupe.dev/NoTraffic absent")
}

#[test]
fn a_route_that_forgets_its_gateways_namespace_is_told() -> Result<()> {
    let site = Site::start(&[(80, Http)])?;
    let (guest, name) = (site.neighbour()?, site.namespace.clone());
    site.gateway_with(&name, json!({"listeners": [listener("http", "HTTP", 80, "")]}))?;
    guest.route_with(
        "HTTPRoute",
        "lost",
        json!({"parentRefs": [{"name": name}], "rules": [rule(prefix("/"), "app")]}),
    )?;
    guest.has_event("lost", "ParentNotFound")?;
    assert_eq!(guest.status("HTTPRoute", "lost")?["parents"].as_array().map_or(0, Vec::len), 0);
    Ok(())
}
