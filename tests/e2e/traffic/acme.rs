//! A first certificate can be had over HTTP-01. The tests play cert-manager.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::until;

use super::expect::certificate;
use super::manifests::{exact, ingress_rule, listener, merged, redirect, rule, section, secure};
use super::site::Site;

const TOKEN: &str = "/.well-known/acme-challenge/Xy-z_09";

#[test]
fn a_gateway_without_its_certificate_has_an_address_and_serves_the_solver_ahead_of_a_redirect() -> Result<()> {
    let site = Site::start(&[(80, Http), (443, Https)])?;
    site.services(&["app", "solver"])?;
    site.gateway(&[listener("web", "HTTP", 80, "a.test"), secure("tls", "HTTPS", 443, "a.test")])?;
    site.route_with("HTTPRoute", "shop", section("tls", "app"))?;
    let upgrade = json!({"hostnames": ["a.test"], "rules": [redirect("/", json!({"scheme": "https"}))]});
    site.route_with("HTTPRoute", "a-upgrade", merged(section("web", "app"), upgrade))?;
    site.listener_says("edge", "tls", "ResolvedRefs False InvalidCertificateRef")?;
    until("the address", "127.0.0.1", || Ok(site.status("Gateway", "edge")?["addresses"][0]["value"].clone()))?;

    site.route_with("HTTPRoute", "solver", json!({"hostnames": ["a.test"], "rules": [rule(exact(TOKEN), "solver")]}))?;
    site.answers(&[(format!("http://a.test{TOKEN}"), "solver"), ("http://a.test/".into(), "302")])?;

    site.certificate("tls", "issued", &["a.test"])?;
    site.delete("HTTPRoute", "solver")?;
    site.answers(&[(format!("http://a.test{TOKEN}"), "302"), ("https://a.test/".into(), "app")])?;
    site.shows(certificate, &[("https://a.test/", "issued")])?;
    site.listener_says("edge", "tls", "Programmed True Programmed")
}

#[test]
fn an_ingress_without_its_certificate_has_an_address_and_serves_the_solver() -> Result<()> {
    let site = Site::start(&[(80, Http), (443, Https)])?;
    site.ingress_class()?;
    site.services(&["app", "solver"])?;
    let rules = [ingress_rule("a.test", &[("Prefix", "/", "app")])];
    site.ingress("shop", json!({}), json!({"tls": [{"hosts": ["a.test"], "secretName": "unissued"}], "rules": rules}))?;
    site.ingress_has_address("shop")?;
    site.has_event("shop", "unissued")?;

    // cert-manager has used both types of path.
    for kind in ["ImplementationSpecific", "Exact"] {
        let everybody = json!({"nginx.ingress.kubernetes.io/whitelist-source-range": "0.0.0.0/0,::/0"});
        site.ingress("solver", everybody, json!({"rules": [ingress_rule("a.test", &[(kind, TOKEN, "solver")])]}))?;
        site.answers(&[(format!("http://a.test{TOKEN}"), "solver"), ("http://a.test/".into(), "app")])?;
        site.delete("Ingress", "solver")?;
        site.answers(&[(format!("http://a.test{TOKEN}"), "app")])?;
    }
    site.certificate("unissued", "issued", &["a.test"])?;
    site.shows(|reply| format!("{} {}", certificate(reply), reply.answer()), &[("https://a.test/", "issued app")])
}
