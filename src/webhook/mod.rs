//! The webhook server that all modules share, its certificate, and its registration with the API server.
//!
//! ```text
//! discovery ─► Reach ─┬─► authority ─► Secret ─┬─► loader ─► server, on every replica
//!                     └────────────────────────┴─► registration, and the guard's CRDs ─► caBundle
//! ```

mod authority;
mod certificate;
mod discovery;
mod loader;
mod registration;
mod review;
mod server;
mod trust;

use std::rc::Rc;

use serde_json::Value as Json;
use troupe_actors::{Kind, Operator, Resource};
use troupe_observability::Health;

pub use discovery::{Address, Endpoint, Reach};
#[cfg(test)]
pub use registration::entries;
pub use review::Request;
pub use server::Server;
pub use trust::{Trust, Verifier};

use crate::api::document::{Certificate, ClusterRole, ClusterVersion, Service, TlsSecret, Webhooks};
use crate::install::Install;
use crate::module::Module;
use crate::permission::{Permission, WATCH};

pub const CONVERT: &str = "/convert";

/// Whose condition shows the server's troubles.
const REPORTED_UNDER: Module = Module::Guard;

/// Handlers are pure, and run on the server's thread.
#[derive(Clone, Copy)]
pub enum Webhook {
    /// Refuses a create or update of any version of a kind, with a message.
    Validation(Kind, fn(&Request, &Install) -> Result<(), String>),
    /// Converts one object to the given `apiVersion`.
    Conversion(fn(Json, &str) -> Result<Json, String>),
}

impl Webhook {
    fn path(self) -> String {
        match self {
            Self::Validation(kind, _) => format!("/validate/{}", kind.plural()),
            Self::Conversion(_) => CONVERT.into(),
        }
    }
}

/// None of this is paused with a module: a certificate expires regardless.
pub fn install(
    operator: Operator,
    install: &Rc<Install>,
    webhooks: Vec<Webhook>,
    server: &Server,
    health: &Health,
) -> Operator {
    operator
        .reconciler(discovery::Discovery(install.clone()))
        .reconciler(authority::Authority)
        .reconciler(registration::Registration { install: install.clone(), webhooks })
        .agent(loader::Loader::new(server.certificate(), health))
}

/// What a module with webhooks needs.
pub fn permissions(install: &Install) -> Vec<Permission> {
    const KEEP: &[&str] = &["list", "watch", "patch"];
    let service = install.service();
    let secret = discovery::secret_of(&service);
    vec![
        // It is patched only on OpenShift, to ask for a certificate.
        Permission::at_home(Service::KIND, KEEP).named(service.name()),
        Permission::at_home(TlsSecret::KIND, &["create"]),
        Permission::at_home(TlsSecret::KIND, KEEP).named(secret.name()),
        Permission::at_home(Certificate::KIND, WATCH).named(secret.name()),
        Permission::everywhere(ClusterVersion::KIND, WATCH).named(trust::CLUSTER_VERSION),
        Permission::everywhere(ClusterRole::KIND, WATCH).named(install.anchor().name()),
        Permission::everywhere(Webhooks::KIND, &["create"]),
        Permission::everywhere(Webhooks::KIND, KEEP).named(install.id()),
    ]
}
