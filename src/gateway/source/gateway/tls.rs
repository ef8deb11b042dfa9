//! A listener's certificates, and the CAs that its clients must have theirs from.

use std::sync::Arc;

use troupe_actors::{Key, Kind, Object, Resource, View};

use super::listener::{ResolvedListener, transport};
use super::owner::ListenerOwner;
use crate::api::core::Secret;
use crate::api::gateway::{Gateway, Listener, ObjectRef};
use crate::api::{Problem, Reason};
use crate::gateway::engine::engines_with;
use crate::gateway::ir::{Certificate, ClientValidation, ServerCertificate, Transport};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::{certificate, grant};

/// Gives what can be used, and notes on `resolved_listener` what cannot.
pub fn resolve(
    view: &View<'_>,
    gateway: &Object<Gateway>,
    owner: &ListenerOwner<'_>,
    listener: &Listener,
    data_plane: Option<&DataPlaneRef>,
    resolved_listener: &mut ResolvedListener,
) -> (Vec<ServerCertificate>, Option<ClientValidation>) {
    if !resolved_listener.transport.is_some_and(Transport::needs_certificate) {
        return (Vec::new(), None);
    }
    let (presented, problems) = certificates(view, (owner.kind, owner.key), listener, &resolved_listener.id);
    resolved_listener.unresolved = problems.into_iter().next();
    (resolved_listener.certificates, resolved_listener.warning) =
        (presented.len(), presented.iter().find_map(|own| own.warning(view)));
    if presented.is_empty() {
        resolved_listener
            .unresolved
            .get_or_insert_with(|| Problem::new(Reason::InvalidCertificateRef, "The listener names no certificate"));
    }

    let Some(validation) = gateway.spec.validation(listener) else { return (presented, None) };
    let from = (Gateway::KIND, gateway.key.namespace());
    let (ca, unresolved) =
        certificate::cas(view, from, &validation.ca_certificate_refs, Reason::InvalidCACertificateKind);
    resolved_listener.unresolved = resolved_listener.unresolved.take().or(unresolved);
    if ca.is_none() {
        resolved_listener.refusal =
            Some(Problem::new(Reason::NoValidCACertificate, "None of the CAs for client certificates can be used"));
    }
    let is_lenient = validation.lets_everybody_in();
    let check = ca.filter(|_| !is_lenient || data_plane.is_some_and(DataPlaneRef::validates_whole_ports)).map(|ca| {
        ClientValidation {
            hostname: listener.hostname.clone().filter(|name| !name.starts_with('*')),
            port: listener.port,
            ca: ca.into(),
            depth: None,
            exempt: Vec::new(),
            is_lenient,
        }
    });
    (presented, check)
}

/// Those that can be used, which a proxy would reject under `id`; and what is wrong with the others.
pub fn certificates(
    view: &View<'_>,
    owner: (Kind, &Key),
    listener: &Listener,
    id: &Key,
) -> (Vec<ServerCertificate>, Vec<Problem>) {
    let (mut presented, mut problems) = (Vec::new(), Vec::new());
    let references =
        listener.tls.certificate_refs.iter().filter(|_| transport(listener).is_some_and(Transport::needs_certificate));
    let set =
        if owner.0 == Gateway::KIND { String::new() } else { format!("{}_{}_", owner.1.namespace(), owner.1.name()) };
    for (position, reference) in references.enumerate() {
        match follow(view, owner, reference, Reason::InvalidCertificateRef) {
            Ok(certificate) => {
                let (name, secret) = (format!("{set}{}_{position}", listener.name), reference.key(owner.1.namespace()));
                let own = ServerCertificate::new(
                    view,
                    id,
                    name,
                    secret,
                    Vec::from_iter(listener.hostname.clone()),
                    certificate,
                );
                presented.push(ServerCertificate { is_default: listener.hostname.is_none(), ..own });
            }
            Err(problem) => problems.push(problem),
        }
    }
    (presented, problems)
}

/// What the Gateway shows to backends. On a proxy that is shared, other Gateways' routes would show it too.
pub fn client_certificate(
    view: &View<'_>,
    gateway: &Object<Gateway>,
    data_plane: Option<&DataPlaneRef>,
) -> Option<Result<Arc<Certificate>, Problem>> {
    const INVALID: Reason = Reason::InvalidClientCertificateRef;
    let reference = gateway.spec.tls.backend.client_certificate_ref.as_ref()?;
    if data_plane.and_then(DataPlaneRef::managed_capabilities).is_some_and(|managed| managed.client_certificate) {
        return Some(follow(view, (Gateway::KIND, &gateway.key), reference, INVALID));
    }
    let capable = engines_with(|capabilities| capabilities.managed.client_certificate);
    Some(Err(Problem::new(INVALID, format!("Only a managed {capable} can show backends a certificate"))))
}

fn follow(
    view: &View<'_>,
    (kind, owner): (Kind, &Key),
    reference: &ObjectRef,
    reason: Reason,
) -> Result<Arc<Certificate>, Problem> {
    if !reference.is(Secret::KIND) {
        return Err(Problem::new(reason, format!("Certificate {} is not a Secret", reference.name)));
    }
    let key = reference.key(owner.namespace());
    grant::check(view, (kind, owner.namespace()), (Secret::KIND, &key))?;
    certificate::from_secret(view, &key).map_err(|problem| Problem { reason, ..problem })
}
