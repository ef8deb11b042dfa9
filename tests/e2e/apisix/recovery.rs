//! APISIX instances that stall, reject items, lose their configuration or are edited by another client.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, Relay, eventually, until, until_mentions};

use super::env::{ApisixEnv, backends, hosts, rule, wait_for_owners};
use super::{in_both_modes, in_mode};

/// A rule with `headers` request headers of 4 kB each.
fn large_rule(prefix: &str, headers: usize) -> Value {
    let set: Vec<_> =
        (0..headers).map(|number| json!({"name": format!("x-{number}"), "value": "v".repeat(4000)})).collect();
    let mut rule = rule(prefix, &["app"]);
    rule["filters"] = json!([{"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": set}}]);
    rule
}

fn is_rejected(list: &str, item: &Value) -> bool {
    list == "routes" && item["uris"].to_string().contains("/poison")
}

#[test]
fn a_stalled_instance_delays_no_other() -> Result<()> {
    in_both_modes(|env| {
        let slow = ApisixAdmin::start(env.admin.mode)?;
        let to_slow = Relay::start(slow.url(), None)?;
        env.classes("DataPlane")?;
        env.data_plane(&[to_slow.url(), env.admin.url()])?;
        env.serve("shop")?;
        wait_for_owners(&slow, "routes", &["HTTPRoute/shop"])?;
        env.wait_for("DataPlane", "edge", "Ready", "True Ready")?;
        env.wait_until_idle()?;

        slow.stall();
        let mut owners = vec!["HTTPRoute/shop".to_owned()];
        eventually("two routes to be served during one request to the stalled instance", || {
            let requests = to_slow.requests().len();
            for _ in 0..2 {
                let name = format!("route-{}", owners.len());
                env.serve(&name)?;
                owners.push(format!("HTTPRoute/{name}"));
            }
            ensure!(to_slow.requests().len() == requests, "the stalled instance was asked again meanwhile");
            Ok(())
        })?;
        env.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
        slow.resume();
        wait_for_owners(&slow, "routes", &owners.iter().map(String::as_str).collect::<Vec<_>>())?;
        assert_eq!(slow.violations(), [""; 0]);
        env.wait_for("DataPlane", "edge", "Ready", "True Ready")
    })
}

#[test]
fn a_rejected_object_is_named_in_its_own_status_and_holds_up_no_other() -> Result<()> {
    in_both_modes(|env| {
        env.admin.reject(is_rejected);
        env.attach_proxy()?;
        env.serve("shop")?;
        env.route("poison")?;
        env.serve("new")?;
        env.wait_for("HTTPRoute", "poison", "Accepted", "False")?;
        let status = env.status("HTTPRoute", "poison")?.to_string();
        assert!(status.contains("this gateway will not have it"), "{status}");
        // troupe must become idle, and not keep retrying the rejected route.
        env.wait_until_idle()?;
        for name in ["shop", "new"] {
            env.wait_for("HTTPRoute", name, "Accepted", "True Accepted")?;
        }
        env.wait_for("Gateway", "edge", "Programmed", "True")?;

        env.route_with("HTTPRoute", "poison", json!([rule("/fixed", &["app"])]))?;
        env.wait_for("HTTPRoute", "poison", "Accepted", "True Accepted")?;
        until("the fixed route", json!("/fixed"), || {
            Ok(env.wait_for_item("routes", &env.id("poison_0-0"))?["uris"][0].take())
        })
    })
}

#[test]
fn a_rejected_object_is_retried_on_a_restarted_proxy() -> Result<()> {
    in_both_modes(|env| {
        env.admin.reject(is_rejected);
        env.attach_proxy()?;
        env.route("poison")?;
        env.wait_for("HTTPRoute", "poison", "Accepted", "False UnsupportedValue")?;
        env.wait_until_idle()?;

        env.admin.reject(|_, _| false);
        env.admin.restart();
        env.wait_for("HTTPRoute", "poison", "Accepted", "True Accepted")?;
        until("the route to be served", true, || {
            Ok(env.wait_for_item("routes", &env.id("poison_0-0"))?["plugins"]["fault-injection"].is_null())
        })
    })
}

#[test]
fn a_rejected_object_is_found_in_a_document_too_large_to_validate_at_once() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        env.admin.reject(is_rejected);
        env.classes("DataPlane")?;
        for name in ["a", "b", "c", "d"] {
            env.route_with(
                "HTTPRoute",
                name,
                (0..7).map(|number| large_rule(&format!("/{name}{number}"), 16)).collect(),
            )?;
        }
        env.route("poison")?;
        env.wait_for("HTTPRoute", "poison", "ResolvedRefs", "True")?;
        env.data_plane(&[env.admin.url()])?;

        until_mentions("the refusal", "will not have it", || Ok(env.status("HTTPRoute", "poison")?.to_string()))?;
        let served = |name| env.admin.live("routes").contains_key(&env.id(&format!("{name}_6-0")));
        until("the others", true, || Ok(["a", "b", "c", "d"].into_iter().all(served)))?;
        assert!(env.admin.document()?.to_string().len() > 1_572_864);
        Ok(())
    })
}

#[test]
fn a_restarted_gateway_is_refilled_and_drift_is_repaired() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
        let mut route = env.serve("shop")?;
        env.wait_until_idle()?;
        let everything =
            || ["routes", "services", "upstreams", "ssls", "stream_routes"].map(|list| env.admin.live(list));
        let whole = everything();

        env.admin.restart();
        let restarted = env.admin.requests().len();
        until("a refill", whole.clone(), || Ok(everything()))?;
        let requests = env.admin.requests().split_off(restarted);
        let reads = requests.iter().take_while(|request| request.starts_with(['G', 'H']));
        let polls = reads.filter(|request| request.starts_with("HEAD") || request.contains("troupe-stamp"));
        assert!(polls.count() <= 3, "the refill did not follow the first polls: {requests:?}");
        env.wait_until_idle()?;

        route["uris"] = json!(["/tampered"]);
        env.admin.put("routes", route.clone());
        route["id"] = "copy".into();
        env.admin.put("routes", route);
        env.admin.delete("stream_routes", &env.id("db_0_TCP"));
        until("the repair", whole.clone(), || Ok(everything()))?;
        env.wait_until_idle()?;

        // An endpoint change is normally a partial push, but an emptied APISIX must get every list.
        env.admin.restart();
        env.service("app", &["192.0.2.2"])?;
        until("the new endpoint", ["192.0.2.2"], || Ok(hosts(&env.wait_for_item("upstreams", &env.id("shop_0"))?)))?;
        until("the routes", whole[0].clone(), || Ok(env.admin.live("routes")))
    })
}

#[test]
fn a_document_too_large_for_the_store_leaves_the_last_one_in_it() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        env.admin.put("routes", json!({"id": "foreign", "uri": "/foreign", "plugins": {}}));
        env.attach_proxy()?;
        env.serve("shop")?;
        env.wait_until_idle()?;
        let before = env.admin.document()?;
        env.admin.set_store_limit(before.to_string().len() + 10_000)?;

        env.route_with("HTTPRoute", "huge", json!([large_rule("/huge", 8)]))?;
        env.wait_for("DataPlane", "edge", "Ready", "False")?;
        until_mentions("the cause", "lua_shared_dict.standalone-config", || {
            Ok(env.status("DataPlane", "edge")?.to_string())
        })?;
        // Each oversized push erases the store, so troupe must stop retrying.
        env.wait_until_idle()?;
        until("the previous routes", before["routes"].clone(), || Ok(env.admin.document()?["routes"].take()))?;
        env.service("app", &["192.0.2.7"])?;
        until("the endpoint", ["192.0.2.7"], || Ok(hosts(&env.wait_for_item("upstreams", &env.id("shop_0"))?)))?;

        env.delete("HTTPRoute", "huge")?;
        env.serve("new")?;
        assert!(env.admin.live("routes").contains_key("foreign"));
        env.wait_for("DataPlane", "edge", "Ready", "True")
    })
}

fn serve_a_stream(env: &ApisixEnv) -> Result<()> {
    env.attach_proxy()?;
    env.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
    env.wait_for_owners("stream_routes", &["TCPRoute/db"])?;
    until("the stream workers", 1, || Ok(env.admin.live_for_streams("stream_routes").len()))
}

fn serve_a_stream_that_misses_the_next_write(env: &ApisixEnv) -> Result<()> {
    serve_a_stream(env)?;
    env.wait_until_idle()?;
    env.admin.repeat_second()
}

#[test]
fn a_write_that_streams_missed_is_repeated_in_a_later_second() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        serve_a_stream_that_misses_the_next_write(env)?;
        env.service("app", &["192.0.2.2"])?;
        let id = env.id("db_0_TCP");
        until("the stream's endpoint", ["192.0.2.2"], || Ok(hosts(&env.admin.live_for_streams("upstreams")[&id])))?;
        env.wait_until_idle()?;

        // The write that removes the last stream route can be missed too.
        env.admin.repeat_second()?;
        env.delete("TCPRoute", "db")?;
        until("the stream routes", 0, || Ok(env.admin.live_for_streams("stream_routes").len()))
    })
}

/// A new key starts a new connection, which knows as little about the last write as a new leader does.
#[test]
fn a_write_that_streams_missed_is_repeated_by_the_next_connection() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        serve_a_stream_that_misses_the_next_write(env)?;
        env.delete("TCPRoute", "db")?;
        until("the write", 0, || Ok(env.admin.live("stream_routes").len()))?;
        env.admin.set_key("rotated");
        env.apply("Secret", "admin", json!({"stringData": {"token": "rotated"}}))?;
        until("the stream routes", 0, || Ok(env.admin.live_for_streams("stream_routes").len()))?;
        env.wait_until_idle()
    })
}

/// With no pause, the writes that remove the Gateway and that empty the proxy mostly fall in one second.
#[test]
fn streams_are_emptied_too_when_their_data_plane_goes() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        serve_a_stream(env)?;
        env.admin.repeat_second()?;
        env.detach_proxy()?;
        until("the stream routes", 0, || Ok(env.admin.live_for_streams("stream_routes").len()))
    })
}
