//! The flags that several commands share. Doc comments on their fields become `--help`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value as Json, json};

use crate::config::{self, ControllerName};
use crate::module::ModuleName;

#[derive(Args)]
pub struct Modules {
    /// The modules to use, separated by commas
    #[arg(long, env = "TROUPE_MODULES", value_delimiter = ',', default_value = "gateway,guard")]
    modules: Vec<ModuleName>,
}

/// The settings that troupe starts with.
#[derive(Args)]
pub struct Base {
    /// An OperatorConfig document. The one in the cluster is laid over it
    #[arg(long, env = "TROUPE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    /// Sets gateway.controllerName, over --config
    #[arg(long, env = "TROUPE_CONTROLLER_NAME", value_name = "NAME")]
    #[arg(value_parser = |text: &str| ControllerName::try_from(text.to_owned()))]
    controller_name: Option<ControllerName>,
}

impl Base {
    /// Reads `--config` and `--controller-name` into a valid `v1` spec of an OperatorConfig.
    pub fn read(&self) -> anyhow::Result<Json> {
        let mut spec = self.config.as_deref().map_or(Ok(json!({})), config::read_file)?;
        if let Some(name) = &self.controller_name {
            json_patch::merge(&mut spec, &json!({"gateway": {"controllerName": name}}));
        }
        Ok(spec)
    }
}

impl Modules {
    pub fn each(&self) -> Vec<ModuleName> {
        self.modules.iter().copied().collect::<BTreeSet<_>>().into_iter().collect()
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}
