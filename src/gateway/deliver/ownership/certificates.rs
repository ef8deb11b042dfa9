//! Decides which names each certificate may be presented for, and which routes' hostnames it serves.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use troupe_actors::Key;

use super::claims::{Claimant, Subject};
use super::decider::Decider;
use crate::gateway::ir::{Frontend, FrontendScope, Ports, Restrictions, ServerCertificate, Transport, hostname};

const DEFAULT: Subject<'_> = Subject::Certificate("*");

impl<'a> Decider<'a> {
    /// Claims a frontend's wildcard and default certificates. Several namespaces may each have a certificate for one
    /// wildcard, so their order has to be remembered too.
    pub(super) fn claim_for_certificates(&mut self, frontend: &'a Frontend) {
        for server_cert in &frontend.certificates {
            let names = server_cert.certificate.listed.iter().chain(&server_cert.hostnames);
            let wildcards = names.filter(|name| name.starts_with("*.")).map(|name| Subject::Certificate(name));
            for subject in wildcards.chain(server_cert.is_default.then_some(DEFAULT)) {
                self.claims.add(subject, frontend.claimant(&server_cert.id), frontend.origin.created, Transport::Https);
            }
        }
    }

    /// Gives each certificate the hostnames of the routes that it serves, and removes other namespaces' names from it.
    /// `frontends` must be in the same order as the claimants' frontends.
    pub(super) fn name_certificates(&mut self, frontends: &mut [Frontend], restrictions: &BTreeMap<Key, Restrictions>) {
        let (by_listener, by_ingress) = self.secure_hostnames(restrictions);
        let validated = self.validated_wildcards(frontends);
        for (frontend, original) in frontends.iter_mut().zip(self.claimants.frontends) {
            let is_ingress = frontend.scope == FrontendScope::Route;
            for same_id in frontend.certificates.chunk_by_mut(|one, next| one.id == next.id) {
                let Some(ServerCertificate { id, .. }) =
                    original.certificates.iter().find(|requested| requested.id == same_id[0].id)
                else {
                    continue;
                };
                let hosts = if is_ingress { by_ingress.get(&original.origin.key) } else { by_listener.get(id) };
                for host in hosts.into_iter().flatten() {
                    // A separate certificate for this host would exempt it from the client validation that its owner
                    // has set on a wildcard.
                    let is_validated = validated.iter().any(|(wildcard, by)| {
                        hostname::covers_by_one_label(wildcard, host)
                            && self.claims.allows(Subject::Hostname(host), *by)
                    });
                    if !is_validated {
                        assign(same_id, host, is_ingress);
                    }
                }
                let originals = original.certificates.iter().filter(|requested| requested.id == *id);
                for (server_cert, requested) in same_id.iter_mut().zip(originals) {
                    self.remove_foreign_names(server_cert, requested, original.claimant(id), is_ingress);
                }
            }
        }
    }

    /// Returns the TLS hostnames that routes are served on: first by listener id, and then by the key of each Ingress.
    fn secure_hostnames(&self, restrictions: &BTreeMap<Key, Restrictions>) -> (HostnamesByKey<'a>, HostnamesByKey<'a>) {
        let (mut by_listener, mut by_ingress) = (HostnamesByKey::new(), HostnamesByKey::new());
        for effective in &self.claimants.routes {
            let is_denied = |binding| restrictions.get(&effective.id).is_some_and(|it| it.denied.contains(binding));
            let route = &*effective.route;
            let attached = route.listeners.iter().map(|at| (true, &at.listener, &at.binding));
            let unattached = route
                .bindings
                .iter()
                .filter(|_| route.semantics.ports == Ports::Web)
                .map(|binding| (false, &route.origin.key, binding));
            for (is_attached, key, binding) in attached.chain(unattached) {
                if binding.transport.needs_certificate() && !is_denied(binding) {
                    let all = if is_attached { &mut by_listener } else { &mut by_ingress };
                    all.entry(key).or_default().extend(binding.hostname.as_deref());
                }
            }
        }
        (by_listener, by_ingress)
    }

    /// Returns the wildcards whose clients must be validated, each with the claimant that asks for the validation.
    fn validated_wildcards(&self, allowed: &[Frontend]) -> Vec<(Box<str>, Claimant<'a>)> {
        let each = allowed.iter().zip(self.claimants.frontends).flat_map(|(frontend, original)| {
            let names = frontend
                .client_validations
                .iter()
                .filter_map(|validation| validation.hostname.as_ref())
                .chain(&frontend.blocked_hostnames);
            names
                .filter(|name| name.starts_with('*'))
                .map(|name| (name.clone(), original.claimant(&original.origin.key)))
        });
        each.collect()
    }

    /// Removes other namespaces' names from `server_cert`, which is a copy of `original`.
    fn remove_foreign_names(
        &mut self,
        server_cert: &mut ServerCertificate,
        original: &'a ServerCertificate,
        claimant: Claimant<'a>,
        is_ingress: bool,
    ) {
        let is_foreign = |name: &'a str| match name.starts_with('*') {
            true => !self.claims.allows(Subject::Certificate(name), claimant),
            false => !self.claims.allows(self.claims.deciding(name), claimant),
        };
        let names = original.certificate.listed.iter().chain(&original.hostnames);
        let foreign: BTreeSet<_> = names.filter(|name| is_foreign(name)).collect();
        server_cert.is_default &= self.claims.allows(DEFAULT, claimant);
        server_cert.covered_names.retain(|name| !foreign.contains(name));
        server_cert.foreign_names = foreign.iter().copied().cloned().collect();

        // The hostnames of a listener or an ApisixTls are claims, and have been decided already. An Ingress's
        // `tls.hosts` are not claims, so their conflicts are reported here.
        for name in original.hostnames.iter().filter(|name| is_ingress && foreign.contains(name)) {
            if !server_cert.route_hostnames.contains(name) {
                server_cert.hostnames.retain(|kept| kept != name);
            }
            let conflict = (!name.starts_with('*')).then(|| self.conflict(self.claims.deciding(name), claimant));
            conflict.flatten().into_iter().for_each(|problem| self.report(&original.id, None, problem));
        }
    }
}

type HostnamesByKey<'a> = HashMap<&'a Key, BTreeSet<&'a str>>;

/// Adds `host` to the certificates that should serve it, among those of one listener or Ingress.
pub(super) fn assign(certificates: &mut [ServerCertificate], host: &str, is_ingress: bool) {
    let is_named = |server_cert: &ServerCertificate| match &server_cert.hostnames[..] {
        _ if !is_ingress => true,
        [] => server_cert.certificate.covers(host),
        asked => asked.iter().any(|name| hostname::covers_by_one_label(name, host)),
    };
    let mut named: Vec<_> = certificates.iter_mut().filter(|server_cert| is_named(server_cert)).collect();
    match named.iter().any(|server_cert| server_cert.certificate.overlaps(host)) {
        true => named.retain(|server_cert| server_cert.certificate.overlaps(host)),
        false => named.truncate(1),
    }
    named.into_iter().for_each(|server_cert| server_cert.route_hostnames.push(host.into()));
}
