//! Finds out how the API server reaches the webhooks, and who issues their certificate.

use std::rc::Rc;

use serde_json::json;
use troupe_actors::{Key, Needs, Plan, Reconciler, View};

use super::authority::IssueRequest;
use super::location::{Address, Endpoint, WebhookLocation, secret_of};
use super::problems::report;
use super::trust::{self, CLUSTER_VERSION};
use crate::api::document::{Certificate, ClusterVersion, Pod, ReplicaSet, Service, read};
use crate::api::{Problem, Reason};
use crate::config::Ca;
use crate::module::{Installation, ModuleProblems, ensure};

const OPENSHIFT_SECRET: &str = "service.beta.openshift.io/serving-cert-secret-name";

pub struct Discovery(pub Rc<Installation>);

impl Reconciler for Discovery {
    type Object = Service;
    const NAME: &str = "webhook-discovery";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.at_start(self.0.service()).watch::<Pod>().watch::<ReplicaSet>();
        needs.watch::<ClusterVersion>().watch::<Certificate>();
        needs.publish::<WebhookLocation>().publish::<IssueRequest>().publish::<ModuleProblems>();
    }

    fn reconcile(&self, _: &Key, view: &View<'_>) -> Plan {
        let (mut plan, mut problems) = (Plan::new(), Vec::new());
        let location = self.discover(view, &mut plan, &mut problems).unwrap_or_else(|problem| {
            problems.push(problem.clone());
            WebhookLocation::Unknown(problem.message)
        });
        location.publish(&mut plan);
        report(&mut plan, view, Self::NAME, problems);
        plan
    }
}

impl Discovery {
    fn discover(
        &self,
        view: &View<'_>,
        plan: &mut Plan,
        problems: &mut Vec<Problem>,
    ) -> Result<WebhookLocation, Problem> {
        let key = self.service(view)?;
        let service = if self.0.url.is_some() { None } else { read::<Service>(view, &key)? };
        if service.is_none() && self.0.url.is_none() {
            let message = format!("Webhooks are not registered: there is no Service {key}, and no --webhook-url");
            problems.push(Problem::new(Reason::NoService, message));
            return Ok(WebhookLocation::Nowhere);
        }

        let (secret, address) = (secret_of(&key), Address::of(&self.0, key));
        let ca = self.ca(view, &secret).map_err(|problem| problems.push(problem)).ok();
        match (ca, service) {
            (Some(Ca::Secret), _) => {
                _ = plan
                    .publish(secret.clone(), IssueRequest { host: address.host(), owner: service.map(ensure::owner) });
            }
            (Some(Ca::OpenShift), Some(service))
                if service.metadata.annotation(OPENSHIFT_SECRET) != Some(secret.name()) =>
            {
                ensure::repair(plan, service, json!({"metadata": {"annotations": {OPENSHIFT_SECRET: secret.name()}}}));
            }
            _ => {}
        }
        Ok(WebhookLocation::At(Endpoint { address, secret, ca }))
    }

    /// The key of the webhooks' Service. Under OLM, that is named after the pod's Deployment.
    fn service(&self, view: &View<'_>) -> Result<Key, Problem> {
        let Installation { pod, service, under_olm, namespace, .. } = &*self.0;
        let Some(pod) = pod.as_ref().filter(|_| *under_olm && service.is_none()) else { return Ok(self.0.service()) };
        let key = Key::new(namespace, &pod.name);
        let orphan =
            || Problem::new(Reason::NoDeployment, format!("Pod {key} belongs to no Deployment; set --webhook-service"));
        let replicas = read::<Pod>(view, &key)?.and_then(|pod| pod.metadata.controller("ReplicaSet"));
        let replicas = read::<ReplicaSet>(view, &key.sibling(replicas.ok_or_else(orphan)?))?;
        let deployment = replicas.and_then(|replicas| replicas.metadata.controller("Deployment")).ok_or_else(orphan)?;
        Ok(key.sibling(&format!("{deployment}-service")))
    }

    /// Detects who issues the certificate. A failed read is an error, and does not fall back to troupe's own CA.
    fn ca(&self, view: &View<'_>, secret: &Key) -> Result<Ca, Problem> {
        Ok(match self.0.ca {
            Some(chosen) => chosen,
            None if self.0.under_olm => Ca::Olm,
            None if trust::exists::<Certificate>(view, secret)? => Ca::CertManager,
            // OpenShift's CA issues certificates only for Services, and not for a URL.
            None if self.0.url.is_none() && trust::exists::<ClusterVersion>(view, &Key::global(CLUSTER_VERSION))? => {
                Ca::OpenShift
            }
            None => Ca::Secret,
        })
    }
}
