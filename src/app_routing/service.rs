//! Creates an Ingress for each Service whose annotations ask for one.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Event, Key, Kind, Needs, Ownership, Plan, Reconciler, Resource, View};

use super::active::active_object;
use super::key_vault::{self, MirroredEvent};
use super::manifest::Manifest;
use super::{kinds, nginx, osm};
use crate::api::Reason;
use crate::api::core::Service;
use crate::api::ingress::Ingress;
use crate::api::{is_dns_name, is_hostname, non_empty};
use crate::config::AppRoutingSettings;
use crate::util::json::merged;

#[derive(PartialEq, Deserialize)]
pub struct Annotated {
    metadata: Metadata,
}

#[derive(PartialEq, Deserialize)]
struct Metadata {
    #[serde(default)]
    annotations: Annotations,
}

#[derive(Default, PartialEq, Deserialize)]
struct Annotations {
    #[serde(rename = "kubernetes.azure.com/ingress-host")]
    host: Option<String>,
    #[serde(rename = "kubernetes.azure.com/tls-cert-keyvault-uri")]
    uri: Option<String>,
    #[serde(rename = "kubernetes.azure.com/insecure-disable-osm")]
    without_mesh: Option<String>,
    #[serde(rename = "kubernetes.azure.com/service-account-name")]
    account: Option<String>,
}

impl Resource for Annotated {
    const KIND: Kind = kinds::SERVICE;
}

pub struct Services;

impl Reconciler for Services {
    type Object = Annotated;
    const NAME: &str = "service-ingress";

    fn needs(&self, needs: &mut Needs<'_>) {
        MirroredEvent::needs(needs.read::<AppRoutingSettings>().watch::<Service>().own(Ingress::KIND));
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        // The Ingress is never pruned: a user takes it over by removing the Service's annotations.
        plan.keep_owned();
        let Some((service, _)) =
            active_object::<Annotated>(key, view, &mut plan, |settings| !settings.disable_ingress_nginx)
        else {
            return plan;
        };
        let requested = &service.metadata.annotations;
        let (Some(host), Some(uri)) = (non_empty(&requested.host), non_empty(&requested.uri)) else { return plan };
        match ingress(key, requested, host, uri, view) {
            Ok(ingress) => _ = plan.apply(ingress.json),
            Err(why) => _ = plan.event(Event::warning(Reason::InvalidInput.as_str(), why)),
        }
        osm::warn_of_false(&mut plan, "insecure-disable-osm", non_empty(&requested.without_mesh));
        if view.ownership(Ingress::KIND, key) == Ownership::Controlled {
            MirroredEvent::emit(&mut plan, view, Ingress::KIND, key);
        }
        plan
    }
}

fn ingress(key: &Key, requested: &Annotations, host: &str, uri: &str, view: &View<'_>) -> Result<Manifest, String> {
    let first =
        view.get::<Service>(key).and_then(|service| service.spec.ports.first()).ok_or("The Service has no port")?;
    let port = if let Some(IntOrString::Int(number)) = first.target_port { Some(number) } else { first.port };
    if !is_hostname(host) {
        return Err(format!("The ingress-host {host:?} is not a hostname"));
    }
    key_vault::Source::parse(uri)?;
    let mesh = if non_empty(&requested.without_mesh).is_some() { json!({}) } else { mesh_annotations(key, requested)? };
    let backend = json!({"service": {"name": key.name(), "port": {"number": port}}});
    let spec = json!({
        "ingressClassName": nginx::DEFAULT_CLASS,
        "rules": [{"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}],
        "tls": [{"hosts": [host], "secretName": key_vault::name_for_ingress(key)}],
    });
    let annotations = merged(mesh, json!({key_vault::URI: uri}));
    let ingress =
        Manifest::bare(Ingress::KIND, key.clone(), json!({"metadata": {"annotations": annotations}, "spec": spec}));
    ingress.obstacle(view).map_or(Ok(ingress), Err)
}

fn mesh_annotations(key: &Key, requested: &Annotations) -> Result<Json, String> {
    let account = non_empty(&requested.account).unwrap_or("default");
    // The name goes into an nginx configuration snippet, so anything else could inject directives.
    if !is_dns_name(account) {
        return Err(format!("The service-account-name {account:?} is not a Kubernetes name"));
    }
    Ok(json!({
        osm::MUTUAL_TLS: "true",
        "nginx.ingress.kubernetes.io/backend-protocol": "HTTPS",
        "nginx.ingress.kubernetes.io/proxy-ssl-secret": format!("kube-system/{}", osm::CLIENT_SECRET),
        "nginx.ingress.kubernetes.io/proxy-ssl-verify": "on",
        "nginx.ingress.kubernetes.io/configuration-snippet": format!("\nproxy_ssl_name \"{account}.{}.cluster.local\";", key.namespace()),
    }))
}
