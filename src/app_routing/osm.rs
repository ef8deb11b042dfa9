//! Open Service Mesh: gives nginx a client certificate, and allows it to reach an Ingress's backends.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Cache, Event, Key, Kind, Needs, Plan, Reconciler, Resource, View};

use super::active::active_object;
use super::manifest::Manifest;
use super::nginx::Served;
use super::{kinds, report};
use crate::api::Reason;
use crate::api::core::Service;
use crate::api::ingress::{Ingress, ServiceBackend};
use crate::config::AppRoutingSettings;
use crate::module::{ModuleName, ModuleProblems};
use crate::util::json::merged;

pub const MESH_CONFIG: &str = "osm-mesh-config";
pub const CLIENT_SECRET: &str = "osm-ingress-client-cert";
pub const MUTUAL_TLS: &str = "kubernetes.azure.com/use-osm-mtls";
const PRINCIPAL: &str = "ingress-nginx.ingress.cluster.local";
const FAILED: Reason = Reason::FailedUpdateOrCreateIngressBackend;

fn is_on(settings: &AppRoutingSettings) -> bool {
    !settings.disable_osm && !settings.disable_ingress_nginx
}

pub fn warn_of_false(plan: &mut Plan, annotation: &str, value: Option<&str>) {
    if value.is_some_and(|value| value.eq_ignore_ascii_case("false")) {
        plan.event(Event::warning(
            "SurprisingValue",
            format!("Any value of {annotation} counts as true, even \"false\". Remove it instead"),
        ));
    }
}

#[derive(PartialEq, Deserialize)]
pub struct MeshConfig {
    #[serde(default)]
    spec: Json,
}

impl Resource for MeshConfig {
    const KIND: Kind = Kind::namespaced("config.openservicemesh.io/v1alpha2", "MeshConfig", "meshconfigs");
    const CACHE: Cache = Cache::Named;
}

pub struct Mesh;

impl Reconciler for Mesh {
    type Object = MeshConfig;
    const NAME: &str = "osm-meshconfig";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.at_start(Key::new("kube-system", MESH_CONFIG)).read::<AppRoutingSettings>().publish::<ModuleProblems>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((config, _)) = active_object::<MeshConfig>(key, view, &mut plan, is_on) else { return plan };
        let secret = json!({"name": CLIENT_SECRET, "namespace": "kube-system"});
        let desired = json!({"secret": secret, "validityDuration": "24h", "subjectAltNames": [PRINCIPAL]});
        let live = &config.spec["certificate"]["ingressGateway"];
        if merged(live.clone(), desired.clone()) != *live {
            plan.patch(config, json!({"spec": {"certificate": {"ingressGateway": desired}}}));
        }
        ModuleProblems::report(&mut plan, view, ModuleName::AppRouting, Self::NAME, None);
        plan
    }
}

pub struct Backends;

impl Reconciler for Backends {
    type Object = Ingress;
    const NAME: &str = "osm-backend";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<AppRoutingSettings>().read::<Served>().watch::<Service>().own(kinds::INGRESS_BACKEND);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((ingress, settings)) = active_object::<Ingress>(key, view, &mut plan, is_on) else { return plan };
        let Some(value) = ingress.metadata.annotations.get(MUTUAL_TLS).filter(|value| !value.is_empty()) else {
            return plan;
        };
        let Some(nginx) = Served::service_for(ingress, view) else { return plan };
        warn_of_false(&mut plan, "use-osm-mtls", Some(value));

        let paths = ingress.spec.rules.iter().flat_map(|rule| &rule.http.paths).map(|path| &path.backend);
        let mut backends = Vec::new();
        for ServiceBackend { name, port } in
            paths.chain(&ingress.spec.default_backend).filter_map(|backend| backend.service.as_ref())
        {
            let named = || view.get::<Service>(&key.sibling(name))?.port_number(&port.name);
            match Some(port.number).filter(|number| *number != 0).or_else(named) {
                Some(number) => {
                    backends.push(json!({"name": name, "port": {"number": number, "protocol": "https"}, "tls": {"skipClientCertValidation": false}}));
                }
                None => {
                    _ = plan.event(Event::warning(
                        Reason::InvalidInput.as_str(),
                        format!("Service {name} has no port {}", port.name),
                    ))
                }
            }
        }
        let sources = json!([
            {"kind": "Service", "name": nginx, "namespace": settings.namespace},
            {"kind": "AuthenticatedPrincipal", "name": PRINCIPAL},
        ]);
        let manifest = Manifest::new(
            kinds::INGRESS_BACKEND,
            key.clone(),
            &json!({}),
            json!({"spec": {"sources": sources, "backends": backends}}),
        );
        match manifest.obstacle(view) {
            Some(why) => plan.event(Event::warning(FAILED.as_str(), why)),
            None => plan.apply(manifest.json),
        };
        report::failure(&mut plan, view, FAILED);
        plan
    }
}
