//! Gateway API reads a backend's protocol from its Service, where ingress-nginx has an annotation. A Service that says
//! otherwise gets a second one beside it, since its own manifest belongs to somebody else.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Resource, Simulation};

use super::output::{Obstacle, manifest, names_like};
use crate::api::core::Service;
use crate::gateway::ir::{Protocol, ServicePort, Upstream};
use crate::gateway::resolve::server;

/// The new Services, by the Service and the port that each stands for, and its `appProtocol`.
#[derive(Default)]
pub struct Services(BTreeMap<(Key, u16, &'static str), NewService>);

struct NewService {
    key: Key,
    spec: Json,
    ingresses: BTreeSet<Key>,
}

impl Services {
    /// A Service by which a route reaches the pods of `target` as `ingress` does.
    pub fn speaking(
        &mut self,
        simulation: &mut Simulation,
        (target, wanted): (&ServicePort, &Upstream),
        ingress: &Key,
    ) -> Result<Key, Obstacle> {
        let (service, own) = (&target.service, simulation.read(|view| server::upstream(view, target, true, true)));
        if own.is_ok_and(|own| (own.protocol, &own.verification) == (wanted.protocol, &wanted.verification)) {
            return Ok(service.clone());
        } else if wanted.verification.is_some() {
            return Err(format!("Service {service} needs a BackendTLSPolicy, to be verified"));
        }
        let (suffix, protocol) = match wanted.protocol {
            Protocol::Http1 => ("http", "http"),
            Protocol::H2c => ("h2c", "kubernetes.io/h2c"),
            Protocol::Https => ("https", "https"),
        };
        let id = (service.clone(), target.port, protocol);
        if let Some(NewService { key, ingresses, .. }) = self.0.get_mut(&id) {
            ingresses.insert(ingress.clone());
            return Ok(key.clone());
        }
        let spec = simulation.get(Service::KIND, service).unwrap_or_default()["spec"].take();
        let mut ports = spec["ports"].as_array().into_iter().flatten();
        let port = ports.find(|port| port["port"] == target.port).filter(|_| spec["selector"].is_object());
        let port = port.ok_or_else(|| {
            format!(
                "port {} needs appProtocol {protocol}, and Service {service} is missing or has no selector",
                target.port
            )
        })?;
        let port = json!({"name": port["name"], "port": target.port, "targetPort": port["targetPort"], "appProtocol": protocol});

        let wanted = format!("{}-{suffix}", service.name());
        let mut keys = names_like(&wanted, 63).map(|name| service.sibling(&name));
        let is_free =
            |key: &Key| self.0.values().all(|it| it.key != *key) && simulation.get(Service::KIND, key).is_none();
        let key = keys.find(is_free).unwrap_or_else(|| service.clone());
        let spec = json!({"selector": spec["selector"], "ports": [port]});
        self.0.insert(id, NewService { key: key.clone(), spec, ingresses: [ingress.clone()].into() });
        Ok(key)
    }

    pub fn used_by(self, ingresses: &BTreeSet<Key>) -> Vec<Json> {
        let used = self.0.into_values().filter(|it| !it.ingresses.is_disjoint(ingresses));
        used.map(|it| manifest(Service::KIND, &it.key, it.spec)).collect()
    }
}
