//! Pausing a module, or one object.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Edge, Ref, until};

use crate::guard::{binding, policy};
use crate::{configure, launch, own_cluster, wait_for_config, writes};

fn paused(value: bool) -> Value {
    json!({"metadata": {"annotations": {"troupe.dev/paused": value.then_some("true")}}})
}

#[test]
fn a_paused_module_writes_nothing_and_catches_up_when_resumed() -> Result<()> {
    let cluster = own_cluster()?;
    let (edge, mut troupe) = (Edge::start(&cluster)?, launch(&cluster).lead()?);
    edge.service("app")?;
    edge.serve("before", "app")?;
    edge.wait_for_attached(1)?;

    configure(&cluster, json!({"gateway": {"paused": true}}))?;
    wait_for_config(&cluster, "default", "GatewayReady", "False Paused")?;
    edge.api.apply(&edge.route("during", "app"))?;
    edge.api.delete(&edge.at("HTTPRoute", "before"))?;
    // The other module goes on.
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
    assert_eq!([edge.proxy.get("/before")?, edge.proxy.get("/during")?], ["app", "404"]);
    assert_eq!(edge.route_status("during")?, Value::Null);

    configure(&cluster, json!({}))?;
    edge.proxy.wait_for("/during", "app")?;
    edge.proxy.wait_for("/before", "404")?;
    edge.wait_for("HTTPRoute", "during", "Accepted", "True Accepted")?;
    until("the guard's repair", true, || cluster.api.exists(&binding("operatorconfig")))?;
    until("the metric", 0.0, || troupe.metric("troupe_module_paused", ""))
}

#[test]
fn a_paused_route_keeps_its_rules_through_a_restart_but_not_a_revoked_grant() -> Result<()> {
    let cluster = own_cluster()?;
    let (edge, mut troupe, theirs) = (Edge::start(&cluster)?, launch(&cluster).lead()?, cluster.namespace("theirs")?);
    edge.service("app")?;
    edge.service_in(&theirs, "shared", "blue")?;
    let grant = edge.api.apply(&edge.grant(&theirs))?;
    let mut route = edge.route("held", "shared");
    route["spec"]["rules"][0]["backendRefs"][0]["namespace"] = theirs.clone().into();
    edge.api.apply(&route)?;
    edge.proxy.wait_for("/held", "blue")?;
    edge.wait_for("HTTPRoute", "held", "ResolvedRefs", "True ResolvedRefs")?;
    let status = edge.route_status("held")?;

    // Paused and edited at once; and another that is paused from the start.
    let (mut edited, mut unborn) = (edge.route("held", "app"), edge.route("unborn", "app"));
    for route in [&mut edited, &mut unborn] {
        json_patch::merge(route, &paused(true));
        edge.api.apply(route)?;
    }
    // On a grant, the annotation has no say.
    edge.api.patch(&Ref::of(&grant), &paused(true))?;
    for later in ["first", "second"] {
        edge.serve(later, "app")?;
        until("the metric", 2.0, || troupe.metric("troupe_paused_objects", "HTTPRoute"))?;
        assert_eq!([edge.proxy.get("/held")?, edge.proxy.get("/unborn")?], ["blue", "404"]);
        troupe.stop()?;
        troupe = launch(&cluster).lead()?;
    }

    edge.service_in(&theirs, "shared", "green")?;
    edge.proxy.wait_for("/held", "green")?;
    edge.api.patch(&Ref::of(&grant), &json!({"spec": {"to": [{"group": "", "kind": "Service", "name": "other"}]}}))?;
    edge.proxy.wait_for("/held", "500")?;
    troupe.wait_until_idle()?;
    assert_eq!((edge.route_status("held")?, edge.route_status("unborn")?), (status, Value::Null));

    for name in ["held", "unborn"] {
        edge.api.patch(&edge.at("HTTPRoute", name), &paused(false))?;
        edge.proxy.wait_for(&format!("/{name}"), "app")?;
    }
    until("the status", 2, || Ok(edge.route_status("held")?["conditions"][0]["observedGeneration"].clone()))?;

    // An object that troupe keeps can be paused too, to edit it by hand.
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
fn a_pause_forgets_no_good_rules_and_holds_no_gateways_grant() -> Result<()> {
    let cluster = own_cluster()?;
    let (edge, _troupe) = (Edge::start(&cluster)?, launch(&cluster).lead()?);
    edge.service("app")?;
    edge.serve("shop", "app")?;
    edge.serve("marker", "app")?;

    configure(&cluster, json!({"gateway": {"paused": true}}))?;
    wait_for_config(&cluster, "default", "GatewayReady", "False Paused")?;
    let broken = Edge::rule(json!({"path": {"type": "RegularExpression", "value": "("}}), "app");
    edge.api.apply(&edge.route_with("shop", json!({"rules": [broken]})))?;
    configure(&cluster, json!({}))?;
    edge.wait_for("HTTPRoute", "shop", "PartiallyInvalid", "True UnsupportedValue")?;
    assert_eq!(edge.proxy.get("/shop")?, "app");

    let mut gateway = edge.gateway();
    json_patch::merge(&mut gateway, &paused(true));
    gateway["spec"]["listeners"][0]["allowedRoutes"] =
        json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"a": "b"}}}});
    edge.api.apply(&gateway)?;
    edge.proxy.wait_for("/shop", "404")
}
