//! The chart's classes, for a repository that lacks them, and the one note on all that has been assumed.

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Resource, Simulation};

use crate::api::gateway::GatewayClass;
use crate::api::ingress::IngressClass;
use crate::module::Installation;
use crate::util::counted;

#[derive(Default)]
pub struct Assumed {
    pub secrets: Vec<String>,
    pub classes: Vec<String>,
    pub services: usize,
    /// How many policies name an issuer whose keys are not stored.
    pub issuers: usize,
    pub has_endpoints: bool,
}

impl Assumed {
    /// Creates the chart's classes that one of `specs` names, and that the simulation lacks.
    pub fn add_classes<'a>(
        &mut self,
        simulation: &mut Simulation,
        installation: &Installation,
        specs: impl Iterator<Item = &'a Json> + Clone,
    ) {
        let class = Key::global(&installation.name);
        for (kind, field, manifest) in chart_classes(installation) {
            let is_named = specs.clone().any(|spec| spec[field] == class.name());
            if is_named && simulation.get(kind, &class).is_none() && simulation.create(kind, &class, manifest).is_ok() {
                self.classes.push(kind.name().into());
            }
        }
    }

    pub fn note(&self) -> Option<String> {
        const SHOWN: usize = 3;
        let Self { secrets, classes, services, issuers, has_endpoints } = self;
        let names = secrets[..secrets.len().min(SHOWN)].join(", ") + if secrets.len() > SHOWN { ", …" } else { "" };
        let parts = [
            (!secrets.is_empty()).then(|| format!("{} ({names})", counted(secrets.len(), "Secret"))),
            (!classes.is_empty()).then(|| format!("the chart's {}", classes.join(" and "))),
            (*services > 0).then(|| counted(*services, "Service")),
            (*issuers > 0).then(|| "the keys of policies' issuers".into()),
            has_endpoints.then(|| "ready pods behind each Service".into()),
        ];
        let parts = Vec::from_iter(parts.into_iter().flatten());
        (!parts.is_empty()).then(|| format!("Assumed to be in the cluster: {}.", parts.join("; ")))
    }
}

/// The classes that the chart installs by default, each with the field that names one.
fn chart_classes(installation: &Installation) -> [(Kind, &'static str, Json); 2] {
    let (controller, managed) = (&installation.base.gateway.controller_name, json!({"troupe.dev/managed": "Envoy"}));
    let for_ingresses = json!({
        "troupe.dev/managed": "Envoy",
        "troupe.dev/proxy-namespace": installation.namespace,
        "troupe.dev/redirect-to-https": "true",
    });
    let class = |annotations, spec| json!({"metadata": {"annotations": annotations}, "spec": spec});
    [
        (GatewayClass::KIND, "gatewayClassName", class(managed, json!({"controllerName": controller}))),
        (IngressClass::KIND, "ingressClassName", class(for_ingresses, json!({"controller": controller}))),
    ]
}
