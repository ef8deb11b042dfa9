//! A first certificate can be issued over HTTP-01. The tests act as cert-manager.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::until;

use super::env::TrafficEnv;
use super::expect::certificate;
use super::manifests::{exact, ingress_rule, listener, merged, redirect, rule, section, secure};

const TOKEN: &str = "/.well-known/acme-challenge/Xy-z_09";

#[test]
fn a_gateway_without_its_certificate_has_an_address_and_serves_the_solver_ahead_of_a_redirect() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    env.services(&["app", "solver"])?;
    env.gateway(&[listener("web", "HTTP", 80, "a.test"), secure("tls", "HTTPS", 443, "a.test")])?;
    env.route_with("HTTPRoute", "shop", section("tls", "app"))?;
    let upgrade = json!({"hostnames": ["a.test"], "rules": [redirect("/", json!({"scheme": "https"}))]});
    env.route_with("HTTPRoute", "a-upgrade", merged(section("web", "app"), upgrade))?;
    env.wait_for_listener("edge", "tls", "ResolvedRefs False InvalidCertificateRef")?;
    until("the address", "127.0.0.1", || Ok(env.status("Gateway", "edge")?["addresses"][0]["value"].clone()))?;

    env.route_with("HTTPRoute", "solver", json!({"hostnames": ["a.test"], "rules": [rule(exact(TOKEN), "solver")]}))?;
    env.expect_responses(&[(format!("http://a.test{TOKEN}"), "solver"), ("http://a.test/".into(), "302")])?;

    env.certificate("tls", "issued", &["a.test"])?;
    env.delete("HTTPRoute", "solver")?;
    env.expect_responses(&[(format!("http://a.test{TOKEN}"), "302"), ("https://a.test/".into(), "app")])?;
    env.expect_output(certificate, &[("https://a.test/", "issued")])?;
    env.wait_for_listener("edge", "tls", "Programmed True Programmed")
}

#[test]
fn an_ingress_without_its_certificate_has_an_address_and_serves_the_solver() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    env.ingress_class()?;
    env.services(&["app", "solver"])?;
    let rules = [ingress_rule("a.test", &[("Prefix", "/", "app")])];
    env.ingress("shop", json!({}), json!({"tls": [{"hosts": ["a.test"], "secretName": "unissued"}], "rules": rules}))?;
    env.wait_for_ingress_address("shop")?;
    env.wait_for_event("shop", "unissued")?;

    // cert-manager's solver Ingress has used both path types, in different releases.
    for kind in ["ImplementationSpecific", "Exact"] {
        let everybody = json!({"nginx.ingress.kubernetes.io/whitelist-source-range": "0.0.0.0/0,::/0"});
        env.ingress("solver", everybody, json!({"rules": [ingress_rule("a.test", &[(kind, TOKEN, "solver")])]}))?;
        env.expect_responses(&[(format!("http://a.test{TOKEN}"), "solver"), ("http://a.test/".into(), "app")])?;
        env.delete("Ingress", "solver")?;
        env.expect_responses(&[(format!("http://a.test{TOKEN}"), "app")])?;
    }
    env.certificate("unissued", "issued", &["a.test"])?;
    env.expect_output(
        |reply| format!("{} {}", certificate(reply), reply.answer()),
        &[("https://a.test/", "issued app")],
    )
}
