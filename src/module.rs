//! The modules that can be switched on, and what each brings.

use std::sync::Arc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use troupe_actors::Operator;

use crate::gateway;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Module {
    /// Gateway API, pushed to a proxy
    Gateway,
}

pub struct Settings {
    pub controller_name: Arc<str>,
}

impl Module {
    pub fn install(self, operator: Operator, settings: &Settings) -> Operator {
        match self {
            Self::Gateway => gateway::install(operator, &settings.controller_name),
        }
    }

    pub fn crds(self) -> Vec<CustomResourceDefinition> {
        match self {
            Self::Gateway => gateway::crds(),
        }
    }
}
