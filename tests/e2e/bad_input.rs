//! One bad object hurts only itself.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Edge, GatewayCrds, PooledCluster, Ref, until};

use crate::{binary, edge_with, launch, own_cluster};

/// Fails troupe's own check.
const UNCLOSED: &str = "^/shop/(";
/// Passes troupe's check, and is rejected by the proxy: Go allows at most 1,000 repeats.
const TOO_MANY: &str = "^/shop/a{1001}";

fn regex_route(edge: &Edge, name: &str, pattern: &str) -> Value {
    let rule = Edge::rule(json!({"path": {"type": "RegularExpression", "value": pattern}}), "app");
    edge.route_with(name, json!({"rules": [rule]}))
}

#[test]
fn an_invalid_regex_is_refused_and_its_neighbours_serve() -> Result<()> {
    let edge = edge_with(&["app"])?;
    for (name, pattern, cause) in [("ours", UNCLOSED, "unclosed group"), ("theirs", TOO_MANY, "invalid repeat count")] {
        edge.api.apply(&regex_route(&edge, name, pattern))?;
        edge.wait_for("HTTPRoute", name, "Accepted", "False UnsupportedValue")?;
        let status = edge.route_status(name)?.to_string();
        assert!(status.contains(cause) && status.contains("No earlier version"), "{status}");
    }
    edge.serve("fine", "app")?;
    edge.wait_for_attached(1)?;
    edge.wait_for("DataPlane", "edge", "Ready", "True Ready")?;
    edge.serve("theirs", "app")
}

#[test]
fn a_broken_edit_keeps_its_last_good_rules_with_live_endpoints_and_grants_through_a_restart() -> Result<()> {
    let cluster = own_cluster()?;
    let mut troupe = launch(&cluster).lead()?;
    let (edge, other) = (Edge::start(&cluster)?, cluster.namespace("other")?);
    edge.service_in(&other, "db", "first")?;
    edge.api.apply(&edge.grant(&other))?;
    for (name, pattern) in [("ours", UNCLOSED), ("theirs", TOO_MANY)] {
        let mut route = edge.route(name, "db");
        route["spec"]["rules"][0]["backendRefs"][0]["namespace"] = other.clone().into();
        edge.api.apply(&route)?;
        edge.proxy.wait_for(&format!("/{name}"), "first")?;
        troupe.wait_until_idle()?;
        edge.api.apply(&regex_route(&edge, name, pattern))?;
        edge.wait_for("HTTPRoute", name, "PartiallyInvalid", "True UnsupportedValue")?;
        assert!(edge.route_status(name)?.to_string().contains("Fall Back: the rules of generation 1"));
    }
    let both = |answer| ["/ours", "/theirs"].iter().try_for_each(|path| edge.proxy.wait_for(path, answer));
    both("first")?;

    troupe.wait_until_idle()?;
    troupe.stop()?;
    let mut troupe = launch(&cluster).lead()?;
    until("the proxy to be checked", 1.0, || troupe.metric("troupe_proxy_in_sync", ""))?;
    troupe.wait_until_idle()?;
    assert_eq!((troupe.metric("troupe_pushes_total", "")?, troupe.metric("troupe_writes_total", "")?), (0.0, 0.0));

    // A leader that cannot ask the proxy does not conclude that the last good rules are lost.
    troupe.stop()?;
    edge.proxy.process()?.pause()?;
    let troupe = launch(&cluster).lead()?;
    edge.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    troupe.wait_until_idle()?;
    edge.wait_for("HTTPRoute", "ours", "Accepted", "True Accepted")?;
    edge.proxy.process()?.resume()?;

    edge.service_in(&other, "db", "second")?;
    both("second")?;
    edge.api.delete(&Ref::of(&edge.grant(&other)))?;
    both("500")
}

#[test]
fn a_rule_with_a_filter_that_cannot_be_honoured_fails_closed() -> Result<()> {
    let edge = edge_with(&["app"])?;
    edge.api.apply(&edge.route_with("all", json!({"rules": [Edge::rule(json!({}), "app")]})))?;
    let mut route = edge.route("admin", "app");
    route["spec"]["rules"][0]["filters"] =
        json!([{"type": "ExtensionRef", "extensionRef": {"group": "example.com", "kind": "Login", "name": "staff"}}]);
    edge.api.apply(&route)?;

    edge.wait_for("HTTPRoute", "admin", "Accepted", "False UnsupportedValue")?;
    edge.proxy.wait_for("/admin", "500")?;
    edge.proxy.wait_for("/other", "app")
}

/// The official CRDs store nothing that troupe cannot decode, so this uses stand-ins with no schema.
#[test]
fn an_undecodable_object_affects_only_itself() -> Result<()> {
    let cluster = PooledCluster::for_troupe(binary(), GatewayCrds::StandIns)?;
    let edge = Edge::start(&cluster)?;
    edge.service("app")?;
    let broken = |name| edge.route_with(name, json!({"rules": [{"backendRefs": [{"name": "app", "port": "eighty"}]}]}));
    let told = |name, consequence: &str| {
        let cause = r#"spec.rules[0].backendRefs[0].port: invalid type: string "eighty", expected u16"#;
        until("an Event", [format!("Undecodable x1: {consequence}. It cannot be read: {cause}")], || {
            edge.api.events(&edge.namespace, name)
        })
    };

    // One is there for the first list, and one arrives through the watch.
    edge.api.apply(&broken("always"))?;
    let troupe = launch(&cluster).lead()?;
    edge.serve("shop", "app")?;
    told("always", "No earlier version is in force, so it has no effect")?;
    edge.api.apply(&broken("shop"))?;
    told("shop", "Its last good version stays in force")?;
    until("the gauge", 2.0, || troupe.metric("troupe_undecodable_objects", "HTTPRoute"))?;

    edge.service_in(&edge.namespace, "app", "moved")?;
    edge.proxy.wait_for("/shop", "moved")?;
    edge.api.apply(&edge.route("always", "app"))?;
    edge.proxy.wait_for("/always", "moved")
}
