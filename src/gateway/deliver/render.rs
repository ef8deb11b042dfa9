//! What the proxies would be sent, if each of them were empty and took it all.

use serde::Serialize;
use serde_json::Value;
use troupe_actors::Simulation;

use super::simulated::SimulatedDataPlane;
use crate::gateway::ir::ProxyFeatures;
use crate::util::counted;

/// One data plane's configuration, as `troupe render` prints it. Users depend on its JSON field names.
#[derive(Serialize)]
pub struct RenderedProxy {
    #[serde(rename = "plane")]
    data_plane: String,
    engine: &'static str,
    configuration: Value,
    #[serde(skip)]
    routes: usize,
    /// Whether requests are sent to a Service that has no endpoints.
    #[serde(skip)]
    pub lacks_endpoints: bool,
}

impl RenderedProxy {
    pub fn summary(&self) -> String {
        format!("The data plane {} has {} on {}.", self.data_plane, counted(self.routes, "route"), self.engine)
    }
}

/// Delivers in a settled simulation, and settles it again.
pub fn render(simulation: &mut Simulation) -> Vec<RenderedProxy> {
    let each = SimulatedDataPlane::all(simulation, None).into_iter().map(|mut data_plane| {
        let (engine, config) = (data_plane.target.engine, data_plane.config(simulation));
        let (configuration, skipped) = engine.renderer().render(&config);
        let (routes, lacks_endpoints) = (config.routes.by_id.len(), config.endpoints.values().any(|it| it.is_empty()));
        data_plane.publish_in_sync(simulation, &skipped, ProxyFeatures::default());
        RenderedProxy {
            data_plane: data_plane.key.to_string(),
            engine: engine.name(),
            configuration,
            routes,
            lacks_endpoints,
        }
    });
    let rendered = each.collect();
    simulation.settle();
    rendered
}
