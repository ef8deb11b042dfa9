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
mod reviewer;
mod server;
mod trust;

use std::rc::Rc;

use serde_json::{Value as Json, json};
use troupe_actors::{Kind, Operator, Resource};
use troupe_observability::Health;

pub use discovery::{Address, Endpoint, Reach};
pub use loader::Mounted;
#[cfg(test)]
pub use registration::entries;
pub use review::{Request, Verdict};
pub use reviewer::Informed;
pub use server::Server;
pub use trust::{Trust, Verifier};

use crate::api::document::{Certificate, ClusterVersion, MutatingWebhooks, Service, TlsSecret, Webhooks};
use crate::install::Install;
use crate::module::{Declaration, Module};
use crate::permission::{KEEP, Permission, WATCH};

pub const CONVERT: &str = "/convert";

/// Whose condition shows the server's troubles.
const REPORTED_UNDER: Module = Module::Guard;

#[derive(Clone)]
pub enum Webhook {
    Admission(Admission),
    /// Converts one object to the given `apiVersion`.
    Conversion(fn(Json, &str) -> Result<Json, String>),
}

/// Reviews any version of a kind.
#[derive(Clone)]
pub struct Admission {
    pub kind: Kind,
    /// The first is the one that is registered.
    pub paths: Vec<String>,
    pub judge: Judge,
    pub mutates: bool,
    pub operations: &'static [&'static str],
    /// Laid over its entry in the configuration.
    pub terms: Json,
}

#[derive(Clone, Copy)]
pub enum Judge {
    /// A pure function, which runs on the server's thread.
    Alone(fn(&Request, &Install) -> Verdict),
    Informed(Informed),
}

impl Admission {
    pub fn validating<R: Resource>(judge: Judge) -> Self {
        Self::of::<R>(false, judge)
    }

    pub fn mutating<R: Resource>(judge: Judge) -> Self {
        Self::of::<R>(true, judge)
    }

    /// For creates and updates, at the paths that kubebuilder gives it, which the replaced operators' configurations have.
    fn of<R: Resource>(mutates: bool, judge: Judge) -> Self {
        let (verb, kind) = (if mutates { "mutate" } else { "validate" }, R::KIND.name().to_lowercase());
        let versions = [R::KIND.api_version()].into_iter().chain(R::OTHER_VERSIONS.iter().copied());
        let paths = versions.map(|version| format!("/{verb}-{}-{kind}", version.replace(['.', '/'], "-"))).collect();
        Self { kind: R::KIND, paths, judge, mutates, operations: &["CREATE", "UPDATE"], terms: json!({}) }
    }
}

impl Webhook {
    fn paths(&self) -> Vec<String> {
        match self {
            Self::Admission(admission) => admission.paths.clone(),
            Self::Conversion(_) => vec![CONVERT.into()],
        }
    }
}

/// None of this is paused with a module: a certificate expires regardless.
pub fn install(operator: Operator, install: &Rc<Install>, webhooks: &[Webhook]) -> Operator {
    let operator = operator.reconciler(discovery::Discovery(install.clone())).reconciler(authority::Authority);
    let operator = registration::install::<Webhooks>(operator, install, webhooks);
    registration::install::<MutatingWebhooks>(operator, install, webhooks)
}

/// Keeps the server supplied with its certificate: a mounted one, or else the one that [`install`] sees to.
pub fn supply(operator: Operator, mounted: Option<Mounted>, server: &Server, health: &Health) -> Operator {
    match mounted {
        Some(mounted) => mounted.install(operator, server, health),
        None => operator.runnable(loader::Loader::new(None, server, health)),
    }
}

/// What troupe needs if any module has a webhook.
pub fn declaration(install: &Install) -> Declaration {
    let service = install.service();
    let secret = discovery::secret_of(&service);
    let mut permissions = vec![
        // It is patched only on OpenShift, to ask for a certificate.
        Permission::at_home(Service::KIND, KEEP).named(service.name()),
        Permission::at_home(TlsSecret::KIND, &["create"]),
        Permission::at_home(TlsSecret::KIND, KEEP).named(secret.name()),
        Permission::at_home(Certificate::KIND, WATCH).named(secret.name()),
        Permission::everywhere(ClusterVersion::KIND, WATCH).named(trust::CLUSTER_VERSION),
    ];
    permissions.extend(registration::permissions::<Webhooks>(install));
    Declaration { crds: Vec::new(), permissions, webhooks: Vec::new() }
}

/// What a module needs besides, if one of its webhooks mutates.
pub fn to_mutate(install: &Install) -> [Permission; 3] {
    registration::permissions::<MutatingWebhooks>(install)
}
