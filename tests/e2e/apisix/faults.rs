//! The standalone API under the fault harness.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, Backend, Scenario, Stage};

use crate::{binary, own_cluster};

#[test]
fn pushes_to_a_standalone_gateway_survive_faults() -> Result<()> {
    let (admin, backend) = (ApisixAdmin::start(AdminMode::Standalone)?, Backend::start("app")?);
    let apply = |stage: &Stage, objects: &[_]| objects.iter().try_for_each(|object| stage.api.apply(object).map(drop));
    let live = |list: &'static str| {
        admin
            .live(list)
            .into_iter()
            .map(move |(id, item)| json!({"kind": list, "metadata": {"name": id}, "item": item}))
    };
    Scenario::new(binary(), &["DataPlane", "Gateway", "HTTPRoute", "Service", "EndpointSlice"])
        .args(&["--modules=gateway"])
        .pushing_to(&admin)
        .without_delays()
        .elsewhere(
            |stage| {
                let key = json!({"stringData": {"token": ApisixAdmin::KEY}});
                apply(stage, &[stage.at("Secret", "admin").manifest(key)])
            },
            |_| Ok(["routes", "services", "upstreams"].into_iter().flat_map(live).collect::<Vec<Value>>()),
        )
        .step(|edge| {
            let mut plane = edge.data_plane();
            plane["spec"]["engine"] = "APISIX".into();
            plane["spec"]["external"]["credentialsRef"] = json!({"name": "admin"});
            apply(edge, &[Backend::service(&edge.namespace, "app"), plane, edge.gateway(), edge.route("shop", "app")])
        })
        // A push with most lists left out.
        .step(|edge| apply(edge, &[backend.slice(&edge.namespace, "app")]))
        .survives_faults(&own_cluster()?)?;
    assert_eq!(admin.violations(), [""; 0]);
    Ok(())
}
