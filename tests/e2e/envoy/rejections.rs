//! What Envoy rejects is traced to its object, and hurts nothing else.

use std::net::TcpListener;

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{Envoy, sum, until, until_mentions};

use super::{move_app, rejected_rule, serving, start, under_load};
use crate::traffic::manifests::{ingress_rule, listener, prefix, rule};
use crate::{binary, shared_cluster};

#[test]
fn a_rejected_route_keeps_its_last_good_rules_while_the_others_go_on() -> Result<()> {
    let env = serving()?;
    env.services(&["shop", "blog"])?;
    for name in ["a", "b", "c", "shop"] {
        env.route(name, &[rule(prefix(&format!("/{name}")), "shop")])?;
    }
    env.expect_responses(&["/a", "/b", "/c", "/shop"].map(|path| (path, "shop")))?;
    env.wait_for_condition("HTTPRoute", "shop", "Accepted True Accepted")?;

    under_load(&env.proxy, "/shop", || {
        env.route("shop", &[rejected_rule("blog")])?;
        env.route("blog", &[rule(prefix("/blog"), "blog")])?;
        until_mentions("the route", "Envoy has rejected it", || Ok(env.status("HTTPRoute", "shop")?.to_string()))?;
        let _backend = move_app(&env, "moved")?;
        env.expect_responses(&[("/shop", "shop"), ("/blog", "blog"), ("/a", "shop"), ("/new", "moved")])
    })?;
    assert!(
        ["a", "b", "c", "blog"]
            .iter()
            .all(|name| env.status("HTTPRoute", name).is_ok_and(|it| !it.to_string().contains("rejected")))
    );
    env.wait_for_condition("DataPlane", "edge", "Ready True Ready")?;

    env.route("shop", &[rule(prefix("/new"), "blog")])?;
    env.expect_responses(&[("/new", "blog")])?;
    env.wait_for_condition("HTTPRoute", "shop", "Accepted True Accepted")
}

#[test]
fn a_port_that_is_in_use_is_reported_on_its_listener_and_opened_once_it_is_free() -> Result<()> {
    let env = start(&[(80, Http), (8080, Http)])?;
    let other_program = TcpListener::bind(env.proxy.address(8080)?)?;
    env.gateway(&[listener("web", "HTTP", 80, ""), listener("busy", "HTTP", 8080, "")])?;
    env.services(&["app"])?;
    env.route_with("HTTPRoute", "app", json!({"rules": [rule(prefix("/"), "app")]}))?;
    env.wait_for_listener("edge", "busy", "Accepted False PortUnavailable")?;
    env.wait_for_listener("edge", "web", "Programmed True Programmed")?;
    env.expect_responses(&[("/", "app")])?;

    drop(other_program);
    env.wait_for_listener("edge", "busy", "Programmed True Programmed")?;
    env.expect_responses(&[("http://a.test:8080/", "app")])
}

#[test]
fn a_new_proxy_is_not_ready_while_it_rejects_a_port_that_the_old_one_still_serves() -> Result<()> {
    let env = serving()?;
    let log_as = |format| {
        let external = json!({"accessLogs": true, "traffic": {"accessLogFields": {"field": format}}});
        env.api.patch(&env.at("DataPlane", "edge"), &json!({"spec": {"external": external}}))
    };
    log_as("%MISSPELT%")?;
    until_mentions("the Gateway", "MISSPELT", || Ok(env.status("Gateway", "edge")?.to_string()))?;
    let mut new = Envoy::start(binary(), shared_cluster()?, [&env.namespace, "edge"], &["--listen-address=127.0.0.2"])?;
    // The second rejection comes seconds after the first, long after the proxy would have been told that it is ready.
    until("a second try", true, || Ok(sum(&new.metrics()?, "envoy_listener_manager_lds_update_rejected", "") > 1.0))?;
    assert!(!new.is_ready());
    env.expect_responses(&[("/", "app")])?;
    log_as("%PROTOCOL%")?;
    new.wait_until_ready()
}

#[test]
fn a_host_or_a_key_that_envoy_would_reject_is_refused_and_hurts_no_other() -> Result<()> {
    let env = start(&[(80, Http), (443, Https)])?;
    env.ingress_class()?;
    env.services(&["app"])?;
    env.certificate("good", "good", &["good.test"])?;
    env.api.apply(&env.authority.issue_ed25519("odd", &["odd.test"])?.secret(&env.namespace, "odd"))?;
    let secret = json!({"name": "good", "namespace": env.namespace});
    env.apply_with_class("ApisixTls", "partial", json!({"hosts": ["*shop.test"], "secret": secret}))?;
    for name in ["odd", "good"] {
        let (host, tls) = (format!("{name}.test"), json!([{"hosts": [format!("{name}.test")], "secretName": name}]));
        env.ingress(name, json!({}), json!({"tls": tls, "rules": [ingress_rule(&host, &[("Prefix", "/", "app")])]}))?;
    }
    env.wait_for_condition("ApisixTls", "partial", "Accepted False InvalidSpec")?;
    until_mentions("the Ingress", "a key that Envoy cannot use", || {
        Ok(env.api.events(&env.namespace, "odd")?.concat())
    })?;
    env.expect_responses(&[("https://good.test/", "app"), ("https://odd.test/", "closed")])
}
