//! Finds out how the API server reaches the webhooks, and who issues their certificate.

use std::rc::Rc;
use std::sync::LazyLock;

use reqwest::Url;
use serde_json::{Value as Json, json};
use troupe_actors::{Derived, Key, Needs, Plan, Reconciler, View};

use super::REPORTED_UNDER;
use super::authority::Order;
use super::trust::{self, CLUSTER_VERSION};
use crate::api::document::{Certificate, ClusterVersion, Pod, ReplicaSet, Service, read};
use crate::config::Ca;
use crate::install::Install;
use crate::keep;
use crate::problem::{Problem, Trouble};

const OPENSHIFT_SECRET: &str = "service.beta.openshift.io/serving-cert-secret-name";

static ONLY: LazyLock<Key> = LazyLock::new(|| Key::global("webhooks"));

#[derive(PartialEq)]
pub enum Reach {
    At(Endpoint),
    /// There is no Service, as outside a cluster or during an uninstall.
    Nowhere,
    Unknown(String),
}

impl Derived for Reach {}

impl Reach {
    /// Absent if the webhook server is switched off.
    pub fn of<'a>(view: &View<'a>) -> Option<&'a Self> {
        view.derived(&ONLY)
    }
}

#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub address: Address,
    /// Holds the certificate. cert-manager's Certificate has the same name.
    pub secret: Key,
    /// Absent until it has been detected.
    pub ca: Option<Ca>,
}

impl Endpoint {
    pub fn of<'a>(view: &View<'a>) -> Option<&'a Self> {
        if let Reach::At(endpoint) = Reach::of(view)? { Some(endpoint) } else { None }
    }

    pub fn behind(service: Key, port: u16, ca: Option<Ca>) -> Self {
        Self { secret: secret_of(&service), address: Address::Service(service, port), ca }
    }
}

#[derive(Clone, PartialEq)]
pub enum Address {
    Service(Key, u16),
    Url(Url),
}

impl Address {
    pub fn of(install: &Install, service: Key) -> Self {
        install.url.clone().map_or(Self::Service(service, 443), Self::Url)
    }

    /// The name that the certificate must have.
    pub fn host(&self) -> String {
        match self {
            Self::Service(service, _) => format!("{}.{}.svc", service.name(), service.namespace()),
            Self::Url(url) => url.host_str().unwrap_or_default().trim_matches(['[', ']']).into(),
        }
    }

    pub fn client_config(&self, path: &str, bundle: Option<&str>) -> Json {
        let mut config = match self {
            Self::Service(service, port) => {
                json!({"service": {"namespace": service.namespace(), "name": service.name(), "port": port, "path": path}})
            }
            Self::Url(url) => json!({"url": format!("{}{path}", url.as_str().trim_end_matches('/'))}),
        };
        if let Some(bundle) = bundle {
            config["caBundle"] = bundle.into();
        }
        config
    }

    /// A CRD's `spec.conversion`. The versions are those of the review, not of the CRD.
    pub fn conversion(&self, path: &str, bundle: Option<&str>) -> Json {
        let webhook = json!({"clientConfig": self.client_config(path, bundle), "conversionReviewVersions": ["v1"]});
        json!({"strategy": "Webhook", "webhook": webhook})
    }
}

/// OLM's rule, kept for every CA.
pub fn secret_of(service: &Key) -> Key {
    service.sibling(&format!("{}-cert", service.name()))
}

pub struct Discovery(pub Rc<Install>);

impl Reconciler for Discovery {
    type Object = Service;
    const NAME: &str = "webhook-discovery";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.at_start(self.0.service()).watch::<Pod>().watch::<ReplicaSet>();
        needs.watch::<ClusterVersion>().watch::<Certificate>();
        needs.publish::<Reach>().publish::<Order>().publish::<Trouble>();
    }

    fn reconcile(&self, _: &Key, view: &View<'_>) -> Plan {
        let (mut plan, mut problems) = (Plan::new(), Vec::new());
        let reach = self.discover(view, &mut plan, &mut problems).unwrap_or_else(|problem| {
            problems.push(problem.clone());
            Reach::Unknown(problem.message)
        });
        plan.publish(ONLY.clone(), reach);
        Trouble::report(&mut plan, view, REPORTED_UNDER, Self::NAME, problems);
        plan
    }
}

impl Discovery {
    fn discover(&self, view: &View<'_>, plan: &mut Plan, problems: &mut Vec<Problem>) -> Result<Reach, Problem> {
        let key = self.service(view)?;
        let service = if self.0.url.is_some() { None } else { read::<Service>(view, &key)? };
        if service.is_none() && self.0.url.is_none() {
            let message = format!("Webhooks are not registered: there is no Service {key}, and no --webhook-url");
            problems.push(Problem::new("NoService", message));
            return Ok(Reach::Nowhere);
        }

        let (secret, address) = (secret_of(&key), Address::of(&self.0, key));
        let ca = self.ca(view, &secret).map_err(|problem| problems.push(problem)).ok();
        match (ca, service) {
            (Some(Ca::Secret), _) => {
                _ = plan.publish(secret.clone(), Order { host: address.host(), owner: service.map(keep::owner) });
            }
            (Some(Ca::OpenShift), Some(service))
                if service.metadata.annotation(OPENSHIFT_SECRET) != Some(secret.name()) =>
            {
                keep::repair(plan, service, json!({"metadata": {"annotations": {OPENSHIFT_SECRET: secret.name()}}}));
            }
            _ => {}
        }
        Ok(Reach::At(Endpoint { address, secret, ca }))
    }

    /// OLM names the Service after the Deployment.
    fn service(&self, view: &View<'_>) -> Result<Key, Problem> {
        let Install { pod, service, under_olm, namespace, .. } = &*self.0;
        let Some(pod) = pod.as_ref().filter(|_| *under_olm && service.is_none()) else { return Ok(self.0.service()) };
        let key = Key::new(namespace, &pod.name);
        let orphan =
            || Problem::new("NoDeployment", format!("Pod {key} belongs to no Deployment; set --webhook-service"));
        let replicas = read::<Pod>(view, &key)?.and_then(|pod| pod.metadata.controller("ReplicaSet"));
        let replicas = read::<ReplicaSet>(view, &key.sibling(replicas.ok_or_else(orphan)?))?;
        let deployment = replicas.and_then(|replicas| replicas.metadata.controller("Deployment")).ok_or_else(orphan)?;
        Ok(key.sibling(&format!("{deployment}-service")))
    }

    /// A failure to look is not taken for a plain cluster.
    fn ca(&self, view: &View<'_>, secret: &Key) -> Result<Ca, Problem> {
        Ok(match self.0.ca {
            Some(chosen) => chosen,
            None if self.0.under_olm => Ca::Olm,
            None if trust::exists::<Certificate>(view, secret)? => Ca::CertManager,
            // Its CA issues only for Services.
            None if self.0.url.is_none() && trust::exists::<ClusterVersion>(view, &Key::global(CLUSTER_VERSION))? => {
                Ca::OpenShift
            }
            None => Ca::Secret,
        })
    }
}
