//! The gateway module under the fault harness.

use anyhow::Result;
use serde_json::json;
use testbed::{Backend, Scenario, Stage};

use crate::{binary, own_cluster};

#[test]
fn the_gateway_module_survives_faults() -> Result<()> {
    let (blue, green) = (Backend::start("blue")?, Backend::start("green")?);
    let apply = |stage: &Stage, objects: &[_]| objects.iter().try_for_each(|object| stage.api.apply(object).map(drop));
    Scenario::new(binary(), &["DataPlane", "Gateway", "HTTPRoute", "Service", "EndpointSlice"])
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
        .survives_faults(&own_cluster()?)
}
