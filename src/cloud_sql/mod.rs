//! The `cloud-sql` module: an AuthProxyWorkload gives the pods of some workloads a Cloud SQL Auth Proxy.
//!
//! ```text
//! a new pod ─► its owners ─► AuthProxyWorkloads ─► layout ─► containers ─► a patch              the pod webhook
//! an AuthProxyWorkload ─► its workloads ─► their pods ─► state ──► stamps, deletions, status    the reconciler
//! ```

mod container;
mod inject;
mod kinds;
mod layout;
mod matching;
mod names;
mod patch;
mod ports;
mod preview;
mod replace;
mod rollout;
mod spec;
mod stamp;
#[cfg(test)]
mod tests;
mod validation;
mod version;
mod webhooks;
mod workload;
mod workload_state;

use troupe_actors::{Operator, Resource};

use crate::module::rbac::{Permission, READ};
use crate::module::{Declaration, Installation};
use crate::webhook;
use kinds::{KINDS, POD};
pub use preview::{pod, refusals};
use spec::AuthProxy;
use webhooks::excluded_namespaces;

pub fn install(operator: Operator, installation: &Installation) -> Operator {
    operator
        .reconciler(rollout::Rollouts { excluded_namespaces: excluded_namespaces(installation) })
        .runnable(version::Versions(installation.health.clone()))
}

pub fn declaration(installation: &Installation) -> Declaration {
    let reads =
        KINDS.iter().map(|kind| kind.kind).chain([AuthProxy::KIND]).map(|kind| Permission::everywhere(kind, READ));
    let stamps =
        KINDS.iter().filter(|kind| kind.takes_stamps()).map(|kind| Permission::everywhere(kind.kind, &["patch"]));
    let others = [
        Permission::everywhere(AuthProxy::KIND, &["patch"]),
        Permission::everywhere(AuthProxy::KIND, &["patch"]).on_status(),
        Permission::everywhere(POD.kind, &["delete"]),
    ];
    Declaration {
        crds: vec![spec::crd()],
        permissions: reads.chain(stamps).chain(others).chain(webhook::mutating_permissions(installation)).collect(),
        webhooks: webhooks::all(&excluded_namespaces(installation)),
    }
}
