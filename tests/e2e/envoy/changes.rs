//! Changes reach Envoy without a failed request or a closed connection.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Https, Tcp};
use testbed::{Backend, Envoy, Jaeger, eventually, sum, until};

use super::{move_app, serving, serving_in, start, under_load};
use crate::traffic::expect::certificate;
use crate::traffic::manifests::{cors, filtered, listener, prefix, rule, section, secure};
use crate::{binary, exclusive_cluster, launch, shared_cluster};

#[test]
fn new_backends_certificates_and_filters_fail_no_request_and_drain_no_connection() -> Result<()> {
    let env = start(&[(443, Https)])?;
    env.services(&["app"])?;
    env.certificate("tls", "first", &["*.a.test"])?;
    env.gateway(&[secure("tls", "HTTPS", 443, "*.a.test")])?;
    env.route("shop", &[rule(prefix("/"), "app")])?;
    env.expect_responses(&[("https://shop.a.test/", "app")])?;
    let listener_updates = || {
        let metrics = env.proxy.envoy()?.metrics()?;
        anyhow::Ok(
            ["added", "modified", "removed"]
                .map(|how| sum(&metrics, &format!("envoy_listener_manager_listener_{how}"), "")),
        )
    };
    let before = listener_updates()?;
    assert!(before[0] > 0.0);

    under_load(&env.proxy, "https://shop.a.test/", || {
        for name in (0..12).map(|number| format!("v{number}")) {
            env.services(&[&name])?;
            env.certificate("tls", &name, &["*.a.test", &format!("{name}.a.test")])?;
            let with_cors = filtered(&format!("/{name}"), &[cors(json!({"allowOrigins": ["https://b.test"]}))]);
            env.route("shop", &[rule(prefix("/"), &name), with_cors])?;
            env.route_with(
                "HTTPRoute",
                &name,
                json!({"hostnames": [format!("{name}.a.test")], "rules": [rule(prefix("/"), "app")]}),
            )?;
            let view = |reply: &_| format!("{} {}", certificate(reply), reply.answer());
            env.expect_output(view, &[("https://shop.a.test/", &format!("{name} {name}"))])?;
        }
        Ok(())
    })?;
    assert_eq!(listener_updates()?, before);
    Ok(())
}

#[test]
fn a_connection_is_drained_when_its_host_gets_a_listener_of_its_own() -> Result<()> {
    let env = start(&[(443, Https)])?;
    env.services(&["app"])?;
    ["wide", "own"].into_iter().try_for_each(|name| env.certificate(name, name, &["*.a.test"]))?;
    env.gateway(&[secure("wide", "HTTPS", 443, "*.a.test")])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.expect_responses(&[("https://shop.a.test/", "app")])?;
    let client = reqwest::blocking::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
    let client = client.resolve("shop.a.test", env.proxy.address(443)?).build()?;
    let status = || Ok(client.get(format!("https://shop.a.test:{}/", env.proxy.port(443))).send()?.status());
    until("the first connection", 200, status)?;

    env.gateway(&[secure("wide", "HTTPS", 443, "*.a.test"), secure("own", "HTTPS", 443, "shop.a.test")])?;
    env.expect_output(certificate, &[("https://shop.a.test/", "own")])?;
    until("another connection", 200, status)
}

#[test]
fn a_stream_outlives_an_edit_of_its_route() -> Result<()> {
    let env = start(&[(7001, Tcp)])?;
    env.gateway(&[listener("raw", "TCP", 7001, "")])?;
    ["old", "new"]
        .into_iter()
        .try_for_each(|name| env.service(name, Backend::tcp(name, None)?, json!({})).map(drop))?;
    env.route_with("TCPRoute", "db", section("raw", "old"))?;
    env.expect_responses(&[("tcp://any.test:7001", "old")])?;
    let cluster = format!("tcp-{}", env.proxy.port(7001));
    let connections = || Ok(sum(&env.proxy.envoy()?.metrics()?, "envoy_cluster_upstream_cx_active", &cluster));
    until("the probes' connections to end", 0.0, connections)?;
    let mut stream = TcpStream::connect(env.proxy.address(7001)?)?;
    until("the connection to the backend", 1.0, connections)?;

    env.route_with("TCPRoute", "db", section("raw", "new"))?;
    env.expect_responses(&[("tcp://any.test:7001", "new")])?;
    let mut answer = String::new();
    stream.write_all(b"hello\n")?;
    BufReader::new(stream).read_line(&mut answer)?;
    assert!(answer.contains("old"), "{answer:?}");
    Ok(())
}

#[test]
fn a_stopped_proxy_delays_no_other_and_catches_up() -> Result<()> {
    let env = serving()?;
    let elsewhere = |file: String| file.replace(r#""value": "127.0.0.1""#, r#""value": "127.0.0.2""#);
    let mut stuck = Envoy::start_edited(binary(), shared_cluster()?, [&env.namespace, "edge"], &[], elsewhere)?;
    stuck.wait_until_ready()?;
    stuck.process.pause()?;
    for name in ["one", "two", "three"] {
        env.services(&[name])?;
        env.route("app", &[rule(prefix("/"), name)])?;
        env.expect_responses(&[("/", name)])?;
    }
    stuck.process.resume()?;
    let url = format!("http://127.0.0.2:{}/", env.proxy.port(80));
    testbed::until_mentions("the stopped proxy", "three", || Ok(testbed::http().get(&url).send()?.text()?))
}

#[test]
fn an_endpoint_change_is_one_trace_that_ends_in_its_push() -> Result<()> {
    let (cluster, jaeger) = (exclusive_cluster()?, Jaeger::start()?);
    let troupe = launch(&cluster).traced(&jaeger.collector, "http/protobuf").lead()?;
    let env = serving_in(&cluster)?;
    troupe.wait_until_idle()?;
    let pushes = || troupe.metric("troupe_pushes_total", "");
    let served = || troupe.metric("troupe_change_served_seconds_count", "");
    let (before, served_before, _backend) = (pushes()?, served()?, move_app(&env, "moved")?);
    env.expect_responses(&[("/", "moved")])?;
    until("one more push", before + 1.0, pushes)?;
    until("its time to be counted", served_before + 1.0, served)?;
    eventually("the trace", || {
        let traces = jaeger.traces_of("EndpointSlice", &format!("{}/app", env.namespace))?;
        let paths: Vec<_> = traces.iter().flat_map(testbed::Trace::paths).collect();
        anyhow::ensure!(
            paths.iter().any(|path| path.starts_with("watch > dispatch") && path.ends_with("> push")),
            "{paths:?}"
        );
        Ok(())
    })
}
