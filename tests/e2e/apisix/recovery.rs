//! Gateways that stall, refuse, forget or are tampered with.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, Relay, eventually, until, until_mentions};

use super::site::{Site, backends, hosts, rule, wait_for_owners};
use super::{in_both_modes, in_mode};

/// A rule with `headers` request headers of 4 kB each.
fn bulky(prefix: &str, headers: usize) -> Value {
    let set: Vec<_> =
        (0..headers).map(|number| json!({"name": format!("x-{number}"), "value": "v".repeat(4000)})).collect();
    let mut rule = rule(prefix, &["app"]);
    rule["filters"] = json!([{"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": set}}]);
    rule
}

fn is_poison(list: &str, item: &Value) -> bool {
    list == "routes" && item["uris"].to_string().contains("/poison")
}

#[test]
fn a_stalled_instance_delays_no_other() -> Result<()> {
    in_both_modes(|site| {
        let slow = ApisixAdmin::start(site.admin.mode)?;
        let to_slow = Relay::start(slow.url(), None)?;
        site.classes("DataPlane")?;
        site.data_plane(&[to_slow.url(), site.admin.url()])?;
        site.serve("shop")?;
        wait_for_owners(&slow, "routes", &["HTTPRoute/shop"])?;
        site.wait_for("DataPlane", "edge", "Ready", "True Ready")?;
        site.wait_for_rest()?;

        slow.stall();
        let mut owners = vec!["HTTPRoute/shop".to_owned()];
        eventually("two routes to be served during one request to the stalled instance", || {
            let requests = to_slow.seen().len();
            for _ in 0..2 {
                let name = format!("route-{}", owners.len());
                site.serve(&name)?;
                owners.push(format!("HTTPRoute/{name}"));
            }
            ensure!(to_slow.seen().len() == requests, "the stalled instance was asked again meanwhile");
            Ok(())
        })?;
        site.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
        slow.resume();
        wait_for_owners(&slow, "routes", &owners.iter().map(String::as_str).collect::<Vec<_>>())?;
        assert_eq!(slow.violations(), [""; 0]);
        site.wait_for("DataPlane", "edge", "Ready", "True Ready")
    })
}

#[test]
fn a_rejected_object_is_named_in_its_own_status_and_holds_up_no_other() -> Result<()> {
    in_both_modes(|site| {
        site.admin.reject(is_poison);
        site.open()?;
        site.serve("shop")?;
        site.route("poison")?;
        site.serve("new")?;
        site.wait_for("HTTPRoute", "poison", "Accepted", "False")?;
        let status = site.status("HTTPRoute", "poison")?.to_string();
        assert!(status.contains("this gateway will not have it"), "{status}");
        // It is not offered again and again.
        site.wait_for_rest()?;
        for name in ["shop", "new"] {
            site.wait_for("HTTPRoute", name, "Accepted", "True Accepted")?;
        }
        site.wait_for("Gateway", "edge", "Programmed", "True")?;

        site.route_with("HTTPRoute", "poison", json!([rule("/cured", &["app"])]))?;
        site.wait_for("HTTPRoute", "poison", "Accepted", "True Accepted")?;
        until("the cure", json!("/cured"), || {
            Ok(site.wait_for_item("routes", &site.id("poison_0-0"))?["uris"][0].take())
        })
    })
}

#[test]
fn a_rejected_object_is_offered_again_to_a_restarted_gateway() -> Result<()> {
    in_both_modes(|site| {
        site.admin.reject(is_poison);
        site.open()?;
        site.route("poison")?;
        site.wait_for("HTTPRoute", "poison", "Accepted", "False UnsupportedValue")?;
        site.wait_for_rest()?;

        site.admin.reject(|_, _| false);
        site.admin.restart();
        site.wait_for("HTTPRoute", "poison", "Accepted", "True Accepted")?;
        until("the route to be served", true, || {
            Ok(site.wait_for_item("routes", &site.id("poison_0-0"))?["plugins"]["fault-injection"].is_null())
        })
    })
}

#[test]
fn a_rejected_object_is_found_in_a_document_too_large_to_validate_at_once() -> Result<()> {
    in_mode(AdminMode::Standalone, |site| {
        site.admin.reject(is_poison);
        site.classes("DataPlane")?;
        for name in ["a", "b", "c", "d"] {
            site.route_with("HTTPRoute", name, (0..7).map(|number| bulky(&format!("/{name}{number}"), 16)).collect())?;
        }
        site.route("poison")?;
        site.wait_for("HTTPRoute", "poison", "ResolvedRefs", "True")?;
        site.data_plane(&[site.admin.url()])?;

        until_mentions("the refusal", "will not have it", || Ok(site.status("HTTPRoute", "poison")?.to_string()))?;
        let served = |name| site.admin.live("routes").contains_key(&site.id(&format!("{name}_6-0")));
        until("the others", true, || Ok(["a", "b", "c", "d"].into_iter().all(served)))?;
        assert!(site.admin.document()?.to_string().len() > 1_572_864);
        Ok(())
    })
}

#[test]
fn a_restarted_gateway_is_refilled_and_drift_is_repaired() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        site.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
        let mut route = site.serve("shop")?;
        site.wait_for_rest()?;
        let everything =
            || ["routes", "services", "upstreams", "ssls", "stream_routes"].map(|list| site.admin.live(list));
        let whole = everything();

        site.admin.restart();
        let restarted = site.admin.requests().len();
        until("a refill", whole.clone(), || Ok(everything()))?;
        let requests = site.admin.requests().split_off(restarted);
        let reads = requests.iter().take_while(|request| request.starts_with(['G', 'H']));
        let looks = reads.filter(|request| request.starts_with("HEAD") || request.contains("troupe-stamp"));
        assert!(looks.count() <= 3, "the refill did not follow the first looks: {requests:?}");
        site.wait_for_rest()?;

        route["uris"] = json!(["/tampered"]);
        site.admin.put("routes", route.clone());
        route["id"] = "copy".into();
        site.admin.put("routes", route);
        site.admin.delete("stream_routes", &site.id("db_0_TCP"));
        until("the repair", whole.clone(), || Ok(everything()))?;
        site.wait_for_rest()?;

        // A change that would leave most lists out must not be all that an emptied gateway gets.
        site.admin.restart();
        site.service("app", &["192.0.2.2"])?;
        until("the new endpoint", ["192.0.2.2"], || Ok(hosts(&site.wait_for_item("upstreams", &site.id("shop_0"))?)))?;
        until("the routes", whole[0].clone(), || Ok(site.admin.live("routes")))
    })
}

#[test]
fn a_document_too_large_for_the_store_leaves_the_last_one_in_it() -> Result<()> {
    in_mode(AdminMode::Standalone, |site| {
        site.admin.put("routes", json!({"id": "foreign", "uri": "/foreign", "plugins": {}}));
        site.open()?;
        site.serve("shop")?;
        site.wait_for_rest()?;
        let before = site.admin.document()?;
        site.admin.set_store_limit(before.to_string().len() + 10_000)?;

        site.route_with("HTTPRoute", "huge", json!([bulky("/huge", 8)]))?;
        site.wait_for("DataPlane", "edge", "Ready", "False")?;
        until_mentions("the cause", "lua_shared_dict.standalone-config", || {
            Ok(site.status("DataPlane", "edge")?.to_string())
        })?;
        // Each attempt erases the store, so there must be no stream of them.
        site.wait_for_rest()?;
        until("the previous routes", before["routes"].clone(), || Ok(site.admin.document()?["routes"].take()))?;
        site.service("app", &["192.0.2.7"])?;
        until("the endpoint", ["192.0.2.7"], || Ok(hosts(&site.wait_for_item("upstreams", &site.id("shop_0"))?)))?;

        site.delete("HTTPRoute", "huge")?;
        site.serve("new")?;
        assert!(site.admin.live("routes").contains_key("foreign"));
        site.wait_for("DataPlane", "edge", "Ready", "True")
    })
}

fn serve_a_stream_that_misses_the_next_write(site: &Site) -> Result<()> {
    site.open()?;
    site.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
    site.wait_for_owners("stream_routes", &["TCPRoute/db"])?;
    site.wait_for_rest()?;
    site.admin.repeat_second()
}

#[test]
fn a_write_that_streams_missed_is_repeated_in_a_later_second() -> Result<()> {
    in_mode(AdminMode::Standalone, |site| {
        serve_a_stream_that_misses_the_next_write(site)?;
        site.service("app", &["192.0.2.2"])?;
        let id = site.id("db_0_TCP");
        until("the stream's endpoint", ["192.0.2.2"], || Ok(hosts(&site.admin.live_for_streams("upstreams")[&id])))?;
        site.wait_for_rest()?;

        // The write that removes the last stream route can be missed too.
        site.admin.repeat_second()?;
        site.delete("TCPRoute", "db")?;
        until("the stream routes", 0, || Ok(site.admin.live_for_streams("stream_routes").len()))
    })
}

#[test]
fn streams_are_emptied_too_when_their_data_plane_goes() -> Result<()> {
    in_mode(AdminMode::Standalone, |site| {
        serve_a_stream_that_misses_the_next_write(site)?;
        site.close()?;
        until("the stream routes", 0, || Ok(site.admin.live_for_streams("stream_routes").len()))
    })
}
