//! A host gets the certificate that it names, whole, or its owner is told why not.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Https, Tls};
use testbed::{Backend, Call, Reply, until_mentions};

use super::capability::Capability::CertificatePerHostname;
use super::expect::certificate;
use super::manifests::{ingress_rule, merged, prefix, rule, section, secure};
use super::site::Site;

#[test]
fn a_listener_keeps_its_certificate_beside_one_that_also_lists_its_hostname() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    site.services(&["app"])?;
    site.certificate("www", "own", &["www.test"])?;
    site.certificate("blog", "wider", &["blog.test", "www.test"])?;
    site.gateway(&[secure("blog", "HTTPS", 443, "blog.test"), secure("www", "HTTPS", 443, "www.test")])?;
    // Traefik 3.7.1 would pick anew at each push.
    for push in 0..8 {
        let path = format!("/{push}");
        site.route("app", &[rule(prefix(&path), "app")])?;
        site.answers(&[(format!("https://www.test{path}"), "app")])?;
        assert_eq!(certificate(&site.proxy.send(&"https://www.test/".into())?), "own");
    }
    if CertificatePerHostname.is_supported() {
        site.shows(certificate, &[("https://blog.test/", "wider")])
    } else {
        site.listener_says("edge", "blog", "ResolvedRefs False InvalidCertificateRef")
    }
}

#[test]
fn an_expired_copy_gives_way_to_the_renewed_one_and_alone_is_served_with_a_warning() -> Result<()> {
    let site = Site::for_ingresses(&["app"])?;
    site.api.apply(&site.authority.issue_expired("expired", &["*.a.test"])?.secret(&site.namespace, "forgotten"))?;
    site.certificate("live", "renewed", &["*.a.test"])?;
    let serve = |name: &str| {
        let host = format!("{name}.a.test");
        let spec = json!({"tls": [{"hosts": [host], "secretName": name}], "rules": [ingress_rule(&host, &[("Prefix", "/", "app")])]});
        site.ingress(name, json!({}), spec)
    };
    serve("forgotten")?;
    site.shows(certificate, &[("https://forgotten.a.test/", "expired")])?;
    site.has_event("forgotten", "expired")?;

    site.let_age("Ingress", "forgotten")?;
    serve("live")?;
    site.shows(certificate, &[("https://live.a.test/", "renewed")])
}

#[test]
fn a_chain_is_served_whole_however_its_files_were_joined() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    site.services(&["app"])?;
    site.gateway(&[secure("tls", "HTTPS", 443, "a.test")])?;
    site.route("app", &[rule(prefix("/"), "app")])?;
    let serve = |name, join: &dyn Fn(&str, &str) -> String| {
        let mut identity = site.authority.issue(name, &["a.test"])?;
        identity.certificate = join(&identity.certificate, &site.authority.pem());
        site.api.apply(&identity.secret(&site.namespace, "tls")).map(drop)
    };
    let chain = |reply: &Reply| format!("{} {}", certificate(reply), reply.chain_length);

    serve("glued", &|leaf, issuer| format!("{}{issuer}", leaf.trim_end()))?;
    site.shows(chain, &[("https://a.test/", "glued 2")])?;
    serve("windows", &|leaf, issuer| format!("\u{feff}{leaf}{issuer}").replace('\n', "\r\n"))?;
    site.shows(chain, &[("https://a.test/", "windows 2")])?;
    serve("damaged", &|leaf, issuer| format!("{leaf}{}", issuer.replacen("MI", "!!", 1)))?;
    site.listener_says("edge", "tls", "ResolvedRefs False InvalidCertificateRef")
}

#[test]
fn a_certificate_for_other_names_is_served_with_a_warning_where_the_engine_can() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    site.certificate("tls", "other", &["other.test"])?;
    site.gateway(&[secure("tls", "HTTPS", 443, "a.test")])?;
    site.has_event("edge", "a.test")?;
    if CertificatePerHostname.is_supported() {
        site.shows(certificate, &[("https://a.test/", "other")])
    } else {
        site.listener_says("edge", "tls", "ResolvedRefs False InvalidCertificateRef")
    }
}

#[test]
fn a_listener_says_that_its_second_type_of_key_is_not_used() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    site.certificate("ecdsa", "ecdsa", &["a.test"])?;
    site.api.apply(&site.authority.issue_ed25519("edwards", &["a.test"])?.secret(&site.namespace, "edwards"))?;
    let both = json!({"tls": {"certificateRefs": [{"name": "ecdsa"}, {"name": "edwards"}]}});
    site.gateway(&[merged(secure("pair", "HTTPS", 443, "a.test"), both)])?;
    site.listener_says("edge", "pair", "Programmed True Programmed")?;
    until_mentions("the listener", "edwards", || Ok(site.status("Gateway", "edge")?.to_string()))
}

#[test]
fn a_terminated_stream_agrees_on_no_protocol_of_its_own() -> Result<()> {
    let site = Site::start(&[(5432, Tls)])?;
    site.certificate("db", "db", &["db.test"])?;
    site.service("db", Backend::tcp("db", None)?, json!({}))?;
    site.gateway(&[secure("db", "TLS", 5432, "db.test")])?;
    site.route_with("TLSRoute", "db", merged(section("db", "db"), json!({"hostnames": ["db.test"]})))?;
    let calls = ["postgresql", "h2"].map(|protocol| (Call::from("tls://db.test:5432").offering(protocol), "db None"));
    site.shows(|reply| format!("{} {:?}", reply.answer(), reply.negotiated), &calls)
}
