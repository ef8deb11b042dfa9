//! The claims of listeners and ApisixTls objects.

use troupe_actors::{Key, Resource};

use super::Ownership;
use super::claims::{Claimant, Subject};
use crate::api::Problem;
use crate::api::gateway::Gateway;
use crate::gateway::model::{Binding, Frontage};

impl Frontage {
    /// For the listener or the certificate with this id. A ListenerSet claims for its own namespace.
    pub(super) fn claimant<'a>(&'a self, id: &'a Key) -> Claimant<'a> {
        Claimant { namespace: id.namespace(), gateway: (self.kind == Gateway::KIND).then_some(&self.key) }
    }
}

impl<'a> Ownership<'a> {
    pub(super) fn claim_for_frontage(&mut self, frontage: &'a Frontage) {
        for (id, binding) in &frontage.claims {
            let (claimant, port) = (frontage.claimant(id), self.config.port_map.real(binding.port));
            // A listener with no hostname takes no traffic until a route does.
            let hostname = binding.hostname.as_ref().map(|_| self.subject(binding, port));
            for subject in hostname.into_iter().chain(claimant.gateway.map(|_| Subject::Port(port))) {
                self.claims.add(subject, claimant, frontage.created, binding.transport);
            }
        }
        self.claim_for_certificates(frontage);
    }

    /// The frontage, less what its denied claims ask for.
    pub(super) fn of_frontage(&mut self, frontage: &'a Frontage) -> Frontage {
        let mut allowed = frontage.clone();
        for (id, binding) in &frontage.claims {
            let Some(problem) = self.denial(frontage.claimant(id), binding) else { continue };
            allowed.withdraw(id, binding);
            self.tell(id, None, problem.clone());
            self.denied_listeners.insert(id, problem);
        }
        allowed
    }

    fn denial(&self, claimant: Claimant<'a>, binding: &'a Binding) -> Option<Problem> {
        let port = self.config.port_map.real(binding.port);
        if claimant.gateway.is_some() && !self.claims.allows_protocol(port, claimant, binding.transport, self.engine) {
            let message = format!("Another namespace uses port {} of this proxy for another protocol", binding.port);
            return Some(Problem::new("PortUnavailable", message));
        }
        binding.hostname.as_ref().and_then(|_| self.conflict(self.subject(binding, port), claimant))
    }
}

impl Frontage {
    fn withdraw(&mut self, id: &Key, binding: &Binding) {
        let is_denied = |name: &str| binding.hostname.as_deref() == Some(name);
        self.claims.retain(|(own, claimed)| (own, claimed) != (id, binding));
        self.certificates.retain_mut(|presented| {
            presented.hostnames.retain(|name| presented.id != *id || !is_denied(name));
            presented.id != *id || !presented.hostnames.is_empty()
        });
        self.checks.retain(|check| (&check.hostname, check.port) != (&binding.hostname, binding.port));
        self.shut.retain(|name| !is_denied(name));
        self.isolated.retain(|isolated| isolated != binding);
        self.tls_ports.retain(|port| self.claims.iter().any(|(_, claimed)| claimed.port == *port));
    }
}
