//! What objects say about themselves.

use anyhow::Result;
use serde_json::json;
use testbed::{CLASS, Ref, condition, until};

use crate::{edge_with, shared_cluster};

#[test]
fn a_gateway_reports_its_addresses_listeners_and_routes() -> Result<()> {
    let edge = edge_with(&["app"])?;
    let mut gateway = edge.gateway();
    gateway["spec"]["listeners"] = json!([
        gateway["spec"]["listeners"][0],
        {"name": "unbound", "protocol": "HTTP", "port": 1},
        {"name": "admin", "protocol": "HTTP", "port": edge.proxy.admin.number},
        {"name": "sctp", "protocol": "example.com/SCTP", "port": 2},
    ]);
    edge.api.apply(&gateway)?;
    edge.serve("one", "app")?;
    edge.serve("two", "app")?;

    let expected = [
        "2 routes, True Accepted, True Programmed",
        "2 routes, False PortUnavailable, False Invalid",
        "2 routes, False PortUnavailable, False Invalid",
        "0 routes, False UnsupportedProtocol, False Invalid",
    ];
    until("the listeners", expected, || {
        let status = edge.status("Gateway", "edge")?;
        let listeners = status["listeners"].as_array().into_iter().flatten().map(|listener| {
            let [accepted, programmed] = ["Accepted", "Programmed"].map(|kind| condition(listener, kind));
            format!("{} routes, {accepted}, {programmed}", listener["attachedRoutes"])
        });
        Ok(listeners.collect::<Vec<_>>())
    })?;
    let status = edge.status("Gateway", "edge")?;
    assert_eq!(status["addresses"], json!([{"type": "IPAddress", "value": "127.0.0.1"}]));
    assert_eq!(condition(&status, "Accepted"), "True ListenersNotValid");
    assert_eq!(status["conditions"][0]["observedGeneration"], 2);
    assert_eq!(
        status["listeners"][0]["supportedKinds"],
        json!(["HTTPRoute", "GRPCRoute"].map(|kind| json!({"group": "gateway.networking.k8s.io", "kind": kind})))
    );
    until("the class", "True Accepted", || {
        Ok(condition(&edge.api.get(&Ref::new("GatewayClass", "", CLASS))?["status"], "Accepted"))
    })
}

#[test]
fn another_controllers_entry_survives_and_ours_is_repaired() -> Result<()> {
    let edge = edge_with(&["app"])?;
    let route = edge.at("HTTPRoute", "shop");
    edge.serve("shop", "app")?;
    let theirs = json!({
        "parentRef": {"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "mesh"},
        "controllerName": "example.com/mesh",
        "conditions": [{"type": "Accepted", "status": "True", "reason": "Mine", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}],
    });

    // A careless controller replaces the whole list.
    edge.api.patch_status(&route, &json!([{"op": "replace", "path": "/status/parents", "value": [theirs]}]))?;
    edge.wait_for("HTTPRoute", "shop", "Accepted", "True Accepted")?;
    edge.api.apply(&edge.route("shop", "missing"))?;
    edge.wait_for("HTTPRoute", "shop", "ResolvedRefs", "False BackendNotFound")?;
    assert_eq!(edge.status("HTTPRoute", "shop")?["parents"][0], theirs);

    edge.api.patch(&route, &json!({"spec": {"parentRefs": [{"name": "mesh"}]}}))?;
    until("our entry to go", json!([theirs]), || Ok(edge.status("HTTPRoute", "shop")?["parents"].take()))?;
    edge.proxy.wait_for("/shop", "404")
}

#[test]
fn a_namespace_selector_follows_the_namespaces_labels() -> Result<()> {
    let (edge, tenant) = (edge_with(&[])?, shared_cluster()?.namespace("tenant")?);
    let mut gateway = edge.gateway();
    gateway["spec"]["listeners"][0]["allowedRoutes"] =
        json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"edge": edge.namespace}}}});
    edge.api.apply(&gateway)?;
    edge.service_in(&tenant, "app", "tenant")?;
    let route = Ref::new("HTTPRoute", &tenant, "shop");
    edge.api.apply(&route.manifest(json!({"spec": {
        "parentRefs": [{"name": "edge", "namespace": edge.namespace}],
        "rules": [{"backendRefs": [{"name": "app", "port": 80}]}],
    }})))?;

    for (label, accepted, answer) in [
        (json!("other"), "False NotAllowedByListeners", "404"),
        (json!(edge.namespace), "True Accepted", "tenant"),
        (json!(null), "False NotAllowedByListeners", "404"),
    ] {
        edge.api.patch(&Ref::new("Namespace", "", &tenant), &json!({"metadata": {"labels": {"edge": label}}}))?;
        until("the route", accepted, || Ok(condition(&edge.api.get(&route)?["status"]["parents"][0], "Accepted")))?;
        edge.proxy.wait_for("/", answer)?;
    }
    Ok(())
}
