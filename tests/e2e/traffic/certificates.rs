//! A host gets the whole certificate chain that it names, or a condition or Event says why not.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Https, Tls};
use testbed::{Backend, Call, Reply, until_mentions};

use super::capability::Capability::CertificatePerHostname;
use super::env::TrafficEnv;
use super::expect::certificate;
use super::manifests::{ingress_rule, merged, prefix, rule, section, secure};

#[test]
fn a_listener_keeps_its_certificate_beside_one_that_also_lists_its_hostname() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    env.services(&["app"])?;
    env.certificate("www", "own", &["www.test"])?;
    env.certificate("blog", "wider", &["blog.test", "www.test"])?;
    env.gateway(&[secure("blog", "HTTPS", 443, "blog.test"), secure("www", "HTTPS", 443, "www.test")])?;
    // Traefik 3.7.1 may pick another of two matching certificates at each push, so check after several pushes.
    for push in 0..8 {
        let path = format!("/{push}");
        env.route("app", &[rule(prefix(&path), "app")])?;
        env.expect_responses(&[(format!("https://www.test{path}"), "app")])?;
        assert_eq!(certificate(&env.proxy.send(&"https://www.test/".into())?), "own");
    }
    if CertificatePerHostname.is_supported() {
        env.expect_output(certificate, &[("https://blog.test/", "wider")])
    } else {
        env.wait_for_listener("edge", "blog", "ResolvedRefs False InvalidCertificateRef")
    }
}

#[test]
fn an_expired_copy_gives_way_to_the_renewed_one_and_alone_is_served_with_a_warning() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app"])?;
    env.api.apply(&env.authority.issue_expired("expired", &["*.a.test"])?.secret(&env.namespace, "forgotten"))?;
    env.certificate("live", "renewed", &["*.a.test"])?;
    let serve = |name: &str| {
        let host = format!("{name}.a.test");
        let spec = json!({"tls": [{"hosts": [host], "secretName": name}], "rules": [ingress_rule(&host, &[("Prefix", "/", "app")])]});
        env.ingress(name, json!({}), spec)
    };
    serve("forgotten")?;
    env.expect_output(certificate, &[("https://forgotten.a.test/", "expired")])?;
    env.wait_for_event("forgotten", "expired")?;

    env.wait_until_older("Ingress", "forgotten")?;
    serve("live")?;
    env.expect_output(certificate, &[("https://live.a.test/", "renewed")])
}

#[test]
fn a_chain_is_served_whole_however_its_files_were_joined() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    env.services(&["app"])?;
    env.gateway(&[secure("tls", "HTTPS", 443, "a.test")])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    let serve = |name, join: &dyn Fn(&str, &str) -> String| {
        let mut identity = env.authority.issue(name, &["a.test"])?;
        identity.certificate = join(&identity.certificate, &env.authority.pem());
        env.api.apply(&identity.secret(&env.namespace, "tls")).map(drop)
    };
    let chain = |reply: &Reply| format!("{} {}", certificate(reply), reply.chain_length);

    serve("glued", &|leaf, issuer| format!("{}{issuer}", leaf.trim_end()))?;
    env.expect_output(chain, &[("https://a.test/", "glued 2")])?;
    serve("windows", &|leaf, issuer| format!("\u{feff}{leaf}{issuer}").replace('\n', "\r\n"))?;
    env.expect_output(chain, &[("https://a.test/", "windows 2")])?;
    serve("damaged", &|leaf, issuer| format!("{leaf}{}", issuer.replacen("MI", "!!", 1)))?;
    env.wait_for_listener("edge", "tls", "ResolvedRefs False InvalidCertificateRef")
}

#[test]
fn a_certificate_for_other_names_is_served_with_a_warning_where_the_engine_can() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    env.certificate("tls", "other", &["other.test"])?;
    env.gateway(&[secure("tls", "HTTPS", 443, "a.test")])?;
    env.wait_for_event("edge", "a.test")?;
    if CertificatePerHostname.is_supported() {
        env.expect_output(certificate, &[("https://a.test/", "other")])
    } else {
        env.wait_for_listener("edge", "tls", "ResolvedRefs False InvalidCertificateRef")
    }
}

#[test]
fn a_listener_says_that_its_second_type_of_key_is_not_used() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    env.certificate("ecdsa", "ecdsa", &["a.test"])?;
    env.api.apply(&env.authority.issue_ed25519("edwards", &["a.test"])?.secret(&env.namespace, "edwards"))?;
    let both = json!({"tls": {"certificateRefs": [{"name": "ecdsa"}, {"name": "edwards"}]}});
    env.gateway(&[merged(secure("pair", "HTTPS", 443, "a.test"), both)])?;
    env.wait_for_listener("edge", "pair", "Programmed True Programmed")?;
    until_mentions("the listener", "edwards", || Ok(env.status("Gateway", "edge")?.to_string()))
}

#[test]
fn a_terminated_stream_agrees_on_no_protocol_of_its_own() -> Result<()> {
    let env = TrafficEnv::start(&[(5432, Tls)])?;
    env.certificate("db", "db", &["db.test"])?;
    env.service("db", Backend::tcp("db", None)?, json!({}))?;
    env.gateway(&[secure("db", "TLS", 5432, "db.test")])?;
    env.route_with("TLSRoute", "db", merged(section("db", "db"), json!({"hostnames": ["db.test"]})))?;
    let calls = ["postgresql", "h2"].map(|protocol| (Call::from("tls://db.test:5432").with_alpn(protocol), "db None"));
    env.expect_output(|reply| format!("{} {:?}", reply.answer(), reply.negotiated), &calls)
}
