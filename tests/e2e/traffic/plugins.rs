//! APISIX's plugins. Traefik has none, so it blocks each route that needs one for access control.

use anyhow::Result;
use serde_json::{Value, json};

use super::capability::Capability::Plugins;
use super::env::TrafficEnv;
use super::expect::{location, returned_headers, sent_headers, target};
use super::manifests::{extension, filtered, header, ingress_rule, request_headers};

#[test]
fn a_plugin_config_is_applied_or_refused_and_a_misspelt_plugin_blocks_its_route() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    for (name, plugin, config) in [
        ("limited", "limit-count", json!({"count": 1, "time_window": 600, "rejected_code": 429})),
        ("moved", "proxy-rewrite", json!({"uri": "/elsewhere"})),
        ("misspelt", "key-auht", json!({})),
    ] {
        env.apply("PluginConfig", name, json!({"spec": {"plugins": [{"name": plugin, "config": config}]}}))?;
        let also = request_headers(json!({"set": [header("x-a", "1")]}));
        env.route(name, &[filtered(&format!("/{name}"), &[extension(name), also])])?;
    }
    env.route("plain", &[filtered("/", &[])])?;

    env.expect_responses(&[("/", "app"), ("/limited", Plugins.pick("429", "500")), ("/misspelt", "500")])?;
    env.expect_output(target, &[("/moved?a=1", Plugins.pick("any.test/elsewhere?a=1", "500"))])?;
    env.wait_for_condition(
        "HTTPRoute",
        "limited",
        Plugins.pick("Accepted True Accepted", "Accepted False UnsupportedValue"),
    )?;
    env.wait_for_condition("HTTPRoute", "misspelt", "Accepted False UnsupportedValue")?;
    let status = env.status("HTTPRoute", "misspelt")?.to_string();
    assert!(status.contains(Plugins.pick("unknown plugin [key-auht]", "an APISIX plugin")), "{status}");
    Ok(())
}

#[test]
fn apisix_annotations_are_applied_or_their_access_control_fails_closed() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.ingress_class()?;
    for (host, annotations) in [
        ("key", &[("auth-type", "keyAuth")][..]),
        ("basic", &[("auth-type", "basicAuth")]),
        ("inside", &[("allowlist-source-range", "127.0.0.0/8")]),
        ("outside", &[("allowlist-source-range", "192.0.2.0/24")]),
        ("both", &[("allowlist-source-range", "127.0.0.0/8"), ("blocklist-source-range", "127.0.0.1")]),
        ("reading", &[("http-allow-methods", "GET,HEAD")]),
        ("keeping", &[("http-block-methods", "DELETE")]),
        ("csrf", &[("enable-csrf", "true"), ("csrf-key", "key")]),
        ("moved", &[("http-redirect", "https://b.test$uri"), ("http-redirect-code", "308")]),
        ("cut", &[("rewrite-target-regex", "^/app(.*)"), ("rewrite-target-regex-template", "/v2$1")]),
        ("marked", &[("enable-response-rewrite", "true"), ("response-rewrite-set-header", "X-Mark: on")]),
    ] {
        let annotations = annotations.iter().map(|(name, value)| (format!("k8s.apisix.apache.org/{name}"), *value));
        let rules = [ingress_rule(&format!("{host}.test"), &[("Prefix", "/", "app")])];
        env.ingress(host, Value::from_iter(annotations), json!({"rules": rules}))?;
    }

    let protected = [
        ("http://key.test/", "401"),
        ("http://basic.test/", "401"),
        ("http://reading.test/", "app"),
        ("POST http://reading.test/", "405"),
        ("POST http://keeping.test/", "app"),
        ("DELETE http://keeping.test/", "405"),
        ("http://csrf.test/", "app"),
        ("POST http://csrf.test/", "401"),
    ];
    env.expect_responses(&protected.map(|(call, answer)| (call, Plugins.pick(answer, "500"))))?;
    env.expect_responses(&[
        ("http://inside.test/", "app"),
        ("http://outside.test/", "403"),
        ("http://both.test/", "403"),
    ])?;
    env.expect_output(location, &[("http://moved.test/a", Plugins.pick("308 https://b.test/a", "200 -"))])?;
    env.expect_output(target, &[("http://cut.test/app/a", Plugins.pick("cut.test/v2/a", "cut.test/app/a"))])?;
    env.expect_output(returned_headers(&["x-mark"]), &[("http://marked.test/", Plugins.pick("on", "-"))])?;
    if Plugins.is_supported() { Ok(()) } else { env.wait_for_event("key", "not honoured") }
}

#[test]
fn a_global_rule_follows_its_secret_or_is_refused_in_status() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.ingress_class()?;
    env.route("plain", &[filtered("/", &[])])?;
    let plugins = json!([{"name": "response-rewrite", "secretRef": "mark"}]);
    env.apply("ApisixGlobalRule", "marks", json!({"spec": {"ingressClassName": env.namespace, "plugins": plugins}}))?;
    for mark in ["first", "rotated"] {
        env.apply("Secret", "mark", json!({"stringData": {"headers.set.x-mark": mark}}))?;
        env.expect_output(returned_headers(&["x-mark"]), &[("/", Plugins.pick(mark, "-"))])?;
    }
    env.wait_for_condition(
        "ApisixGlobalRule",
        "marks",
        Plugins.pick("Accepted True Accepted", "Accepted False InvalidSpec"),
    )
}

/// An engine without plugins can never run `key-auth`, so it keeps blocking requests once the Secret exists.
#[test]
fn a_global_rule_for_access_control_fails_closed_while_it_cannot_run() -> Result<()> {
    let env = TrafficEnv::http(&["app"])?;
    env.ingress_class()?;
    env.route("plain", &[filtered("/", &[])])?;
    env.expect_responses(&[("/", "app")])?;
    let fault = json!({"name": "fault-injection", "config": {"abort": {"http_status": 418, "vars": [[["uri", "==", "/tea"]]]}}});
    let plugins = json!([fault, {"name": "key-auth", "secretRef": "late"}]);
    env.apply("ApisixGlobalRule", "login", json!({"spec": {"ingressClassName": env.namespace, "plugins": plugins}}))?;
    env.wait_for_condition("ApisixGlobalRule", "login", "Accepted False InvalidSpec")?;
    env.expect_responses(&[("/", "500")])?;
    env.apply("Secret", "late", json!({"stringData": {"header": "x-key"}}))?;
    env.expect_responses(&[("/", Plugins.pick("401", "500")), ("/tea", Plugins.pick("418", "500"))])
}

#[test]
fn consumers_authenticate_until_their_secret_changes_or_their_routes_fail_closed() -> Result<()> {
    /// A JWT with the claim `{"key": "app"}`, valid until 2100 and signed with `signing-secret`.
    const TOKEN: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJrZXkiOiJhcHAiLCJleHAiOjQxMDI0NDQ4MDB9.IUi_rX3sb3_A0lV3M2jdwlfzL5clKlgobemAWR5dhDc";
    let env = TrafficEnv::http(&["app"])?;
    env.ingress_class()?;
    for (name, data) in [
        ("key", json!({"key": "first"})),
        ("basic", json!({"username": "a", "password": "b"})),
        ("jwt", json!({"key": "app", "secret": "signing-secret"})),
    ] {
        env.apply("Secret", name, json!({"stringData": data}))?;
        let credentials = json!({format!("{name}Auth"): {"secretRef": {"name": name}}});
        env.apply(
            "ApisixConsumer",
            name,
            json!({"spec": {"ingressClassName": env.namespace, "authParameter": credentials}}),
        )?;
        env.apply("PluginConfig", name, json!({"spec": {"plugins": [{"name": format!("{name}-auth")}]}}))?;
        env.route(name, &[filtered(&format!("/{name}"), &[extension(name)])])?;
    }
    let expect = |table: &[(&str, &str)]| {
        let wanted = |name: &str| if name == "401" { name.into() } else { format!("{}_{name}", env.namespace) };
        table.iter().try_for_each(|(call, name)| {
            env.expect_output(
                sent_headers(&["x-consumer-username"]),
                &[(call, &Plugins.pick(wanted(name), "500".into()))],
            )
        })
    };
    let (token, forged) = (
        format!("/jwt | authorization: Bearer {TOKEN}"),
        format!("/jwt | authorization: Bearer {}AAAA", &TOKEN[..TOKEN.len() - 4]),
    );
    expect(&[
        ("/key | apikey: first", "key"),
        ("/key | apikey: rotated", "401"),
        ("/basic | authorization: Basic YTpi", "basic"),
        ("/basic | authorization: Basic YTpj", "401"),
        (&token, "jwt"),
        (&forged, "401"),
    ])?;
    env.wait_for_condition(
        "ApisixConsumer",
        "key",
        Plugins.pick("Accepted True Accepted", "Accepted False InvalidSpec"),
    )?;

    env.apply("Secret", "key", json!({"stringData": {"key": "rotated"}}))?;
    env.delete("Secret", "jwt")?;
    expect(&[("/key | apikey: rotated", "key"), ("/key | apikey: first", "401"), (&token, "401")])
}
