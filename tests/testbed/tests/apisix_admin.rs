//! The stand-in for APISIX's admin API, compared with recordings of a real APISIX.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, documents, http, required_oracles};

/// Sends a request in the recording's format, and returns the response in that format.
fn send(admin: &ApisixAdmin, request: &Value) -> Result<Value> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let mut call = http().request(text(&request["method"]).parse()?, admin.url() + &text(&request["path"]));
    for (name, value) in request["headers"].as_object().context("no headers")? {
        call = call.header(name, text(value));
    }
    let response = if request["body"].is_null() { call } else { call.body(text(&request["body"])) }.send()?;
    let header = |name| Some((name, response.headers().get(name)?.to_str().ok()?.to_owned()));
    let headers: Value =
        ["Content-Type", "X-Digest", "X-Last-Modified", "X-API-VERSION"].into_iter().filter_map(header).collect();
    let (status, body) = (response.status().as_u16(), response.text()?);
    Ok(json!({"status": status, "headers": headers, "body": serde_json::from_str(&body).unwrap_or(json!(body))}))
}

fn put(admin: &ApisixAdmin, document: Value) -> Result<Value> {
    let headers = json!({"X-API-KEY": ApisixAdmin::KEY, "X-Digest": fastrand::u64(..)});
    send(admin, &json!({"method": "PUT", "path": "/apisix/admin/configs", "headers": headers, "body": document}))
}

fn new_pair() -> Result<(String, String)> {
    let made = rcgen::generate_simple_self_signed(["a.test".into()])?;
    Ok((made.cert.pem(), made.signing_key.serialize_pem()))
}

/// Restores the certificates, keys and padding that the recording omitted from a body.
fn restore(body: &Value) -> Result<Value> {
    if let Some(size) = body.as_str().and_then(|marker| marker.strip_prefix('<')?.strip_suffix(" bytes omitted>")) {
        let padded = |pad: &str| json!({"routes": [{"id": "a", "uri": "/", "plugins": {"echo": {"body": pad}}}]});
        return Ok(padded(&"x".repeat(size.parse::<usize>()? - padded("").to_string().len())));
    }
    let (certificate, key) = new_pair()?;
    let text = body.to_string().replace("\"<certificate omitted>\"", &json!(certificate).to_string());
    Ok(serde_json::from_str(&text.replace("\"<private key omitted>\"", &json!(key).to_string()))?)
}

/// Recreates the effects of the unrecorded requests that came before the exchange `name`.
fn apply_unrecorded_requests(admin: &ApisixAdmin, name: &str) {
    let rule = |id| json!({"id": id, "plugins": {"response-rewrite": {}}});
    match name {
        _ if name.starts_with("new global rule ids") => admin.put("global_rules", rule("gr")),
        "global rule renamed" => admin.delete("global_rules", "B"),
        "delete upstream used by traffic-split" => admin.put("upstreams", json!({"id": "t", "nodes": []})),
        "delete upstream used by stream route" => admin.load(
            &json!({"upstreams": [{"id": "t2", "nodes": []}], "stream_routes": [{"id": "s", "upstream_id": "t2"}]}),
        ),
        "paged list" => {
            for id in (0..25).map(|number| format!("n{number:02}")) {
                let plugins = json!({"fault-injection": {"abort": {"body": id, "http_status": 200}}});
                admin.put(
                    "routes",
                    json!({"id": id, "uri": format!("/{id}"), "plugins": plugins, "labels": {"o": "you"}}),
                );
            }
        }
        _ => {}
    }
}

/// Masks timestamps, etcd's revisions, ciphertext, and the error texts of nginx, Lua and their libraries.
fn mask_volatile(value: &mut Value) {
    const VOLATILE: [&str; 5] = ["X-Last-Modified", "create_time", "update_time", "createdIndex", "modifiedIndex"];
    match value {
        Value::Object(fields) => {
            fields.remove("Server");
            fields.iter_mut().for_each(|(name, field)| {
                if VOLATILE.contains(&name.as_str()) { *field = true.into() } else { mask_volatile(field) }
            });
        }
        Value::Array(items) => items.iter_mut().for_each(mask_volatile),
        Value::String(text) if text.starts_with("upstream.lua") => *text = "invalid configuration:".into(),
        Value::String(text) if text.ends_with("==") => *text = "test-key".into(),
        Value::String(text) if text.contains("request size") || text.contains("empty request") => {}
        Value::String(text) => {
            let marks = ["<html>", "invalid configuration:", "invalid request body:", " err:"];
            if let Some(end) = marks.iter().find_map(|mark| Some(text.find(mark)? + mark.len())) {
                text.truncate(end);
            }
        }
        _ => {}
    }
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn every_recorded_admin_response_is_reproduced() -> Result<()> {
    let folder = required_oracles()?;
    let recording: Value = serde_json::from_slice(&std::fs::read(folder.join("apisix/exchanges.json"))?)?;
    let mut exchanges = recording["exchanges"].as_array().context("no exchanges")?.clone();
    exchanges.retain(|exchange| exchange["api"] == "standalone" || exchange["api"] == "etcd-admin");
    assert!(exchanges.len() > 100, "only {} exchanges", exchanges.len());

    let mut differences = Vec::new();
    for group in exchanges.chunk_by_mut(|one, next| one["group"] == next["group"]) {
        let admin =
            ApisixAdmin::start(if group[0]["api"] == "standalone" { AdminMode::Standalone } else { AdminMode::Etcd })?;
        for exchange in group {
            apply_unrecorded_requests(&admin, exchange["name"].as_str().context("no name")?);
            exchange["request"]["body"] = restore(&exchange["request"]["body"])?;
            let mut answers = [send(&admin, &exchange["request"])?, exchange["response"].take()];
            for answer in &mut answers {
                if answer["headers"]["Content-Type"] == "application/yaml" {
                    answer["body"] = documents(answer["body"].as_str().context("no YAML")?)?.into();
                } else if let Some(headers) = answer["headers"].as_object_mut() {
                    headers.retain(|name, value| name != "Content-Type" || value != "application/json");
                }
                mask_volatile(answer);
            }
            if answers[0] != answers[1] {
                differences
                    .push(format!("{}:\n  actual   {}\n  recorded {}", exchange["name"], answers[0], answers[1]));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    println!("{} exchanges replayed", exchanges.len());
    Ok(())
}

#[test]
fn what_is_accepted_but_broken_is_a_violation() -> Result<()> {
    let route = |mut route: Value| {
        (route["id"], route["upstream"]) = ("r".into(), json!({"nodes": []}));
        route["uri"] = route.get("uri").cloned().unwrap_or("/".into());
        json!({"routes": [route], "upstreams": [{"id": "u", "nodes": []}]})
    };
    let split = |shares| route(json!({"plugins": {"traffic-split": {"rules": [{"weighted_upstreams": shares}]}}}));
    let header = |value| route(json!({"plugins": {"proxy-rewrite": {"headers": {"set": {"a": value}}}}}));
    let ((certificate, key), (_, other_key)) = (new_pair()?, new_pair()?);
    let ssl = |name, key| json!({"ssls": [{"id": "s", "snis": [name], "cert": certificate, "key": key}]});
    let rules = ["a", "b"].map(|id| json!({"id": id, "plugins": {"cors": {}}}));
    for (document, expected) in [
        (route(json!({"service_id": "no"})), Some("missing services/no")),
        (route(json!({"uri": "/a+b/*"})), Some("its own path")),
        (route(json!({"uri": "/a+b"})), None),
        (route(json!({"vars": [["uri", "~~", "("]]})), Some("invalid regex")),
        (route(json!({"remote_addrs": [":/8"]})), Some("breaks the router")),
        (route(json!({"priority": 1_u64 << 53})), Some("14 digits")),
        (split(json!([{"upstream_id": "no"}])), Some("missing upstreams/no")),
        (split(json!([{"upstream_id": "u", "weight": 0}, {"weight": 0}])), Some("zero weights")),
        (split(json!([{"upstream_id": "u"}, {"upstream_id": "u"}])), Some("not summed")),
        (split(json!([{"upstream_id": "u"}, {"weight": 0}])), None),
        (header("$http_apikey"), Some("unescaped")),
        (header(r"\${nope??$}a"), Some("unescaped")),
        (header(r"${nope??\}${nope??$}http_apikey"), None),
        (ssl("a.test", &other_key), Some("does not fit")),
        (ssl("*", &key), Some("matches nothing")),
        (ssl("a.test", &key), None),
        (json!({"global_rules": rules}), Some("shares cors")),
        (json!({"stream_routes": [{"id": "s"}]}), Some("every port")),
        (json!({"upstreams": [{"id": "u", "nodes": []}], "upstreams_conf_version": 0}), Some("is ignored")),
    ] {
        let admin = ApisixAdmin::start(AdminMode::Standalone)?;
        assert_eq!(put(&admin, document.clone())?["status"], 202, "{document}");
        let found = admin.violations().join("; ");
        assert!(expected.map_or(found.is_empty(), |expected| found.contains(expected)), "{document} gave {found:?}");
    }
    Ok(())
}

#[test]
fn what_is_stored_is_not_always_live() -> Result<()> {
    let admin = ApisixAdmin::start(AdminMode::Standalone)?;
    let upstream = |name, index| json!({"upstreams": [{"id": "u", "name": name, "nodes": [], "modifiedIndex": index}]});
    let names =
        || [&admin.live("upstreams"), &admin.live_for_streams("upstreams")].map(|live| live["u"]["name"].clone());
    put(&admin, upstream("first", 1))?;
    admin.repeat_second()?;
    put(&admin, upstream("second", 2))?;
    assert_eq!(names(), ["second", "first"], "streams miss a write in the same second");

    put(&admin, upstream("third", 2))?;
    assert_eq!(
        [&admin.document()?["upstreams"][0]["name"], &names()[0]],
        ["third", "second"],
        "the index is unchanged"
    );

    admin.set_store_limit(10)?;
    assert_eq!(put(&admin, upstream("fourth", 4))?["status"], 500);
    assert_eq!(
        [&admin.document()?["upstreams"], &names()[0]],
        [&Value::Null, &json!("second")],
        "only the store is erased"
    );
    Ok(())
}

#[test]
fn an_upstream_that_comes_or_goes_with_its_use_is_a_violation() -> Result<()> {
    let admin = ApisixAdmin::start(AdminMode::Standalone)?;
    for id in ["old", "new"] {
        put(
            &admin,
            json!({"routes": [{"id": "r", "uri": "/", "upstream_id": id}], "upstreams": [{"id": id, "nodes": []}]}),
        )?;
    }
    let expected = ["upstreams/new arrives with its use by routes/r", "upstreams/old leaves with its use by routes/r"];
    assert_eq!(admin.violations(), expected);
    Ok(())
}
