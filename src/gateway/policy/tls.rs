//! BackendTLSPolicy. Unlike the others it is a protection: one that cannot be honoured still counts, and shuts its backend.

use std::sync::Arc;

use troupe_actors::{Derived, Key, Needs, Object, Plan, Reconciler, Resource, Status, View};

use super::{Court, Policy};
use crate::api::apisix::policy::Target;
use crate::api::backend_tls::{BackendTlsPolicy, Validation};
use crate::api::core::Service;
use crate::gateway::engine::EngineKind;
use crate::gateway::model::{ServicePort, Trust, Verification};
use crate::gateway::{Problem, certificate, condition};

pub fn needs(needs: &mut Needs<'_>) {
    needs.watch::<BackendTlsPolicy>().index(&BackendTlsPolicy::BY_TARGET).read::<Checked>();
}

/// Published under each policy's key, so that its CAs are parsed once.
#[derive(PartialEq)]
struct Checked {
    verification: Result<Arc<Verification>, Problem>,
    /// The first CA that cannot be used.
    unresolved: Option<Problem>,
}

impl Derived for Checked {}

impl Policy for BackendTlsPolicy {
    const NAME: &str = "backendtlspolicy";

    fn targets(&self) -> &[Target] {
        &self.spec.target_refs
    }

    fn engine(&self) -> Option<EngineKind> {
        Some(EngineKind::Traefik)
    }

    fn complete(entry: Status, key: &Key, view: &View<'_>) -> Status {
        let unresolved = view.derived::<Checked>(key).and_then(|checked| checked.unresolved.as_ref());
        entry.condition(condition("ResolvedRefs", unresolved, "All references are resolved"))
    }
}

pub struct TlsChecks;

impl Reconciler for TlsChecks {
    type Object = BackendTlsPolicy;
    const NAME: &str = "backendtlspolicy-check";

    fn needs(&self, needs: &mut Needs<'_>) {
        certificate::needs_cas(needs.publish::<Checked>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(policy) = view.get::<BackendTlsPolicy>(key) else { return plan };
        let references = &policy.spec.validation.ca_certificate_refs;
        let (ca, unresolved) =
            certificate::cas(view, (BackendTlsPolicy::KIND, key.namespace()), references, "InvalidKind");
        plan.publish(key.clone(), Checked { verification: verification(policy, ca).map(Arc::new), unresolved });
        plan
    }
}

fn verification(policy: &BackendTlsPolicy, ca: Option<String>) -> Result<Verification, Problem> {
    let Validation { ca_certificate_refs, well_known, hostname, subject_alt_names: names } = &policy.spec.validation;
    let invalid = |message: String| Err(Problem::new("Invalid", message));
    if let Some(option) = policy.spec.options.names().next() {
        return invalid(format!("The option {option} is not supported"));
    }
    if ca.is_none() && !(ca_certificate_refs.is_empty() && well_known.as_deref() == Some("System")) {
        return Err(Problem::new("NoValidCACertificate", "None of the CAs can be used"));
    }
    // Traefik checks one name. Any one of those that are listed lets nobody in whom the list would keep out.
    let is_enough = names.is_empty() || names.iter().any(|name| name.hostname.as_ref() == Some(hostname));
    match names.iter().find_map(|name| name.uri.clone()).filter(|_| !is_enough) {
        None if !is_enough => invalid("subjectAltNames must hold either a URI or the hostname itself".into()),
        uri => Ok(Verification { ca, hostname: hostname.clone(), uri }),
    }
}

impl Court<'_> {
    /// What the oldest policy for the port asks, or else the oldest for its whole Service.
    pub fn trust(&mut self, target: &ServicePort) -> Trust {
        let (key, candidates) = (&target.service, self.candidates::<BackendTlsPolicy>(Service::KIND, &target.service));
        let Some(service) = candidates.first().and_then(|_| self.view.get::<Service>(key)) else {
            return Trust::Unasked;
        };
        let port = service.port(target.port, target.udp).map(|port| &*port.name);
        let [mut whole, mut own] = [None::<&Object<BackendTlsPolicy>>; 2];
        for (policy, section) in candidates {
            let winner = match section {
                None => *whole.get_or_insert(policy),
                Some(_) if section == port => *own.get_or_insert(policy),
                Some(other) if service.port_number(other).is_some() => continue,
                Some(other) => {
                    let message = format!("Service {key} has no port called {other}");
                    self.rule(policy, Some(Problem::new("TargetNotFound", message)));
                    continue;
                }
            };
            self.conflicted(policy, winner, &format!("Service {key}"));
        }
        let mut trust = Trust::Unasked;
        for winner in whole.into_iter().chain(own) {
            let checked = self.view.derived::<Checked>(&winner.key).map(|checked| &checked.verification);
            self.rule(winner, checked.and_then(|checked| checked.clone().err()));
            trust = checked.and_then(|checked| checked.clone().ok()).map_or(Trust::Impossible, Trust::Verified);
        }
        trust
    }
}
