//! `troupe compare`, between two scripted servers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::{Backend, Port, Received, Scratch, Scripted};

use super::env::{ingress, with_file};
use crate::{CommandOutput, elements};

struct Server {
    backend: Backend,
    seen: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    /// `script` gives a status, and headers as `NAME: VALUE`.
    fn start(script: fn(&Received) -> (u16, Vec<String>)) -> Result<Self> {
        let seen = Arc::<Mutex<Vec<Received>>>::default();
        let log = seen.clone();
        let backend = Backend::scripted("proxy", move |received| {
            let (status, lines) = script(&received);
            log.lock().push(received);
            let headers =
                lines.iter().filter_map(|line| line.split_once(": ")).map(|(name, value)| (name.into(), value.into()));
            Scripted { status, headers: headers.collect(), body: String::new(), delay: Duration::ZERO }
        })?;
        Ok(Self { backend, seen })
    }

    fn address(&self) -> String {
        format!("127.0.0.1:{0},{0}", self.backend.port)
    }

    fn requests(&self) -> BTreeSet<String> {
        let line = |it: &Received| {
            format!("{} {}://{}{}", it.method, if it.is_tls { "https" } else { "http" }, it.host, it.path)
        };
        self.seen.lock().iter().map(line).collect()
    }
}

fn compare([old, new]: [&str; 2], more: &[&str]) -> Result<CommandOutput> {
    let objects = [
        ingress("web", "a.test", &[("/docs/", "web")], json!({"enable-cors": "true"})),
        ingress("api", "*.b.test", &[("/v[0-9]+/items", "api")], json!({"use-regex": "true"})),
        ingress(
            "dropped",
            "backend.test",
            &[("/old", "old")],
            json!({"permanent-redirect": "https://a.test$request_uri"}),
        ),
    ];
    with_file(&[&["compare", "--old", old, "--new", new, "--rate=2000"], more].concat(), &objects)
}

fn varying(_: &Received) -> (u16, Vec<String>) {
    let unique = fastrand::u64(..);
    let location = format!("Location: https://sso.test/start?state={unique}");
    (
        302,
        vec![
            location,
            format!("X-Trace: {unique}"),
            format!("Set-Cookie: id={unique}; Secure"),
            format!("Server: {unique}"),
        ],
    )
}

#[test]
fn it_tries_each_path_and_its_edges_and_ignores_what_varies() -> Result<()> {
    let (old, new) = (Server::start(varying)?, Server::start(varying)?);
    let CommandOutput { code, out, err } = compare([&old.address(), &new.address()], &["--host=a.test,x.b.test"])?;
    assert!(
        code == Some(0) && out.starts_with("Both proxies answer all") && err.contains("and 0 differ"),
        "{out}{err}"
    );

    assert_eq!(old.requests(), new.requests());
    let expected = [
        "GET http://a.test/docs",
        "GET https://a.test/docs/",
        "GET http://a.test/docsx",
        "GET http://a.test/DOCS",
        "GET http://a.test//docs",
        "GET http://a.test/troupe-compare",
        "OPTIONS https://a.test/docs/",
        "GET https://x.b.test/v0/items",
    ];
    assert_eq!(expected.iter().find(|request| !old.requests().contains(**request)), None, "{:?}", old.requests());
    let is_bare = |it: &Received| !it.headers.contains_key("cookie") && !it.headers.contains_key("authorization");
    assert!(old.seen.lock().iter().all(|it| is_bare(it) && it.host != "sso.test"));
    Ok(())
}

#[test]
fn it_reports_a_status_a_redirect_a_header_a_cookie_and_a_certificate() -> Result<()> {
    let old = Server::start(varying)?;
    let new = Server::start(|request| {
        let (status, mut headers) = varying(request);
        match (&*request.path, request.is_tls) {
            ("/docsx", false) => return (404, Vec::new()),
            ("/docs", false) => headers[0] = headers[0].replace("sso.test", "other.test"),
            ("/DOCS", true) => headers[2] = "Set-Cookie: id=secret-session".into(),
            ("/old", false) => headers.push("X-Frame-Options: DENY".into()),
            _ => {}
        }
        (status, headers)
    })?;
    let addresses = [&*old.address(), &*new.address()];
    let CommandOutput { code, out, err } = compare(addresses, &[])?;
    let expected = [
        "a.test: status 302 → 404\n    GET http://a.test/docsx\n",
        "a.test: redirect https://sso.test/start → https://other.test/start\n    GET http://a.test/docs\n",
        "a.test: cookie id secure → \n    GET https://a.test/DOCS\n",
        "backend.test: header x-frame-options none → DENY\n    GET http://backend.test/old\n",
        // Each server has a certificate of its own, for this host alone.
        "backend.test: certificate for backend.test",
    ];
    assert!(code == Some(1) && expected.iter().all(|part| out.contains(part)), "{out}{err}");
    assert!(!out.contains("a.test: certificate") && !out.contains("secret-session"), "{out}");

    let report: Value = serde_json::from_str(&compare(addresses, &["--host=a.test", "-o", "json"])?.out)?;
    assert_eq!(elements(&report["differences"]).len(), 3, "{report}");
    Ok(())
}

#[test]
fn a_log_is_replayed_without_its_unsafe_requests_unless_they_are_asked_for() -> Result<()> {
    let (old, new, scratch) = (Server::start(varying)?, Server::start(varying)?, Scratch::new()?);
    let line = |request: &str| {
        format!(r#"10.0.0.1 - - [x] "{request} HTTP/1.1" 200 1 "-" "curl" 1 0.1 [default-web-80] [] 10.1.1.1:80"#)
    };
    let json = json!({"method": "HEAD", "path": "/json", "vhost": "c.test", "scheme": "https"}).to_string();
    let lines =
        [line("GET /docs/../x"), line("GET /docs/../x"), line("DELETE /docs/1"), "I0101 reloading".into(), json];
    let log = scratch.write("access.log", format!("\u{feff}{}", lines.join("\r\n")))?.display().to_string();

    let replayed = compare([&old.address(), &new.address()], &["--access-log", &log])?;
    assert!(replayed.code == Some(0) && replayed.err.contains("Skipping 2 requests whose method"), "{replayed:?}");
    let safe = ["GET http://a.test/docs/../x", "GET https://a.test/docs/../x", "HEAD https://c.test/json"];
    assert_eq!(Vec::from_iter(new.requests()), safe);

    compare([&old.address(), &new.address()], &["--access-log", &log, "--methods=DELETE"])?;
    assert_eq!(new.seen.lock().iter().filter(|it| it.method == "DELETE").count(), 2);
    Ok(())
}

#[test]
fn a_wrong_address_is_an_error_and_no_difference() -> Result<()> {
    let (old, closed) = (Server::start(varying)?, Port::reserve()?);
    let wrong = [
        (format!("{closed},{}", closed.number), "cannot reach --new"),
        (closed.to_string(), "a port for HTTPS"),
        ("http://a.test/".into(), "expected HOST"),
    ];
    for (new, expected) in wrong {
        let CommandOutput { code, err, .. } = compare([&old.address(), &new], &[])?;
        assert!(code == Some(2) && err.contains(expected), "{code:?} {err}");
    }
    assert!(compare([&old.address(); 2].map(|it| &**it), &["--class=ngnix"])?.err.contains("has no class ngnix"));
    assert!(old.requests().is_empty());
    Ok(())
}
