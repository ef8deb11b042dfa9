//! `rateLimit` and `maxRequestBody`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::Http;
use testbed::until;

use super::env::{SHA, basic, serving, with_password};
use crate::merged;
use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::AllPolicies;
use crate::traffic::manifests::{listener, prefix, rule};

#[test]
fn each_of_a_thousand_clients_has_a_count_of_its_own() -> Result<()> {
    let env = serving()?;
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", json!({"rateLimit": {"requests": 1, "per": "1h"}}), "/")? {
        return Ok(());
    }
    let message = env.wait_for_policy("policy", "True Accepted")?;
    assert!(message.contains("replica"), "{message}");
    let clients = (0..1000).map(|number| format!("/ from 127.1.{}.{}", number / 250, 1 + number % 250));
    for expected in ["app", "429"] {
        env.check_responses(&Vec::from_iter(clients.clone().map(|call| (call, expected))))?;
    }
    let refused = env.proxy.send(&"/ from 127.1.0.1 | x-forwarded-for: 192.0.2.1 | troupe-key: new".into())?;
    assert_eq!(refused.status, "429");
    assert!((3000..=3600).contains(&refused.headers["retry-after"].parse::<u32>()?), "{refused:?}");
    Ok(())
}

#[test]
fn a_count_spans_ports_and_outlives_changes_to_routes() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (81, Http)])?;
    env.gateway(&[listener("one", "HTTP", 80, ""), listener("other", "HTTP", 81, "")])?;
    env.services(&["app"])?;
    env.route("app", &[rule(prefix("/app"), "app")])?;
    let limit = json!({"rateLimit": {"requests": 2, "per": "1h", "by": "Route"}});
    if !env.enforce_if(AllPolicies, "Gateway/edge", limit, "/app")? {
        return Ok(());
    }
    env.check_responses(&[
        ("/app", "app"),
        ("http://a.test:81/app from 127.0.7.1", "app"),
        ("/app from 127.0.8.1", "429"),
    ])?;
    env.route("new", &[rule(prefix("/new"), "app")])?;
    until("the new route", "app", || Ok(env.proxy.send(&"/new".into())?.answer()))?;
    env.check_responses(&[("/app", "429"), ("/new", "app"), ("/new", "429")])
}

#[test]
fn a_header_is_counted_once_the_client_is_admitted_and_an_address_before() -> Result<()> {
    let env = serving()?;
    let by_header = json!({"rateLimit": {"requests": 1, "per": "1h", "header": "X-User"}});
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", by_header.clone(), "/")? {
        return Ok(());
    }
    env.check_responses(&[
        ("/ | x-user: bob", "app"),
        ("/ from 127.0.7.1 | x-user: bob", "429"),
        ("/ | x-user: eve", "app"),
        ("/", "app"),
        ("/ | troupe-key: new", "429"),
        ("/ from 127.0.7.1", "app"),
    ])?;

    env.users(SHA)?;
    let named = merged(with_password(), json!({"basicAuth": {"userHeader": "X-User"}}));
    env.enforce("policy", "HTTPRoute/app", merged(named.clone(), by_header))?;
    let [right, wrong] = ["ann:open sesame", "ann:guess"].map(|credentials| basic("/ | x-user: ann", credentials));
    env.check_responses(&[(&wrong, "401"), (&wrong, "401"), (&right, "app"), (&right, "429")])?;
    env.enforce("policy", "HTTPRoute/app", merged(named, json!({"rateLimit": {"requests": 1, "per": "1h"}})))?;
    env.check_responses(&[(&wrong, "401"), (&wrong, "429")])
}

#[test]
fn a_client_is_served_again_once_its_time_has_passed() -> Result<()> {
    let env = serving()?;
    if env.enforce_if(AllPolicies, "HTTPRoute/app", json!({"rateLimit": {"requests": 1, "per": "2s"}}), "/")? {
        for expected in ["app", "429", "app"] {
            until("the answer", expected, || Ok(env.proxy.send(&"/".into())?.answer()))?;
        }
    }
    Ok(())
}

#[test]
fn a_large_body_gets_413_even_in_chunks_and_no_upload_is_held_back() -> Result<()> {
    let env = TrafficEnv::http(&[])?;
    let pods = env.pods("app", ["app"])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.expect_responses(&[("/", "app")])?;
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", json!({"maxRequestBody": "2Ki"}), "/")? {
        return Ok(());
    }
    let begin = |path: &str, framing: &str, body: &str| -> Result<_> {
        let mut stream = TcpStream::connect(env.proxy.address(80)?)?;
        stream.set_read_timeout(Some(std::time::Duration::from_secs(20)))?;
        stream.write_all(format!("POST {path} HTTP/1.1\r\nhost: a.test\r\n{framing}\r\n\r\n{body}").as_bytes())?;
        Ok(stream)
    };
    let status = |stream: TcpStream| -> Result<String> {
        let line = BufReader::new(stream).lines().next().transpose()?.unwrap_or_default();
        Ok(line.split(' ').nth(1).unwrap_or_default().into())
    };
    assert_eq!(status(begin("/fits", "content-length: 2048", &"a".repeat(2048))?)?, "200");
    assert_eq!(status(begin("/announced", "content-length: 2049", "")?)?, "413");
    assert_eq!(pods[0].hits("/announced"), 0);

    let chunk = |length: usize| format!("{length:x}\r\n{}\r\n", "a".repeat(length));
    for (path, rest, expected) in [("/chunks-fit", 1024, "200"), ("/chunks", 1025, "413")] {
        let mut stream = begin(path, "transfer-encoding: chunked", &chunk(1024))?;
        until("the backend to be reached before the body ends", 1, || Ok(pods[0].hits(path)))?;
        stream.write_all((chunk(rest) + &chunk(0)).as_bytes())?;
        assert_eq!(status(stream)?, expected);
    }
    Ok(())
}
