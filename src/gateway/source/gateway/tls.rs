//! Resolves a listener's server certificates and client validation, and a Gateway's client certificate for backends.

use std::sync::Arc;

use troupe_actors::{Key, Kind, Object, Resource, View};

use super::listener::{ResolvedListener, transport_of};
use super::owner::ListenerOwner;
use crate::api::core::Secret;
use crate::api::gateway::{Gateway, Listener, ObjectRef};
use crate::api::{Problem, Reason};
use crate::gateway::engine::engines_with;
use crate::gateway::ir::{Certificate, ClientValidation, ServerCertificate, Transport};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::{certificate, grant};

/// Returns a listener's usable certificates and its client validation. Problems are recorded in `resolved`, for the
/// status.
pub fn resolve(
    view: &View<'_>,
    gateway: &Object<Gateway>,
    owner: &ListenerOwner<'_>,
    listener: &Listener,
    data_plane: Option<&DataPlaneRef>,
    resolved: &mut ResolvedListener,
) -> (Vec<ServerCertificate>, Option<ClientValidation>) {
    if !resolved.transport.is_some_and(Transport::needs_certificate) {
        return (Vec::new(), None);
    }
    let (usable, problems) = certificates(view, (owner.kind, owner.key), listener, &resolved.id);
    resolved.unresolved = problems.into_iter().next();
    resolved.certificates = usable.len();
    resolved.warning = usable.iter().find_map(|certificate| certificate.warning(view));
    if usable.is_empty() {
        resolved
            .unresolved
            .get_or_insert_with(|| Problem::new(Reason::InvalidCertificateRef, "The listener names no certificate"));
    }

    let Some(validation) = gateway.spec.validation(listener) else { return (usable, None) };
    let from = (Gateway::KIND, gateway.key.namespace());
    let (ca, unresolved) =
        certificate::cas(view, from, &validation.ca_certificate_refs, Reason::InvalidCACertificateKind);
    resolved.unresolved = resolved.unresolved.take().or(unresolved);
    if ca.is_none() {
        resolved.refusal =
            Some(Problem::new(Reason::NoValidCACertificate, "None of the CAs for client certificates can be used"));
    }
    let is_lenient = validation.allows_insecure_fallback();
    let client_validation = ca
        .filter(|_| !is_lenient || data_plane.is_some_and(DataPlaneRef::validates_whole_ports))
        .map(|ca| ClientValidation {
            hostname: listener.hostname.clone().filter(|name| !name.starts_with('*')),
            port: listener.port,
            ca: ca.into(),
            depth: None,
            exempt: Vec::new(),
            is_lenient,
        });
    (usable, client_validation)
}

/// Resolves a listener's `certificateRefs` to the usable certificates and the problems with the rest. If a proxy
/// rejects a certificate, the rejection is published under `id`.
pub fn certificates(
    view: &View<'_>,
    owner: (Kind, &Key),
    listener: &Listener,
    id: &Key,
) -> (Vec<ServerCertificate>, Vec<Problem>) {
    let (mut usable, mut problems) = (Vec::new(), Vec::new());
    let references = listener
        .tls
        .certificate_refs
        .iter()
        .filter(|_| transport_of(listener).is_some_and(Transport::needs_certificate));
    let (owner_kind, owner_key) = owner;
    let name_prefix = if owner_kind == Gateway::KIND {
        String::new()
    } else {
        format!("{}_{}_", owner_key.namespace(), owner_key.name())
    };
    for (position, reference) in references.enumerate() {
        match resolve_secret(view, owner, reference, Reason::InvalidCertificateRef) {
            Ok(certificate) => {
                let name = format!("{name_prefix}{}_{position}", listener.name);
                let secret = reference.key(owner_key.namespace());
                let hostnames = Vec::from_iter(listener.hostname.clone());
                let server_certificate = ServerCertificate::new(view, id, name, secret, hostnames, certificate);
                usable.push(ServerCertificate { is_default: listener.hostname.is_none(), ..server_certificate });
            }
            Err(problem) => problems.push(problem),
        }
    }
    (usable, problems)
}

/// The client certificate that the Gateway presents to backends. It needs a managed proxy, because a shared proxy would
/// present it for other Gateways' routes too.
pub fn client_certificate(
    view: &View<'_>,
    gateway: &Object<Gateway>,
    data_plane: Option<&DataPlaneRef>,
) -> Option<Result<Arc<Certificate>, Problem>> {
    const INVALID: Reason = Reason::InvalidClientCertificateRef;
    let reference = gateway.spec.tls.backend.client_certificate_ref.as_ref()?;
    if data_plane.and_then(DataPlaneRef::managed_capabilities).is_some_and(|managed| managed.client_certificate) {
        return Some(resolve_secret(view, (Gateway::KIND, &gateway.key), reference, INVALID));
    }
    let capable = engines_with(|capabilities| capabilities.managed.client_certificate);
    Some(Err(Problem::new(INVALID, format!("Only a managed {capable} can show backends a certificate"))))
}

fn resolve_secret(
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
