//! The webhook server that all modules share, its certificate, and its registration with the API server.
//!
//! ```text
//! discovery ─► WebhookLocation ─┬─► authority ─► Secret ─┬─► loader ─► server, on every replica
//!                               └────────────────────────┴─► registration, and the guard's CRDs ─► caBundle
//! ```

mod authority;
mod discovery;
mod loader;
mod location;
mod problems;
mod registration;
mod review;
mod reviewer;
mod server;
mod trust;

use std::rc::Rc;

use troupe_actors::{Operator, Resource};
use troupe_observability::Health;

pub use loader::Mounted;
pub use location::{Address, Endpoint, WebhookLocation};
#[cfg(test)]
pub use registration::entries;
pub use reviewer::CacheReviewer;
pub use server::Server;
pub use trust::{CaBundle, CaBundleSource};

use crate::api::document::{Certificate, ClusterVersion, MutatingWebhooks, Service, TlsSecret, Webhooks};
use crate::module::admission::Webhook;
use crate::module::rbac::{Permission, WATCH, WATCH_AND_PATCH};
use crate::module::{Declaration, Installation};

/// Adds the reconcilers that issue the certificate and register the webhooks. No module's pause stops them, because the
/// certificate would still expire.
pub fn install(operator: Operator, installation: &Rc<Installation>, webhooks: &[Webhook]) -> Operator {
    let operator =
        operator.reconciler(discovery::Discovery(installation.clone())).reconciler(authority::CertificateIssuer);
    let operator = registration::install::<Webhooks>(operator, installation, webhooks);
    registration::install::<MutatingWebhooks>(operator, installation, webhooks)
}

/// Keeps the server's certificate current, from a mounted folder or else from the Secret that [`install`] manages.
pub fn install_certificate_loader(
    operator: Operator,
    mounted: Option<Mounted>,
    server: &Server,
    health: &Health,
) -> Operator {
    match mounted {
        Some(mounted) => mounted.install(operator, server, health),
        None => operator.runnable(loader::Loader::new(None, server, health)),
    }
}

/// The permissions that troupe needs if any module has a webhook.
pub fn declaration(installation: &Installation) -> Declaration {
    let service = installation.service();
    let secret = location::secret_of(&service);
    let mut permissions = vec![
        // The Service is patched only on OpenShift, where an annotation on it asks for a certificate.
        Permission::namespaced(Service::KIND, WATCH_AND_PATCH).named(service.name()),
        Permission::namespaced(TlsSecret::KIND, &["create"]),
        Permission::namespaced(TlsSecret::KIND, WATCH_AND_PATCH).named(secret.name()),
        Permission::namespaced(Certificate::KIND, WATCH).named(secret.name()),
        Permission::everywhere(ClusterVersion::KIND, WATCH).named(trust::CLUSTER_VERSION),
    ];
    permissions.extend(registration::permissions::<Webhooks>(installation));
    Declaration { crds: Vec::new(), permissions, webhooks: Vec::new() }
}

/// The further permissions that a module needs if it has a mutating webhook.
pub fn mutating_permissions(installation: &Installation) -> [Permission; 3] {
    registration::permissions::<MutatingWebhooks>(installation)
}
