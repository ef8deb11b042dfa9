//! The certificates of HTTPS listeners and of their clients.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::Https;
use testbed::{Authority, Call};

use super::env::TrafficEnv;
use super::expect::{backend_or_refused, certificate};
use super::manifests::{client_validation, merged, prefix, rule, section, secure};

#[test]
fn each_name_gets_its_certificate_and_follows_its_secret() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    env.services(&["app"])?;
    env.certificate("one", "first", &["shop.a.test"])?;
    env.certificate("many", "wildcard", &["*.a.test"])?;
    env.certificate("any", "other", &["b.test", "c.test"])?;
    let hosts = [("one", "shop.a.test"), ("many", "*.a.test"), ("any", "")];
    env.gateway(&hosts.map(|(name, hostname)| secure(name, "HTTPS", 443, hostname)))?;
    env.route("shop", &[rule(prefix("/"), "app")])?;
    let expect = |shop| {
        env.expect_output(
            |reply| format!("{} {}", certificate(reply), reply.answer()),
            &[
                ("https://shop.a.test/", shop),
                ("https://blog.a.test/", "wildcard app"),
                ("https://b.test/", "other app"),
                ("h2://c.test/", "other app"),
            ],
        )
    };
    expect("first app")?;
    env.certificate("one", "second", &["shop.a.test"])?;
    expect("second app")?;

    // A key that does not match its certificate invalidates only the listener that uses it.
    let mut unfit = env.authority.issue("unfit", &["b.test"])?;
    unfit.key = env.authority.issue("another", &["b.test"])?.key;
    env.api.apply(&unfit.secret(&env.namespace, "any"))?;
    env.wait_for_listener("edge", "any", "ResolvedRefs False InvalidCertificateRef")?;
    env.certificate("one", "third", &["shop.a.test"])?;
    env.expect_output(certificate, &[("https://shop.a.test/", "third"), ("https://b.test/", "none")])?;
    env.certificate("any", "other", &["b.test", "c.test"])?;
    expect("third app")
}

#[test]
fn only_clients_of_the_named_authority_get_in_whatever_name_they_ask_for() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https), (8443, Https)])?;
    let (staff, guests) = (Authority::new("staff")?, Authority::new("guests")?);
    let (employee, guest) = (staff.issue("employee", &[])?, guests.issue("guest", &[])?);
    env.apply("ConfigMap", "staff", json!({"data": {"ca.crt": staff.pem()}}))?;
    env.apply("Secret", "guests", json!({"stringData": {"ca.crt": guests.pem()}}))?;
    for name in ["vault", "lobby", "open"] {
        env.services(&[name])?;
        env.certificate(name, name, &[&format!("{name}.test")])?;
    }
    let for_guests = json!({"validation": {"caCertificateRefs": [{"group": "", "kind": "Secret", "name": "guests"}]}});
    let tls = client_validation(json!({"group": "", "kind": "ConfigMap", "name": "staff"}));
    env.gateway_with(
        "edge",
        json!({
            "tls": merged(tls, json!({"frontend": {"perPort": [{"port": 8443, "tls": for_guests}]}})),
            "listeners": [secure("vault", "HTTPS", 443, "vault.test"), secure("lobby", "HTTPS", 8443, "lobby.test")],
        }),
    )?;
    env.gateway_with("public", json!({"listeners": [secure("open", "HTTPS", 443, "open.test")]}))?;
    env.route_with("HTTPRoute", "vault", section("vault", "vault"))?;
    env.route_with("HTTPRoute", "lobby", section("lobby", "lobby"))?;
    env.route_with("HTTPRoute", "open", merged(section("open", "open"), json!({"parentRefs": [{"name": "public"}]})))?;

    let [vault, lobby] = ["https://vault.test/", "https://lobby.test:8443/"].map(|url| move || Call::from(url));
    env.expect_output(
        backend_or_refused,
        &[
            (vault().with_client_cert(&employee), "vault"),
            (Call::from("h2://vault.test/").with_client_cert(&employee), "vault"),
            (vault().with_client_cert(&guest), "refused"),
            (vault(), "refused"),
            (lobby().with_client_cert(&guest), "lobby"),
            (lobby().with_client_cert(&employee), "refused"),
            ("https://open.test/".into(), "open"),
            (vault().sni("open.test"), "refused"),
            (Call::from("h2://vault.test/").sni("open.test"), "refused"),
            (Call::from("https://VAULT.test:443/").sni("open.test"), "refused"),
            (Call::from("https://vault.test./").sni("open.test"), "refused"),
            (vault().sni("lobby.test").with_client_cert(&guest), "refused"),
            (vault().sni("unknown.test"), "refused"),
            (vault().sni("127.0.0.1"), "refused"),
            ("http://vault.test:443/".into(), "refused"),
        ],
    )?;

    env.apply("ConfigMap", "staff", json!({"data": {"ca.crt": guests.pem()}}))?;
    env.expect_output(
        backend_or_refused,
        &[(vault().with_client_cert(&guest), "vault"), (vault().with_client_cert(&employee), "refused")],
    )
}

#[test]
fn a_listener_whose_clients_cannot_be_checked_serves_nobody() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    let client = env.authority.issue("client", &[])?;
    env.services(&["app"])?;
    env.apply("ConfigMap", "ca", json!({"data": {"ca.crt": env.authority.pem()}}))?;
    let hosts = [("one", "a.test"), ("many", "*.b.test"), ("any", "")];
    for (name, covered) in [("one", "a.test"), ("many", "*.b.test"), ("any", "c.test")] {
        env.certificate(name, name, &[covered])?;
    }
    env.gateway_with(
        "edge",
        json!({
            "tls": client_validation(json!({"group": "", "kind": "ConfigMap", "name": "ca"})),
            "listeners": hosts.map(|(name, hostname)| secure(name, "HTTPS", 443, hostname)),
        }),
    )?;
    env.route("shop", &[rule(prefix("/"), "app")])?;

    env.wait_for_listener("edge", "many", "Accepted False UnsupportedValue")?;
    env.wait_for_listener("edge", "any", "Accepted False UnsupportedValue")?;
    let checked = Call::from("https://a.test/").with_client_cert(&client);
    let unchecked = |url| (Call::from(url), "refused");
    env.expect_output(
        backend_or_refused,
        &[(checked.clone(), "app"), unchecked("https://x.b.test/"), unchecked("https://c.test/")],
    )?;

    env.delete("ConfigMap", "ca")?;
    env.wait_for_listener("edge", "one", "ResolvedRefs False InvalidCACertificateRef")?;
    env.wait_for_listener("edge", "one", "Accepted False NoValidCACertificate")?;
    env.expect_output(backend_or_refused, &[(checked, "refused"), unchecked("https://a.test/")])
}

#[test]
fn a_younger_gateway_cannot_open_a_hostname_that_checks_its_clients() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    let client = env.authority.issue("client", &[])?;
    env.services(&["vault", "open"])?;
    env.apply("ConfigMap", "ca", json!({"data": {"ca.crt": env.authority.pem()}}))?;
    env.certificate("vault", "vault", &["vault.a.test"])?;
    env.certificate("wide", "wide", &["*.a.test", "vault.a.test"])?;
    let (tls, vault) = (
        client_validation(json!({"group": "", "kind": "ConfigMap", "name": "ca"})),
        secure("vault", "HTTPS", 443, "vault.a.test"),
    );
    env.gateway_with("edge", json!({"tls": tls, "listeners": [vault]}))?;
    env.route("vault", &[rule(prefix("/"), "vault")])?;
    env.wait_until_older("Gateway", "edge")?;
    env.gateway_with("a-younger", json!({"listeners": [vault, secure("wide", "HTTPS", 443, "*.a.test")]}))?;
    let spec = json!({"parentRefs": [{"name": "a-younger"}], "rules": [rule(prefix("/open"), "open")]});
    env.route_with("HTTPRoute", "open", spec)?;

    env.wait_for_listener("a-younger", "vault", "Accepted False HostnameConflict")?;
    let vault = || Call::from("https://vault.a.test/");
    env.expect_output(
        backend_or_refused,
        &[
            ("https://other.a.test/open".into(), "open"),
            (vault().with_client_cert(&client), "vault"),
            (Call::from("https://vault.a.test/open").with_client_cert(&client), "vault"),
            (vault(), "refused"),
            (vault().sni("other.a.test"), "refused"),
        ],
    )
}
