//! How the policies of a Gateway, a listener, a route and a rule combine.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{Browser, until_mentions};

use super::env::{SHA, basic, only_office, serving, with_password};
use super::external_auth::auth_service;
use crate::explain::expect_explanation;
use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::CommonPolicies;
use crate::traffic::expect::{location, sent_headers};
use crate::traffic::manifests::{backend, listener, new_prefix, prefix, redirect, rewrite, rule, section, secure};
use crate::{merged, shared_cluster};

fn denying(address: &str) -> serde_json::Value {
    json!({"clients": {"deny": [address]}})
}

#[test]
fn a_request_must_pass_the_policies_of_every_level_and_explain_lists_them_in_order() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (81, Http)])?;
    env.gateway(&[listener("inner", "HTTP", 80, ""), listener("outer", "HTTP", 81, "")])?;
    env.services(&["app"])?;
    env.route("app", &[rule(prefix("/"), "app"), merged(rule(prefix("/admin"), "app"), json!({"name": "admin"}))])?;
    env.route("other", &[rule(prefix("/other"), "app")])?;
    env.enforce("a-rule", "HTTPRoute/app/admin", denying("127.0.7.4"))?;
    env.enforce("b-route", "HTTPRoute/app", json!({"clients": {"allow": ["0.0.0.0/0"], "deny": ["127.0.7.3"]}}))?;
    env.enforce("gateway", "Gateway/edge", only_office())?;
    env.check_responses(&[
        ("/admin from 127.0.7.1", "app"),
        ("/admin from 127.0.8.1", "403"),
        ("/admin from 127.0.7.3", "403"),
        ("/admin from 127.0.7.4", "403"),
        ("/ from 127.0.7.4", "app"),
        ("/other from 127.0.7.3", "app"),
        ("/other from 127.0.8.1", "403"),
    ])?;
    if !env.enforce_if(CommonPolicies, "Gateway/edge/inner", denying("127.0.7.2"), "/ from 127.0.7.1")? {
        return Ok(());
    }
    env.check_responses(&[("/admin from 127.0.7.2", "403"), ("http://any.test:81/admin from 127.0.7.2", "app")])?;

    let lines = [("gateway", "Gateway"), ("policy", "listener"), ("b-route", "route"), ("a-rule", "rule")]
        .map(|(name, level)| format!("RoutePolicy {}/{name}, on the {level}: clients", env.namespace));
    let (lines, url) = (lines.each_ref().map(String::as_str), "http://any.test/admin");
    let explained = expect_explanation(shared_cluster()?, &[url, "-n", &env.namespace], &lines)?;
    assert!(lines.map(|line| explained.find(line)).is_sorted(), "{explained}");
    Ok(())
}

#[test]
fn an_exception_lifts_its_own_policy_alone() -> Result<()> {
    let env = serving()?;
    env.users(SHA)?;
    let own = json!({"basicAuth": {"userHeader": "X-User"}, "exceptPaths": ["/healthz", "/public/"]});
    if !env.enforce_if(CommonPolicies, "HTTPRoute/app", merged(with_password(), own), "/healthz")? {
        return Ok(());
    }
    env.enforce("platform", "Gateway/edge", merged(only_office(), json!({"exceptPaths": ["/healthz", "/hooks"]})))?;
    env.check_responses(&[
        ("/healthz".into(), "app"),
        ("/healthz/deep?a=b".into(), "app"),
        ("/healthzz".into(), "403"),
        ("/public/logo".into(), "403"),
        ("/public/logo from 127.0.7.1".into(), "app"),
        ("/hooks".into(), "401"),
        (basic("/hooks", "ann:open sesame"), "app"),
        (basic("/", "ann:open sesame"), "403"),
        ("/?/healthz from 127.0.7.1".into(), "401"),
    ])?;
    env.check_output(sent_headers(&["x-user"]), &[("/healthz | x-user: root", "-")])
}

#[test]
fn the_most_specific_tuning_wins_and_then_the_oldest_but_no_access_rule_is_dropped() -> Result<()> {
    let env = serving()?;
    let cookie = |name| json!({"sessionAffinity": {"cookie": {"name": name}}});
    let cookies = || {
        let mut browser = Browser::default();
        browser.send(&env.proxy, "/ from 127.0.7.1").map(|_| Vec::from_iter(browser.cookies.into_keys()))
    };
    if !env.enforce_if(CommonPolicies, "Gateway/edge", cookie("platform"), "/")? {
        return Ok(());
    }
    assert_eq!(cookies()?, ["platform"]);
    env.enforce("z-older", "HTTPRoute/app", cookie("older"))?;
    env.wait_until_older("RoutePolicy", "z-older")?;
    env.enforce("a-newer", "HTTPRoute/app", merged(cookie("newer"), only_office()))?;
    assert_eq!(cookies()?, ["older"]);
    env.check_responses(&[("/", "403")])?;
    env.wait_for_condition("RoutePolicy", "a-newer", "Conflicted True Conflicted")?;

    env.policy("a-newer", "HTTPRoute/app", cookie("newer"))?;
    let message = env.wait_for_policy("a-newer", "False Conflicted")?;
    assert!(message.contains("sessionAffinity of the older RoutePolicy z-older"), "{message}");
    env.delete("RoutePolicy", "z-older")?;
    until_mentions("the cookie", "newer", || Ok(cookies()?.concat()))?;
    env.wait_for_policy("a-newer", "True Accepted").map(drop)
}

#[test]
fn a_gateways_policy_covers_grpc_and_other_namespaces_and_asks_for_no_password_in_the_clear() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    env.certificate("https", "any", &["*.test"])?;
    let shared = merged(secure("https", "HTTPS", 443, ""), json!({"allowedRoutes": {"namespaces": {"from": "All"}}}));
    env.gateway(&[listener("http", "HTTP", 80, ""), shared])?;
    let (tenant, upgrade) = (env.neighbour()?, redirect("/", json!({"scheme": "https"})));
    [&env, &tenant].into_iter().try_for_each(|it| it.services(&["app"]))?;
    env.route_with("HTTPRoute", "upgrade", merged(section("http", "app"), json!({"rules": [upgrade]})))?;
    env.route_with("GRPCRoute", "rpc", merged(section("https", "app"), json!({"hostnames": ["rpc.test"]})))?;
    let parents = json!([{"name": "edge", "namespace": env.namespace}]);
    let spec =
        json!({"parentRefs": parents, "hostnames": ["tenant.test"], "rules": [{"backendRefs": [backend("app")]}]});
    tenant.route_with("HTTPRoute", "app", spec)?;
    tenant.enforce("lift", "HTTPRoute/app", json!({"clients": {"allow": ["0.0.0.0/0"]}}))?;
    env.users(SHA)?;
    if !env.enforce_if(CommonPolicies, "Gateway/edge", with_password(), "https://tenant.test/")? {
        return Ok(());
    }
    env.enforce("rpc", "GRPCRoute/rpc", only_office())?;
    env.check_output(location, &[("http://tenant.test/a", "302 https://tenant.test/a")])?;
    env.check_responses(&[
        ("https://tenant.test/".into(), "401"),
        (basic("https://tenant.test/", "ann:open sesame"), "app"),
        ("grpcs://rpc.test/shop.Cart/Add from 127.0.7.1".into(), "Unauthenticated"),
        (basic("grpcs://rpc.test/shop.Cart/Add", "ann:open sesame"), "PermissionDenied"),
        (basic("grpcs://rpc.test/shop.Cart/Add from 127.0.7.1", "ann:open sesame"), "app"),
    ])
}

#[test]
fn a_route_can_neither_collect_the_gateways_passwords_nor_lead_an_excepted_path_elsewhere() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let (service, asking) = (auth_service(&env)?, merged(rule(prefix("/asking"), "app"), json!({"name": "asking"})));
    env.route("app", &[rule(prefix("/"), "app"), rewrite("/hooks", new_prefix("/")), asking])?;
    env.users(SHA)?;
    let platform = merged(with_password(), json!({"exceptPaths": ["/healthz", "/hooks"]}));
    if !env.enforce_if(CommonPolicies, "Gateway/edge", platform, "/")? {
        return Ok(());
    }
    let headers = json!({"backendRef": backend("auth"), "responseHeaders": ["X-Auth-User"]});
    env.enforce("asking", "HTTPRoute/app/asking", json!({"externalAuth": headers}))?;
    let forged = basic("/healthz | x-auth-user: root | x-auth_user: root", "ann:open sesame");
    env.check_output(sent_headers(&["authorization", "x-auth-user", "x-auth_user"]), &[(forged, "- - -")])?;
    env.check_responses(&[("/hooks/admin".into(), "401"), (basic("/asking | cookie: a=b", "ann:open sesame"), "401")])?;
    assert_eq!(service.last_asked(&["cookie", "authorization"]), "a=b -");
    Ok(())
}

#[test]
fn a_policy_that_would_be_repeated_too_often_closes_its_route() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let matches = Vec::from_iter((0..64).map(|number| prefix(&format!("/{number}"))));
    let hostnames = Vec::from_iter((0..4).map(|number| format!("{number}.test")));
    let rules = [json!({"matches": matches, "backendRefs": [backend("app")]})];
    env.route_with("HTTPRoute", "app", json!({"hostnames": hostnames, "rules": rules}))?;
    let denied = Vec::from_iter((0..1000).map(|number| format!("10.0.{}.{}", number / 250, number % 250)));
    env.policy("large", "HTTPRoute/app", json!({"clients": {"deny": denied}}))?;
    env.expect_responses(&[("http://0.test/0", "500")])?;
    until_mentions("the route", "too large to be repeated", || Ok(env.status("HTTPRoute", "app")?.to_string()))
}
