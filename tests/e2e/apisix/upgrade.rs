//! This troupe takes over an APISIX that the last release configured.

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, Ref};

use super::env::{ApisixEnv, apisix_rule, backends};
use crate::{exclusive_cluster, launch};

/// What release c8016f3 left in a standalone APISIX, for the objects below.
const STORED: &str = include_str!("../../released/c8016f3/apisix.json");

/// Puts this run's UID into the memo, which the stamp holds in base64, in parts of 256 characters.
fn set_uid(stamp: &mut Value, uid: &str) -> Result<()> {
    let labels = &mut stamp["labels"];
    let encoded: String = (0..).map_while(|part| labels[format!("note-{part}")].as_str()).collect();
    let text = String::from_utf8(URL_SAFE_NO_PAD.decode(encoded)?)?;
    let (before, rest) = text.split_once(r#"\"uid\":\""#).context("the memo has no UID")?;
    let text = format!(r#"{before}\"uid\":\"{uid}{}"#, &rest[uid.len()..]);
    for (part, bytes) in text.as_bytes().chunks(192).enumerate() {
        labels[format!("note-{part}")] = URL_SAFE_NO_PAD.encode(bytes).into();
    }
    Ok(())
}

/// What identifies each item, and what decides which requests a route serves.
fn summary(admin: &ApisixAdmin) -> Vec<Value> {
    let lists: [(_, &[_]); 4] = [
        ("routes", &["name", "uris", "hosts", "plugins", "service_id"]),
        ("stream_routes", &["name", "server_port", "service_id"]),
        ("services", &["name", "upstream_id"]),
        ("upstreams", &["name", "nodes"]),
    ];
    let items =
        lists.into_iter().flat_map(|(list, fields)| admin.live(list).into_iter().map(move |item| (item, fields)));
    items.map(|((id, item), fields)| json!([id, Vec::from_iter(fields.iter().map(|field| &item[field]))])).collect()
}

#[test]
fn a_released_configuration_keeps_its_ids_and_its_last_good_rules() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut env = ApisixEnv::start(&cluster, AdminMode::Standalone)?;
    // The ids depend on the namespace.
    env.namespace = "upgrade".into();
    env.api.apply(&Ref::new("Namespace", "", "upgrade").manifest(json!({})))?;
    env.apply("Secret", "admin", json!({"stringData": {"token": ApisixAdmin::KEY}}))?;
    env.service("app", &["192.0.2.1"])?;
    env.attach_proxy()?;
    env.route("steady")?;
    env.ingress("web", json!([]))?;
    env.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
    let login = json!({"enable": true, "type": "keyAuth", "keyAuth": {"header": "x-key"}});
    env.apply_apisix_route("shop", &[apisix_rule("a", json!({"authentication": login}))])?;
    let broken = apisix_rule("b", json!({"timeout": {"read": "soon"}}));
    env.apply_apisix_route("shop", &[apisix_rule("a", json!({"authentication": login})), broken])?;

    let mut stored: Value = serde_json::from_str(STORED)?;
    let route = env.api.get(&env.at("ApisixRoute", "shop"))?;
    set_uid(&mut stored["plugin_configs"][0], route["metadata"]["uid"].as_str().context("no UID")?)?;
    env.admin.load(&stored);
    let before = summary(&env.admin);
    assert!(json!(before).to_string().contains("x-key"));

    let _troupe = launch(&cluster).lead()?;
    env.wait_for_message("ApisixRoute", "shop", "Its last good rules are served")?;
    env.wait_until_idle()?;
    let after = summary(&env.admin);
    assert_eq!(Vec::from_iter(before.iter().filter(|item| !after.contains(item))), [&Value::Null; 0]);
    assert_eq!(env.violations(), [""; 0]);
    Ok(())
}
