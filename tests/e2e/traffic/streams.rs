//! TCPRoute, UDPRoute and TLSRoute.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Https, Tcp, Tls, Udp};
use testbed::{Backend, Protocol};

use super::capability::Capability::{HttpsAndTlsOnOnePort, TcpAndUdpOnOnePort, TlsPassthrough};
use super::env::TrafficEnv;
use super::expect::certificate;
use super::manifests::{listener, merged, section, secure, weighted};

/// Creates Services with UDP backends for `Udp`, and TCP backends otherwise.
fn services(env: &TrafficEnv, protocol: Protocol, names: &[&str]) -> Result<()> {
    names.iter().try_for_each(|name| match protocol {
        Udp => env.service(name, Backend::udp(name)?, json!({"protocol": "UDP"})).map(drop),
        _ => env.service(name, Backend::tcp(name, None)?, json!({})).map(drop),
    })
}

fn a_port_goes_to_its_oldest_route(protocol: Protocol, name: &str) -> Result<()> {
    let env = TrafficEnv::start(&[7001, 7002, 7003, 7004].map(|port| (port, protocol)))?;
    let (kind, url) = (format!("{name}Route"), |port| format!("{}://any.test:{port}", name.to_lowercase()));
    let ports = [("shared", 7001), ("split", 7002), ("broken", 7003), ("idle", 7004)];
    env.gateway(&ports.map(|(section, port)| listener(section, name, port, "")))?;
    services(&env, protocol, &["older", "younger", "unused"])?;

    env.route_with(&kind, "z-older", section("shared", "older"))?;
    env.wait_until_older(&kind, "z-older")?;
    env.route_with(&kind, "a-younger", section("shared", "younger"))?;
    env.route_with(&kind, "broken", section("broken", "missing"))?;
    env.route_with("HTTPRoute", "stray", section("idle", "older"))?;
    env.wait_for_condition(&kind, "broken", "ResolvedRefs False BackendNotFound")?;
    env.wait_for_condition("HTTPRoute", "stray", "Accepted False NotAllowedByListeners")?;
    let rules = json!([{"backendRefs": weighted(&[("older", 3), ("unused", 0), ("younger", 1)])}]);
    env.route_with(&kind, "split", merged(section("split", "older"), json!({"rules": rules})))?;

    env.expect_shares(&url(7002), &[("older", 75), ("younger", 25)])?;
    env.expect_shares(&url(7001), &[("older", 100)])?;
    env.expect_responses(&[(url(7003), "closed"), (url(7004), "closed")])?;
    env.delete(&kind, "z-older")?;
    env.expect_responses(&[(url(7001), "younger")])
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
    let env = TrafficEnv::start(&[(7001, Tcp)])?;
    env.gateway(&[listener("raw", "TCP", 7001, "")])?;
    services(&env, Tcp, &["app"])?;
    env.route_with("TCPRoute", "split", json!({"rules": [{"backendRefs": weighted(&[("missing", 1), ("app", 3)])}]}))?;
    env.expect_shares("tcp://any.test:7001", &[("app", 75), ("closed", 25)])
}

#[test]
fn tcp_and_udp_share_a_port_number_or_both_are_refused() -> Result<()> {
    let env = TrafficEnv::start(&[(53, Tcp), (53, Udp)])?;
    env.gateway(&[listener("tcp", "TCP", 53, ""), listener("udp", "UDP", 53, "")])?;
    for (protocol, kind, name) in [(Tcp, "TCPRoute", "tcp"), (Udp, "UDPRoute", "udp")] {
        services(&env, protocol, &[name])?;
        env.route_with(kind, name, section(name, name))?;
    }
    for name in ["tcp", "udp"] {
        env.wait_for_listener(
            "edge",
            name,
            TcpAndUdpOnOnePort.pick("Accepted True Accepted", "Accepted False ProtocolConflict"),
        )?;
    }
    env.expect_responses(&[
        ("tcp://any.test:53", TcpAndUdpOnOnePort.pick("tcp", "closed")),
        ("udp://any.test:53", TcpAndUdpOnOnePort.pick("udp", "closed")),
    ])
}

#[test]
fn https_and_tls_share_a_port_or_both_are_refused() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    env.services(&["web"])?;
    services(&env, Tls, &["db"])?;
    env.certificate("web", "web", &["web.test"])?;
    env.certificate("db", "db", &["db.test"])?;
    env.gateway(&[secure("web", "HTTPS", 443, "web.test"), secure("db", "TLS", 443, "db.test")])?;
    env.route_with("HTTPRoute", "web", section("web", "web"))?;
    env.route_with("TLSRoute", "db", merged(section("db", "db"), json!({"hostnames": ["db.test"]})))?;
    for name in ["web", "db"] {
        env.wait_for_listener(
            "edge",
            name,
            HttpsAndTlsOnOnePort.pick("Accepted True Accepted", "Accepted False ProtocolConflict"),
        )?;
    }
    env.expect_responses(&[
        ("https://web.test/", HttpsAndTlsOnOnePort.pick("web", "closed")),
        ("tls://db.test", HttpsAndTlsOnOnePort.pick("db", "closed")),
    ])
}

#[test]
fn a_wide_tls_listener_leaves_a_narrower_https_one_its_names() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    env.services(&["web"])?;
    services(&env, Tls, &["db"])?;
    env.certificate("web", "web", &["*.web.a.test"])?;
    env.certificate("db", "db", &["*.a.test"])?;
    env.gateway(&[secure("web", "HTTPS", 443, "*.web.a.test"), secure("db", "TLS", 443, "*.a.test")])?;
    env.route_with("HTTPRoute", "web", section("web", "web"))?;
    env.route_with("TLSRoute", "db", merged(section("db", "db"), json!({"hostnames": ["*.a.test"]})))?;
    env.expect_responses(&[
        ("tls://one.a.test", HttpsAndTlsOnOnePort.pick("db", "closed")),
        ("https://one.web.a.test/", HttpsAndTlsOnOnePort.pick("web", "closed")),
    ])
}

#[test]
fn terminated_tls_is_routed_by_server_name() -> Result<()> {
    let env = TrafficEnv::start(&[(8443, Tls)])?;
    env.certificate("tls", "wildcard", &["*.a.test"])?;
    env.gateway(&[secure("tls", "TLS", 8443, "*.a.test")])?;
    services(&env, Tls, &["rest", "db", "younger"])?;
    let route = |name, service, hostnames: &[&str]| {
        env.route_with("TLSRoute", name, merged(section("tls", service), json!({"hostnames": hostnames})))
    };
    route("rest", "rest", &["*.a.test"])?;
    route("z-older", "db", &["db.a.test", "sql.a.test", "db.b.test"])?;
    env.wait_until_older("TLSRoute", "z-older")?;
    route("a-younger", "younger", &["db.a.test", "new.a.test"])?;
    route("broken", "missing", &["broken.a.test"])?;
    env.expect_responses(&[
        ("tls://db.a.test:8443", "db"),
        ("tls://sql.a.test:8443", "db"),
        ("tls://new.a.test:8443", "younger"),
        ("tls://other.a.test:8443", "rest"),
        ("tls://broken.a.test:8443", "closed"),
        ("tls://db.b.test:8443", "closed"),
        ("tcp://db.a.test:8443", "closed"),
    ])?;
    env.expect_output(certificate, &[("tls://db.a.test:8443", "wildcard")])
}

#[test]
fn tls_is_passed_through_untouched_or_the_listener_is_refused() -> Result<()> {
    let env = TrafficEnv::start(&[(8443, Tls), (7001, Tcp)])?;
    let passthrough = merged(listener("tls", "TLS", 8443, "*.a.test"), json!({"tls": {"mode": "Passthrough"}}));
    env.gateway(&[passthrough, listener("raw", "TCP", 7001, "")])?;
    for name in ["one", "two"] {
        let hostname = format!("{name}.a.test");
        env.service(name, Backend::tcp(name, Some(&env.authority.issue(name, &[&hostname])?))?, json!({}))?;
        env.route_with("TLSRoute", name, merged(section("tls", name), json!({"hostnames": [hostname]})))?;
    }
    env.route_with("TCPRoute", "raw", section("raw", "one"))?;

    env.wait_for_listener(
        "edge",
        "tls",
        TlsPassthrough.pick("Accepted True Accepted", "Accepted False UnsupportedValue"),
    )?;
    env.expect_output(
        |reply| format!("{} {}", reply.answer(), certificate(reply)),
        &[
            ("tls://one.a.test:8443", TlsPassthrough.pick("one one", "closed none")),
            ("tls://two.a.test:8443", TlsPassthrough.pick("two two", "closed none")),
            ("tls://three.a.test:8443", "closed none"),
            // A TCPRoute passes TLS through for a whole port, on either engine.
            ("tls://one.a.test:7001", "one one"),
        ],
    )
}

#[test]
fn a_name_that_no_tls_route_has_gets_no_handshake() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Tls)])?;
    env.service("app", Backend::tcp("app", None)?, json!({}))?;
    env.certificate("tls", "wide", &["*.a.test"])?;
    env.gateway(&[secure("tls", "TLS", 443, "*.a.test")])?;
    env.route_with("TLSRoute", "app", merged(section("tls", "app"), json!({"hostnames": ["one.a.test"]})))?;
    env.expect_responses(&[
        ("tls://one.a.test/", "app"),
        ("https://other.test/", "closed"),
        ("https://two.a.test/", "closed"),
    ])
}
