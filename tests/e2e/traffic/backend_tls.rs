//! BackendTLSPolicy. APISIX cannot verify a backend's certificate, so on APISIX every policy blocks its backend.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Tls};
use testbed::{Authority, Backend};

use super::capability::Capability::{AnySubjectAltName, BackendTls};
use super::env::TrafficEnv;
use super::expect::backend_or_refused;
use super::manifests::{backend, ingress_rule, listener, merged, prefix, rule, secure};

const KIND: &str = "BackendTLSPolicy";

pub fn ca(config_map: &str, hostname: &str) -> Value {
    json!({"hostname": hostname, "caCertificateRefs": [{"group": "", "kind": "ConfigMap", "name": config_map}]})
}

pub fn policy(service: &str, validation: Value) -> Value {
    json!({"spec": {"targetRefs": [{"group": "", "kind": "Service", "name": service}], "validation": validation}})
}

/// Creates a route to the Service `app`, which speaks only TLS, and puts its CA in the ConfigMap `ca`.
fn start_env(names: &[&str]) -> Result<TrafficEnv> {
    let env = TrafficEnv::http(&[])?;
    env.service("app", Backend::web("app", Some(&env.authority.issue("app", names)?))?, json!({}))?;
    env.apply("ConfigMap", "ca", json!({"data": {"ca.crt": env.authority.pem()}}))?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    Ok(env)
}

#[test]
fn a_backend_is_reached_only_with_the_right_name_and_ca() -> Result<()> {
    const URI: &str = "spiffe://a.test/app";
    let env = start_env(&["app.test", URI])?;
    env.apply("ConfigMap", "other", json!({"data": {"ca.crt": Authority::new("other")?.pem()}}))?;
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
        env.apply(KIND, "app", policy("app", right.clone()))?;
        env.expect_responses(&[("/", BackendTls.pick("app", "500"))])?;
        env.apply(KIND, "app", policy("app", mistake))?;
        env.expect_output(backend_or_refused, &[("/", "refused")])?;
    }
    env.wait_for_condition(KIND, "app", BackendTls.pick("Accepted True Accepted", "Accepted False Invalid"))?;
    assert_eq!(env.status(KIND, "app")?["ancestors"][0]["ancestorRef"]["name"], "edge");
    Ok(())
}

#[test]
fn a_backend_may_have_any_one_of_the_listed_names_or_the_policy_is_refused() -> Result<()> {
    let env = start_env(&["second.test"])?;
    let listing = |names: [&str; 2]| {
        let names = names.map(|name| json!({"type": "Hostname", "hostname": name}));
        policy("app", merged(ca("ca", "sni.test"), json!({"subjectAltNames": names})))
    };
    env.apply(KIND, "app", listing(["first.test", "second.test"]))?;
    env.wait_for_condition(KIND, "app", "ResolvedRefs True ResolvedRefs")?;
    env.wait_for_condition(KIND, "app", AnySubjectAltName.pick("Accepted True Accepted", "Accepted False Invalid"))?;
    env.expect_responses(&[("/", AnySubjectAltName.pick("app", "500"))])?;
    env.apply(KIND, "app", listing(["first.test", "third.test"]))?;
    env.expect_output(backend_or_refused, &[("/", "refused")])
}

#[test]
fn an_unsupported_policy_blocks_its_backend_for_routes_and_reports_why() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    let _class = env.ingress_class()?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.ingress("app", json!({}), json!({"rules": [ingress_rule("ingress.test", &[("Prefix", "/", "app")])]}))?;
    env.apply("ConfigMap", "ca", json!({"data": {"ca.crt": env.authority.pem()}}))?;
    let widget =
        json!({"hostname": "a.test", "caCertificateRefs": [{"group": "example.com", "kind": "Widget", "name": "ca"}]});
    for (validation, accepted, resolved) in [
        (ca("missing", "a.test"), "NoValidCACertificate", "False InvalidCACertificateRef"),
        (widget, "NoValidCACertificate", "False InvalidKind"),
    ] {
        env.apply(KIND, "app", policy("app", validation))?;
        env.wait_for_condition(KIND, "app", &format!("ResolvedRefs {resolved}"))?;
        env.wait_for_condition(KIND, "app", &format!("Accepted False {accepted}"))?;
        env.expect_responses(&[("/", "500"), ("http://ingress.test/", "app")])?;
    }
    env.delete(KIND, "app")?;
    env.expect_responses(&[("/", "app")])
}

#[test]
fn the_oldest_policy_counts_and_one_for_a_port_beats_one_for_its_service() -> Result<()> {
    let env = start_env(&["app.test"])?;
    env.apply(KIND, "old", policy("app", ca("missing", "app.test")))?;
    env.wait_until_older(KIND, "old")?;
    env.apply(KIND, "a-younger", policy("app", ca("ca", "app.test")))?;
    env.wait_for_condition(KIND, "a-younger", "Accepted False Conflicted")?;
    env.expect_responses(&[("/", "500")])?;

    for (port, expected) in [
        ("absent", "Accepted False TargetNotFound"),
        ("main", BackendTls.pick("Accepted True Accepted", "Accepted False Invalid")),
    ] {
        let mut port_policy = policy("app", ca("ca", "app.test"));
        port_policy["spec"]["targetRefs"][0]["sectionName"] = port.into();
        env.apply(KIND, "port", port_policy)?;
        env.wait_for_condition(KIND, "port", expected)?;
    }
    env.expect_responses(&[("/", BackendTls.pick("app", "500"))])
}

#[test]
fn a_terminated_stream_and_grpc_are_encrypted_again() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Tls)])?;
    let identity = env.authority.issue("app", &["app.test"])?;
    env.service("stream", Backend::tcp("stream", Some(&identity))?, json!({}))?;
    env.service("web", Backend::web("web", Some(&identity))?, json!({}))?;
    env.apply("ConfigMap", "ca", json!({"data": {"ca.crt": env.authority.pem()}}))?;
    env.certificate("tls", "front", &["a.test"])?;
    env.gateway(&[listener("http", "HTTP", 80, ""), secure("tls", "TLS", 443, "a.test")])?;
    env.route_with(
        "TLSRoute",
        "stream",
        json!({"hostnames": ["a.test"], "rules": [{"backendRefs": [backend("stream")]}]}),
    )?;
    env.route_with("GRPCRoute", "web", json!({"rules": [{"backendRefs": [backend("web")]}]}))?;
    for (hostname, stream, web) in [
        ("app.test", BackendTls.pick("stream", "refused"), BackendTls.pick("web", "refused")),
        ("wrong.test", "refused", "refused"),
    ] {
        ["stream", "web"].into_iter().try_for_each(|name| env.apply(KIND, name, policy(name, ca("ca", hostname))))?;
        env.expect_output(backend_or_refused, &[("tls://a.test/", stream), ("grpc://a.test/a.B/C", web)])?;
    }
    Ok(())
}
