//! The modules that can be switched on, and what each brings.

use std::rc::Rc;

use serde_json::Value as Json;
use troupe_actors::{Operator, Resource};

use crate::api::document::LEASE;
use crate::api::kinds;
use crate::config::{OperatorConfig, SINGLETON};
use crate::explain::Explanation;
use crate::install::Install;
use crate::permission::{Permission, WATCH};
use crate::webhook::Webhook;
use crate::{app_routing, cloud_sql, config, explain, gateway, guard, problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Module {
    /// Gateway API, pushed to a proxy
    Gateway,
    /// OperatorConfig, and admission policies and CRD conversion that repair themselves
    Guard,
    /// Cloud SQL Auth Proxies for the pods that AuthProxyWorkloads select
    CloudSql,
    /// Managed nginx, ExternalDNS and Key Vault certificates, as on AKS
    AppRouting,
}

/// What a module needs of a cluster. The chart's CRDs, roles and webhook configuration are generated from this.
pub struct Declaration {
    pub crds: Vec<Json>,

    pub permissions: Vec<Permission>,
    pub webhooks: Vec<Webhook>,
}

/// What troupe needs whichever modules run.
pub fn core(install: &Install) -> Declaration {
    let permissions = vec![
        Permission::at_home(LEASE, &["create"]),
        Permission::at_home(LEASE, &["get", "list", "watch", "update"]).named(&install.name),
        Permission::everywhere(kinds::EVENT, &["get", "create", "patch"]),
        Permission::at_home(OperatorConfig::KIND, WATCH).named(SINGLETON),
        Permission::at_home(OperatorConfig::KIND, &["patch"]).named(SINGLETON).on_status(),
        Permission::everywhere(Explanation::KIND, &["list", "watch", "delete"]),
        Permission::everywhere(Explanation::KIND, &["patch"]).on_status(),
    ];
    Declaration { crds: vec![explain::crd()], permissions, webhooks: Vec::new() }
}

/// The settings, and the modules that read them. `base` is a valid `v1` spec of an OperatorConfig.
pub fn operator(name: &'static str, install: &Rc<Install>, base: Json, modules: &[Module]) -> Operator {
    let operator = config::install(Operator::new(name), &install.namespace, base, modules).runnable(problem::Log);
    modules.iter().fold(operator, |operator, module| {
        operator.pausable(module.name(), |operator| module.install(operator, install))
    })
}

impl Module {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Guard => "guard",
            Self::AppRouting => "app-routing",
            Self::CloudSql => "cloud-sql",
        }
    }

    /// Its condition in the status of the OperatorConfig.
    pub fn condition(self) -> &'static str {
        match self {
            Self::Gateway => "GatewayReady",
            Self::Guard => "GuardReady",
            Self::AppRouting => "AppRoutingReady",
            Self::CloudSql => "CloudSqlReady",
        }
    }

    pub fn install(self, operator: Operator, install: &Rc<Install>) -> Operator {
        match self {
            Self::Gateway => gateway::install(operator, install),
            Self::Guard => guard::install(operator, install),
            Self::AppRouting => app_routing::install(operator, install),
            Self::CloudSql => cloud_sql::install(operator, install),
        }
    }

    pub fn declaration(self, install: &Install) -> Declaration {
        match self {
            Self::Gateway => gateway::declaration(),
            Self::Guard => guard::declaration(install),
            Self::AppRouting => app_routing::declaration(),
            Self::CloudSql => cloud_sql::declaration(install),
        }
    }
}
