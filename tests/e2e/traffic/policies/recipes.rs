//! Runs each recipe of `docs/guides/recipes.md` as it is written, but for the addresses of the office and of the provider.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{Browser, Issuer, OAuth2Proxy, OpenIdProvider, Page, documents};

use super::balancing::{answers, session};
use super::env::{OFFICE, basic};
use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::{self, AllPolicies, CommonPolicies};
use crate::traffic::expect::{location, sent_headers, target};
use crate::traffic::manifests::{listener, prefix, rule, secure};

const PAGE: Page = Page(include_str!("../../../../docs/guides/recipes.md"));

/// What the page assumes: the Gateway `edge`, an IngressClass and the Service `app`.
fn start() -> Result<TrafficEnv> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    env.certificate("https", "any", &["*.example.com"])?;
    env.gateway(&[listener("http", "HTTP", 80, ""), secure("https", "HTTPS", 443, "")])?;
    env.ingress_class()?;
    env.services(&["app"])?;
    Ok(env)
}

/// Applies the recipe under a heading. Returns false once an engine without the capability has refused it.
fn follow(env: &TrafficEnv, heading: &str, issuer: &str, needed: Option<Capability>) -> Result<bool> {
    let yaml = PAGE.section(heading)?.fenced("yaml").pop().context("it has no YAML")?;
    let yaml = yaml.replace("192.0.2.0/24", OFFICE).replace("https://id.example.com", issuer);
    let yaml = yaml.replace("ClassName: troupe", &format!("ClassName: {}", env.namespace));
    let (mut policies, is_supported) = (Vec::new(), needed.is_none_or(Capability::is_supported));
    for mut manifest in documents(&yaml.replace("CLIENT_SECRET", OpenIdProvider::CLIENT_SECRET))? {
        manifest["metadata"]["namespace"] = env.namespace.clone().into();
        env.api.apply(&manifest)?;
        policies.extend(
            manifest["metadata"]["name"].as_str().filter(|_| manifest["kind"] == "RoutePolicy").map(String::from),
        );
    }
    for name in policies {
        env.wait_for_policy(&name, if is_supported { "True Accepted" } else { "False UnsupportedValue" })?;
    }
    Ok(is_supported)
}

#[test]
fn every_recipe_has_a_test() {
    let untested =
        Vec::from_iter(PAGE.headings().filter(|it| !include_str!("recipes.rs").contains(&format!("{it:?}"))));
    assert_eq!(untested, [""; 0]);
}

#[test]
fn send_some_requests_to_a_canary() -> Result<()> {
    let env = start()?;
    env.services(&["app-next"])?;
    follow(&env, "Send some requests to a canary", "", None)?;
    env.expect_responses(&[("https://shop.example.com/ | x-canary: yes", "app-next")])?;
    env.expect_shares("https://shop.example.com/", &[("app", 90), ("app-next", 10)])
}

#[test]
fn redirect_to_https_and_to_a_new_name() -> Result<()> {
    let env = start()?;
    follow(&env, "Redirect to HTTPS, and to a new name", "", None)?;
    let moved = "301 https://shop.example.com/cart?a=b";
    env.expect_output(
        location,
        &[("http://shop.example.com/cart?a=b", moved), ("https://store.example.com/cart?a=b", moved)],
    )
}

#[test]
fn serve_grpc() -> Result<()> {
    let env = start()?;
    env.services(&["payments"])?;
    follow(&env, "Serve gRPC", "", None)?;
    env.expect_responses(&[
        ("grpcs://rpc.example.com/shop.Payments/Charge", "payments"),
        ("grpcs://rpc.example.com/shop.Cart/Add", "app"),
    ])
}

#[test]
fn admit_only_the_office() -> Result<()> {
    let env = start()?;
    follow(&env, "Admit only the office", "", None)?;
    env.check_responses(&[("https://admin.example.com/", "403"), ("https://admin.example.com/ from 127.0.7.1", "app")])
}

#[test]
fn put_a_password_on_an_ingress() -> Result<()> {
    let env = start()?;
    if follow(&env, "Put a password on an Ingress", "", Some(CommonPolicies))? {
        env.check_responses(&[
            ("https://staging.example.com/".into(), "401"),
            (basic("https://staging.example.com/", "ann:open sesame"), "app"),
            ("https://staging.example.com/healthz".into(), "app"),
        ])?;
    }
    Ok(())
}

#[test]
#[ignore = "needs Go"]
fn put_a_tool_behind_single_sign_on() -> Result<()> {
    let (env, provider) = (start()?, OpenIdProvider::start(Duration::from_secs(3600))?);
    if follow(&env, "Put a tool behind single sign-on", &provider.issuer(), Some(AllPolicies))? {
        for (groups, expected) in [(&["staff"][..], "ann@example.com"), (&[], "403")] {
            let reply = Browser::of("ann@example.com", groups).visit(&env.proxy, "https://wiki.example.com/")?;
            assert_eq!(sent_headers(&["x-email"])(&reply), expected);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs Go"]
fn keep_your_oauth2_proxy() -> Result<()> {
    let (env, provider) = (start()?, OpenIdProvider::start(Duration::from_secs(3600))?);
    let proxy = OAuth2Proxy::start(&provider, "wiki.example.com")?;
    env.service_at("oauth2-proxy", proxy.port.number)?;
    if follow(&env, "Keep your oauth2-proxy", "", Some(AllPolicies))? {
        let reply = Browser::of("ann@example.com", &[]).visit(&env.proxy, "https://wiki.example.com/page?a=b&c")?;
        assert_eq!(target(&reply), "wiki.example.com/page?a=b&c");
        assert_eq!(sent_headers(&["x-auth-request-email"])(&reply), "ann@example.com");
    }
    Ok(())
}

#[test]
fn demand_a_bearer_token() -> Result<()> {
    let (env, issuer) = (start()?, Issuer::start()?);
    if follow(&env, "Demand a bearer token", &issuer.url, Some(AllPolicies))? {
        for (scope, expected) in [("profile orders", "ann"), ("profile", "403")] {
            let token = issuer.sign(json!({"aud": "shop", "sub": "ann", "scope": scope}))?;
            let call = format!("https://api.example.com/ | authorization: Bearer {token}");
            env.check_output(sent_headers(&["x-user"]), &[(&*call, expected), ("https://api.example.com/", "401")])?;
        }
    }
    Ok(())
}

#[test]
fn give_each_partner_a_key_and_a_quota() -> Result<()> {
    let env = start()?;
    if follow(&env, "Give each partner a key and a quota", "", Some(AllPolicies))? {
        let call = |key| format!("https://partners.example.com/ | x-api-key: {key}");
        let mut table = vec![(call("replace-this-key"), "acme"); 100];
        table.extend([
            (call("replace-this-key"), "429"),
            (call("replace-this-one-too"), "globex"),
            (call("guess"), "401"),
        ]);
        env.check_output(sent_headers(&["x-partner"]), &table)?;
    }
    Ok(())
}

#[test]
fn slow_down_guesses_at_a_login_page() -> Result<()> {
    let env = start()?;
    if follow(&env, "Slow down guesses at a login page", "", Some(AllPolicies))? {
        let guess = "POST https://shop.example.com/login";
        let mut table = vec![(guess, "app"); 5];
        table.extend([(guess, "429"), ("https://shop.example.com/login", "app")]);
        env.check_responses(&table)?;
        env.check_responses(&[(format!("{guess} from 127.0.7.1"), "app")])?;
    }
    Ok(())
}

#[test]
fn keep_sessions_on_one_pod() -> Result<()> {
    let env = start()?;
    let _pods = env.pods("app", ["second"])?;
    if follow(&env, "Keep sessions on one pod", "", Some(AllPolicies))? {
        testbed::until("sessions on both pods", "app second", || {
            answers(|_| session(&env, "https://shop.example.com/"))
        })?;
    }
    Ok(())
}

#[test]
fn keep_a_whole_gateway_internal() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http)])?;
    env.gateway_class()?;
    env.services(&["app"])?;
    if follow(&env, "Keep a whole Gateway internal", "", Some(CommonPolicies))? {
        env.route_with(
            "HTTPRoute",
            "app",
            json!({"parentRefs": [{"name": "internal"}], "rules": [rule(prefix("/"), "app")]}),
        )?;
        env.expect_responses(&[
            ("/", "403"),
            ("/ from 127.0.7.1", "app"),
            ("/.well-known/acme-challenge/token", "app"),
        ])?;
    }
    Ok(())
}
