//! `oidc`, against a real provider.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https};
use testbed::{Browser, Cluster, Issuer, OpenIdProvider, Proxy, Scratch, eventually, output};

use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::AllPolicies;
use crate::traffic::expect::{sent_headers, target};
use crate::traffic::manifests::{listener, prefix, rule, secure};
use crate::{merged, shared_cluster};

pub const WIKI: &str = "https://wiki.test/page?a=b";
const HOUR: Duration = Duration::from_secs(3600);

/// Serves only `/page` of [`WIKI`], so that no rule matches the paths of the sign-on.
pub fn wiki_in(cluster: &Cluster, proxy: Proxy) -> Result<TrafficEnv> {
    let env = TrafficEnv::in_cluster(cluster, proxy)?;
    env.certificate("https", "wiki", &["wiki.test"])?;
    env.gateway(&[listener("http", "HTTP", 80, ""), secure("https", "HTTPS", 443, "")])?;
    env.services(&["app"])?;
    env.route("app", &[rule(prefix("/page"), "app")])?;
    env.secret("client", json!({"client-secret": OpenIdProvider::CLIENT_SECRET}))?;
    Ok(env)
}

pub fn wiki() -> Result<TrafficEnv> {
    wiki_in(shared_cluster()?, Proxy::start(&[(80, Http), (443, Https)])?)
}

pub fn oidc(provider: &OpenIdProvider, more: Value) -> Value {
    let settings = json!({
        "issuer": provider.issuer(),
        "clientID": OpenIdProvider::CLIENT_ID,
        "clientSecretRef": {"name": "client"},
        "claimHeaders": [{"claim": "email", "header": "X-Email"}],
    });
    json!({"oidc": merged(settings, more)})
}

#[test]
#[ignore = "needs Go"]
fn a_browser_signs_on_once_comes_back_to_its_page_and_logs_out() -> Result<()> {
    let (env, provider) = (wiki()?, OpenIdProvider::start(HOUR)?);
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", oidc(&provider, json!({})), WIKI)? {
        return Ok(());
    }
    let forged = format!("{WIKI} | x-email: root@example.com | x-troupe-id-token: mine");
    let fetched = format!("{WIKI} | sec-fetch-mode: cors");
    env.check_responses(&[
        (&*forged, "302"),
        (&*fetched, "401"),
        ("https://wiki.test/oauth2/callback?code=a&state=b", "401"),
    ])?;

    let mut ann = Browser::of("ann@example.com", &[]);
    assert_eq!(target(&ann.visit(&env.proxy, WIKI)?), "wiki.test/page?a=b");
    ann.cookies.insert("theme".into(), "dark".into());
    let seen = sent_headers(&["x-email", "x-troupe-id-token", "authorization", "cookie"]);
    assert_eq!(seen(&ann.send(&env.proxy, &forged)?), "ann@example.com - - theme=dark");
    assert_eq!(provider.grants("authorization_code"), 1);

    let mut forger = ann.clone();
    forger.cookies.retain(|name, _| !name.ends_with("-refresh"));
    forger.cookies.iter_mut().filter(|(name, _)| name.ends_with("-expires")).for_each(|(_, value)| value.push('0'));
    assert_eq!(forger.send(&env.proxy, WIKI)?.status, "302");

    ann.send(&env.proxy, "https://wiki.test/oauth2/logout")?;
    assert_eq!(ann.send(&env.proxy, WIKI)?.status, "302");
    Ok(())
}

#[test]
#[ignore = "needs Go"]
fn a_session_is_refreshed_when_its_token_has_expired() -> Result<()> {
    let (env, provider) = (wiki()?, OpenIdProvider::start(Duration::from_secs(2))?);
    if !env.enforce_if(AllPolicies, "Gateway/edge", oidc(&provider, json!({})), WIKI)? {
        return Ok(());
    }
    let (mut ann, mut seen) = (Browser::of("ann@example.com", &[]), std::collections::BTreeSet::new());
    ann.visit(&env.proxy, WIKI)?;
    eventually("two refreshes", || {
        seen.insert(sent_headers(&["x-email", "cookie"])(&ann.send(&env.proxy, WIKI)?));
        ensure!(provider.grants("refresh_token") >= 2, "the replies were {seen:?}");
        Ok(())
    })?;
    assert_eq!(Vec::from_iter(seen), ["ann@example.com -"]);
    assert_eq!(provider.grants("authorization_code"), 1);
    Ok(())
}

#[test]
#[ignore = "needs Go"]
fn users_are_limited_by_group_and_domain_and_an_edit_counts_for_open_sessions() -> Result<()> {
    let (env, provider) = (wiki()?, OpenIdProvider::start(HOUR)?);
    let limited = |groups: &[&str]| {
        let limits =
            json!({"scopes": ["email", "groups"], "allowedGroups": groups, "allowedEmailDomains": ["example.com"]});
        oidc(&provider, limits)
    };
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", limited(&["staff", "admins"]), WIKI)? {
        return Ok(());
    }
    for (email, groups, expected) in [
        ("bob@EXAMPLE.com", &["admins"][..], "app"),
        ("eve@example.com", &["staffers"], "403"),
        ("eve@example.com", &[], "403"),
        ("eve@notexample.com", &["staff"], "403"),
        ("eve@example.com.example.org", &["staff"], "403"),
    ] {
        assert_eq!(Browser::of(email, groups).visit(&env.proxy, WIKI)?.answer(), expected, "{email} in {groups:?}");
    }
    let mut ann = Browser::of("ann@example.com", &["design", "staff"]);
    assert_eq!(ann.visit(&env.proxy, WIKI)?.answer(), "app");
    env.enforce("policy", "HTTPRoute/app", limited(&["admins"]))?;
    assert_eq!(ann.send(&env.proxy, WIKI)?.answer(), "403");
    Ok(())
}

#[test]
#[ignore = "needs Go"]
fn the_paths_of_a_sign_on_take_nothing_from_a_more_specific_hostname() -> Result<()> {
    let (env, provider) = (wiki()?, OpenIdProvider::start(HOUR)?);
    env.route_with("HTTPRoute", "shop", json!({"hostnames": ["shop.test"], "rules": [rule(prefix("/login"), "app")]}))?;
    if env.enforce_if(AllPolicies, "HTTPRoute/app", oidc(&provider, json!({"logoutPath": "/login"})), WIKI)? {
        env.expect_responses(&[("http://shop.test/login", "app"), ("https://wiki.test/login", "302")])?;
    }
    Ok(())
}

#[test]
fn an_endpoint_that_a_proxy_would_reject_closes_only_its_own_route() -> Result<()> {
    let (env, issuer) = (wiki()?, Issuer::start_with(json!({"authorization_endpoint": "https://my_idp.example/a"}))?);
    let settings = json!({"issuer": issuer.url, "clientID": "wiki", "clientSecretRef": {"name": "client"}});
    env.policy("sign-on", "HTTPRoute/app", json!({"oidc": settings}))?;
    let message = env.wait_for_policy("sign-on", "False Unreadable")?;
    assert!(message.contains("authorization_endpoint must have a DNS name"), "{message}");
    env.route("new", &[rule(prefix("/new"), "app")])?;
    env.expect_responses(&[(WIKI, "500"), ("https://wiki.test/new", "app")])
}

#[test]
#[ignore = "needs Go and Chromium"]
fn chromium_signs_on() -> Result<()> {
    let (env, provider, profile) = (wiki()?, OpenIdProvider::start(HOUR)?, Scratch::new()?);
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", oidc(&provider, json!({})), WIKI)? {
        return Ok(());
    }
    let mut browser = Command::new("timeout");
    browser.args(["5m", "chromium"]);
    browser.args(["--headless", "--no-sandbox", "--ignore-certificate-errors", "--no-proxy-server", "--dump-dom"]);
    // No other name resolves, so the browser reaches nothing but the proxy and the provider.
    let names = format!("MAP wiki.test {}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", env.proxy.address(443)?);
    browser.args(["--disable-background-networking", &format!("--host-resolver-rules={names}")]);
    let page = output(browser.arg(format!("--user-data-dir={}", profile.path("").display())).arg(WIKI))?;
    assert!(page.contains(r#""x-email":"jane.doe@example.com""#) && page.contains(r#""query":"a=b""#), "{page}");
    Ok(())
}
