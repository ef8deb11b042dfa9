//! What the proxies would be sent, if each of them were empty and took it all.

use serde::Serialize;
use serde_json::Value as Json;
use troupe_actors::Simulation;

use super::assemble::{Assembly, assemble};
use super::ledger::Ledger;
use super::{Inspected, Refusal, Report};
use crate::gateway::data_plane::Target;
use crate::gateway::engine::{Abilities, Apisix, Engine, EngineKind, Traefik};

#[derive(Serialize)]
pub struct Preview {
    plane: String,
    engine: EngineKind,
    configuration: Json,
}

/// Does for a settled simulation what [`Proxies`](super::Proxies) does for a cluster.
pub fn preview(simulation: &mut Simulation) -> Vec<Preview> {
    let mut previews = Vec::new();
    for (plane, target) in simulation.read(Target::all) {
        let Assembly { config, refusals, .. } =
            simulation.read(|view| assemble(&plane, &target, &Ledger::default(), view));
        let (configuration, withheld) = match target.engine {
            EngineKind::Traefik => Traefik::preview(&config),
            EngineKind::Apisix => Apisix::preview(&config),
        };
        refusals.into_iter().for_each(|(id, refusal)| simulation.publish(&id, refusal));
        for (id, problem) in withheld {
            let generation = config.route(&id).map_or(0, |served| served.route.generation);
            simulation.publish(&id, Refusal { generation, problem, serving: None });
        }
        config.unserved.into_iter().for_each(|(id, unserved)| simulation.publish(&id, unserved));
        simulation.publish(&plane, Report::in_sync(&target, Abilities::default()));
        simulation.publish(&plane, Inspected(Abilities::default()));
        previews.push(Preview { plane: plane.to_string(), engine: target.engine, configuration });
    }
    simulation.settle();
    previews
}
