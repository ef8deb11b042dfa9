//! The RequestRedirect filter.

use anyhow::Result;
use serde_json::json;
use testbed::Protocol::{Http, Https};

use super::capability::Capability::AllRedirectCodes;
use super::env::TrafficEnv;
use super::expect::location;
use super::manifests::{listener, merged, new_path, new_prefix, prefix, redirect, rule, secure};

#[test]
fn a_redirect_changes_only_what_it_names() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (8080, Http), (443, Https)])?;
    env.certificate("tls", "a", &["a.test"])?;
    env.gateway(&[
        listener("web", "HTTP", 80, ""),
        listener("alt", "HTTP", 8080, ""),
        secure("tls", "HTTPS", 443, ""),
    ])?;
    env.route(
        "redirects",
        &[
            redirect("/host", json!({"hostname": "b.test"})),
            redirect("/moved", json!({"hostname": "b.test", "statusCode": 301})),
            redirect("/secure", json!({"scheme": "https"})),
            redirect("/plain", json!({"scheme": "http"})),
            redirect("/port", json!({"port": 8443})),
            redirect("/both", json!({"scheme": "https", "port": 8443})),
            redirect("/usual", json!({"scheme": "https", "port": 443})),
            redirect("/full", new_path("/one")),
            redirect("/old", new_prefix("/new")),
            redirect("/strip", new_prefix("/")),
            redirect("/spaced", new_path("/a%20b")),
            redirect("/all", merged(new_prefix("/new"), json!({"hostname": "b.test", "scheme": "https"}))),
        ],
    )?;
    env.expect_output(
        location,
        &[
            ("http://a.test/host/x?q=1", "302 http://b.test/host/x?q=1"),
            ("http://a.test/host/a%20b%3Fc?q=%26", "302 http://b.test/host/a%20b%3Fc?q=%26"),
            // The redirect has the listener's port, and not the proxy's target port.
            ("http://a.test:8080/host", "302 http://b.test:8080/host"),
            ("https://a.test/host", "302 https://b.test/host"),
            ("http://a.test/moved", "301 http://b.test/moved"),
            ("http://a.test:8080/secure", "302 https://a.test/secure"),
            ("https://a.test/plain", "302 http://a.test/plain"),
            ("http://a.test/port", "302 http://a.test:8443/port"),
            ("https://a.test/port", "302 https://a.test:8443/port"),
            ("http://a.test/both", "302 https://a.test:8443/both"),
            ("http://a.test:8080/usual", "302 https://a.test/usual"),
            ("http://a.test/full/x?q=1", "302 http://a.test/one?q=1"),
            ("http://a.test/old", "302 http://a.test/new"),
            ("http://a.test:8080/old/x/?q=1", "302 http://a.test:8080/new/x/?q=1"),
            ("http://a.test/old/a%20b", "302 http://a.test/new/a%20b"),
            ("http://a.test/old/a%0D%0Ab", "302 http://a.test/new/a%0D%0Ab"),
            ("http://a.test/spaced", "302 http://a.test/a%20b"),
            ("http://a.test/strip", "302 http://a.test/"),
            ("http://a.test/strip/x", "302 http://a.test/x"),
            ("http://a.test/all/x", "302 https://b.test/new/x"),
        ],
    )
}

#[test]
fn the_newer_redirect_codes_are_served_or_refused_in_status() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.route("rest", &[rule(prefix("/"), "app")])?;
    for code in [303, 307, 308] {
        let (name, path) = (format!("code-{code}"), format!("/{code}"));
        env.route(&name, &[redirect(&path, json!({"hostname": "b.test", "statusCode": code}))])?;
        env.wait_for_condition(
            "HTTPRoute",
            &name,
            AllRedirectCodes.pick("Accepted True Accepted", "Accepted False UnsupportedValue"),
        )?;
        env.expect_output(
            location,
            &[(&path, AllRedirectCodes.pick(&format!("{code} http://b.test{path}"), "500 -"))],
        )?;
    }
    env.expect_responses(&[("/", "app")])
}
