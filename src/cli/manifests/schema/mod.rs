//! The schemas of the kinds that troupe reads, and the checks that the API server makes with them.
//!
//! ```text
//! the modules' CRDs ─────────────────────┐
//! gateway_api.yaml ──────────────────────┼─► one OpenAPI schema for each kind and version ─► structure, then CEL rules
//! k8s-openapi's types, and built_in.yaml ┘
//! ```

mod built_in;
mod definition;
mod structure;
mod trace;

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use kube_cel::ErrorKind;
use serde_json::{Value as Json, json};

use crate::manager;
use crate::module::{Installation, ModuleName};
use crate::util::NAME;
use crate::util::yaml::Reader;
use built_in::BuiltIn;
use definition::{Definition, Schema};
pub use structure::Violation;
use structure::{Patterns, Structure, is_similar};

pub struct Catalog {
    definitions: Vec<Definition>,
    metadata: Json,
    patterns: Patterns,
    cel: kube_cel::Validator,
}

/// What an object's `apiVersion` and `kind` stand for.
pub enum Lookup<'a> {
    Unrelated,
    Known(&'a Definition, &'a Schema),
    Superseded(&'a Definition, Violation),
    /// The `apiVersion` and `kind` are close to those of a known kind.
    Misspelled(Violation),
}

impl Lookup<'_> {
    pub fn is_namespaced(&self) -> bool {
        matches!(self, Self::Known(definition, _) | Self::Superseded(definition, _) if definition.is_namespaced)
    }
}

impl Catalog {
    pub fn new() -> Result<Self> {
        let built_in = BuiltIn::new(embedded(include_str!("built_in.yaml"))?);
        let mut definitions = built_in.definitions();
        let gateway_api = embedded(include_str!("gateway_api.yaml"))?;
        definitions.extend(gateway_api["kinds"].as_array().into_iter().flatten().map(Definition::of_gateway_api));

        let installation = Installation::new(NAME.into(), NAME.into());
        let declared = ModuleName::value_variants()
            .iter()
            .map(|module| (Some(*module), manager::declaration(*module, &installation)));
        for (module, declaration) in declared.chain([(None, manager::core_declaration(&installation))]) {
            definitions.extend(declaration.crds.iter().map(|crd| Definition::of_crd(crd, module)));
        }
        Ok(Self {
            definitions,
            metadata: built_in.metadata(),
            patterns: Patterns::default(),
            cel: kube_cel::Validator::new(),
        })
    }

    pub fn look_up(&self, object: &Json) -> Lookup<'_> {
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        if let Some(definition) = self.definitions.iter().find(|known| known.group == group && known.kind == kind) {
            if let Some((_, schema)) = definition.versions.iter().find(|(name, _)| name == version) {
                return Lookup::Known(definition, schema);
            }
            let advice = |problem| Violation::new("apiVersion", format!("{problem}; use {}", definition.api_version()));
            return match definition.superseded.iter().any(|name| name == version) {
                true => Lookup::Superseded(definition, advice(format!("Gateway API 1.6 no longer serves {version}"))),
                false => Lookup::Misspelled(advice(format!("there is no {kind} in {api_version}"))),
            };
        }
        // Other projects have a Gateway or a Service too. So a kind's name alone is a match only in a group that is, or
        // looks like, one of Kubernetes' own.
        let is_reserved = !group.contains('.') || group.ends_with(".k8s.io");
        let candidates = self.definitions.iter().filter(|known| {
            is_similar(&known.group, group) && is_similar(&known.kind, kind)
                || is_reserved && known.kind.eq_ignore_ascii_case(kind)
        });
        match candidates.min_by_key(|known| strsim::levenshtein(&known.kind.to_lowercase(), &kind.to_lowercase())) {
            Some(meant) => Lookup::Misspelled(Violation::new(
                if meant.kind == kind { "apiVersion" } else { "kind" },
                format!("there is no {kind} in {api_version}; did you mean {} in {}?", meant.kind, meant.api_version()),
            )),
            None => Lookup::Unrelated,
        }
    }

    /// Prunes and defaults `object`, and returns all that is wrong with it.
    pub fn admit(&self, definition: &Definition, schema: &Schema, object: &mut Json) -> Vec<Violation> {
        let Some(fields) = object.as_object_mut() else { return Vec::new() };
        // These fields are not checked against the kind's schema. Every kind has them, and the API server ignores a new
        // object's status.
        let [api_version, kind, metadata, status] =
            ["apiVersion", "kind", "metadata", "status"].map(|name| fields.remove(name));

        let mut structure = Structure::new(&self.patterns);
        let mut metadata = metadata.filter(|metadata| !metadata.is_null()).unwrap_or(json!({}));
        structure.check_built_in("metadata", &mut metadata, &self.metadata);
        structure.check_name(&metadata, &schema.json["properties"]["metadata"]["properties"]["name"]);
        match definition.is_built_in {
            true => structure.check_built_in("", object, &schema.json),
            false => structure.check("", object, &schema.json),
        }
        object["metadata"] = metadata;

        // As on the API server, CEL rules run only on values of the right types and sizes, which also bounds their
        // cost.
        let mut violations = structure.violations;
        if !structure.is_malformed {
            let rules = schema.rules.get_or_init(|| kube_cel::compile_schema(&schema.json));
            for error in self.cel.validate_compiled(rules, object, None).err().into_iter().flatten() {
                // An evaluation error can quote a value, which could be a password. A rule's own message cannot.
                let message = match error.kind {
                    ErrorKind::ValidationFailure => error.message,
                    _ => format!("does not meet the rule `{}`", error.rule),
                };
                violations.push(Violation::new(&error.field_path, message));
            }
        }
        json_patch::merge(object, &json!({"apiVersion": api_version, "kind": kind, "status": status}));
        violations
    }
}

fn embedded(yaml: &str) -> Result<Json> {
    let documents = Reader::new(1 << 20).with_unique_keys().documents(yaml).map_err(|why| anyhow!(why))?;
    Ok(documents.first().map_or(Json::Null, |document| document.to_json()))
}
