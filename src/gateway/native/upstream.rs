//! ApisixUpstream, whose settings are copied into the ApisixRoutes that use it. What APISIX makes of them shows there.

use serde_json::{Value, json};
use troupe_actors::{Key, Resource, View};

use super::{Native, Subject, Translated, plane_of_class};
use crate::api::apisix::upstream::{ApisixUpstream, ExternalNode, Settings, Subset};
use crate::api::core::{Secret, Service};
use crate::api::non_empty;
use crate::gateway::data_plane::PlaneRef;
use crate::gateway::model::Tuning;
use crate::gateway::tuning::Hasty;
use crate::gateway::{Problem, certificate, grant};

impl Native for ApisixUpstream {
    const NAME: &str = "apisixupstream";

    fn plane(&self, _: &Key, view: &View<'_>) -> Option<Result<PlaneRef, Problem>> {
        plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(&self, subject @ Subject { key, view, .. }: &Subject<'_>) -> Translated {
        let ports = self.spec.port_level_settings.iter().flatten().map(|own| Some(own.port));
        let tuning = ports.chain([None]).try_fold(Tuning::default(), |_, port| self.tuning(key, port, view));
        let nodes = tuning.and_then(|tuning| self.nodes(key, &tuning, view));
        let has_only_subsets =
            self.spec.settings == Settings { subsets: self.spec.settings.subsets.clone(), ..Settings::default() };
        nodes
            .and_then(|nodes| {
                if has_only_subsets && nodes.is_empty() { Ok(()) } else { subject.demand_apisix("These settings") }
            })
            .into()
    }
}

fn invalid(key: &Key, why: &str) -> Problem {
    Problem::new("InvalidSpec", format!("ApisixUpstream {key} {why}"))
}

impl ApisixUpstream {
    /// The port's own settings if it has any, and then those of the whole.
    fn layers(&self, port: Option<u16>) -> impl Iterator<Item = &Settings> + Clone {
        let own = self.spec.port_level_settings.iter().flatten().rfind(|own| Some(own.port) == port);
        own.map(|own| &own.settings).into_iter().chain([&self.spec.settings])
    }

    pub(super) fn subset(&self, port: u16, name: &str) -> Option<&Subset> {
        self.layers(Some(port)).flat_map(|layer| layer.subsets.iter().flatten()).find(|subset| subset.name == name)
    }

    /// For a port of the Service of its name.
    pub(super) fn tuning(&self, key: &Key, port: Option<u16>, view: &View<'_>) -> Result<Tuning, Problem> {
        let (layers, mut tuning) = (self.layers(port), Tuning::default());
        let own = layers.clone().next().unwrap_or(&self.spec.settings);
        tuning.set("scheme", non_empty(&own.scheme));
        tuning.balance(own.loadbalancer.as_ref());
        let outcomes = [
            tuning.persist(own.retries, layers.clone().find_map(|layer| layer.timeout.as_ref())),
            tuning.pass_host(&own.pass_host, &own.upstream_host),
            tuning.check_health(layers.clone().find_map(|layer| layer.health_check.as_ref()), Hasty::Refused),
        ];
        outcomes.into_iter().collect::<Result<(), _>>().map_err(|why| invalid(key, &why))?;
        if let Some(discovery) = layers.clone().find_map(|layer| layer.discovery.as_ref()) {
            tuning.set("discovery_type", &discovery.r#type);
            tuning.set("service_name", &discovery.service_name);
            tuning.set("discovery_args", discovery.args.as_ref().filter(|arguments| !arguments.is_empty()));
        }
        if let Some(secret) = layers.clone().find_map(|layer| Some(layer.tls_secret.as_ref()?.key())) {
            grant::check(view, (Self::KIND, key.namespace()), (Secret::KIND, &secret))?;
            let pair = certificate::from_either_pair(view, &secret)?;
            tuning.set("tls", json!({"client_cert": pair.chain, "client_key": pair.key}));
        }
        Ok(tuning)
    }

    /// For a rule that names it in place of a Service.
    pub(super) fn standing_alone(&self, key: &Key, view: &View<'_>) -> Result<Tuning, Problem> {
        let mut tuning = self.tuning(key, None, view)?;
        let nodes = self.nodes(key, &tuning, view)?;
        if nodes.is_empty() && self.spec.settings.discovery.is_none() {
            let message = format!("ApisixUpstream {key} has neither discovery nor an external node with a weight");
            return Err(Problem::new("BackendNotFound", message));
        }
        tuning.set("nodes", nodes);
        Ok(Tuning { name: Some(key.name().into()), ..tuning })
    }

    fn nodes(&self, key: &Key, tuning: &Tuning, view: &View<'_>) -> Result<Vec<Value>, Problem> {
        let usual = if matches!(tuning.scheme(), Some("https" | "grpcs")) { 443 } else { 80 };
        let mut nodes: Vec<((&str, u16), i64)> = Vec::new();
        for node in self.spec.external_nodes.iter().flatten() {
            let (address, weight) = ((host(node, key, view)?, node.port.unwrap_or(usual)), node.weight.unwrap_or(100));
            if !(0..=i32::MAX.into()).contains(&weight) {
                return Err(invalid(key, &format!("has the weight {weight}")));
            }
            // APISIX neither sums the weights of a repeated node, nor spares those of weight 0 if all are.
            match nodes.iter_mut().find(|(earlier, _)| *earlier == address) {
                Some((_, earlier)) => *earlier += weight,
                None => nodes.extend((weight > 0).then_some((address, weight))),
            }
        }
        Ok(nodes
            .into_iter()
            .map(|((host, port), weight)| json!({"host": host, "port": port, "weight": weight}))
            .collect())
    }
}

fn host<'a>(node: &'a ExternalNode, key: &Key, view: &View<'a>) -> Result<&'a str, Problem> {
    let name = non_empty(&node.name).unwrap_or_default();
    if non_empty(&node.r#type) == Some("Domain") {
        let is_host = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        return is_host.then_some(name).ok_or_else(|| invalid(key, &format!("has {name:?} for a domain")));
    }
    let service = key.sibling(name);
    let missing =
        || Problem::new("BackendNotFound", format!("ApisixUpstream {key} needs an ExternalName Service {service}"));
    view.get::<Service>(&service).and_then(|service| service.external_name()).ok_or_else(missing)
}
