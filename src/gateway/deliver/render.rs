//! What the proxies would be sent, if each of them were empty and took it all.

use serde::Serialize;
use serde_json::Value;
use troupe_actors::Simulation;

use super::simulated::SimulatedDataPlane;
use crate::gateway::ir::ProxyFeatures;

/// One data plane's configuration, as `troupe render` prints it. Users depend on its JSON field names.
#[derive(Serialize)]
pub struct RenderedProxy {
    #[serde(rename = "plane")]
    data_plane: String,
    engine: &'static str,
    configuration: Value,
}

/// Delivers in a settled simulation, and settles it again.
pub fn render(simulation: &mut Simulation) -> Vec<RenderedProxy> {
    let each = SimulatedDataPlane::all(simulation, None).into_iter().map(|mut data_plane| {
        let engine = data_plane.target.engine;
        let (configuration, skipped) = engine.renderer().render(&data_plane.config(simulation));
        data_plane.publish_in_sync(simulation, &skipped, ProxyFeatures::default());
        RenderedProxy { data_plane: data_plane.key.to_string(), engine: engine.name(), configuration }
    });
    let rendered = each.collect();
    simulation.settle();
    rendered
}
