//! Validates ApisixUpstreams and reads their settings. The settings are copied into the ApisixRoutes that use them, so
//! if APISIX rejects a setting, the route's status reports it.

use serde_json::{Value, json};
use troupe_actors::{Key, Resource, View};

use super::kind::{ApisixKind, Translated, TranslationContext, data_plane_of_class};
use crate::api::apisix::upstream::{ApisixUpstream, ExternalNode, Settings, Subset};
use crate::api::core::{Secret, Service};
use crate::api::{Problem, Reason, non_empty};
use crate::gateway::ir::UpstreamSettings;
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::upstream_settings::ShortInterval;
use crate::gateway::resolve::{certificate, grant};

impl ApisixKind for ApisixUpstream {
    const NAME: &str = "apisixupstream";

    fn data_plane(&self, _: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
        data_plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(&self, context @ TranslationContext { key, view, .. }: &TranslationContext<'_>) -> Translated {
        let ports = self.spec.port_level_settings.iter().flatten().map(|entry| Some(entry.port));
        let settings = ports
            .chain([None])
            .try_fold(UpstreamSettings::default(), |_, port| self.upstream_settings(key, port, view));
        let nodes = settings.and_then(|settings| self.nodes(key, &settings, view));
        let has_only_subsets =
            self.spec.settings == Settings { subsets: self.spec.settings.subsets.clone(), ..Settings::default() };
        let outcome = match nodes {
            Ok(nodes) if has_only_subsets && nodes.is_empty() => Ok(()),
            Ok(_) => context.require_extensions("These settings"),
            Err(problem) => Err(problem),
        };
        outcome.into()
    }
}

fn invalid(key: &Key, why: &str) -> Problem {
    Problem::new(Reason::InvalidSpec, format!("ApisixUpstream {key} {why}"))
}

impl ApisixUpstream {
    /// Returns the settings that apply to a port, most specific first: its `portLevelSettings` entry if it has one, and
    /// then the top-level settings.
    fn layers(&self, port: Option<u16>) -> impl Iterator<Item = &Settings> + Clone {
        let port_level = self.spec.port_level_settings.iter().flatten().rfind(|entry| Some(entry.port) == port);
        port_level.map(|entry| &entry.settings).into_iter().chain([&self.spec.settings])
    }

    pub(super) fn subset(&self, port: u16, name: &str) -> Option<&Subset> {
        self.layers(Some(port)).flat_map(|layer| layer.subsets.iter().flatten()).find(|subset| subset.name == name)
    }

    /// Returns the settings for one port of the Service that has this ApisixUpstream's name. With no port, only the
    /// top-level settings apply.
    pub(super) fn upstream_settings(
        &self,
        key: &Key,
        port: Option<u16>,
        view: &View<'_>,
    ) -> Result<UpstreamSettings, Problem> {
        let (layers, mut settings) = (self.layers(port), UpstreamSettings::default());
        let most_specific = layers.clone().next().unwrap_or(&self.spec.settings);
        settings.set("scheme", non_empty(&most_specific.scheme));
        settings.set_load_balancer(most_specific.loadbalancer.as_ref());
        let outcomes = [
            settings.set_retries_and_timeouts(
                most_specific.retries,
                layers.clone().find_map(|layer| layer.timeout.as_ref()),
            ),
            settings.pass_host(&most_specific.pass_host, &most_specific.upstream_host),
            settings
                .set_health_check(layers.clone().find_map(|layer| layer.health_check.as_ref()), ShortInterval::Reject),
        ];
        outcomes.into_iter().collect::<Result<(), _>>().map_err(|why| invalid(key, &why))?;
        if let Some(discovery) = layers.clone().find_map(|layer| layer.discovery.as_ref()) {
            settings.set("discovery_type", &discovery.r#type);
            settings.set("service_name", &discovery.service_name);
            settings.set("discovery_args", discovery.args.as_ref().filter(|arguments| !arguments.is_empty()));
        }
        if let Some(secret) = layers.clone().find_map(|layer| Some(layer.tls_secret.as_ref()?.key())) {
            grant::check(view, (Self::KIND, key.namespace()), (Secret::KIND, &secret))?;
            let pair = certificate::from_either_pair(view, &secret)?;
            settings.set("tls", json!({"client_cert": pair.chain, "client_key": pair.key}));
        }
        Ok(settings)
    }

    /// Returns the settings and nodes for a rule that lists this ApisixUpstream in `upstreams`, in place of a Service.
    pub(super) fn standalone_settings(&self, key: &Key, view: &View<'_>) -> Result<UpstreamSettings, Problem> {
        let mut settings = self.upstream_settings(key, None, view)?;
        let nodes = self.nodes(key, &settings, view)?;
        if nodes.is_empty() && self.spec.settings.discovery.is_none() {
            let message = format!("ApisixUpstream {key} has neither discovery nor an external node with a weight");
            return Err(Problem::new(Reason::BackendNotFound, message));
        }
        settings.set("nodes", nodes);
        Ok(UpstreamSettings { name: Some(key.name().into()), ..settings })
    }

    fn nodes(&self, key: &Key, settings: &UpstreamSettings, view: &View<'_>) -> Result<Vec<Value>, Problem> {
        let default_port = if matches!(settings.scheme(), Some("https" | "grpcs")) { 443 } else { 80 };
        let mut nodes: Vec<((&str, u16), i64)> = Vec::new();
        for node in self.spec.external_nodes.iter().flatten() {
            let (address, weight) =
                ((host(node, key, view)?, node.port.unwrap_or(default_port)), node.weight.unwrap_or(100));
            if !(0..=i32::MAX.into()).contains(&weight) {
                return Err(invalid(key, &format!("has the weight {weight}")));
            }
            // Repeated nodes are merged here, because APISIX does not sum their weights. Nodes of weight 0 are dropped,
            // because APISIX would send them traffic if every node had weight 0.
            match nodes.iter_mut().find(|(earlier, _)| *earlier == address) {
                Some((_, earlier)) => *earlier = (*earlier + weight).min(i32::MAX.into()),
                None => nodes.extend((weight > 0).then_some((address, weight))),
            }
        }
        Ok(nodes
            .into_iter()
            .map(|((host, port), weight)| json!({"host": host, "port": port, "weight": weight}))
            .collect())
    }
}

/// Returns an external node's hostname: its `name` for the type `Domain`, and otherwise the target of the ExternalName
/// Service that it names.
fn host<'a>(node: &'a ExternalNode, key: &Key, view: &View<'a>) -> Result<&'a str, Problem> {
    let name = non_empty(&node.name).unwrap_or_default();
    if non_empty(&node.r#type) == Some("Domain") {
        let is_host = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        return is_host.then_some(name).ok_or_else(|| invalid(key, &format!("has {name:?} for a domain")));
    }
    let service = key.sibling(name);
    let missing = || {
        Problem::new(Reason::BackendNotFound, format!("ApisixUpstream {key} needs an ExternalName Service {service}"))
    };
    view.get::<Service>(&service).and_then(|service| service.external_name()).ok_or_else(missing)
}
