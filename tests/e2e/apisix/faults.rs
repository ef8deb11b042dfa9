//! The standalone API under the fault harness.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, Backend, CONTROLLER, Ref, Scenario, Stage};

use super::site::native_rule;
use crate::{binary, own_cluster};

#[test]
fn pushes_to_a_standalone_gateway_survive_faults() -> Result<()> {
    let (admin, backend) = (ApisixAdmin::start(AdminMode::Standalone)?, Backend::text("app")?);
    let apply = |stage: &Stage, objects: &[_]| objects.iter().try_for_each(|object| stage.api.apply(object).map(drop));
    Scenario::new(binary(), &["DataPlane", "Gateway", "HTTPRoute", "Service", "EndpointSlice"])
        .args(&["--modules=gateway"])
        .pushing_to(&admin)
        .without_delays()
        .elsewhere(
            |stage| {
                let key = json!({"stringData": {"token": ApisixAdmin::KEY}});
                apply(stage, &[stage.at("Secret", "admin").manifest(key)])
            },
            |_| Ok(live(&admin, ["routes", "services", "upstreams"])),
        )
        .step(|edge| {
            apply(
                edge,
                &[Backend::service(&edge.namespace, "app"), on_apisix(edge), edge.gateway(), edge.route("shop", "app")],
            )
        })
        // A push with most lists left out.
        .step(|edge| apply(edge, &[backend.slice(&edge.namespace, "app")]))
        .survives_faults(&own_cluster()?)?;
    assert_eq!(admin.violations(), [""; 0]);
    Ok(())
}

#[test]
fn apisixs_own_kinds_survive_faults() -> Result<()> {
    let admin = ApisixAdmin::start(AdminMode::Standalone)?;
    let apply = |stage: &Stage, kind, mut spec: Value| {
        spec["ingressClassName"] = "native".into();
        stage.api.apply(&stage.at(kind, "app").manifest(json!({"spec": spec})))
    };
    Scenario::new(binary(), &["DataPlane", "ApisixRoute", "ApisixUpstream", "ApisixConsumer"])
        .args(&["--modules=gateway"])
        .pushing_to(&admin)
        .without_delays()
        .elsewhere(
            |stage| {
                let parameters = json!({"apiGroup": "troupe.dev", "kind": "DataPlane", "name": "edge", "namespace": stage.namespace, "scope": "Namespace"});
                let class = json!({"spec": {"controller": CONTROLLER, "parameters": parameters}});
                stage.api.apply(&Ref::new("IngressClass", "", "native").manifest(class))?;
                stage.api.apply(&Backend::service(&stage.namespace, "app"))?;
                let keys = json!({"stringData": {"token": ApisixAdmin::KEY, "key": "secret"}});
                stage.api.apply(&stage.at("Secret", "admin").manifest(keys)).map(drop)
            },
            |_| Ok(live(&admin, ["routes", "upstreams", "consumers"])),
        )
        .step(|stage| {
            stage.api.apply(&on_apisix(stage))?;
            apply(stage, "ApisixConsumer", json!({"authParameter": {"keyAuth": {"secretRef": {"name": "admin"}}}}))?;
            let rule = native_rule("shop", json!({"authentication": {"enable": true, "type": "keyAuth"}}));
            apply(stage, "ApisixRoute", json!({"http": [rule]}))
        })
        .step(|stage| apply(stage, "ApisixUpstream", json!({"retries": 2})))
        .survives_faults(&own_cluster()?)?;
    assert_eq!(admin.violations(), [""; 0]);
    Ok(())
}

fn on_apisix(stage: &Stage) -> Value {
    let mut plane = stage.data_plane();
    plane["spec"]["engine"] = "APISIX".into();
    plane["spec"]["external"]["credentialsRef"] = json!({"name": "admin"});
    plane
}

fn live(admin: &ApisixAdmin, lists: [&str; 3]) -> Vec<Value> {
    let items = |list| {
        admin
            .live(list)
            .into_iter()
            .map(move |(id, item)| json!({"kind": list, "metadata": {"name": id}, "item": item}))
    };
    lists.into_iter().flat_map(items).collect()
}
