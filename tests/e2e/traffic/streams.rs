//! TCPRoute, UDPRoute and TLSRoute.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Https, Tcp, Tls, Udp};
use testbed::{Backend, Protocol};

use super::capability::Capability::{HttpsAndTlsOnOnePort, TcpAndUdpOnOnePort, TlsPassthrough};
use super::expect::certificate;
use super::manifests::{listener, merged, section, secure, weighted};
use super::site::Site;

/// Services whose backends speak this protocol, or TCP for TLS.
fn services(site: &Site, protocol: Protocol, names: &[&str]) -> Result<()> {
    names.iter().try_for_each(|name| match protocol {
        Udp => site.service(name, Backend::udp(name)?, json!({"protocol": "UDP"})).map(drop),
        _ => site.service(name, Backend::tcp(name, None)?, json!({})).map(drop),
    })
}

fn a_port_goes_to_its_oldest_route(protocol: Protocol, name: &str) -> Result<()> {
    let site = Site::start(&[7001, 7002, 7003, 7004].map(|port| (port, protocol)))?;
    let (kind, url) = (format!("{name}Route"), |port| format!("{}://any.test:{port}", name.to_lowercase()));
    let ports = [("shared", 7001), ("split", 7002), ("broken", 7003), ("idle", 7004)];
    site.gateway(&ports.map(|(section, port)| listener(section, name, port, "")))?;
    services(&site, protocol, &["older", "younger", "unused"])?;

    site.route_with(&kind, "z-older", section("shared", "older"))?;
    site.let_age(&kind, "z-older")?;
    site.route_with(&kind, "a-younger", section("shared", "younger"))?;
    site.route_with(&kind, "broken", section("broken", "missing"))?;
    site.route_with("HTTPRoute", "stray", section("idle", "older"))?;
    site.says(&kind, "broken", "ResolvedRefs False BackendNotFound")?;
    site.says("HTTPRoute", "stray", "Accepted False NotAllowedByListeners")?;
    let rules = json!([{"backendRefs": weighted(&[("older", 3), ("unused", 0), ("younger", 1)])}]);
    site.route_with(&kind, "split", merged(section("split", "older"), json!({"rules": rules})))?;

    site.shares(&url(7002), &[("older", 75), ("younger", 25)])?;
    site.shares(&url(7001), &[("older", 100)])?;
    site.answers(&[(url(7003), "closed"), (url(7004), "closed")])?;
    site.delete(&kind, "z-older")?;
    site.answers(&[(url(7001), "younger")])
}

#[test]
fn a_tcp_port_goes_to_its_oldest_route_and_is_shared_by_weight() -> Result<()> {
    a_port_goes_to_its_oldest_route(Tcp, "TCP")
}

#[test]
fn a_udp_port_goes_to_its_oldest_route_and_is_shared_by_weight() -> Result<()> {
    a_port_goes_to_its_oldest_route(Udp, "UDP")
}

#[test]
fn a_bad_backends_share_of_connections_is_closed() -> Result<()> {
    let site = Site::start(&[(7001, Tcp)])?;
    site.gateway(&[listener("raw", "TCP", 7001, "")])?;
    services(&site, Tcp, &["app"])?;
    site.route_with("TCPRoute", "split", json!({"rules": [{"backendRefs": weighted(&[("missing", 1), ("app", 3)])}]}))?;
    site.shares("tcp://any.test:7001", &[("app", 75), ("closed", 25)])
}

#[test]
fn tcp_and_udp_share_a_port_number_or_both_are_refused() -> Result<()> {
    let site = Site::start(&[(53, Tcp), (53, Udp)])?;
    site.gateway(&[listener("tcp", "TCP", 53, ""), listener("udp", "UDP", 53, "")])?;
    for (protocol, kind, name) in [(Tcp, "TCPRoute", "tcp"), (Udp, "UDPRoute", "udp")] {
        services(&site, protocol, &[name])?;
        site.route_with(kind, name, section(name, name))?;
    }
    for name in ["tcp", "udp"] {
        site.listener_says(
            "edge",
            name,
            TcpAndUdpOnOnePort.pick("Accepted True Accepted", "Accepted False ProtocolConflict"),
        )?;
    }
    site.answers(&[
        ("tcp://any.test:53", TcpAndUdpOnOnePort.pick("tcp", "closed")),
        ("udp://any.test:53", TcpAndUdpOnOnePort.pick("udp", "closed")),
    ])
}

#[test]
fn https_and_tls_share_a_port_or_both_are_refused() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    site.services(&["web"])?;
    services(&site, Tls, &["db"])?;
    site.certificate("web", "web", &["web.test"])?;
    site.certificate("db", "db", &["db.test"])?;
    site.gateway(&[secure("web", "HTTPS", 443, "web.test"), secure("db", "TLS", 443, "db.test")])?;
    site.route_with("HTTPRoute", "web", section("web", "web"))?;
    site.route_with("TLSRoute", "db", merged(section("db", "db"), json!({"hostnames": ["db.test"]})))?;
    for name in ["web", "db"] {
        site.listener_says(
            "edge",
            name,
            HttpsAndTlsOnOnePort.pick("Accepted True Accepted", "Accepted False ProtocolConflict"),
        )?;
    }
    site.answers(&[
        ("https://web.test/", HttpsAndTlsOnOnePort.pick("web", "closed")),
        ("tls://db.test", HttpsAndTlsOnOnePort.pick("db", "closed")),
    ])
}

#[test]
fn a_wide_tls_listener_leaves_a_narrower_https_one_its_names() -> Result<()> {
    let site = Site::start(&[(443, Https)])?;
    site.services(&["web"])?;
    services(&site, Tls, &["db"])?;
    site.certificate("web", "web", &["*.web.a.test"])?;
    site.certificate("db", "db", &["*.a.test"])?;
    site.gateway(&[secure("web", "HTTPS", 443, "*.web.a.test"), secure("db", "TLS", 443, "*.a.test")])?;
    site.route_with("HTTPRoute", "web", section("web", "web"))?;
    site.route_with("TLSRoute", "db", merged(section("db", "db"), json!({"hostnames": ["*.a.test"]})))?;
    site.answers(&[
        ("tls://one.a.test", HttpsAndTlsOnOnePort.pick("db", "closed")),
        ("https://one.web.a.test/", HttpsAndTlsOnOnePort.pick("web", "closed")),
    ])
}

#[test]
fn terminated_tls_is_routed_by_server_name() -> Result<()> {
    let site = Site::start(&[(8443, Tls)])?;
    site.certificate("tls", "wildcard", &["*.a.test"])?;
    site.gateway(&[secure("tls", "TLS", 8443, "*.a.test")])?;
    services(&site, Tls, &["rest", "db", "younger"])?;
    let route = |name, service, hostnames: &[&str]| {
        site.route_with("TLSRoute", name, merged(section("tls", service), json!({"hostnames": hostnames})))
    };
    route("rest", "rest", &["*.a.test"])?;
    route("z-older", "db", &["db.a.test", "sql.a.test", "db.b.test"])?;
    site.let_age("TLSRoute", "z-older")?;
    route("a-younger", "younger", &["db.a.test", "new.a.test"])?;
    route("broken", "missing", &["broken.a.test"])?;
    site.answers(&[
        ("tls://db.a.test:8443", "db"),
        ("tls://sql.a.test:8443", "db"),
        ("tls://new.a.test:8443", "younger"),
        ("tls://other.a.test:8443", "rest"),
        ("tls://broken.a.test:8443", "closed"),
        ("tls://db.b.test:8443", "closed"),
        ("tcp://db.a.test:8443", "closed"),
    ])?;
    site.shows(certificate, &[("tls://db.a.test:8443", "wildcard")])
}

#[test]
fn tls_is_passed_through_untouched_or_the_listener_is_refused() -> Result<()> {
    let site = Site::start(&[(8443, Tls), (7001, Tcp)])?;
    let passthrough = merged(listener("tls", "TLS", 8443, "*.a.test"), json!({"tls": {"mode": "Passthrough"}}));
    site.gateway(&[passthrough, listener("raw", "TCP", 7001, "")])?;
    for name in ["one", "two"] {
        let hostname = format!("{name}.a.test");
        site.service(name, Backend::tcp(name, Some(&site.authority.issue(name, &[&hostname])?))?, json!({}))?;
        site.route_with("TLSRoute", name, merged(section("tls", name), json!({"hostnames": [hostname]})))?;
    }
    site.route_with("TCPRoute", "raw", section("raw", "one"))?;

    site.listener_says(
        "edge",
        "tls",
        TlsPassthrough.pick("Accepted True Accepted", "Accepted False UnsupportedValue"),
    )?;
    site.shows(
        |reply| format!("{} {}", reply.answer(), certificate(reply)),
        &[
            ("tls://one.a.test:8443", TlsPassthrough.pick("one one", "closed none")),
            ("tls://two.a.test:8443", TlsPassthrough.pick("two two", "closed none")),
            ("tls://three.a.test:8443", "closed none"),
            // A whole port can be passed through on either engine.
            ("tls://one.a.test:7001", "one one"),
        ],
    )
}

#[test]
fn a_name_that_no_tls_route_has_gets_no_handshake() -> Result<()> {
    let site = Site::start(&[(443, Tls)])?;
    site.service("app", Backend::tcp("app", None)?, json!({}))?;
    site.certificate("tls", "wide", &["*.a.test"])?;
    site.gateway(&[secure("tls", "TLS", 443, "*.a.test")])?;
    site.route_with("TLSRoute", "app", merged(section("tls", "app"), json!({"hostnames": ["one.a.test"]})))?;
    site.answers(&[("tls://one.a.test/", "app"), ("https://other.test/", "closed"), ("https://two.a.test/", "closed")])
}
