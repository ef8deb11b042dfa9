//! The `guard` module: serves OperatorConfig, and keeps admission policies and CRD conversion in repair.
//!
//! ```text
//! settings ─► Guarded, one per CRD ─┬─► namespace_policy: a policy and its binding
//!                                   └─► conversion: the CRD's webhook and CA
//! settings ─► fence: a policy and its binding          policy_gc: deletes those that are no longer wanted
//! ```

mod conversion;
mod fence;
mod guarded;
mod namespace_policy;
mod policy;
mod policy_gc;
mod singleton;

use std::rc::Rc;

use troupe_actors::{Operator, Resource};

use crate::api::document::{Binding, ClusterRole, Crd, LEASE, Policy};
use crate::config::{self, OperatorConfig};
use crate::module::rbac::OWN;
use crate::module::rbac::{Permission, WATCH};
use crate::module::{Declaration, Installation, ModuleName};
use crate::operator_config;

use policy_gc::PolicyGc;

pub fn install(operator: Operator, installation: &Rc<Installation>) -> Operator {
    operator
        .reconciler(guarded::GuardedCrds(installation.clone()))
        .reconciler(namespace_policy::NamespacePolicy(installation.clone()))
        .reconciler(conversion::Conversions(installation.clone()))
        .reconciler(fence::Fence(installation.clone()))
        .reconciler(PolicyGc::<Policy>::new(installation))
        .reconciler(PolicyGc::<Binding>::new(installation))
        .reconciler(singleton::IgnoredConfigs(installation.clone()))
        .reconciler(singleton::StorageMigration)
        .runnable(namespace_policy::WebhookFallback(installation.clone()))
}

pub fn declaration(installation: &Installation) -> Declaration {
    // Policies and bindings are not limited by name, because one must still be deletable after its CRD is removed from
    // the settings.
    let permissions = [
        Permission::everywhere(Policy::KIND, OWN),
        Permission::everywhere(Binding::KIND, OWN),
        Permission::everywhere(ClusterRole::KIND, WATCH)
            .named(installation.gc_owner_role(ModuleName::Guard.name()).name()),
        // The API server requires this of whoever creates a policy with Leases as parameters. No Lease is called `*`,
        // so it grants nothing else.
        Permission::everywhere(LEASE, &["get"]).named("*"),
        Permission::everywhere(Crd::KIND, &["list", "watch", "patch"]).named(config::CRD),
        Permission::everywhere(Crd::KIND, &["patch"]).named(config::CRD).on_status(),
        Permission::everywhere(OperatorConfig::KIND, WATCH),
        Permission::everywhere(OperatorConfig::KIND, &["patch"]),
        Permission::everywhere(OperatorConfig::KIND, &["patch"]).on_status(),
    ];
    Declaration {
        crds: vec![operator_config::crd(installation)],
        permissions: permissions.into(),
        webhooks: operator_config::webhooks(),
    }
}
