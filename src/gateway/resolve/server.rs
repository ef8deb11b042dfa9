//! Resolves how to reach a Service port, or a server that a URL names. A URL is a tenant's text, and is held to the same
//! grants and settings as a backend.

use std::sync::Arc;

use reqwest::Url;
use troupe_actors::{Key, Kind, Resource, View};

use super::backend::ResolvedServicePort;
use super::policy::{BackendTls, PolicyResolver};
use super::{backend, external};
use crate::api::core::Service;
use crate::api::gateway::ObjectRef;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Protocol, Server, ServerAddress, ServicePort, Upstream, Verification};

/// The kind and the namespace of the object that names a server.
pub type Referrer<'a> = (Kind, &'a str);

/// How to speak to a port. It fails if the port does not exist, or its BackendTLSPolicy cannot be used.
pub fn upstream(
    view: &View<'_>,
    target: &ServicePort,
    uses_backend_tls: bool,
    is_http: bool,
) -> Result<Upstream, Problem> {
    let found = backend::find(view, target)?;
    let (protocol, websocket) = found.protocol();
    let policy = uses_backend_tls.then(|| PolicyResolver::new(view).backend_tls(target));
    let verification = match policy.unwrap_or(BackendTls::Unspecified) {
        BackendTls::Verified(verification) => Some(verification),
        BackendTls::Invalid => {
            let message = format!("The BackendTLSPolicy of Service {} cannot be used", target.service);
            return Err(Problem::new(Reason::UnsupportedProtocol, message));
        }
        BackendTls::Unspecified => of_external_names(view, &found).filter(|_| protocol == Protocol::Https && is_http),
    };
    Ok(Upstream { protocol, verification, websocket, cluster_address: found.cluster_address() })
}

/// As [`upstream`], for a route that says itself how to speak to its backends.
pub fn upstream_with(
    view: &View<'_>,
    target: &ServicePort,
    protocol: Protocol,
    verification: Option<Arc<Verification>>,
) -> Result<Upstream, Problem> {
    let found = backend::find(view, target)?;
    let verification = verification.or_else(|| of_external_names(view, &found).filter(|_| protocol == Protocol::Https));
    Ok(Upstream { protocol, verification, websocket: true, cluster_address: found.cluster_address() })
}

/// HTTPS to an external name is verified against that name, even with no policy.
fn of_external_names<'a>(view: &View<'a>, found: &ResolvedServicePort<'a>) -> Option<Arc<Verification>> {
    found.external_names(view).iter().any(|name| external::must_verify(view, name)).then(|| verification(None, ""))
}

/// The Service that a host `NAME.NAMESPACE.svc` names.
pub fn service_of(host: &str) -> Option<Key> {
    match host.trim_end_matches('.').split('.').collect::<Vec<_>>()[..] {
        [name, namespace, "svc"] | [name, namespace, "svc", "cluster", "local"] => Some(Key::new(namespace, name)),
        _ => None,
    }
}

/// Checks that `gateway.externalNames` lists any names that a Service stands for.
pub fn check_external_names(view: &View<'_>, from: Referrer<'_>, target: &ServicePort) -> Result<(), Problem> {
    let mut names = backend::find(view, target)?.external_names(view).into_iter();
    names.try_for_each(|name| external::check(view, name, format_args!("Service {}", target.service), from))
}

/// The server that a `backendRef` names, and its URL, which has no path.
pub fn of_reference(view: &View<'_>, from: Referrer<'_>, reference: &ObjectRef) -> Result<(Server, String), Problem> {
    let invalid = |reason, why| Problem::new(reason, format!("Backend {} {why}", reference.name));
    if !reference.is(Service::KIND) {
        return Err(invalid(Reason::InvalidKind, "is not a Service"));
    }
    let (key, port) = (reference.key(from.1), reference.port.ok_or_else(|| invalid(Reason::Invalid, "has no port"))?);
    let url = format!("http://{}.{}.svc:{port}", key.name(), key.namespace());
    Ok((of_service(view, from, ServicePort::new(key, port, false))?, url))
}

/// The server of a URL that has passed [`parse_url`]. A host `NAME.NAMESPACE.svc` is a Service. For `https`, `ca` takes
/// the place of the system's CAs.
pub fn of_url(view: &View<'_>, from: Referrer<'_>, url: &Url, ca: Option<String>) -> Result<Server, Problem> {
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let is_https = url.scheme() == "https";
    let protocol = if is_https { Protocol::Https } else { Protocol::Http1 };
    if let Some(service) = service_of(host) {
        let Server { address, upstream } = of_service(view, from, ServicePort::new(service, port, false))?;
        let verification = upstream.verification.or_else(|| is_https.then(|| verification(ca, host)));
        return Ok(Server { address, upstream: Upstream { protocol, verification, ..upstream } });
    }
    external::check(view, host, "The URL", from)?;
    let verification = (is_https && (ca.is_some() || external::must_verify(view, host))).then(|| verification(ca, ""));
    let upstream = Upstream { protocol, verification, websocket: false, cluster_address: None };
    Ok(Server { address: ServerAddress::External(format!("{host}:{port}")), upstream })
}

/// An error completes a sentence that begins with the field's name. It does not quote the URL, which may hold a password.
pub fn parse_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => Err("must not hold credentials"),
        Ok(url) if ["http", "https"].contains(&url.scheme()) && url.fragment().is_none() && url.port() != Some(0) => {
            Ok(url)
        }
        _ => Err("must be an http or https URL"),
    }
}

fn of_service(view: &View<'_>, from: Referrer<'_>, target: ServicePort) -> Result<Server, Problem> {
    backend::permit(view, from.0, from.1, &target.service)?;
    check_external_names(view, from, &target)?;
    Ok(Server { upstream: upstream(view, &target, true, true)?, address: ServerAddress::Service(target) })
}

fn verification(ca: Option<String>, hostname: &str) -> Arc<Verification> {
    Verification { ca, hostname: hostname.into(), subject_alt_names: Vec::new() }.into()
}
