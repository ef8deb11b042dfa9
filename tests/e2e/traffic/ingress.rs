//! Ingress and IngressClass.

use anyhow::Result;
use serde_json::json;
use testbed::Ref;

use super::capability::Capability::StringPrefixPaths;
use super::expect::certificate;
use super::manifests::{ingress_rule, merged, service, whole_host};
use super::site::Site;

#[test]
fn hosts_and_paths_are_matched_by_type_and_the_rest_goes_to_the_default_backend() -> Result<()> {
    let site = Site::for_ingresses(&["exact", "prefix", "longer", "own", "wild", "any", "default"])?;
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
    site.ingress("shop", json!({}), json!({"rules": rules}))?;
    let expect = |rest| {
        site.answers(&[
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
    site.ingress_has_address("shop")?;
    site.ingress("fallback", json!({}), json!({"defaultBackend": service("default")}))?;
    expect("default")?;
    site.delete("Ingress", "shop")?;
    site.answers(&[("http://a.test/app", "default")])
}

/// No other test may make a default class.
#[test]
fn an_ingress_is_ours_by_class_by_legacy_annotation_or_by_default() -> Result<()> {
    let site = Site::for_ingresses(&["app"])?;
    let (class, theirs) = (site.ingress_class()?, format!("{}-theirs", site.namespace));
    site.api
        .apply(&Ref::new("IngressClass", "", &theirs).manifest(json!({"spec": {"controller": "example.com/other"}})))?;
    let classed = |name, class: Option<&str>| merged(whole_host(name), json!({"ingressClassName": class}));
    let unclassed = |name, annotations| {
        site.apply("Ingress", name, json!({"metadata": {"annotations": annotations}, "spec": whole_host(name)}))
    };
    site.ingress("foreign", json!({}), classed("foreign", Some(&theirs)))?;
    unclassed("old-foreign", json!({"kubernetes.io/ingress.class": theirs}))?;
    // Made before there is a default, or the API server would fill its class in.
    unclassed("bare", json!({}))?;
    unclassed("old", json!({"kubernetes.io/ingress.class": site.namespace}))?;
    site.ingress("named", json!({}), whole_host("named"))?;
    let expect = |named, bare| {
        let hosts = [("foreign", "404"), ("old-foreign", "404"), ("old", "app"), ("named", named), ("bare", bare)];
        site.answers(&hosts.map(|(name, answer)| (format!("http://{name}.test/"), answer)))
    };
    let make_default = |value: Option<&str>| {
        site.api.patch(
            &class,
            &json!({"metadata": {"annotations": {"ingressclass.kubernetes.io/is-default-class": value}}}),
        )
    };

    expect("app", "404")?;
    make_default(Some("true"))?;
    expect("app", "app")?;
    site.ingress_has_address("bare")?;
    assert_eq!(site.status("Ingress", "foreign")?, json!({"loadBalancer": {}}));
    make_default(None)?;
    site.ingress("named", json!({}), classed("named", Some(&theirs)))?;
    expect("404", "404")
}

#[test]
fn an_ingresss_certificates_are_served_and_follow_their_secrets() -> Result<()> {
    let site = Site::for_ingresses(&["app"])?;
    site.certificate("a", "first", &["a.test"])?;
    site.certificate("b", "wildcard", &["*.b.test"])?;
    site.ingress(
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
        site.shows(|reply| format!("{} {}", certificate(reply), reply.answer()), &table)
    };
    expect("first app")?;
    site.certificate("a", "second", &["a.test"])?;
    expect("second app")
}

#[test]
fn nginx_annotations_are_reported_and_those_that_guard_fail_closed() -> Result<()> {
    let site = Site::for_ingresses(&["app", "default"])?;
    site.ingress("fallback", json!({}), json!({"defaultBackend": service("default")}))?;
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
        site.ingress(name, json!({format!("nginx.ingress.kubernetes.io/{name}"): value}), whole_host(name))?;
    }
    site.answers(&cases.map(|(name, _, answer)| (format!("http://{name}.test/"), answer)))?;
    for (name, ..) in cases {
        site.has_event(name, "UnsupportedAnnotation")?;
        site.has_event(name, name)?;
    }
    site.ingress("auth-url", json!({}), whole_host("auth-url"))?;
    site.answers(&[("http://auth-url.test/", "app"), ("http://other.test/", "default")])
}
