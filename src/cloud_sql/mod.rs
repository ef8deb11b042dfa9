//! The `cloud-sql` module: an AuthProxyWorkload gives the pods of some workloads a Cloud SQL Auth Proxy.
//!
//! ```text
//! a new pod ─► its owners ─► AuthProxyWorkloads ─► layout ─► containers ─► a patch              the pod webhook
//! an AuthProxyWorkload ─► its workloads ─► their pods ─► survey ─► stamps, deletions, status    the reconciler
//! ```

mod container;
mod inject;
mod kinds;
mod layout;
mod matching;
mod names;
mod patch;
mod preview;
mod replace;
mod review;
mod rollout;
mod spec;
mod stamp;
mod survey;
#[cfg(test)]
mod tests;
mod validation;
mod version;
mod workload;

use troupe_actors::{Operator, Resource};

use crate::install::Install;
use crate::module::Declaration;
use crate::permission::{Permission, READ};
use crate::webhook;
use kinds::{KINDS, POD};
pub use preview::{pod, refusals};
use spec::AuthProxy;

pub fn install(operator: Operator, install: &Install) -> Operator {
    operator
        .reconciler(rollout::Rollouts { unserved: unserved(install) })
        .runnable(version::Versions(install.health.clone()))
}

pub fn declaration(install: &Install) -> Declaration {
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
        permissions: reads.chain(stamps).chain(others).chain(webhook::to_mutate(install)).collect(),
        webhooks: review::webhooks(&unserved(install)),
    }
}

/// The namespaces whose pods never reach the webhook, so that it cannot get in the way of its own repair.
fn unserved(install: &Install) -> Vec<String> {
    let own = Some(&install.namespace).filter(|own| install.registers_webhooks && *own != "kube-system");
    ["kube-system".into()].into_iter().chain(own.cloned()).collect()
}
