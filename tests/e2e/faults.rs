//! The modules under the fault harness.

use anyhow::Result;
use serde_json::json;
use testbed::{Backend, FaultGroup, Ref, Scenario, Stage};

use crate::{binary, configure, crd, guard, own_cluster, singleton};

#[test]
fn the_gateway_module_survives_crashes() -> Result<()> {
    run_gateway_scenario(FaultGroup::Crashes)
}

#[test]
fn the_gateway_module_survives_bad_connections() -> Result<()> {
    run_gateway_scenario(FaultGroup::BadConnections)
}

#[test]
fn the_gateway_module_survives_outages() -> Result<()> {
    run_gateway_scenario(FaultGroup::Outages)
}

fn run_gateway_scenario(group: FaultGroup) -> Result<()> {
    let (blue, green) = (Backend::text("blue")?, Backend::text("green")?);
    let apply = |stage: &Stage, objects: &[_]| objects.iter().try_for_each(|object| stage.api.apply(object).map(drop));
    Scenario::new(binary(), &["DataPlane", "Gateway", "HTTPRoute", "Service", "EndpointSlice"])
        .args(&["--modules=gateway"])
        .step(|edge| {
            apply(edge, &[edge.data_plane(), edge.gateway(), edge.route("shop", "app"), edge.route("old", "app")])
        })
        .step(|edge| apply(edge, &[Backend::service(&edge.namespace, "app"), blue.slice(&edge.namespace, "app")]))
        .step(|edge| {
            edge.api.delete(&edge.at("HTTPRoute", "shop"))?;
            edge.api.apply(&edge.route_with("shop", json!({"hostnames": ["shop.example.com"]})))
        })
        .step(|edge| apply(edge, &[green.slice(&edge.namespace, "app"), edge.route("new", "app")]))
        .step(|edge| edge.api.delete(&edge.at("HTTPRoute", "old")))
        .only(group)
        .survives_faults(&own_cluster()?)
}

#[test]
fn the_guard_module_survives_faults() -> Result<()> {
    let cluster = own_cluster()?;
    let (widgets, gadgets) = (&guard::foreign_crd(&cluster, "Widget")?, &guard::foreign_crd(&cluster, "Gadget")?);
    let conversion = json!({"service": "convert", "ca": "OLM"});
    let listed = [
        json!({"name": widgets, "namespace": "default", "conversion": conversion}),
        json!({"name": gadgets, "namespace": "default"}),
    ];
    guard::grant(&cluster, &listed)?;
    let (first, second) = (guard::new_ca()?, guard::new_ca()?);
    let set_ca = |stage: &Stage, ca: &str| {
        stage.api.apply(&Ref::new("Secret", "default", "convert-cert").manifest(json!({"data": {"olmCAKey": ca}})))
    };
    let kinds = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];

    Scenario::new(binary(), &[])
        .args(&["--modules=guard"])
        .elsewhere(
            |stage| {
                stage
                    .api
                    .patch(&crd(widgets), &json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}))?;
                stage.api.delete(&Ref::new("OperatorConfig", "default", ""))?;
                set_ca(stage, &first)?;
                kinds.iter().try_for_each(|kind| stage.api.delete(&Ref::new(kind, "", "")))
            },
            |stage| {
                let mut objects = vec![stage.api.get(&crd(widgets))?, stage.api.get(&singleton("default"))?];
                for kind in kinds {
                    objects.extend(stage.api.list(kind, "")?);
                }
                // It counts the repairs, which a fault may merge.
                objects.iter_mut().for_each(|object| object["metadata"]["generation"] = 0.into());
                Ok(objects)
            },
        )
        .step(|_| configure(&cluster, json!({"guard": {"crds": listed}})))
        .step(|stage| set_ca(stage, &second))
        .step(|_| configure(&cluster, json!({"guard": {"crds": [listed[0]]}})))
        .survives_faults(&cluster)
}
