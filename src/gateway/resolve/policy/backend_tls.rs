//! BackendTLSPolicy. Unlike the other policies it fails closed: an invalid one still attaches, and its backend gets no
//! traffic.

use std::sync::Arc;

use troupe_actors::{Derived, Key, Needs, Plan, Reconciler, Resource, Status, View};

use super::resolver::{Policy, PolicyResolver, RequiredCapability};
use crate::api::backend_tls::{BackendTlsPolicy, Validation};
use crate::api::policy::Target;
use crate::api::{Problem, Reason, condition};
use crate::gateway::ir::{ServicePort, SubjectAltName, Verification};
use crate::gateway::resolve::certificate;

pub fn needs(needs: &mut Needs<'_>) {
    needs.watch::<BackendTlsPolicy>().index(&BackendTlsPolicy::BY_TARGET).read::<ValidatedPolicy>();
}

/// A validated BackendTLSPolicy. It is published under the policy's key, so that the CAs are parsed once and not for
/// each route.
#[derive(PartialEq)]
struct ValidatedPolicy {
    verification: Result<Arc<Verification>, Problem>,
    /// The problem with the first CA reference that cannot be used.
    unresolved: Option<Problem>,
}

impl Derived for ValidatedPolicy {}

impl Policy for BackendTlsPolicy {
    const NAME: &str = "backendtlspolicy";

    fn targets(&self) -> &[Target] {
        &self.spec.target_refs
    }

    fn required_capability(&self) -> Option<RequiredCapability> {
        Some(RequiredCapability::to_verify(&names(self)))
    }

    fn add_conditions(entry: Status, key: &Key, view: &View<'_>) -> Status {
        let unresolved = view.derived::<ValidatedPolicy>(key).and_then(|checked| checked.unresolved.as_ref());
        entry.condition(condition("ResolvedRefs", unresolved, "All references are resolved"))
    }
}

/// The reconciler that validates each BackendTLSPolicy and resolves its CAs.
pub struct TlsChecks;

impl Reconciler for TlsChecks {
    type Object = BackendTlsPolicy;
    const NAME: &str = "backendtlspolicy-check";

    fn needs(&self, needs: &mut Needs<'_>) {
        certificate::needs_cas(needs.publish::<ValidatedPolicy>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(policy) = view.get::<BackendTlsPolicy>(key) else { return plan };
        let references = &policy.spec.validation.ca_certificate_refs;
        let (ca, unresolved) =
            certificate::cas(view, (BackendTlsPolicy::KIND, key.namespace()), references, Reason::InvalidKind);
        plan.publish(key.clone(), ValidatedPolicy { verification: verification(policy, ca).map(Arc::new), unresolved });
        plan
    }
}

fn verification(policy: &BackendTlsPolicy, ca: Option<String>) -> Result<Verification, Problem> {
    let Validation { ca_certificate_refs, well_known, .. } = &policy.spec.validation;
    if let Some(option) = policy.spec.options.names().next() {
        return Err(Problem::new(Reason::Invalid, format!("The option {option} is not supported")));
    }
    if ca.is_none() && !(ca_certificate_refs.is_empty() && well_known.as_deref() == Some("System")) {
        return Err(Problem::new(Reason::NoValidCACertificate, "None of the CAs can be used"));
    }
    Ok(Verification { ca, ..names(policy) })
}

/// The names that a policy checks, without its CAs.
fn names(policy: &BackendTlsPolicy) -> Verification {
    let Validation { hostname, subject_alt_names, .. } = &policy.spec.validation;
    let names = subject_alt_names.iter().filter_map(|name| {
        name.hostname.clone().map(SubjectAltName::Hostname).or(name.uri.clone().map(SubjectAltName::Uri))
    });
    Verification { ca: None, hostname: hostname.clone(), subject_alt_names: names.collect() }
}

/// What a BackendTLSPolicy demands of the connections to one Service port.
pub enum BackendTls {
    Unspecified,
    Verified(Arc<Verification>),
    /// The policy cannot be used, so the port must get no traffic.
    Invalid,
}

impl PolicyResolver<'_> {
    pub fn backend_tls(&mut self, target: &ServicePort) -> BackendTls {
        let mut tls = BackendTls::Unspecified;
        for policy in self.attached_to_port::<BackendTlsPolicy>(target, Reason::TargetNotFound, |_| Ok(())) {
            let checked = self.view.derived::<ValidatedPolicy>(&policy.key).map(|checked| &checked.verification);
            self.record(policy, checked.and_then(|checked| checked.clone().err()));
            tls = checked.and_then(|checked| checked.clone().ok()).map_or(BackendTls::Invalid, BackendTls::Verified);
        }
        tls
    }
}
