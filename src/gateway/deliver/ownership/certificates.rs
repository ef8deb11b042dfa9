//! The names that each certificate may be presented for, and the hosts that name it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use troupe_actors::Key;

use super::claims::{Claimant, Subject};
use super::decider::Decider;
use crate::gateway::ir::{Frontend, FrontendScope, Ports, Restrictions, ServerCertificate, Transport, hostname};

const DEFAULT: Subject<'_> = Subject::Certificate("*");

impl<'a> Decider<'a> {
    /// Several namespaces may each have a certificate for one wildcard, so the order among those is kept too.
    pub(super) fn claim_for_certificates(&mut self, frontend: &'a Frontend) {
        for presented in &frontend.certificates {
            let names = presented.certificate.listed.iter().chain(&presented.hostnames);
            let wildcards = names.filter(|name| name.starts_with("*.")).map(|name| Subject::Certificate(name));
            for subject in wildcards.chain(presented.is_default.then_some(DEFAULT)) {
                self.claims.add(subject, frontend.claimant(&presented.id), frontend.origin.created, Transport::Https);
            }
        }
    }

    /// `frontends` and `routes` are in the order of the configuration's.
    pub(super) fn name_certificates(&mut self, frontends: &mut [Frontend], restrictions: &BTreeMap<Key, Restrictions>) {
        let (by_listener, by_ingress) = self.secure_hostnames(restrictions);
        let checked = self.checked_wildcards(frontends);
        for (frontend, original) in frontends.iter_mut().zip(self.claimants.frontends) {
            let is_ingress = frontend.scope == FrontendScope::Route;
            for of_one in frontend.certificates.chunk_by_mut(|one, next| one.id == next.id) {
                let Some(ServerCertificate { id, .. }) =
                    original.certificates.iter().find(|own| own.id == of_one[0].id)
                else {
                    continue;
                };
                let hosts = if is_ingress { by_ingress.get(&original.origin.key) } else { by_listener.get(id) };
                for host in hosts.into_iter().flatten() {
                    // A certificate of its own would take the host out from under its owner's check of clients.
                    let is_checked = checked.iter().any(|(wildcard, by)| {
                        hostname::covers_by_one_label(wildcard, host)
                            && self.claims.allows(Subject::Hostname(host), *by)
                    });
                    if !is_checked {
                        assign(of_one, host, is_ingress);
                    }
                }
                let originals = original.certificates.iter().filter(|own| own.id == *id);
                for (presented, own) in of_one.iter_mut().zip(originals) {
                    self.confine(presented, own, original.claimant(id), is_ingress);
                }
            }
        }
    }

    /// The hostnames with TLS that routes are served on, by listener; and those of Ingresses, by their keys.
    fn secure_hostnames(&self, restrictions: &BTreeMap<Key, Restrictions>) -> (HostnamesByKey<'a>, HostnamesByKey<'a>) {
        let (mut by_listener, mut by_ingress) = (HostnamesByKey::new(), HostnamesByKey::new());
        for effective in &self.claimants.routes {
            let is_denied = |binding| restrictions.get(&effective.id).is_some_and(|it| it.denied.contains(binding));
            let route = &*effective.route;
            let attached = route.listeners.iter().map(|at| (true, &at.listener, &at.binding));
            let own = route
                .bindings
                .iter()
                .filter(|_| route.semantics.ports == Ports::Web)
                .map(|binding| (false, &route.origin.key, binding));
            for (is_attached, key, binding) in attached.chain(own) {
                if binding.transport.needs_certificate() && !is_denied(binding) {
                    let all = if is_attached { &mut by_listener } else { &mut by_ingress };
                    all.entry(key).or_default().extend(binding.hostname.as_deref());
                }
            }
        }
        (by_listener, by_ingress)
    }

    /// The wildcards whose clients are checked, or should be, each with the object that asks for that.
    fn checked_wildcards(&self, allowed: &[Frontend]) -> Vec<(Box<str>, Claimant<'a>)> {
        let each = allowed.iter().zip(self.claimants.frontends).flat_map(|(frontend, original)| {
            let names = frontend
                .client_validations
                .iter()
                .filter_map(|check| check.hostname.as_ref())
                .chain(&frontend.blocked_hostnames);
            names
                .filter(|name| name.starts_with('*'))
                .map(|name| (name.clone(), original.claimant(&original.origin.key)))
        });
        each.collect()
    }

    /// Takes other namespaces' names out of `presented`, which is a copy of `original`.
    fn confine(
        &mut self,
        presented: &mut ServerCertificate,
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
        presented.is_default &= self.claims.allows(DEFAULT, claimant);
        presented.covered_names.retain(|name| !foreign.contains(name));
        presented.foreign_names = foreign.iter().map(|name| Box::clone(name)).collect();

        // A listener's and an ApisixTls's hostnames are claims, which have been decided. An Ingress's `tls.hosts` are not.
        for name in original.hostnames.iter().filter(|name| is_ingress && foreign.contains(name)) {
            if !presented.route_hostnames.contains(name) {
                presented.hostnames.retain(|own| own != name);
            }
            let conflict = (!name.starts_with('*')).then(|| self.conflict(self.claims.deciding(name), claimant));
            conflict.flatten().into_iter().for_each(|problem| self.report(&original.id, None, problem));
        }
    }
}

type HostnamesByKey<'a> = HashMap<&'a Key, BTreeSet<&'a str>>;

/// Gives `host` to those of one listener's or Ingress's certificates that it names.
fn assign(certificates: &mut [ServerCertificate], host: &str, is_ingress: bool) {
    let is_named = |presented: &ServerCertificate| match &presented.hostnames[..] {
        _ if !is_ingress => true,
        [] => presented.certificate.covers(host),
        asked => asked.iter().any(|name| hostname::covers_by_one_label(name, host)),
    };
    let mut named: Vec<_> = certificates.iter_mut().filter(|presented| is_named(presented)).collect();
    match named.iter().any(|presented| presented.certificate.overlaps(host)) {
        true => named.retain(|presented| presented.certificate.overlaps(host)),
        false => named.truncate(1),
    }
    named.into_iter().for_each(|presented| presented.route_hostnames.push(host.into()));
}
