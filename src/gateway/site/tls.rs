//! A listener's certificates, and the CAs that its clients must have theirs from.

use std::sync::Arc;

use troupe_actors::{Key, Kind, Object, Resource, View};

use super::door::{Door, transport};
use super::member::Member;
use crate::api::core::Secret;
use crate::api::gateway::{Gateway, Listener, ObjectRef};
use crate::gateway::data_plane::PlaneRef;
use crate::gateway::model::{Certificate, ClientCheck, Presented, Transport};
use crate::gateway::{Problem, certificate, grant};

/// Gives what can be used, and notes on `door` what cannot.
pub fn resolve(
    view: &View<'_>,
    gateway: &Object<Gateway>,
    member: &Member<'_>,
    listener: &Listener,
    plane: Option<&PlaneRef>,
    door: &mut Door,
) -> (Vec<Presented>, Option<ClientCheck>) {
    if !door.transport.is_some_and(Transport::needs_certificate) {
        return (Vec::new(), None);
    }
    let (presented, problems) = certificates(view, (member.kind, member.key), listener, &door.id);
    door.unresolved = problems.into_iter().next();
    (door.certificates, door.warning) = (presented.len(), presented.iter().find_map(|own| own.warning(view)));
    if presented.is_empty() {
        door.unresolved
            .get_or_insert_with(|| Problem::new("InvalidCertificateRef", "The listener names no certificate"));
    }

    let Some(validation) = gateway.spec.validation(listener) else { return (presented, None) };
    let from = (Gateway::KIND, gateway.key.namespace());
    let (ca, unresolved) = certificate::cas(view, from, &validation.ca_certificate_refs, "InvalidCACertificateKind");
    door.unresolved = door.unresolved.take().or(unresolved);
    if ca.is_none() {
        door.refusal =
            Some(Problem::new("NoValidCACertificate", "None of the CAs for client certificates can be used"));
    }
    let is_lenient = validation.lets_everybody_in();
    let check = ca.filter(|_| !is_lenient || plane.is_some_and(PlaneRef::is_own_traefik)).map(|ca| ClientCheck {
        hostname: listener.hostname.clone().filter(|name| !name.starts_with('*')),
        port: listener.port,
        ca: ca.into(),
        depth: None,
        exempt: Vec::new(),
        is_lenient,
    });
    (presented, check)
}

/// Those that can be used, which a proxy would reject under `id`; and what is wrong with the others.
pub fn certificates(
    view: &View<'_>,
    owner: (Kind, &Key),
    listener: &Listener,
    id: &Key,
) -> (Vec<Presented>, Vec<Problem>) {
    let (mut presented, mut problems) = (Vec::new(), Vec::new());
    let references =
        listener.tls.certificate_refs.iter().filter(|_| transport(listener).is_some_and(Transport::needs_certificate));
    let set =
        if owner.0 == Gateway::KIND { String::new() } else { format!("{}_{}_", owner.1.namespace(), owner.1.name()) };
    for (position, reference) in references.enumerate() {
        match follow(view, owner, reference, "InvalidCertificateRef") {
            Ok(certificate) => {
                let (name, secret) = (format!("{set}{}_{position}", listener.name), reference.key(owner.1.namespace()));
                let own =
                    Presented::new(view, id, name, secret, Vec::from_iter(listener.hostname.clone()), certificate);
                presented.push(Presented { is_default: listener.hostname.is_none(), ..own });
            }
            Err(problem) => problems.push(problem),
        }
    }
    (presented, problems)
}

/// What the Gateway shows to backends. On a proxy that is shared, other Gateways' routes would show it too.
pub fn identity(
    view: &View<'_>,
    gateway: &Object<Gateway>,
    plane: Option<&PlaneRef>,
) -> Option<Result<Arc<Certificate>, Problem>> {
    const INVALID: &str = "InvalidClientCertificateRef";
    let reference = gateway.spec.tls.backend.client_certificate_ref.as_ref()?;
    Some(match plane.is_some_and(PlaneRef::is_own_traefik) {
        true => follow(view, (Gateway::KIND, &gateway.key), reference, INVALID),
        false => Err(Problem::new(INVALID, "Only a managed Traefik can show backends a certificate")),
    })
}

fn follow(
    view: &View<'_>,
    (kind, owner): (Kind, &Key),
    reference: &ObjectRef,
    reason: &'static str,
) -> Result<Arc<Certificate>, Problem> {
    if !reference.is(Secret::KIND) {
        return Err(Problem::new(reason, format!("Certificate {} is not a Secret", reference.name)));
    }
    let key = reference.key(owner.namespace());
    grant::check(view, (kind, owner.namespace()), (Secret::KIND, &key))?;
    certificate::from_secret(view, &key).map_err(|problem| Problem { reason, ..problem })
}
