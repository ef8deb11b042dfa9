//! Ingress and IngressClass.

use anyhow::Result;
use serde_json::json;
use testbed::Ref;

use super::capability::Capability::StringPrefixPaths;
use super::env::TrafficEnv;
use super::expect::certificate;
use super::manifests::{ingress_rule, merged, service, whole_host};

#[test]
fn hosts_and_paths_are_matched_by_type_and_the_rest_goes_to_the_default_backend() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["exact", "prefix", "longer", "own", "wild", "any", "default"])?;
    let by_name =
        json!({"pathType": "Prefix", "path": "/", "backend": {"service": {"name": "exact", "port": {"name": "main"}}}});
    let rules = [
        ingress_rule(
            "a.test",
            &[
                ("Prefix", "/app", "prefix"),
                ("Exact", "/app", "exact"),
                ("Prefix", "/app/v2/", "longer"),
                ("Exact", "/dir/", "exact"),
                ("ImplementationSpecific", "/own", "own"),
                ("ImplementationSpecific", "/star*", "own"),
                ("Prefix", "/missing", "missing"),
            ],
        ),
        ingress_rule("*.b.test", &[("Prefix", "/", "wild")]),
        json!({"host": "named.b.test", "http": {"paths": [by_name]}}),
        ingress_rule("", &[("Prefix", "/any", "any")]),
    ];
    env.ingress("shop", json!({}), json!({"rules": rules}))?;
    let expect = |rest| {
        env.expect_responses(&[
            ("http://a.test/app", "exact"),
            ("http://a.test/app/", "prefix"),
            ("http://a.test/app/v2x", "prefix"),
            ("http://a.test/apple", rest),
            ("http://a.test/APP", rest),
            ("http://a.test/app/v2", "longer"),
            ("http://a.test/app/v2/x", "longer"),
            ("http://a.test/dir/", "exact"),
            ("http://a.test/dir", rest),
            ("http://a.test/own", "own"),
            ("http://a.test/owner", StringPrefixPaths.pick("own", rest)),
            ("http://a.test/start", "own"),
            ("http://a.test/missing", "500"),
            ("http://x.b.test/", "wild"),
            ("http://x.y.b.test/", rest),
            ("http://b.test/", rest),
            ("http://named.b.test/", "exact"),
            ("http://c.test/any/x", "any"),
            ("http://c.test/app", rest),
        ])
    };
    expect("404")?;
    env.wait_for_ingress_address("shop")?;
    env.ingress("fallback", json!({}), json!({"defaultBackend": service("default")}))?;
    expect("default")?;
    env.delete("Ingress", "shop")?;
    env.expect_responses(&[("http://a.test/app", "default")])
}

/// No other test may create a default IngressClass, because this test shares its cluster.
#[test]
fn an_ingress_is_selected_by_class_by_legacy_annotation_or_by_default() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app"])?;
    let (class, foreign_class) = (env.ingress_class()?, format!("{}-neighbour", env.namespace));
    env.api.apply(
        &Ref::new("IngressClass", "", &foreign_class).manifest(json!({"spec": {"controller": "example.com/other"}})),
    )?;
    let classed = |name, class: Option<&str>| merged(whole_host(name), json!({"ingressClassName": class}));
    let unclassed = |name, annotations| {
        env.apply("Ingress", name, json!({"metadata": {"annotations": annotations}, "spec": whole_host(name)}))
    };
    env.ingress("foreign", json!({}), classed("foreign", Some(&foreign_class)))?;
    unclassed("old-foreign", json!({"kubernetes.io/ingress.class": foreign_class}))?;
    // This Ingress is created before a default class exists, or the API server would set its class.
    unclassed("bare", json!({}))?;
    unclassed("old", json!({"kubernetes.io/ingress.class": env.namespace}))?;
    env.ingress("named", json!({}), whole_host("named"))?;
    let expect = |named, bare| {
        let hosts = [("foreign", "404"), ("old-foreign", "404"), ("old", "app"), ("named", named), ("bare", bare)];
        env.expect_responses(&hosts.map(|(name, answer)| (format!("http://{name}.test/"), answer)))
    };
    let make_default = |value: Option<&str>| {
        env.api.patch(
            &class,
            &json!({"metadata": {"annotations": {"ingressclass.kubernetes.io/is-default-class": value}}}),
        )
    };

    expect("app", "404")?;
    make_default(Some("true"))?;
    expect("app", "app")?;
    env.wait_for_ingress_address("bare")?;
    assert_eq!(env.status("Ingress", "foreign")?, json!({"loadBalancer": {}}));
    make_default(None)?;
    env.ingress("named", json!({}), classed("named", Some(&foreign_class)))?;
    expect("404", "404")
}

#[test]
fn an_ingresss_certificates_are_served_and_follow_their_secrets() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app"])?;
    env.certificate("a", "first", &["a.test"])?;
    env.certificate("b", "wildcard", &["*.b.test"])?;
    env.ingress(
        "shop",
        json!({}),
        json!({
            "tls": [{"hosts": ["a.test"], "secretName": "a"}, {"secretName": "b"}],
            "rules": (["a.test", "*.b.test"].map(|host| ingress_rule(host, &[("Prefix", "/", "app")]))),
        }),
    )?;
    let expect = |served| {
        let table =
            [("https://a.test/", served), ("https://x.b.test/", "wildcard app"), ("http://a.test/", "none app")];
        env.expect_output(|reply| format!("{} {}", certificate(reply), reply.answer()), &table)
    };
    expect("first app")?;
    env.certificate("a", "second", &["a.test"])?;
    expect("second app")
}

#[test]
fn nginx_annotations_are_reported_and_those_for_access_control_fail_closed() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app", "default"])?;
    env.ingress("fallback", json!({}), json!({"defaultBackend": service("default")}))?;
    let cases = [
        ("rewrite-target", "/elsewhere", "app"),
        ("auth-url", "http://login.test/", "500"),
        ("auth-type", "basic", "500"),
        ("auth-tls-secret", "default/ca", "500"),
        ("whitelist-source-range", "192.0.2.0/24", "500"),
        ("allowlist-source-range", "192.0.2.0/24", "500"),
        ("denylist-source-range", "192.0.2.0/24", "500"),
    ];
    for (name, value, _) in cases {
        env.ingress(name, json!({format!("nginx.ingress.kubernetes.io/{name}"): value}), whole_host(name))?;
    }
    env.expect_responses(&cases.map(|(name, _, answer)| (format!("http://{name}.test/"), answer)))?;
    for (name, ..) in cases {
        env.wait_for_event(name, "UnsupportedAnnotation")?;
        env.wait_for_event(name, name)?;
    }
    env.ingress("auth-url", json!({}), whole_host("auth-url"))?;
    env.expect_responses(&[("http://auth-url.test/", "app"), ("http://other.test/", "default")])
}

#[test]
fn a_class_can_redirect_tls_hosts_to_https_apart_from_acme_challenges() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app"])?;
    env.api.patch(
        &env.ingress_class()?,
        &json!({"metadata": {"annotations": {"troupe.dev/redirect-to-https": "true"}}}),
    )?;
    env.certificate("tls", "shop", &["shop.test"])?;
    let paths = [("Prefix", "/", "app"), ("Exact", "/.well-known/acme-challenge/x", "app")];
    let rules = ["shop.test", "plain.test"].map(|host| ingress_rule(host, &paths));
    env.ingress("shop", json!({}), json!({"tls": [{"hosts": ["shop.test"], "secretName": "tls"}], "rules": rules}))?;
    let served = ["https://shop.test/", "http://plain.test/", "http://shop.test/.well-known/acme-challenge/x"];
    env.expect_responses(&served.map(|url| (url, "app")))?;
    let expected =
        format!("{} https://shop.test/pay?a=1", super::capability::Capability::AllRedirectCodes.pick(308, 301));
    env.expect_output(super::expect::location, &[("http://shop.test/pay?a=1", &expected)])
}
