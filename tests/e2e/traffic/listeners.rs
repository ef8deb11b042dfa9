//! A route is served only on the listeners that it attaches to.

use anyhow::Result;
use serde_json::json;
use testbed::Call;
use testbed::Protocol::{Http, Https};

use super::capability::Capability::MisdirectedRequests;
use super::env::TrafficEnv;
use super::manifests::{listener, merged, prefix, rule, section, secure};

#[test]
fn a_request_is_served_only_by_the_most_specific_listener_for_its_host() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http)])?;
    let hosts =
        [("any", ""), ("wide", "*.a.test"), ("narrow", "*.b.a.test"), ("one", "c.b.a.test"), ("idle", "d.test")];
    env.gateway(&hosts.map(|(name, hostname)| listener(name, "HTTP", 80, hostname)))?;
    let routed = ["any", "wide", "narrow", "one"];
    env.services(&routed)?;

    let mut table = Vec::new();
    for (host, owner) in ["z.test", "z.a.test", "z.b.a.test", "c.b.a.test", "d.test"].into_iter().zip(hosts) {
        table.extend(routed.map(|name| (format!("http://{host}/{name}"), if name == owner.0 { name } else { "404" })));
    }
    // A route does not get another listener's requests even if it names that listener's hostnames.
    for hostnames in [json!(null), json!(["z.test", "*.a.test", "*.b.a.test", "c.b.a.test", "d.test"])] {
        let version = if hostnames.is_null() { "/unnamed" } else { "/named" };
        for name in routed {
            let rules = [format!("/{name}"), format!("{version}/{name}")].map(|path| rule(prefix(&path), name));
            env.route_with(
                "HTTPRoute",
                name,
                merged(section(name, name), json!({"hostnames": hostnames, "rules": rules})),
            )?;
        }
        let current = ["z.test", "z.a.test", "z.b.a.test", "c.b.a.test"].into_iter().zip(routed);
        env.expect_responses(
            &current.map(|(host, name)| (format!("http://{host}{version}/{name}"), name)).collect::<Vec<_>>(),
        )?;
        env.expect_responses(&table)?;
    }
    Ok(())
}

#[test]
fn a_route_is_served_only_on_the_ports_and_schemes_that_it_attaches_to() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (8080, Http), (8081, Http), (443, Https)])?;
    env.services(&["app"])?;
    env.certificate("tls", "a", &["a.test"])?;
    env.gateway(&[
        listener("web", "HTTP", 80, ""),
        listener("alt", "HTTP", 8080, ""),
        secure("tls", "HTTPS", 443, ""),
    ])?;
    env.gateway_with("other", json!({"listeners": [listener("web", "HTTP", 8081, "")]}))?;

    let origins = ["http://a.test", "http://a.test:8080", "https://a.test", "h2://a.test", "http://a.test:8081"];
    let mut table = Vec::new();
    for (name, parent, answers) in [
        ("all", json!({"name": "edge"}), ["app", "app", "app", "app", "404"]),
        ("plain", json!({"name": "edge", "sectionName": "web"}), ["app", "404", "404", "404", "404"]),
        ("port", json!({"name": "edge", "port": 8080}), ["404", "app", "404", "404", "404"]),
        ("secure", json!({"name": "edge", "sectionName": "tls"}), ["404", "404", "app", "app", "404"]),
        ("other", json!({"name": "other"}), ["404", "404", "404", "404", "app"]),
        ("neither", json!({"name": "edge", "sectionName": "web", "port": 8080}), ["404"; 5]),
    ] {
        let rules = [rule(prefix(&format!("/{name}")), "app")];
        env.route_with("HTTPRoute", name, json!({"parentRefs": [parent], "rules": rules}))?;
        table.extend(origins.map(|origin| format!("{origin}/{name}")).into_iter().zip(answers));
    }
    env.wait_for_condition("HTTPRoute", "neither", "Accepted False NoMatchingParent")?;
    env.expect_responses(&table)
}

#[test]
fn a_younger_gateway_cannot_take_a_port_for_another_protocol() -> Result<()> {
    let env = TrafficEnv::http(&["app", "takeover"])?;
    env.route("shop", &[rule(prefix("/"), "app")])?;
    env.wait_until_older("Gateway", "edge")?;
    env.gateway_with("a-younger", json!({"listeners": [listener("raw", "TCP", 80, "")]}))?;
    env.route_with(
        "TCPRoute",
        "raw",
        merged(section("raw", "takeover"), json!({"parentRefs": [{"name": "a-younger"}]})),
    )?;

    env.wait_for_listener("a-younger", "raw", "Accepted False PortUnavailable")?;
    env.wait_for_listener("edge", "http", "Accepted True Accepted")?;
    env.route("later", &[rule(prefix("/later"), "takeover")])?;
    env.expect_responses(&[("/", "app"), ("/later", "takeover")])
}

#[test]
fn a_request_on_another_listeners_connection_is_sent_back_or_served_by_its_own_listener() -> Result<()> {
    let env = TrafficEnv::start(&[(443, Https)])?;
    let hosts = [("one", "one.a.test"), ("many", "*.a.test"), ("other", "b.test")];
    env.gateway(&hosts.map(|(name, hostname)| secure(name, "HTTPS", 443, hostname)))?;
    for (name, hostname) in hosts {
        env.services(&[name])?;
        env.certificate(name, name, &[hostname])?;
        env.route_with("HTTPRoute", name, section(name, name))?;
    }
    let call = |host, sni| Call::from(format!("h2://{host}/")).sni(sni);
    env.expect_responses(&[
        (call("x.a.test", "y.a.test"), "many"),
        (call("one.a.test", "y.a.test"), MisdirectedRequests.pick("421", "one")),
        (call("x.a.test", "one.a.test"), MisdirectedRequests.pick("421", "many")),
        (call("b.test", "one.a.test"), MisdirectedRequests.pick("421", "other")),
        (call("c.test", "one.a.test"), "404"),
    ])
}
