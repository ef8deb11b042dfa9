//! An invalid object affects no other object.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{GatewayCrds, GatewayEnv, PooledCluster, Ref, until};

use crate::{binary, exclusive_cluster, gateway_env, launch};

/// A regular expression that troupe itself rejects.
const UNCLOSED: &str = "^/shop/(";
/// A regular expression that troupe accepts and Traefik rejects, because Go allows at most 1,000 repeats.
const TOO_MANY: &str = "^/shop/a{1001}";

fn regex_route(env: &GatewayEnv, name: &str, pattern: &str) -> Value {
    let rule = GatewayEnv::rule(json!({"path": {"type": "RegularExpression", "value": pattern}}), "app");
    env.route_with(name, json!({"rules": [rule]}))
}

#[test]
fn an_invalid_regex_is_refused_and_its_neighbours_serve() -> Result<()> {
    let env = gateway_env(&["app"])?;
    for (name, pattern, cause) in
        [("unclosed", UNCLOSED, "unclosed group"), ("too-many", TOO_MANY, "invalid repeat count")]
    {
        env.api.apply(&regex_route(&env, name, pattern))?;
        env.wait_for("HTTPRoute", name, "Accepted", "False UnsupportedValue")?;
        let status = env.route_status(name)?.to_string();
        assert!(status.contains(cause) && status.contains("No earlier version"), "{status}");
    }
    env.serve("fine", "app")?;
    env.wait_for_attached(1)?;
    env.wait_for("DataPlane", "edge", "Ready", "True Ready")?;
    env.serve("too-many", "app")
}

#[test]
fn a_broken_edit_keeps_its_last_good_rules_with_live_endpoints_and_grants_through_a_restart() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut troupe = launch(&cluster).lead()?;
    let (env, other) = (GatewayEnv::start(&cluster)?, cluster.namespace("other")?);
    env.service_in(&other, "db", "first")?;
    env.api.apply(&env.grant(&other))?;
    for (name, pattern) in [("unclosed", UNCLOSED), ("too-many", TOO_MANY)] {
        let mut route = env.route(name, "db");
        route["spec"]["rules"][0]["backendRefs"][0]["namespace"] = other.clone().into();
        env.api.apply(&route)?;
        env.proxy.wait_for(&format!("/{name}"), "first")?;
        troupe.wait_until_idle()?;
        env.api.apply(&regex_route(&env, name, pattern))?;
        env.wait_for("HTTPRoute", name, "PartiallyInvalid", "True UnsupportedValue")?;
        assert!(env.route_status(name)?.to_string().contains("Fall Back: the rules of generation 1"));
    }
    let both = |answer| ["/unclosed", "/too-many"].iter().try_for_each(|path| env.proxy.wait_for(path, answer));
    both("first")?;

    troupe.wait_until_idle()?;
    troupe.stop()?;
    let mut troupe = launch(&cluster).lead()?;
    until("the proxy to be checked", 1.0, || troupe.metric("troupe_proxy_in_sync", ""))?;
    troupe.wait_until_idle()?;
    assert_eq!((troupe.metric("troupe_pushes_total", "")?, troupe.metric("troupe_writes_total", "")?), (0.0, 0.0));

    // A leader that cannot reach the proxy must not conclude that the last good rules are lost.
    troupe.stop()?;
    env.proxy.process()?.pause()?;
    let troupe = launch(&cluster).lead()?;
    env.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    troupe.wait_until_idle()?;
    env.wait_for("HTTPRoute", "unclosed", "Accepted", "True Accepted")?;
    env.proxy.process()?.resume()?;

    env.service_in(&other, "db", "second")?;
    both("second")?;
    env.api.delete(&Ref::of(&env.grant(&other)))?;
    both("500")
}

#[test]
fn a_rule_with_a_filter_that_cannot_be_honoured_fails_closed() -> Result<()> {
    let env = gateway_env(&["app"])?;
    env.api.apply(&env.route_with("all", json!({"rules": [GatewayEnv::rule(json!({}), "app")]})))?;
    let mut route = env.route("admin", "app");
    route["spec"]["rules"][0]["filters"] =
        json!([{"type": "ExtensionRef", "extensionRef": {"group": "example.com", "kind": "Login", "name": "staff"}}]);
    env.api.apply(&route)?;

    env.wait_for("HTTPRoute", "admin", "Accepted", "False UnsupportedValue")?;
    env.proxy.wait_for("/admin", "500")?;
    env.proxy.wait_for("/other", "app")
}

/// The official CRDs store nothing that troupe cannot decode, so this uses stand-ins with no schema.
#[test]
fn an_undecodable_object_affects_only_itself() -> Result<()> {
    let cluster = PooledCluster::for_troupe(binary(), GatewayCrds::StandIns)?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    let broken = |name| env.route_with(name, json!({"rules": [{"backendRefs": [{"name": "app", "port": "eighty"}]}]}));
    let wait_for_event = |name, consequence: &str| {
        let cause = r#"spec.rules[0].backendRefs[0].port: invalid type: string "eighty", expected u16"#;
        until("an Event", [format!("Undecodable x1: {consequence}. It cannot be read: {cause}")], || {
            env.api.events(&env.namespace, name)
        })
    };

    // One undecodable route arrives in the first list, and the other through the watch.
    env.api.apply(&broken("always"))?;
    let troupe = launch(&cluster).lead()?;
    env.serve("shop", "app")?;
    wait_for_event("always", "No earlier version is in force, so it has no effect")?;
    env.api.apply(&broken("shop"))?;
    wait_for_event("shop", "Its last good version stays in force")?;
    until("the gauge", 2.0, || troupe.metric("troupe_undecodable_objects", "HTTPRoute"))?;

    env.service_in(&env.namespace, "app", "moved")?;
    env.proxy.wait_for("/shop", "moved")?;
    env.api.apply(&env.route("always", "app"))?;
    env.proxy.wait_for("/always", "moved")
}
