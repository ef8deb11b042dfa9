//! Pausing a module, or one object.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{GatewayEnv, Ref, until};

use crate::guard::{binding, policy};
use crate::{configure, exclusive_cluster, launch, wait_for_config, writes};

fn paused(value: bool) -> Value {
    json!({"metadata": {"annotations": {"troupe.dev/paused": value.then_some("true")}}})
}

#[test]
fn a_paused_module_writes_nothing_and_catches_up_when_resumed() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (env, mut troupe) = (GatewayEnv::start(&cluster)?, launch(&cluster).lead()?);
    env.service("app")?;
    env.serve("before", "app")?;
    env.wait_for_attached(1)?;

    configure(&cluster, json!({"gateway": {"paused": true}}))?;
    wait_for_config(&cluster, "default", "GatewayReady", "False Paused")?;
    env.api.apply(&env.route("during", "app"))?;
    env.api.delete(&env.at("HTTPRoute", "before"))?;
    // The guard module keeps working while the gateway module is paused.
    cluster.api.delete(&binding("operatorconfig"))?;
    until("the guard's repair", true, || cluster.api.exists(&binding("operatorconfig")))?;

    configure(&cluster, json!({"gateway": {"paused": true}, "guard": {"paused": true}}))?;
    wait_for_config(&cluster, "default", "GuardReady", "False Paused")?;
    troupe.wait_until_idle()?;
    let before = writes(&cluster)?;
    cluster.api.delete(&binding("operatorconfig"))?;
    troupe.wait_until_idle()?;
    troupe.stop()?;
    let troupe = launch(&cluster).lead()?;
    until("the metric", 2.0, || troupe.metric("troupe_module_paused", ""))?;
    troupe.wait_until_idle()?;
    assert_eq!(writes(&cluster)?, before);
    assert_eq!([env.proxy.get("/before")?, env.proxy.get("/during")?], ["app", "404"]);
    assert_eq!(env.route_status("during")?, Value::Null);

    configure(&cluster, json!({}))?;
    env.proxy.wait_for("/during", "app")?;
    env.proxy.wait_for("/before", "404")?;
    env.wait_for("HTTPRoute", "during", "Accepted", "True Accepted")?;
    until("the guard's repair", true, || cluster.api.exists(&binding("operatorconfig")))?;
    until("the metric", 0.0, || troupe.metric("troupe_module_paused", ""))
}

#[test]
fn a_paused_route_keeps_its_rules_through_a_restart_but_not_a_revoked_grant() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (env, mut troupe, other_namespace) =
        (GatewayEnv::start(&cluster)?, launch(&cluster).lead()?, cluster.namespace("third-party")?);
    env.service("app")?;
    env.service_in(&other_namespace, "shared", "blue")?;
    let grant = env.api.apply(&env.grant(&other_namespace))?;
    let mut route = env.route("held", "shared");
    route["spec"]["rules"][0]["backendRefs"][0]["namespace"] = other_namespace.clone().into();
    env.api.apply(&route)?;
    env.proxy.wait_for("/held", "blue")?;
    env.wait_for("HTTPRoute", "held", "ResolvedRefs", "True ResolvedRefs")?;
    let status = env.route_status("held")?;

    // One route is paused and edited in the same write. The other is paused from its creation.
    let (mut edited, mut never_served) = (env.route("held", "app"), env.route("never-served", "app"));
    for route in [&mut edited, &mut never_served] {
        json_patch::merge(route, &paused(true));
        env.api.apply(route)?;
    }
    // The annotation has no effect on a ReferenceGrant, so that a grant can always be revoked.
    env.api.patch(&Ref::of(&grant), &paused(true))?;
    for later in ["first", "second"] {
        env.serve(later, "app")?;
        until("the metric", 2.0, || troupe.metric("troupe_paused_objects", "HTTPRoute"))?;
        assert_eq!([env.proxy.get("/held")?, env.proxy.get("/never-served")?], ["blue", "404"]);
        troupe.stop()?;
        troupe = launch(&cluster).lead()?;
    }

    env.service_in(&other_namespace, "shared", "green")?;
    env.proxy.wait_for("/held", "green")?;
    env.api.patch(&Ref::of(&grant), &json!({"spec": {"to": [{"group": "", "kind": "Service", "name": "other"}]}}))?;
    env.proxy.wait_for("/held", "500")?;
    troupe.wait_until_idle()?;
    assert_eq!((env.route_status("held")?, env.route_status("never-served")?), (status, Value::Null));

    for name in ["held", "never-served"] {
        env.api.patch(&env.at("HTTPRoute", name), &paused(false))?;
        env.proxy.wait_for(&format!("/{name}"), "app")?;
    }
    until("the status", 2, || Ok(env.route_status("held")?["conditions"][0]["observedGeneration"].clone()))?;

    // An object that troupe manages can be paused too, to edit it by hand.
    let (policy, mut by_hand) = (policy("operatorconfig"), paused(true));
    by_hand["spec"] = json!({"failurePolicy": "Ignore"});
    cluster.api.patch(&policy, &by_hand)?;
    until("the metric", 1.0, || troupe.metric("troupe_paused_objects", "ValidatingAdmissionPolicy"))?;
    troupe.wait_until_idle()?;
    assert_eq!(cluster.api.get(&policy)?["spec"]["failurePolicy"], "Ignore");
    cluster.api.patch(&policy, &paused(false))?;
    until("the repair", "Fail", || Ok(cluster.api.get(&policy)?["spec"]["failurePolicy"].clone()))
}

#[test]
fn a_pause_keeps_last_good_rules_but_not_a_gateways_allowed_routes() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (env, _troupe) = (GatewayEnv::start(&cluster)?, launch(&cluster).lead()?);
    env.service("app")?;
    env.serve("shop", "app")?;
    env.serve("marker", "app")?;

    configure(&cluster, json!({"gateway": {"paused": true}}))?;
    wait_for_config(&cluster, "default", "GatewayReady", "False Paused")?;
    let broken = GatewayEnv::rule(json!({"path": {"type": "RegularExpression", "value": "("}}), "app");
    env.api.apply(&env.route_with("shop", json!({"rules": [broken]})))?;
    configure(&cluster, json!({}))?;
    env.wait_for("HTTPRoute", "shop", "PartiallyInvalid", "True UnsupportedValue")?;
    assert_eq!(env.proxy.get("/shop")?, "app");

    let mut gateway = env.gateway();
    json_patch::merge(&mut gateway, &paused(true));
    gateway["spec"]["listeners"][0]["allowedRoutes"] =
        json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"a": "b"}}}});
    env.api.apply(&gateway)?;
    env.proxy.wait_for("/shop", "404")
}
