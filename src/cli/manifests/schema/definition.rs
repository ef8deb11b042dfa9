//! A kind and its schemas.

use std::cell::{LazyCell, OnceCell};

use kube_cel::CompiledSchema;
use serde_json::{Value as Json, json};

use crate::api::gateway;
use crate::module::ModuleName;

/// A kind, in all of its versions.
pub struct Definition {
    pub(super) group: String,
    pub(super) kind: String,
    pub(super) is_namespaced: bool,
    pub(super) is_built_in: bool,
    /// Each version's name and schema. The first is the one that error messages suggest.
    pub(super) versions: Vec<(String, Schema)>,
    /// Versions that only earlier releases of the kind's CRD serve. troupe still reads them.
    pub(super) superseded: Vec<String>,
    pub module: Option<ModuleName>,
}

/// One version's schema. Most runs use few kinds, so it is built, and its CEL rules are compiled, on first use.
pub struct Schema {
    pub(super) json: LazyCell<Json, Box<dyn FnOnce() -> Json>>,
    pub(super) rules: OnceCell<CompiledSchema>,
}

impl Schema {
    pub(super) fn new(make: impl FnOnce() -> Json + 'static) -> Self {
        Self { json: LazyCell::new(Box::new(make)), rules: OnceCell::new() }
    }
}

impl Definition {
    pub(super) fn of_crd(crd: &Json, module: Option<ModuleName>) -> Self {
        let versions = crd["spec"]["versions"].as_array().into_iter().flatten().map(|version| {
            let schema = version["schema"]["openAPIV3Schema"].clone();
            (text(&version["name"]), Schema::new(|| schema))
        });
        Self {
            group: text(&crd["spec"]["group"]),
            kind: text(&crd["spec"]["names"]["kind"]),
            is_namespaced: crd["spec"]["scope"] == "Namespaced",
            is_built_in: false,
            versions: versions.collect(),
            superseded: Vec::new(),
            module,
        }
    }

    pub(super) fn of_gateway_api(entry: &Json) -> Self {
        let names = |list: &str| entry[list].as_array().into_iter().flatten().map(text);
        let versions = names("versions").map(|version| {
            let schema = json!({"required": ["spec"], "properties": {"spec": entry["spec"]}});
            (version, Schema::new(|| schema))
        });
        Self {
            group: gateway::GROUP.into(),
            kind: text(&entry["kind"]),
            is_namespaced: entry["scope"] != "Cluster",
            is_built_in: false,
            versions: versions.collect(),
            superseded: names("superseded").collect(),
            module: None,
        }
    }

    pub(super) fn api_version(&self) -> String {
        let version = self.versions.first().map_or("", |(name, _)| name);
        if self.group.is_empty() { version.into() } else { format!("{}/{version}", self.group) }
    }
}

fn text(value: &Json) -> String {
    value.as_str().unwrap_or_default().into()
}
