//! Requests are blocked when another controller's annotations ask for access control that troupe cannot apply.

use anyhow::Result;
use serde_json::json;

use super::env::TrafficEnv;
use super::manifests::{ingress_rule, prefix, rule, whole_host};

#[test]
fn other_controllers_access_control_blocks_an_ingress() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app"])?;
    let cases = [
        ("traefik.ingress.kubernetes.io/router.middlewares", "sso-oauth2@kubernetescrd", "500"),
        ("konghq.com/plugins", "key-auth", "500"),
        ("haproxy.org/auth-type", "basic-auth", "500"),
        ("haproxy-ingress.github.io/allowlist-source-range", "192.0.2.0/24", "500"),
        ("alb.ingress.kubernetes.io/auth-type", "oidc", "500"),
        ("alb.ingress.kubernetes.io/inbound-cidrs", "192.0.2.0/24", "500"),
        ("nginx.ingress.kubernetes.io/configuration-snippet", "deny all;", "500"),
        ("nginx.ingress.kubernetes.io/configuration-snippet", "more_set_headers \"X-Frame-Options: deny\";", "app"),
        ("nginx.ingress.kubernetes.io/whitelist-source-range", "0.0.0.0/0,::/0", "app"),
        ("cert-manager.io/cluster-issuer", "any", "app"),
    ];
    let mut expected = Vec::new();
    for (number, (annotation, value, answer)) in cases.into_iter().enumerate() {
        let name = format!("case{number}");
        env.ingress(&name, json!({annotation: value}), whole_host(&name))?;
        expected.push((format!("http://{name}.test/"), answer));
    }
    env.expect_responses(&expected)?;
    env.wait_for_event("case0", "router.middlewares")
}

#[test]
fn host_wide_access_control_blocks_the_other_ingresses_of_that_host() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app"])?;
    let on = |host, path| json!({"rules": [ingress_rule(host, &[("Prefix", path, "app")])]});
    env.ingress("api", json!({}), on("bank.test", "/api"))?;
    env.ingress("open", json!({}), on("open.test", "/api"))?;
    for (annotation, value, answer) in [
        ("auth-tls-secret", "default/ca", "500"),
        ("auth-url", "http://login.test/", "app"),
        ("server-snippet", "deny all;", "500"),
    ] {
        env.ingress(
            "guard",
            json!({format!("nginx.ingress.kubernetes.io/{annotation}"): value}),
            on("bank.test", "/"),
        )?;
        env.expect_responses(&[
            ("http://bank.test/", "500"),
            ("http://bank.test/api", answer),
            ("http://open.test/api", "app"),
        ])?;
    }
    env.wait_for_event("api", "bank.test")
}

#[test]
fn access_control_annotations_on_a_route_block_it() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let annotations = json!({"nginx.ingress.kubernetes.io/auth-url": "http://login.test/"});
    let spec = json!({"parentRefs": [{"name": "edge"}], "rules": [rule(prefix("/copied"), "app")]});
    env.apply("HTTPRoute", "copied", json!({"metadata": {"annotations": annotations}, "spec": spec}))?;
    env.route("open", &[rule(prefix("/"), "app")])?;
    env.expect_responses(&[("/copied", "500"), ("/", "app")])?;
    env.wait_for_event("copied", "auth-url")
}

#[test]
fn a_canary_takes_no_traffic_and_gets_an_event() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app", "canary"])?;
    let annotations =
        json!({"nginx.ingress.kubernetes.io/canary": "true", "nginx.ingress.kubernetes.io/canary-weight": "5"});
    env.ingress("a-canary", annotations, json!({"rules": [ingress_rule("pay.test", &[("Prefix", "/", "canary")])]}))?;
    env.ingress("stable", json!({}), whole_host("pay"))?;
    env.wait_for_event("a-canary", "canary")?;
    env.expect_shares("http://pay.test/", &[("app", 100)])
}
