//! Access control that is asked for in another controller's terms closes its requests.

use anyhow::Result;
use serde_json::json;

use super::manifests::{ingress_rule, prefix, rule, whole_host};
use super::site::Site;

#[test]
fn other_controllers_access_control_closes_an_ingress() -> Result<()> {
    let site = Site::for_ingresses(&["app"])?;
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
        site.ingress(&name, json!({annotation: value}), whole_host(&name))?;
        expected.push((format!("http://{name}.test/"), answer));
    }
    site.answers(&expected)?;
    site.has_event("case0", "router.middlewares")
}

#[test]
fn a_guard_for_a_whole_host_closes_the_other_ingresses_of_that_host() -> Result<()> {
    let site = Site::for_ingresses(&["app"])?;
    let on = |host, path| json!({"rules": [ingress_rule(host, &[("Prefix", path, "app")])]});
    site.ingress("api", json!({}), on("bank.test", "/api"))?;
    site.ingress("open", json!({}), on("open.test", "/api"))?;
    for (annotation, value, answer) in [
        ("auth-tls-secret", "default/ca", "500"),
        ("auth-url", "http://login.test/", "app"),
        ("server-snippet", "deny all;", "500"),
    ] {
        site.ingress(
            "guard",
            json!({format!("nginx.ingress.kubernetes.io/{annotation}"): value}),
            on("bank.test", "/"),
        )?;
        site.answers(&[
            ("http://bank.test/", "500"),
            ("http://bank.test/api", answer),
            ("http://open.test/api", "app"),
        ])?;
    }
    site.has_event("api", "bank.test")
}

#[test]
fn annotations_that_were_copied_onto_a_route_close_it() -> Result<()> {
    let site = Site::http(&["app"])?;
    let annotations = json!({"nginx.ingress.kubernetes.io/auth-url": "http://login.test/"});
    let spec = json!({"parentRefs": [{"name": "edge"}], "rules": [rule(prefix("/copied"), "app")]});
    site.apply("HTTPRoute", "copied", json!({"metadata": {"annotations": annotations}, "spec": spec}))?;
    site.route("open", &[rule(prefix("/"), "app")])?;
    site.answers(&[("/copied", "500"), ("/", "app")])?;
    site.has_event("copied", "auth-url")
}

#[test]
fn a_canary_takes_no_traffic_and_is_told() -> Result<()> {
    let site = Site::for_ingresses(&["app", "canary"])?;
    let annotations =
        json!({"nginx.ingress.kubernetes.io/canary": "true", "nginx.ingress.kubernetes.io/canary-weight": "5"});
    site.ingress("a-canary", annotations, json!({"rules": [ingress_rule("pay.test", &[("Prefix", "/", "canary")])]}))?;
    site.ingress("stable", json!({}), whole_host("pay"))?;
    site.has_event("a-canary", "canary")?;
    site.shares("http://pay.test/", &[("app", 100)])
}
