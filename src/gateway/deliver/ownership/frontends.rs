//! The claims of listeners and ApisixTls objects.

use troupe_actors::Key;

use super::claims::{Claimant, Subject};
use super::decider::Decider;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Binding, Frontend, FrontendScope};

impl Frontend {
    /// The claimant for the listener or certificate with this id. A ListenerSet claims for its namespace, and not for
    /// its Gateway's.
    pub(super) fn claimant<'a>(&'a self, id: &'a Key) -> Claimant<'a> {
        Claimant {
            namespace: id.namespace(),
            gateway: (self.scope == FrontendScope::Listeners).then_some(&self.origin.key),
        }
    }
}

impl<'a> Decider<'a> {
    pub(super) fn claim_for_frontend(&mut self, frontend: &'a Frontend) {
        for (id, binding) in &frontend.claims {
            let (claimant, port) = (frontend.claimant(id), self.claimants.port_map.real(binding.port));
            // A listener with no hostname takes no traffic until a route does.
            let hostname = binding.hostname.as_ref().map(|_| self.subject(binding, port));
            for subject in hostname.into_iter().chain(claimant.gateway.map(|_| Subject::Port(port))) {
                self.claims.add(subject, claimant, frontend.origin.created, binding.transport);
            }
        }
        self.claim_for_certificates(frontend);
    }

    /// Returns the frontend without the listeners, certificates and validations of its denied claims.
    pub(super) fn restrict_frontend(&mut self, frontend: &'a Frontend) -> Frontend {
        let mut allowed = frontend.clone();
        for (id, binding) in &frontend.claims {
            let Some(problem) = self.denial(frontend.claimant(id), binding) else { continue };
            allowed.withdraw(id, binding);
            self.report(id, None, problem.clone());
            self.denied_listeners.insert(id, problem);
        }
        allowed
    }

    fn denial(&self, claimant: Claimant<'a>, binding: &'a Binding) -> Option<Problem> {
        let port = self.claimants.port_map.real(binding.port);
        if claimant.gateway.is_some()
            && !self.claims.allows_protocol(port, claimant, binding.transport, self.claimants.capabilities)
        {
            let message = format!("Another namespace uses port {} of this proxy for another protocol", binding.port);
            return Some(Problem::new(Reason::PortUnavailable, message));
        }
        binding.hostname.as_ref().and_then(|_| self.conflict(self.subject(binding, port), claimant))
    }
}

impl Frontend {
    fn withdraw(&mut self, id: &Key, binding: &Binding) {
        let is_denied = |name: &str| binding.hostname.as_deref() == Some(name);
        self.claims.retain(|(claim_id, claimed)| (claim_id, claimed) != (id, binding));
        self.certificates.retain_mut(|server_cert| {
            server_cert.hostnames.retain(|name| server_cert.id != *id || !is_denied(name));
            server_cert.id != *id || !server_cert.hostnames.is_empty()
        });
        self.client_validations
            .retain(|validation| (&validation.hostname, validation.port) != (&binding.hostname, binding.port));
        self.blocked_hostnames.retain(|name| !is_denied(name));
        self.isolated.retain(|isolated| isolated != binding);
        self.tls_ports.retain(|port| self.claims.iter().any(|(_, claimed)| claimed.port == *port));
    }
}
