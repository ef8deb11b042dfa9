//! What the API server does to manifests before any webhook or reconciler sees them: it checks, prunes and defaults them.

use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use troupe_actors::{Kind, Resource};

use super::findings::{Findings, Subject};
use super::input::{Location, Manifest};
use super::schema::{Catalog, Lookup, Violation};
use crate::api::Severity;
use crate::config::OperatorConfig;
use crate::module::ModuleName;
use crate::module::admission::Webhook;
use crate::operator_config;

/// How many schema violations are reported. A file can have millions, which would exhaust memory.
const VIOLATION_LIMIT: usize = 1000;

/// An object as the API server would store it. An object that violates its schema is kept too, so that its other
/// problems are reported.
#[derive(Clone)]
pub struct Admitted {
    /// Its kind and key.
    pub title: String,
    pub location: Location,
    /// Which of the given paths it was found under.
    pub argument: usize,
    /// The module whose CRD defines the object's kind.
    pub module: Option<ModuleName>,
    pub is_valid: bool,
    /// The object as JSON text, which takes a tenth of the memory of a parsed value.
    json: Rc<str>,
}

impl Admitted {
    pub fn to_json(&self) -> Json {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// Gives it an age, unless it has one.
    pub fn set_created(&mut self, time: Timestamp) {
        let mut json = self.to_json();
        if json["metadata"]["creationTimestamp"].is_null() {
            json_patch::merge(&mut json, &json!({"metadata": {"creationTimestamp": time}}));
            self.json = json.to_string().into();
        }
    }
}

pub struct Admission {
    catalog: Catalog,
    /// For the objects that name none.
    namespace: String,
    pub findings: Findings,
}

impl Admission {
    pub fn new(namespace: &str) -> Result<Self> {
        Ok(Self { catalog: Catalog::new()?, namespace: namespace.into(), findings: Findings::default() })
    }

    /// Checks, prunes and defaults a manifest. `None` if its kind is misspelled.
    pub fn admit(&mut self, manifest: &Manifest) -> Option<Admitted> {
        let (json, title, module, is_valid) = self.admit_json(manifest.to_json(), Some(manifest))?;
        let (location, argument) = (manifest.location_of(""), manifest.argument);
        Some(Admitted { title, location, argument, module, is_valid, json: json.to_string().into() })
    }

    /// The same for an object that may be written nowhere. Returns it with its title, its module, and whether it is valid.
    pub fn admit_json(
        &mut self,
        mut json: Json,
        manifest: Option<&Manifest>,
    ) -> Option<(Json, String, Option<ModuleName>, bool)> {
        let Self { catalog, namespace, findings } = self;
        let lookup = catalog.look_up(&json);
        let title = title(&json, lookup.is_namespaced().then_some(&**namespace));
        let (severity, violations) = match &lookup {
            Lookup::Unrelated => (Severity::Refused, Vec::new()),
            Lookup::Known(definition, schema) => (Severity::Refused, catalog.admit(definition, schema, &mut json)),
            Lookup::Superseded(_, violation) => (Severity::Warning, vec![violation.clone()]),
            Lookup::Misspelled(violation) => (Severity::Refused, vec![violation.clone()]),
        };
        let is_valid = violations.is_empty() || severity == Severity::Warning;
        for Violation { path, message } in violations {
            if findings.0.len() >= VIOLATION_LIMIT && severity == Severity::Refused {
                let subject = Subject { location: None, title: "The input".into() };
                findings.add(&subject, severity, format!("Only its first {VIOLATION_LIMIT} mistakes are shown"));
                break;
            }
            let subject = Subject { location: manifest.map(|it| it.location_of(&path)), title: title.clone() };
            findings.add(&subject, severity, if path.is_empty() { message } else { format!("{path}: {message}") });
        }
        let module = match lookup {
            Lookup::Misspelled(_) => return None,
            Lookup::Known(definition, _) => definition.module,
            _ => None,
        };
        Some((json, title, module, is_valid))
    }
}

/// Runs the conversion webhook, if the kind has one.
pub fn converted(kind: Kind, mut object: Json) -> Result<Json, String> {
    for webhook in (kind == OperatorConfig::KIND).then(operator_config::webhooks).into_iter().flatten() {
        if let Webhook::Conversion(convert) = webhook {
            object = convert(object, kind.api_version())?;
        }
    }
    Ok(object)
}

/// How a finding names an object, such as `HTTPRoute shop/cart`.
fn title(object: &Json, default_namespace: Option<&str>) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Json::as_str).filter(|text| !text.is_empty());
    let namespace = default_namespace.map(|default| format!("{}/", text("/metadata/namespace").unwrap_or(default)));
    let name = text("/metadata/name").map(|name| format!(" {}{name}", namespace.unwrap_or_default()));
    format!("{}{}", text("/kind").unwrap_or_default(), name.unwrap_or_default())
}
