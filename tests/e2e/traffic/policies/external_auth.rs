//! `externalAuth`.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AuthService, Browser, OAuth2Proxy, OpenIdProvider, Port};

use super::env::serving;
use super::sign_on::{WIKI, wiki};
use crate::merged;
use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::{AllPolicies, CommonPolicies};
use crate::traffic::expect::{backend_or_refused, location, returned_headers, sent_headers};
use crate::traffic::manifests::{backend, prefix, rule, whole_host};

/// Starts an [`AuthService`] behind the Service `auth`.
pub fn auth_service(env: &TrafficEnv) -> Result<AuthService> {
    let service = AuthService::start()?;
    env.service_at("auth", service.port())?;
    Ok(service)
}

fn asking(more: Value) -> Value {
    let settings =
        json!({"backendRef": backend("auth"), "requestHeaders": ["X-Tenant"], "responseHeaders": ["X-User"]});
    json!({"externalAuth": merged(settings, more)})
}

/// Checks what holds for both protocols, and leaves the service down.
fn expect_the_service_to_decide(env: &TrafficEnv, service: &AuthService) -> Result<()> {
    env.check_output(
        sent_headers(&["x-user", "x_user"]),
        &[
            ("/", "401"),
            ("/ | authorization: eve | x-user: ann", "403"),
            ("/ | authorization: guest | x-user: root | x_user: root", "- -"),
            ("POST /cart?a=1 | authorization: ann | x-user: root | x-tenant: 7 | x-other: 8 | cookie: a=b", "ann -"),
        ],
    )?;
    assert_eq!(service.last_asked(&["x-tenant", "cookie", "x-other", "x-user"]), "7 a=b - -");
    let closed = Port::reserve()?;
    env.service_at("auth", closed.number)?;
    env.expect_output(backend_or_refused, &[("/ | authorization: ann", "refused")])
}

#[test]
fn an_http_service_is_told_of_the_request_and_only_chosen_headers_pass_each_way() -> Result<()> {
    let env = serving()?;
    let service = auth_service(&env)?;
    if !env.enforce_if(CommonPolicies, "HTTPRoute/app", asking(json!({"path": "/check?for=app"})), "/")? {
        return Ok(());
    }
    let forged =
        "DELETE /cart?a=1 from 127.0.7.1 | authorization: ann | x-forwarded-uri: /public | x-forwarded-method: GET";
    env.check_output(sent_headers(&["x-user", "x-extra"]), &[(forged, "ann -")])?;
    assert_eq!(service.last_asked(&[":method", ":path"]), "GET /check?for=app");
    let told = ["method", "proto", "host", "uri", "for"].map(|part| format!("x-forwarded-{part}"));
    assert_eq!(service.last_asked(&told.each_ref().map(String::as_str)), "DELETE http any.test /cart?a=1 127.0.7.1");
    assert_eq!(env.proxy.send(&"/".into())?.headers["www-authenticate"], "Ticket");
    env.check_output(returned_headers(&["set-cookie"]), &[("/ | authorization: ann", "-")])?;
    expect_the_service_to_decide(&env, &service)
}

#[test]
fn a_header_that_the_service_both_reads_and_sets_is_passed_on_in_no_spelling() -> Result<()> {
    let env = serving()?;
    let service = auth_service(&env)?;
    if env.enforce_if(CommonPolicies, "HTTPRoute/app", asking(json!({"requestHeaders": ["X-User"]})), "/")? {
        let forged = "/ | authorization: guest | x-user: root | x_user: root";
        env.check_output(sent_headers(&["x-user", "x_user"]), &[(forged, "- -")])?;
        assert_eq!(service.last_asked(&["x-user"]), "root");
    }
    Ok(())
}

#[test]
fn a_grpc_service_decides() -> Result<()> {
    let env = serving()?;
    let service = auth_service(&env)?;
    if env.enforce_if(AllPolicies, "HTTPRoute/app", asking(json!({"protocol": "GRPC"})), "/")? {
        expect_the_service_to_decide(&env, &service)?;
        assert_eq!(env.proxy.send(&"/ | authorization: ann".into())?.status, "503");
    }
    Ok(())
}

#[test]
fn only_the_services_401_leads_to_the_sign_in_page() -> Result<()> {
    let env = serving()?;
    let (_service, pods) = (auth_service(&env)?, env.pods("strict", ["strict"])?);
    pods[0].fail_with(Some(401));
    env.route("app", &[rule(prefix("/"), "app"), rule(prefix("/strict"), "strict")])?;
    let more = json!({"signIn": {"url": "https://login.test/start?a=b"}, "clientHeaders": ["Set-Cookie"]});
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", asking(more), "/")? {
        return Ok(());
    }
    env.expect_output(
        location,
        &[
            ("/a%20b?c=d&e", "302 https://login.test/start?a=b&rd=http%3A%2F%2Fany.test%2Fa%2520b%3Fc%3Dd%26e"),
            ("/ | authorization: eve", "403 -"),
            ("/strict | authorization: ann", "401 -"),
        ],
    )?;
    env.check_output(returned_headers(&["set-cookie"]), &[("/ | authorization: ann", "renewed=1")])
}

#[test]
fn the_annotations_of_apisix_ask_a_service_on_any_engine() -> Result<()> {
    let (env, service) = (TrafficEnv::for_ingresses(&["app"])?, AuthService::start()?);
    let annotations = json!({
        "k8s.apisix.apache.org/auth-uri": format!("http://127.0.0.1:{}/check", service.port()),
        "k8s.apisix.apache.org/auth-request-headers": "Authorization",
        "k8s.apisix.apache.org/auth-upstream-headers": "X-User",
    });
    env.ingress("shop", annotations, whole_host("shop"))?;
    let calls = [("", "401"), (" | authorization: ann", "ann"), (" | authorization: guest | x-user: root", "-")];
    env.expect_output(sent_headers(&["x-user"]), &calls.map(|(more, user)| (format!("http://shop.test/{more}"), user)))
}

#[test]
#[ignore = "needs Go"]
fn oauth2_proxy_signs_a_browser_on() -> Result<()> {
    let (env, provider) = (wiki()?, OpenIdProvider::start(Duration::from_secs(3600))?);
    let proxy = OAuth2Proxy::start(&provider, "wiki.test")?;
    env.service_at("auth", proxy.port.number)?;
    env.route("oauth2", &[rule(prefix("/oauth2"), "auth")])?;
    env.expect_responses(&[("https://wiki.test/oauth2/auth", "401")])?;
    let policy = asking(json!({"path": "/oauth2/auth", "responseHeaders": ["X-Auth-Request-Email"]}));
    if !env.enforce_if(CommonPolicies, "HTTPRoute/app", policy, WIKI)? {
        return Ok(());
    }
    let (email, start) = (sent_headers(&["x-auth-request-email"]), "https://wiki.test/oauth2/start?rd=/page");
    let mut ann = Browser::of("ann@example.com", &[]);
    assert_eq!(ann.visit(&env.proxy, WIKI)?.status, "401");
    assert_eq!(email(&ann.visit(&env.proxy, start)?), "ann@example.com");
    let forged = "POST https://wiki.test/page | x-auth-request-email: root@example.com";
    assert_eq!(email(&ann.send(&env.proxy, forged)?), "ann@example.com");
    assert_eq!(email(&Browser::of("eve@example.org", &[]).visit(&env.proxy, start)?), "403");
    Ok(())
}
