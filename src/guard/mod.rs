//! The `guard` module: serves OperatorConfig, and keeps admission policies and CRD conversion in repair.
//!
//! ```text
//! settings ─► Guarded, one per CRD ─┬─► confinement: a policy and its binding
//!                                   └─► conversion: the CRD's webhook and CA
//! settings ─► fence: a policy and its binding          leftovers: deletes those that are no longer wanted
//! ```

mod confinement;
mod conversion;
mod fence;
mod leftovers;
mod policy;
mod roster;
mod singleton;

use std::rc::Rc;

use troupe_actors::{Operator, Resource};

use crate::api::document::{Binding, ClusterRole, Crd, LEASE, Policy};
use crate::config::{self, OperatorConfig};
use crate::install::Install;
use crate::module::{Declaration, Module};
use crate::permission::{Permission, WATCH};

use leftovers::Leftovers;

pub fn install(operator: Operator, install: &Rc<Install>) -> Operator {
    operator
        .reconciler(roster::Roster(install.clone()))
        .reconciler(confinement::Confinement(install.clone()))
        .reconciler(conversion::Conversions(install.clone()))
        .reconciler(fence::Fence(install.clone()))
        .reconciler(Leftovers::<Policy>::new(install))
        .reconciler(Leftovers::<Binding>::new(install))
        .reconciler(singleton::Strays(install.clone()))
        .reconciler(singleton::Storage)
        .runnable(confinement::Fallback(install.clone()))
}

pub fn declaration(install: &Install) -> Declaration {
    // Not by name: a policy must still be deletable once its CRD has been taken off the list.
    const KEEP: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
    let own = [
        Permission::everywhere(Policy::KIND, KEEP),
        Permission::everywhere(Binding::KIND, KEEP),
        Permission::everywhere(ClusterRole::KIND, WATCH).named(install.anchor(Module::Guard.name()).name()),
        // The API server demands this of whoever makes a policy with Leases as its parameters. No Lease has that name.
        Permission::everywhere(LEASE, &["get"]).named("*"),
        Permission::everywhere(Crd::KIND, &["list", "watch", "patch"]).named(config::CRD),
        Permission::everywhere(Crd::KIND, &["patch"]).named(config::CRD).on_status(),
        Permission::everywhere(OperatorConfig::KIND, WATCH),
        Permission::everywhere(OperatorConfig::KIND, &["patch"]),
        Permission::everywhere(OperatorConfig::KIND, &["patch"]).on_status(),
    ];
    Declaration { crds: vec![config::crd(install)], permissions: own.into(), webhooks: config::webhooks() }
}
