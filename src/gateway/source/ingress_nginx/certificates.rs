//! Which certificate each of an Ingress's hosts gets, and which clients' certificates are asked for.

use std::collections::BTreeMap;

use troupe_actors::{Key, Resource};

use super::host::Host;
use super::translator::Translator;
use crate::api::ingress::Ingress;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Binding, ClientValidation, Frontend, FrontendScope, Origin, ServerCertificate, Transport};
use crate::gateway::resolve::certificate;

impl Translator<'_> {
    /// `id` is the one under which the certificates' problems are published. Each host comes with its other spelling, if
    /// that is redirected to it.
    pub(super) fn frontend(&mut self, data_plane: &Key, id: &Key, hosts: &[(Host<'_>, Option<String>)]) -> Frontend {
        let origin = Origin::new(Ingress::KIND, self.key(), self.ingress.meta.created);
        let mut frontend = Frontend::new(data_plane, origin, FrontendScope::Route);
        let entries = self.ingress.spec.tls.iter().filter(|tls| !tls.secret_name.is_empty()).map(|tls| {
            let read = certificate::from_secret(self.view, &self.key().sibling(&tls.secret_name));
            (tls, self.or_note(read.map_err(|problem| Problem { reason: Reason::InvalidCertificateRef, ..problem })))
        });
        let (entries, mut served) = (Vec::from_iter(entries), BTreeMap::<_, (_, Vec<Box<str>>)>::new());
        for (host, other_spelling) in hosts.iter().filter(|(host, _)| !host.name.is_empty()) {
            let listing = entries.iter().find(|(tls, _)| tls.hosts.iter().any(|it| **it == *host.name));
            let covering = || entries.iter().find(|(_, read)| read.as_ref().is_some_and(|it| it.covers(host.name)));
            match listing.or_else(covering) {
                Some((tls, Some(certificate))) if certificate.covers(host.name) => {
                    let names = host.names().chain(other_spelling.as_deref().filter(|name| certificate.covers(name)));
                    served.entry(&tls.secret_name).or_insert((certificate, Vec::new())).1.extend(names.map(Box::from));
                }
                Some((tls, Some(_))) => {
                    let message = format!(
                        "The certificate in Secret {} is not for {}, which gets the default one",
                        tls.secret_name, host.name
                    );
                    self.note(Problem::new(Reason::CertificateForOtherNames, message));
                }
                _ => {}
            }
            for (name, (_, validation)) in
                host.names().filter_map(|name| Some((name, host.client_certificate.as_ref()?)))
            {
                frontend.claims.push((
                    id.clone(),
                    Binding { hostname: Some(name.into()), port: 443, transport: Transport::Https },
                ));
                frontend
                    .client_validations
                    .push(ClientValidation { hostname: Some(name.into()), ..validation.clone() });
            }
        }
        for (name, (certificate, hostnames)) in served {
            let server = ServerCertificate::new(
                self.view,
                id,
                name.to_string(),
                self.key().sibling(name),
                hostnames,
                certificate.clone(),
            );
            self.problems.extend(server.warning(self.view));
            frontend.certificates.push(server);
        }
        frontend
    }
}
