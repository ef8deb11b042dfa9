//! The one place that maps a module's name to its code.

use std::rc::Rc;

use serde_json::Value as Json;
use troupe_actors::{Operator, Resource};

use crate::api::document::LEASE;
use crate::api::kinds;
use crate::config::{OperatorConfig, SINGLETON};
use crate::explain::{self, Explanation};
use crate::module::rbac::{Permission, WATCH};
use crate::module::{Declaration, Installation, ModuleName, ProblemLogger};
use crate::{app_routing, cloud_sql, gateway, guard, operator_config};

/// The CRDs and permissions that troupe needs whichever modules run.
pub fn core_declaration(installation: &Installation) -> Declaration {
    let permissions = vec![
        Permission::namespaced(LEASE, &["create"]),
        Permission::namespaced(LEASE, &["get", "list", "watch", "update"]).named(&installation.name),
        Permission::everywhere(kinds::EVENT, &["get", "create", "patch"]),
        Permission::namespaced(OperatorConfig::KIND, WATCH).named(SINGLETON),
        Permission::namespaced(OperatorConfig::KIND, &["patch"]).named(SINGLETON).on_status(),
        Permission::everywhere(Explanation::KIND, &["list", "watch", "delete"]),
        Permission::everywhere(Explanation::KIND, &["patch"]).on_status(),
    ];
    Declaration { crds: vec![explain::crd()], permissions, webhooks: Vec::new() }
}

/// An operator with the settings' reconcilers and `modules`. `base` is a valid `v1` spec of an OperatorConfig.
pub fn build_operator(
    name: &'static str,
    installation: &Rc<Installation>,
    base: Json,
    modules: &[ModuleName],
) -> Operator {
    let operator =
        operator_config::install(Operator::new(name), &installation.namespace, base, modules).runnable(ProblemLogger);
    modules.iter().fold(operator, |operator, module| {
        operator.pausable(module.name(), |operator| install_module(*module, operator, installation))
    })
}

fn install_module(module: ModuleName, operator: Operator, installation: &Rc<Installation>) -> Operator {
    match module {
        ModuleName::Gateway => gateway::install(operator, installation),
        ModuleName::Guard => guard::install(operator, installation),
        ModuleName::AppRouting => app_routing::install(operator, installation),
        ModuleName::CloudSql => cloud_sql::install(operator, installation),
    }
}

pub fn declaration(module: ModuleName, installation: &Installation) -> Declaration {
    match module {
        ModuleName::Gateway => gateway::declaration(),
        ModuleName::Guard => guard::declaration(installation),
        ModuleName::AppRouting => app_routing::declaration(),
        ModuleName::CloudSql => cloud_sql::declaration(installation),
    }
}
