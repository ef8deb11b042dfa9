//! The certificates of HTTPS listeners and of their clients.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::Https;
use testbed::{Authority, Call};

use super::expect::{certificate, reached};
use super::manifests::{clients_of, merged, prefix, rule, section, secure};
use super::site::Site;

#[test]
fn each_name_gets_its_certificate_and_follows_its_secret() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    site.services(&["app"])?;
    site.certificate("one", "first", &["shop.a.test"])?;
    site.certificate("many", "wildcard", &["*.a.test"])?;
    site.certificate("any", "other", &["b.test", "c.test"])?;
    let hosts = [("one", "shop.a.test"), ("many", "*.a.test"), ("any", "")];
    site.gateway(&hosts.map(|(name, hostname)| secure(name, "HTTPS", 443, hostname)))?;
    site.route("shop", &[rule(prefix("/"), "app")])?;
    let expect = |shop| {
        site.shows(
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
    site.certificate("one", "second", &["shop.a.test"])?;
    expect("second app")?;

    // A key that does not fit spoils only its own listener.
    let mut unfit = site.authority.issue("unfit", &["b.test"])?;
    unfit.key = site.authority.issue("another", &["b.test"])?.key;
    site.api.apply(&unfit.secret(&site.namespace, "any"))?;
    site.listener_says("edge", "any", "ResolvedRefs False InvalidCertificateRef")?;
    site.certificate("one", "third", &["shop.a.test"])?;
    site.shows(certificate, &[("https://shop.a.test/", "third"), ("https://b.test/", "none")])?;
    site.certificate("any", "other", &["b.test", "c.test"])?;
    expect("third app")
}

#[test]
fn only_clients_of_the_named_authority_get_in_whatever_name_they_ask_for() -> Result<()> {
    let site = Site::start(&[(443, Https), (8443, Https)])?;
    let (staff, guests) = (Authority::new("staff")?, Authority::new("guests")?);
    let (employee, guest) = (staff.issue("employee", &[])?, guests.issue("guest", &[])?);
    site.apply("ConfigMap", "staff", json!({"data": {"ca.crt": staff.pem()}}))?;
    site.apply("Secret", "guests", json!({"stringData": {"ca.crt": guests.pem()}}))?;
    for name in ["vault", "lobby", "open"] {
        site.services(&[name])?;
        site.certificate(name, name, &[&format!("{name}.test")])?;
    }
    let for_guests = json!({"validation": {"caCertificateRefs": [{"group": "", "kind": "Secret", "name": "guests"}]}});
    let tls = clients_of(json!({"group": "", "kind": "ConfigMap", "name": "staff"}));
    site.gateway_with(
        "edge",
        json!({
            "tls": merged(tls, json!({"frontend": {"perPort": [{"port": 8443, "tls": for_guests}]}})),
            "listeners": [secure("vault", "HTTPS", 443, "vault.test"), secure("lobby", "HTTPS", 8443, "lobby.test")],
        }),
    )?;
    site.gateway_with("public", json!({"listeners": [secure("open", "HTTPS", 443, "open.test")]}))?;
    site.route_with("HTTPRoute", "vault", section("vault", "vault"))?;
    site.route_with("HTTPRoute", "lobby", section("lobby", "lobby"))?;
    site.route_with("HTTPRoute", "open", merged(section("open", "open"), json!({"parentRefs": [{"name": "public"}]})))?;

    let [vault, lobby] = ["https://vault.test/", "https://lobby.test:8443/"].map(|url| move || Call::from(url));
    site.shows(
        reached,
        &[
            (vault().by(&employee), "vault"),
            (Call::from("h2://vault.test/").by(&employee), "vault"),
            (vault().by(&guest), "refused"),
            (vault(), "refused"),
            (lobby().by(&guest), "lobby"),
            (lobby().by(&employee), "refused"),
            ("https://open.test/".into(), "open"),
            (vault().sni("open.test"), "refused"),
            (Call::from("h2://vault.test/").sni("open.test"), "refused"),
            (Call::from("https://VAULT.test:443/").sni("open.test"), "refused"),
            (Call::from("https://vault.test./").sni("open.test"), "refused"),
            (vault().sni("lobby.test").by(&guest), "refused"),
            (vault().sni("unknown.test"), "refused"),
            (vault().sni("127.0.0.1"), "refused"),
            ("http://vault.test:443/".into(), "refused"),
        ],
    )?;

    site.apply("ConfigMap", "staff", json!({"data": {"ca.crt": guests.pem()}}))?;
    site.shows(reached, &[(vault().by(&guest), "vault"), (vault().by(&employee), "refused")])
}

#[test]
fn a_listener_whose_clients_cannot_be_checked_serves_nobody() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    let client = site.authority.issue("client", &[])?;
    site.services(&["app"])?;
    site.apply("ConfigMap", "ca", json!({"data": {"ca.crt": site.authority.pem()}}))?;
    let hosts = [("one", "a.test"), ("many", "*.b.test"), ("any", "")];
    for (name, covered) in [("one", "a.test"), ("many", "*.b.test"), ("any", "c.test")] {
        site.certificate(name, name, &[covered])?;
    }
    site.gateway_with(
        "edge",
        json!({
            "tls": clients_of(json!({"group": "", "kind": "ConfigMap", "name": "ca"})),
            "listeners": hosts.map(|(name, hostname)| secure(name, "HTTPS", 443, hostname)),
        }),
    )?;
    site.route("shop", &[rule(prefix("/"), "app")])?;

    site.listener_says("edge", "many", "Accepted False UnsupportedValue")?;
    site.listener_says("edge", "any", "Accepted False UnsupportedValue")?;
    let checked = Call::from("https://a.test/").by(&client);
    let unchecked = |url| (Call::from(url), "refused");
    site.shows(reached, &[(checked.clone(), "app"), unchecked("https://x.b.test/"), unchecked("https://c.test/")])?;

    site.delete("ConfigMap", "ca")?;
    site.listener_says("edge", "one", "ResolvedRefs False InvalidCACertificateRef")?;
    site.listener_says("edge", "one", "Accepted False NoValidCACertificate")?;
    site.shows(reached, &[(checked, "refused"), unchecked("https://a.test/")])
}

#[test]
fn a_younger_gateway_cannot_open_a_hostname_that_checks_its_clients() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    let client = site.authority.issue("client", &[])?;
    site.services(&["vault", "open"])?;
    site.apply("ConfigMap", "ca", json!({"data": {"ca.crt": site.authority.pem()}}))?;
    site.certificate("vault", "vault", &["vault.a.test"])?;
    site.certificate("wide", "wide", &["*.a.test", "vault.a.test"])?;
    let (tls, vault) = (
        clients_of(json!({"group": "", "kind": "ConfigMap", "name": "ca"})),
        secure("vault", "HTTPS", 443, "vault.a.test"),
    );
    site.gateway_with("edge", json!({"tls": tls, "listeners": [vault]}))?;
    site.route("vault", &[rule(prefix("/"), "vault")])?;
    site.let_age("Gateway", "edge")?;
    site.gateway_with("a-younger", json!({"listeners": [vault, secure("wide", "HTTPS", 443, "*.a.test")]}))?;
    let spec = json!({"parentRefs": [{"name": "a-younger"}], "rules": [rule(prefix("/open"), "open")]});
    site.route_with("HTTPRoute", "open", spec)?;

    site.listener_says("a-younger", "vault", "Accepted False HostnameConflict")?;
    let vault = || Call::from("https://vault.a.test/");
    site.shows(
        reached,
        &[
            ("https://other.a.test/open".into(), "open"),
            (vault().by(&client), "vault"),
            (Call::from("https://vault.a.test/open").by(&client), "vault"),
            (vault(), "refused"),
            (vault().sni("other.a.test"), "refused"),
        ],
    )
}
