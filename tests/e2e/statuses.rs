//! The statuses of Gateways and routes.

use anyhow::Result;
use serde_json::json;
use testbed::{CLASS, Ref, condition, until};

use crate::{gateway_env, shared_cluster};

#[test]
fn a_gateway_reports_its_addresses_listeners_and_routes() -> Result<()> {
    let env = gateway_env(&["app"])?;
    let mut gateway = env.gateway();
    gateway["spec"]["listeners"] = json!([
        gateway["spec"]["listeners"][0],
        {"name": "unbound", "protocol": "HTTP", "port": 1},
        {"name": "admin", "protocol": "HTTP", "port": env.proxy.admin.number},
        {"name": "sctp", "protocol": "example.com/SCTP", "port": 2},
    ]);
    env.api.apply(&gateway)?;
    env.serve("one", "app")?;
    env.serve("two", "app")?;

    let expected = [
        "2 routes, True Accepted, True Programmed",
        "2 routes, False PortUnavailable, False Invalid",
        "2 routes, False PortUnavailable, False Invalid",
        "0 routes, False UnsupportedProtocol, False Invalid",
    ];
    until("the listeners", expected, || {
        let status = env.status("Gateway", "edge")?;
        let listeners = status["listeners"].as_array().into_iter().flatten().map(|listener| {
            let [accepted, programmed] = ["Accepted", "Programmed"].map(|kind| condition(listener, kind));
            format!("{} routes, {accepted}, {programmed}", listener["attachedRoutes"])
        });
        Ok(listeners.collect::<Vec<_>>())
    })?;
    let status = env.status("Gateway", "edge")?;
    assert_eq!(status["addresses"], json!([{"type": "IPAddress", "value": "127.0.0.1"}]));
    assert_eq!(condition(&status, "Accepted"), "True ListenersNotValid");
    assert_eq!(status["conditions"][0]["observedGeneration"], 2);
    assert_eq!(
        status["listeners"][0]["supportedKinds"],
        json!(["HTTPRoute", "GRPCRoute"].map(|kind| json!({"group": "gateway.networking.k8s.io", "kind": kind})))
    );
    until("the class", "True Accepted", || {
        Ok(condition(&env.api.get(&Ref::new("GatewayClass", "", CLASS))?["status"], "Accepted"))
    })
}

#[test]
fn another_controllers_entry_survives_and_troupes_is_repaired() -> Result<()> {
    let env = gateway_env(&["app"])?;
    let route = env.at("HTTPRoute", "shop");
    env.serve("shop", "app")?;
    let foreign_entry = json!({
        "parentRef": {"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "mesh"},
        "controllerName": "example.com/mesh",
        "conditions": [{"type": "Accepted", "status": "True", "reason": "Mine", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}],
    });

    // Another controller replaces the whole list of parents, including troupe's entry.
    env.api.patch_status(&route, &json!([{"op": "replace", "path": "/status/parents", "value": [foreign_entry]}]))?;
    env.wait_for("HTTPRoute", "shop", "Accepted", "True Accepted")?;
    env.api.apply(&env.route("shop", "missing"))?;
    env.wait_for("HTTPRoute", "shop", "ResolvedRefs", "False BackendNotFound")?;
    assert_eq!(env.status("HTTPRoute", "shop")?["parents"][0], foreign_entry);

    env.api.patch(&route, &json!({"spec": {"parentRefs": [{"name": "mesh"}]}}))?;
    until("our entry to go", json!([foreign_entry]), || Ok(env.status("HTTPRoute", "shop")?["parents"].take()))?;
    env.proxy.wait_for("/shop", "404")
}

#[test]
fn a_namespace_selector_follows_the_namespaces_labels() -> Result<()> {
    let (env, tenant) = (gateway_env(&[])?, shared_cluster()?.namespace("tenant")?);
    let mut gateway = env.gateway();
    gateway["spec"]["listeners"][0]["allowedRoutes"] =
        json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"edge": env.namespace}}}});
    env.api.apply(&gateway)?;
    env.service_in(&tenant, "app", "tenant")?;
    let route = Ref::new("HTTPRoute", &tenant, "shop");
    env.api.apply(&route.manifest(json!({"spec": {
        "parentRefs": [{"name": "edge", "namespace": env.namespace}],
        "rules": [{"backendRefs": [{"name": "app", "port": 80}]}],
    }})))?;

    for (label, accepted, answer) in [
        (json!("other"), "False NotAllowedByListeners", "404"),
        (json!(env.namespace), "True Accepted", "tenant"),
        (json!(null), "False NotAllowedByListeners", "404"),
    ] {
        env.api.patch(&Ref::new("Namespace", "", &tenant), &json!({"metadata": {"labels": {"edge": label}}}))?;
        until("the route", accepted, || Ok(condition(&env.api.get(&route)?["status"]["parents"][0], "Accepted")))?;
        env.proxy.wait_for("/", answer)?;
    }
    Ok(())
}
