//! `clients` goes by the true address of the client.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Tcp, Tls, Udp};
use testbed::{Backend, until_mentions};

use super::env::{OFFICE, only_office};
use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::AllPolicies;
use crate::traffic::managed;
use crate::traffic::manifests::{listener, prefix, rule, section, secure, whole_host};

#[test]
fn a_denied_address_is_refused_even_if_it_is_allowed_and_no_header_names_another() -> Result<()> {
    let env = TrafficEnv::http(&[])?;
    env.service("app", Backend::web("app", None)?, json!({"appProtocol": "kubernetes.io/ws"}))?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.enforce("office", "HTTPRoute/app", json!({"clients": {"allow": [OFFICE, "::1"], "deny": ["127.0.7.13"]}}))?;
    env.check_responses(&[
        ("/ from 127.0.7.1", "app"),
        ("/ from 127.0.7.13", "403"),
        ("/ from 127.0.8.1", "403"),
        ("/ | x-forwarded-for: 127.0.7.1 | x-real-ip: 127.0.7.1 | forwarded: for=127.0.7.1", "403"),
        ("/ from 127.0.7.13 | x-forwarded-for: 127.0.7.1", "403"),
        ("ws://any.test/", "403"),
        ("ws://any.test/ from 127.0.7.1", "app"),
    ])?;
    env.enforce("office", "HTTPRoute/app", json!({"clients": {"deny": [OFFICE]}}))?;
    env.check_responses(&[("/ from 127.0.7.1", "403"), ("/ from 127.0.8.1", "app")])?;
    env.enforce("office", "HTTPRoute/app", json!({"clients": {"allow": []}}))?;
    env.check_responses(&[("/ from 127.0.7.1", "403"), ("/ from 127.0.8.1", "403")])?;
    env.delete("RoutePolicy", "office")?;
    env.expect_responses(&[("/", "app")])
}

#[test]
fn a_forwarded_address_counts_only_from_a_trusted_proxy() -> Result<()> {
    let env = managed::serving(json!({"trustedProxies": ["127.0.9.0/24"]}), managed::plain())?;
    let policy = json!({"clients": {"allow": ["192.0.2.0/24", "2001:db8::/32"], "deny": ["2001:db8:bad::/48"]}});
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", policy, "http://a.test:8080/")? {
        return Ok(());
    }
    let cases = [
        ("127.0.9.1", "192.0.2.7", "app"),
        ("127.0.9.1", "2001:db8::7", "app"),
        ("127.0.9.1", "2001:db8:bad::7", "403"),
        ("127.0.9.1", "192.0.2.7, 127.0.9.2", "app"),
        ("127.0.9.1", "192.0.2.7, 198.51.100.1", "403"),
        ("127.0.8.1", "192.0.2.7", "403"),
    ];
    let call = |proxy, client| format!("http://a.test:8080/ from {proxy} | x-forwarded-for: {client}");
    env.check_responses(&cases.map(|(proxy, client, answer)| (call(proxy, client), answer)))
}

#[test]
fn the_proxy_protocol_names_the_client_only_from_a_trusted_proxy() -> Result<()> {
    let env = managed::serving(json!({"trustedProxies": ["127.0.9.0/24"], "proxyProtocol": true}), managed::plain())?;
    let policy = json!({"clients": {"allow": ["192.0.2.0/24", "2001:db8::/32"], "deny": ["2001:db8:bad::/48"]}});
    env.enforce("partners", "Gateway/edge", policy)?;
    let cases = [
        ("127.0.9.1 for 192.0.2.7", "app"),
        ("127.0.9.1 for 2001:db8::7", "app"),
        ("127.0.9.1 for 2001:db8:bad::7", "403"),
        ("127.0.9.1 for 198.51.100.1 | x-forwarded-for: 192.0.2.7", "403"),
        ("127.0.8.1 for 192.0.2.7", "403"),
    ];
    env.check_responses(&cases.map(|(source, answer)| (format!("http://a.test:8080/ from {source}"), answer)))
}

#[test]
fn tcp_and_tls_connections_are_refused_and_udp_is_closed() -> Result<()> {
    let env = TrafficEnv::start(&[(7001, Tcp), (7002, Tls), (7003, Udp)])?;
    env.certificate("tls", "a", &["a.test"])?;
    env.gateway(&[
        listener("tcp", "TCP", 7001, ""),
        secure("tls", "TLS", 7002, "a.test"),
        listener("udp", "UDP", 7003, ""),
    ])?;
    env.service("db", Backend::tcp("db", None)?, json!({}))?;
    env.service("dns", Backend::udp("dns")?, json!({"protocol": "UDP"}))?;
    env.route_with("TCPRoute", "tcp", section("tcp", "db"))?;
    env.route_with("TLSRoute", "tls", crate::merged(section("tls", "db"), json!({"hostnames": ["a.test"]})))?;
    env.route_with("UDPRoute", "udp", section("udp", "dns"))?;
    env.expect_responses(&[("tcp://a.test:7001", "db"), ("tls://a.test:7002", "db"), ("udp://a.test:7003", "dns")])?;

    env.enforce("tcp", "TCPRoute/tcp", only_office())?;
    env.enforce("tls", "TLSRoute/tls", json!({"clients": {"deny": ["127.0.0.1"]}}))?;
    env.check_responses(&[
        ("tcp://a.test:7001", "closed"),
        ("tcp://a.test:7001 from 127.0.7.1", "db"),
        ("tls://a.test:7002", "closed"),
        ("tls://a.test:7002 from 127.0.8.1", "db"),
    ])?;

    env.enforce("all", "Gateway/edge", only_office())?;
    env.check_responses(&[
        ("tls://a.test:7002 from 127.0.8.1", "closed"),
        ("tls://a.test:7002 from 127.0.7.1", "db"),
        ("udp://a.test:7003", "closed"),
    ])?;
    until_mentions("the route", "cannot be applied to UDP", || Ok(env.status("UDPRoute", "udp")?.to_string()))
}

#[test]
fn an_ingress_takes_a_policy_or_the_annotations_of_apisix() -> Result<()> {
    let env = TrafficEnv::for_ingresses(&["app"])?;
    env.ingress("guarded", json!({}), whole_host("guarded"))?;
    env.ingress("open", json!({}), whole_host("open"))?;
    let annotations = json!({
        "k8s.apisix.apache.org/allowlist-source-range": OFFICE,
        "k8s.apisix.apache.org/blocklist-source-range": "127.0.7.13",
    });
    env.ingress("annotated", annotations, whole_host("annotated"))?;
    env.enforce("office", "Ingress/guarded", only_office())?;
    env.expect_responses(&[
        ("http://guarded.test/", "403"),
        ("http://guarded.test/ from 127.0.7.13", "app"),
        ("http://open.test/", "app"),
        ("http://annotated.test/", "403"),
        ("http://annotated.test/ from 127.0.7.1", "app"),
        ("http://annotated.test/ from 127.0.7.13", "403"),
    ])
}
