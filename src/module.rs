//! The modules that can be switched on, and what each brings.

use std::rc::Rc;

use serde_json::Value as Json;
use troupe_actors::Operator;

use crate::install::Install;
use crate::permission::Permission;
use crate::webhook::Webhook;
use crate::{gateway, guard};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Module {
    /// Gateway API, pushed to a proxy
    Gateway,
    /// OperatorConfig, and admission policies and CRD conversion that repair themselves
    Guard,
}

/// What a module needs of a cluster. The chart's CRDs, roles and webhook configuration are generated from this.
pub struct Declaration {
    pub crds: Vec<Json>,
    #[cfg_attr(not(test), expect(dead_code, reason = "read by the test that generates the chart's roles"))]
    pub permissions: Vec<Permission>,
    pub webhooks: Vec<Webhook>,
}

impl Module {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Guard => "guard",
        }
    }

    /// Its condition in the status of the OperatorConfig.
    pub fn condition(self) -> &'static str {
        match self {
            Self::Gateway => "GatewayReady",
            Self::Guard => "GuardReady",
        }
    }

    pub fn install(self, operator: Operator, install: &Rc<Install>) -> Operator {
        match self {
            Self::Gateway => gateway::install(operator),
            Self::Guard => guard::install(operator, install),
        }
    }

    pub fn declaration(self, install: &Install) -> Declaration {
        match self {
            Self::Gateway => gateway::declaration(),
            Self::Guard => guard::declaration(install),
        }
    }
}
