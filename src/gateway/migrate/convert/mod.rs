//! Writes Gateway API's objects for what the Ingresses of a class are served as.
//!
//! ```text
//! each host's table ─► a rule and a policy for each line ─► routes, by Ingress ─► listeners and grants
//! ```
//!
//! Nothing is left out silently. An Ingress with a line that Gateway API cannot say stays an Ingress, and so do the
//! others on its hosts, since their paths compete with its own.

mod hosts;
mod listeners;
mod paths;
mod policy;
mod redirect;
mod routes;
mod rule;
mod services;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Simulation};

use crate::gateway::deliver::SimulatedDataPlane;
use crate::gateway::routing::Router;
use crate::gateway::source::ingress_nginx::NginxClass;
use crate::module::Requirement;
use hosts::Hosts;
use listeners::Listeners;
use services::Services;

/// Why something has no counterpart in Gateway API. It completes "It stays an Ingress, because …".
type Obstacle = String;

#[derive(Default)]
pub struct Conversion {
    pub objects: Vec<Json>,
    /// The Ingresses that the objects take the place of.
    pub replaced: BTreeSet<Key>,
    pub kept: BTreeMap<Key, Obstacle>,
    /// The converted hosts that have no certificate, and so no HTTPS listener.
    pub plain_hosts: BTreeSet<String>,
    /// The objects that exist or have been written, by the name of their kind.
    taken: BTreeSet<(String, Key)>,
    grants: BTreeSet<Requirement>,
}

impl Conversion {
    /// `gateways` has the manifest of each class's Gateway. No object is given one of the `taken` names.
    pub fn of(simulation: &mut Simulation, gateways: &BTreeMap<Key, Json>, taken: BTreeSet<(String, Key)>) -> Self {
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
            let hosts = Hosts::of(&router, &class, simulation, &mut services);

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

    /// A key like `wanted` that no other object of the kind has.
    fn claim(&mut self, kind: Kind, wanted: &Key) -> Key {
        let mut keys = names_like(wanted.name(), 253).map(|name| wanted.sibling(&name));
        keys.find(|key| self.taken.insert((kind.name().into(), key.clone()))).unwrap_or_else(|| wanted.clone())
    }

    /// Refers to `target` from an object in `namespace`, and notes the grant that this takes.
    fn refer(&mut self, (from, namespace): (Kind, &str), (to, target): (Kind, &Key)) -> Json {
        if target.namespace() == namespace {
            return json!({"name": target.name()});
        }
        self.grants.insert(Requirement::grant((from, namespace), (to, target)));
        json!({"name": target.name(), "namespace": target.namespace()})
    }
}

/// `name`, and then `name-2` and so on, each of at most `limit` bytes.
fn names_like(name: &str, limit: usize) -> impl Iterator<Item = String> {
    (1..).map(move |number: u32| {
        let end = if number == 1 { String::new() } else { format!("-{number}") };
        let start = &name[..name.floor_char_boundary(limit - end.len())];
        format!("{}{end}", start.trim_end_matches(['-', '.']))
    })
}

fn manifest(kind: Kind, key: &Key, spec: Json) -> Json {
    let metadata = json!({"name": key.name(), "namespace": key.namespace()});
    without_nulls(json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata, "spec": spec}))
}

/// Drops the fields that are null or an empty list, which keeps conditions out of the code that writes manifests.
fn without_nulls(mut value: Json) -> Json {
    match &mut value {
        Json::Object(fields) => fields.retain(|_, field| {
            *field = without_nulls(field.take());
            !field.is_null() && *field != json!([])
        }),
        Json::Array(items) => items.iter_mut().for_each(|item| *item = without_nulls(item.take())),
        _ => {}
    }
    value
}
