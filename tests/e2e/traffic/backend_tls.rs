//! BackendTLSPolicy. APISIX cannot verify a backend, so there every policy shuts its backend.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Tls};
use testbed::{Authority, Backend};

use super::capability::Capability::BackendTls;
use super::expect::reached;
use super::manifests::{backend, ingress_rule, listener, merged, prefix, rule, secure};
use super::site::Site;

const KIND: &str = "BackendTLSPolicy";

pub fn ca(config_map: &str, hostname: &str) -> Value {
    json!({"hostname": hostname, "caCertificateRefs": [{"group": "", "kind": "ConfigMap", "name": config_map}]})
}

pub fn policy(service: &str, validation: Value) -> Value {
    json!({"spec": {"targetRefs": [{"group": "", "kind": "Service", "name": service}], "validation": validation}})
}

/// The Service `app`, which speaks only TLS, and its CA in the ConfigMap `ca`.
fn site(names: &[&str]) -> Result<Site> {
    let site = Site::http(&[])?;
    site.service("app", Backend::web("app", Some(&site.authority.issue("app", names)?))?, json!({}))?;
    site.apply("ConfigMap", "ca", json!({"data": {"ca.crt": site.authority.pem()}}))?;
    site.route("app", &[rule(prefix("/"), "app")])?;
    Ok(site)
}

#[test]
fn a_backend_is_reached_only_with_the_right_name_and_authority() -> Result<()> {
    const URI: &str = "spiffe://a.test/app";
    let site = site(&["app.test", URI])?;
    site.apply("ConfigMap", "other", json!({"data": {"ca.crt": Authority::new("other")?.pem()}}))?;
    let with_uri =
        |config_map, uri| merged(ca(config_map, "sni.test"), json!({"subjectAltNames": [{"type": "URI", "uri": uri}]}));
    let mistakes = [
        ca("ca", "wrong.test"),
        ca("other", "app.test"),
        json!({"hostname": "app.test", "wellKnownCACertificates": "System"}),
        with_uri("ca", "spiffe://a.test/wrong"),
        with_uri("other", URI),
    ];
    for (mistake, right) in mistakes.into_iter().zip([ca("ca", "app.test"), with_uri("ca", URI)].iter().cycle()) {
        site.apply(KIND, "app", policy("app", right.clone()))?;
        site.answers(&[("/", BackendTls.pick("app", "500"))])?;
        site.apply(KIND, "app", policy("app", mistake))?;
        site.shows(reached, &[("/", "refused")])?;
    }
    site.says(KIND, "app", BackendTls.pick("Accepted True Accepted", "Accepted False Invalid"))?;
    assert_eq!(site.status(KIND, "app")?["ancestors"][0]["ancestorRef"]["name"], "edge");
    Ok(())
}

#[test]
fn a_policy_that_cannot_be_honoured_shuts_its_backend_to_routes_and_says_why() -> Result<()> {
    let site = Site::http(&["app"])?;
    let _class = site.ingress_class()?;
    site.route("app", &[rule(prefix("/"), "app")])?;
    site.ingress("app", json!({}), json!({"rules": [ingress_rule("ingress.test", &[("Prefix", "/", "app")])]}))?;
    site.apply("ConfigMap", "ca", json!({"data": {"ca.crt": site.authority.pem()}}))?;
    let names = json!({"subjectAltNames": [{"type": "Hostname", "hostname": "other.test"}]});
    let widget =
        json!({"hostname": "a.test", "caCertificateRefs": [{"group": "example.com", "kind": "Widget", "name": "ca"}]});
    for (validation, accepted, resolved) in [
        (ca("missing", "a.test"), "NoValidCACertificate", "False InvalidCACertificateRef"),
        (widget, "NoValidCACertificate", "False InvalidKind"),
        (merged(ca("ca", "a.test"), names), "Invalid", "True ResolvedRefs"),
    ] {
        site.apply(KIND, "app", policy("app", validation))?;
        site.says(KIND, "app", &format!("ResolvedRefs {resolved}"))?;
        site.says(KIND, "app", &format!("Accepted False {accepted}"))?;
        site.answers(&[("/", "500"), ("http://ingress.test/", "app")])?;
    }
    site.delete(KIND, "app")?;
    site.answers(&[("/", "app")])
}

#[test]
fn the_oldest_policy_counts_and_one_for_a_port_beats_one_for_its_service() -> Result<()> {
    let site = site(&["app.test"])?;
    site.apply(KIND, "old", policy("app", ca("missing", "app.test")))?;
    site.let_age(KIND, "old")?;
    site.apply(KIND, "a-younger", policy("app", ca("ca", "app.test")))?;
    site.says(KIND, "a-younger", "Accepted False Conflicted")?;
    site.answers(&[("/", "500")])?;

    for (port, expected) in [
        ("absent", "Accepted False TargetNotFound"),
        ("main", BackendTls.pick("Accepted True Accepted", "Accepted False Invalid")),
    ] {
        let mut own = policy("app", ca("ca", "app.test"));
        own["spec"]["targetRefs"][0]["sectionName"] = port.into();
        site.apply(KIND, "port", own)?;
        site.says(KIND, "port", expected)?;
    }
    site.answers(&[("/", BackendTls.pick("app", "500"))])
}

#[test]
fn a_terminated_stream_and_grpc_are_encrypted_again() -> Result<()> {
    let site = Site::start(&[(80, Http), (443, Tls)])?;
    let identity = site.authority.issue("app", &["app.test"])?;
    site.service("stream", Backend::tcp("stream", Some(&identity))?, json!({}))?;
    site.service("web", Backend::web("web", Some(&identity))?, json!({}))?;
    site.apply("ConfigMap", "ca", json!({"data": {"ca.crt": site.authority.pem()}}))?;
    site.certificate("tls", "front", &["a.test"])?;
    site.gateway(&[listener("http", "HTTP", 80, ""), secure("tls", "TLS", 443, "a.test")])?;
    site.route_with(
        "TLSRoute",
        "stream",
        json!({"hostnames": ["a.test"], "rules": [{"backendRefs": [backend("stream")]}]}),
    )?;
    site.route_with("GRPCRoute", "web", json!({"rules": [{"backendRefs": [backend("web")]}]}))?;
    for (hostname, stream, web) in [
        ("app.test", BackendTls.pick("stream", "refused"), BackendTls.pick("web", "refused")),
        ("wrong.test", "refused", "refused"),
    ] {
        ["stream", "web"].into_iter().try_for_each(|name| site.apply(KIND, name, policy(name, ca("ca", hostname))))?;
        site.shows(reached, &[("tls://a.test/", stream), ("grpc://a.test/a.B/C", web)])?;
    }
    Ok(())
}
