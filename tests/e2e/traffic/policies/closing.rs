//! A target is closed, and never open, while its policy cannot be applied.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Engine, Protocol, Proxy, Ref, until_mentions, without_failure};

use super::env::{APR1, SHA, basic, only_office, serving, with_password};
use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::CommonPolicies;
use crate::traffic::manifests::{listener, prefix, rule, whole_host};
use crate::{exclusive_cluster, launch, merged};

const REQUIRED: &str = "troupe.dev/required-policies";

/// Applies the route `app`, which requires the policy `office`.
fn require(env: &TrafficEnv, rules: Value) -> Result<()> {
    let spec = json!({"parentRefs": [{"name": "edge"}], "rules": rules});
    env.apply("HTTPRoute", "app", json!({"metadata": {"annotations": {REQUIRED: "office"}}, "spec": spec}))
}

/// Fails if a request from outside the office reaches a backend, through any of these proxies, during `work`.
fn never_open(proxies: &[&Proxy], work: impl FnOnce() -> Result<()>) -> Result<()> {
    let is_open = |proxy: &&Proxy| proxy.send(&"/admin".into()).is_ok_and(|reply| reply.received.is_some());
    without_failure(|| (!proxies.iter().any(is_open)).then_some(()).ok_or(anyhow::anyhow!("it was open")), work)
}

#[test]
fn a_secret_that_cannot_be_used_closes_the_targets_and_each_says_why() -> Result<()> {
    let env = serving()?;
    env.route("open", &[rule(prefix("/open"), "app")])?;
    env.route("admin", &[rule(prefix("/open/admin"), "app")])?;
    env.policy("staff", "HTTPRoute/admin", with_password())?;
    env.wait_for_policy("staff", "False SecretNotFound")?;
    env.expect_responses(&[("/open/admin", "500"), ("/open", "app")])?;
    let why = format!("Secret {}/users does not exist", env.namespace);
    until_mentions("the route", &why, || Ok(env.status("HTTPRoute", "admin")?.to_string()))?;

    env.users("hunter2")?;
    let message = env.wait_for_policy("staff", "False InvalidCredentials")?;
    assert!(message.contains("line 1") && !message.contains("hunter2"), "{message}");
    env.users(SHA)?;
    env.expect_responses(&[(basic("/open/admin", "ann:open sesame"), CommonPolicies.pick("app", "500"))])?;

    let other = env.neighbour()?;
    other.users(APR1)?;
    env.policy(
        "staff",
        "Gateway/edge",
        json!({"basicAuth": {"secretRef": {"name": "users", "namespace": other.namespace}}}),
    )?;
    env.wait_for_policy("staff", "False RefNotPermitted")?;
    env.expect_responses(&[("/open", "500")])?;
    until_mentions("the Gateway", "ReferenceGrant", || Ok(env.status("Gateway", "edge")?.to_string()))?;
    let from = json!({"group": "troupe.dev", "kind": "RoutePolicy", "namespace": env.namespace});
    other.apply(
        "ReferenceGrant",
        "users",
        json!({"spec": {"from": [from], "to": [{"group": "", "kind": "Secret"}]}}),
    )?;
    env.expect_responses(&[(basic("/open", "ann:open sesame"), CommonPolicies.pick("app", "500"))])?;
    other.delete("ReferenceGrant", "users")?;
    env.expect_responses(&[(basic("/open", "ann:open sesame"), "500")])
}

#[test]
fn a_required_policy_closes_its_route_before_it_exists_when_it_is_misspelt_and_once_it_is_pruned() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.route("open", &[rule(prefix("/open"), "app")])?;
    let inside = |expected| env.expect_responses(&[("/admin from 127.0.7.1", expected), ("/open", "app")]);
    never_open(&[&env.proxy], || {
        require(&env, json!([merged(rule(prefix("/admin"), "app"), json!({"name": "admin"}))]))?;
        inside("500")?;
        until_mentions("the route", REQUIRED, || Ok(env.status("HTTPRoute", "app")?.to_string()))?;
        for (wrong, right) in [("HTTPRoute/ap", "HTTPRoute/app"), ("HTTPRoute/app/admn", "HTTPRoute/app/admin")] {
            env.policy("office", wrong, only_office())?;
            env.wait_for_policy("office", "False TargetNotFound")?;
            inside("500")?;
            env.enforce("office", right, only_office())?;
            inside("app")?;
        }
        env.delete("RoutePolicy", "office")?;
        inside("500")
    })
}

#[test]
fn a_gateway_and_an_ingress_can_require_a_policy_too() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app"])?;
    env.gateway(&[listener("http", "HTTP", 80, "route.test")])?;
    env.api.patch(&env.at("Gateway", "edge"), &json!({"metadata": {"annotations": {REQUIRED: "platform"}}}))?;
    env.wait_for_condition("Gateway", "edge", "troupe.dev/NoTraffic True PolicyNotApplied")?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.ingress("shop", json!({REQUIRED: "office"}), whole_host("shop"))?;
    let calls = ["http://route.test/ from 127.0.7.1", "http://shop.test/ from 127.0.7.1"];
    env.expect_responses(&calls.map(|call| (call, "500")))?;
    env.wait_for_event("shop", REQUIRED)?;
    env.enforce("platform", "Gateway/edge", only_office())?;
    env.enforce("office", "Ingress/shop", only_office())?;
    env.check_responses(&calls.map(|call| (call, "app")))
}

#[test]
fn an_accepted_policy_leaves_no_open_moment_through_edits_restarts_and_a_change_of_engine() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut troupe = launch(&cluster).lead()?;
    let env = TrafficEnv::in_cluster(&cluster, Proxy::start(&[(80, Protocol::Http)])?)?;
    env.gateway(&[listener("http", "HTTP", 80, "")])?;
    env.services(&["app", "next"])?;
    env.route("rest", &[rule(prefix("/"), "app")])?;
    env.route("app", &[rule(prefix("/admin"), "app")])?;
    env.enforce("office", "HTTPRoute/app", only_office())?;
    let inside = |expected| env.expect_responses(&[("/admin from 127.0.7.1", expected)]);
    never_open(&[&env.proxy], || {
        env.policy("office", "HTTPRoute/app", with_password())?;
        inside("500")?;
        env.users(APR1)?;
        inside(CommonPolicies.pick("401", "500"))?;
        env.delete("Secret", "users")?;
        env.policy("office", "HTTPRoute/app", json!({"clients": {"allow": ["the office"]}}))?;
        env.wait_for_policy("office", "False Invalid")?;
        env.enforce("office", "HTTPRoute/app", only_office())?;
        troupe.process.kill();
        env.route("app", &[rule(prefix("/admin"), "next")])?;
        troupe = launch(&cluster).lead()?;
        inside("next")
    })?;

    let engine = if Engine::chosen() == Engine::Envoy { Engine::Traefik } else { Engine::Envoy };
    let (mut next, plane) = (Proxy::start_engine(engine, &[(80, Protocol::Http)])?, env.at("DataPlane", "edge"));
    let manifests = next.manifests(&env.namespace, "edge");
    manifests.iter().filter(|it| Ref::of(it).path() == plane.path()).try_for_each(|it| env.api.apply(it).map(drop))?;
    next.connect(crate::binary(), &cluster, [&env.namespace, "edge"])?;
    never_open(&[&env.proxy, &next], || {
        testbed::eventually("the new engine", || {
            let answer = next.send(&"/admin from 127.0.7.1".into())?.answer();
            ensure!(answer == "next", "it answers {answer}");
            Ok(())
        })
    })?;
    assert_eq!(next.send(&"/admin".into())?.answer(), "403");
    Ok(())
}
