//! The settings for all of an Envoy's traffic, on one that its user runs.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Envoy, Jaeger, Reply, sum, until_mentions};

use super::serving;
use crate::traffic::TrafficEnv;
use crate::traffic::expect::{returned_headers, sent_headers};
use crate::{binary, shared_cluster};

fn configure(env: &TrafficEnv, external: Value) -> Result<()> {
    env.api.patch(&env.at("DataPlane", "edge"), &json!({"spec": {"external": external}})).map(drop)
}

/// Sends `text` on a new connection, and returns all that comes back before it is closed.
fn exchange(env: &TrafficEnv, text: &str) -> Result<String> {
    let (mut stream, mut answer) = (TcpStream::connect(env.proxy.address(80)?)?, String::new());
    stream.set_read_timeout(Some(std::time::Duration::from_secs(3)))?;
    stream.write_all(text.as_bytes())?;
    stream.read_to_string(&mut answer)?;
    Ok(answer)
}

#[test]
fn limits_and_compression_are_applied_and_a_mistake_is_named() -> Result<()> {
    let env = serving()?;
    let large = format!("/ | x-large: {}", "a".repeat(4000));
    env.expect_responses(&[(&*large, "app"), ("/ | x-delay: 1200", "app")])?;
    let traffic = json!({"maxRequestHeadersKiB": 2, "idleStreamTimeout": "700ms", "requestHeadersTimeout": "300ms", "compression": true});
    configure(&env, json!({"traffic": traffic}))?;
    env.expect_responses(&[(&*large, "431"), ("/ | x-delay: 1200", "504")])?;
    until_mentions("a client that stalls", "408", || exchange(&env, "GET / HTTP/1.1\r\nhost: a"))?;
    let zipped = "/ | accept-encoding: gzip | x-reply-content-type: application/json";
    env.expect_output(returned_headers(&["content-encoding"]), &[(zipped, "gzip"), ("/", "-")])?;

    configure(&env, json!({"traffic": {"idleStreamTimeout": "soon"}}))?;
    env.wait_for_condition("DataPlane", "edge", "Accepted False InvalidSpec")?;
    env.expect_responses(&[(&*large, "431"), ("/ | x-delay: 1200", "app")])
}

#[test]
fn ipv6_http_1_0_and_an_offer_to_upgrade_to_tls_are_served() -> Result<()> {
    let env = serving()?;
    let mut envoy = Envoy::start(binary(), shared_cluster()?, [&env.namespace, "edge"], &["--listen-address=::1"])?;
    envoy.wait_until_ready()?;
    let (mut stream, mut answer) = (TcpStream::connect(("::1", env.proxy.port(80)))?, String::new());
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    stream.read_to_string(&mut answer)?;
    assert!(answer.starts_with("HTTP/1.0 200") && answer.contains(r#""x-forwarded-for":"::1""#), "{answer}");
    env.expect_responses(&[("/ | connection: upgrade | upgrade: TLS/1.2", "app")])
}

#[test]
fn only_a_trusted_proxy_may_name_the_client() -> Result<()> {
    let env = serving()?;
    let claim = "/ | x-forwarded-for: 192.0.2.7 | x-forwarded-proto: https | x-real-ip: 192.0.2.8 | x-forwarded-host: evil.test";
    let seen = sent_headers(&["x-forwarded-for", "x-real-ip", "x-forwarded-proto", "x-forwarded-host"]);
    env.expect_output(&seen, &[(claim, "127.0.0.1 127.0.0.1 http any.test")])?;
    configure(&env, json!({"trustedProxies": ["127.0.0.0/8"]}))?;
    env.expect_output(&seen, &[(claim, "192.0.2.7,127.0.0.1 192.0.2.7 https evil.test")])?;

    let proxied = "PROXY TCP4 192.0.2.9 192.0.2.1 1234 80\r\nGET / HTTP/1.0\r\n\r\n";
    for (trusted, client) in [("127.0.0.1", "192.0.2.9"), ("10.0.0.0/8", "127.0.0.1")] {
        configure(&env, json!({"trustedProxies": [trusted], "proxyProtocol": true}))?;
        for header in ["x-forwarded-for", "x-real-ip"] {
            until_mentions("the client", &format!(r#""{header}":"{client}""#), || exchange(&env, proxied))?;
        }
        env.expect_output(&seen, &[(claim, "127.0.0.1 127.0.0.1 http any.test")])?;
    }
    Ok(())
}

#[test]
fn logs_metrics_and_traces_name_the_route() -> Result<()> {
    let (env, jaeger) = (serving()?, Jaeger::start()?);
    let (route, backend) = (format!("HTTPRoute/{}/app", env.namespace), format!("{}/app/80", env.namespace));
    let metrics = env.proxy.envoy()?.metrics()?;
    assert!(sum(&metrics, "envoy_vhost_route_upstream_rq_total", &route) > 0.0, "{metrics}");
    assert!(sum(&metrics, "envoy_cluster_upstream_rq_total", &backend) > 0.0, "{metrics}");

    let port: u16 = jaeger.collector.url().rsplit(':').next().unwrap_or_default().parse()?;
    configure(&env, json!({"accessLogs": true, "traffic": {"tracing": {"host": "127.0.0.1", "port": port}}}))?;
    let send = || env.proxy.send(&"/cart?token=secret".into()).map(|reply: Reply| reply.answer());
    until_mentions("the access log", &format!(r#""route":"{route}""#), || send().map(|_| env.proxy.log_tail()))?;
    assert!(env.proxy.log_tail().contains(r#""path":"/cart""#) && !env.proxy.log_tail().contains("secret"));
    let spans = || Ok(jaeger.0(&format!("/api/traces?service={}/edge", env.namespace))?.to_string());
    until_mentions("a span", &format!(r#""operationName":"GET {route}""#), || send().and_then(|_| spans()))?;
    assert!(spans()?.contains("/cart") && !spans()?.contains("secret"));

    configure(&env, json!({"traffic": {"accessLogFields": {"verb": "%REQ(:METHOD)%"}}}))?;
    until_mentions("the chosen fields", r#"{"verb":"GET"}"#, || send().map(|_| env.proxy.log_tail()))
}
