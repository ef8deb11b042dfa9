//! Writes Gateway API's objects for what the Ingresses of a class are served as.
//!
//! ```text
//! each host's table ─► a rule and a policy for each line ─► routes, by Ingress ─► listeners and grants
//! ```
//!
//! Nothing is left out silently. An Ingress with a line that Gateway API cannot say stays an Ingress, and so do the
//! others on its hosts, since their paths compete with its own.

mod converter;
mod hosts;
mod listeners;
mod output;
mod paths;
mod policy;
mod redirect;
mod routes;
mod rule;
mod services;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use troupe_actors::{Key, Simulation};

use crate::gateway::deliver::SimulatedDataPlane;
use crate::gateway::routing::Router;
use crate::gateway::source::ingress_nginx::NginxClass;
use crate::module::Requirement;
use hosts::Hosts;
use listeners::Listeners;
use output::Obstacle;
use services::Services;

pub use output::Conversion;

impl Conversion {
    /// `gateways` has the manifest of each class's Gateway. No object is given one of the `taken` names. The `unfinished`
    /// Ingresses are not served as they should be, and stay.
    pub fn of(
        simulation: &mut Simulation,
        gateways: &BTreeMap<Key, Json>,
        taken: BTreeSet<(String, Key)>,
        unfinished: &BTreeMap<Key, Obstacle>,
    ) -> Self {
        let (mut conversion, mut services) = (Self { taken, ..Self::default() }, Services::default());
        for mut data_plane in SimulatedDataPlane::all(simulation, None) {
            let class = simulation.read(|view| {
                let is_served = |class: &NginxClass| class.data_plane.as_ref().is_ok_and(|it| it.key == data_plane.key);
                let (key, class) = view.all::<NginxClass>().into_iter().find(|(_, class)| is_served(class))?;
                Some((key.clone(), class.flags.gateway.key()))
            });
            let Some((class, gateway)) = class.and_then(|(class, key)| Some((class, gateways.get_key_value(&key)?)))
            else {
                continue;
            };
            let config = data_plane.config(simulation);
            let router = Router::new(&config, data_plane.target.engine);
            let hosts = Hosts::of(&router, &class, unfinished, simulation, &mut services);

            let (first, mut listeners) = (conversion.objects.len(), Listeners::new(gateway));
            for (key, lines) in &hosts.converted {
                conversion.add_routes(key, lines, &hosts, &mut listeners);
            }
            let written = listeners.finish(&mut conversion);
            conversion.objects.splice(first..first, written);
            conversion.replaced.extend(hosts.converted.into_keys());
            conversion.kept.extend(hosts.kept);
        }
        conversion.objects.extend(services.used_by(&conversion.replaced));
        conversion.objects.extend(Requirement::grants(&conversion.grants));
        conversion
    }
}
