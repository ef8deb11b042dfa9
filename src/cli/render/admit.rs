//! What the API server does to manifests before any webhook or reconciler sees them: it checks, prunes and defaults them.

use std::rc::Rc;

use anyhow::Result;
use serde_json::Value as Json;

use super::findings::{Findings, Subject};
use super::input::{Location, Manifest};
use super::schema::{Catalog, Lookup, Violation};
use crate::api::Severity;
use crate::module::ModuleName;

/// How many schema violations are reported. A file can have millions, which would exhaust memory.
const VIOLATION_LIMIT: usize = 1000;

/// An object as the API server would store it. An object that violates its schema is kept too, so that its other
/// problems are reported.
#[derive(Clone)]
pub struct Admitted {
    pub location: Location,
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
}

/// Checks, prunes and defaults every manifest. `namespace` is for the objects that name none.
pub fn all(manifests: Vec<Manifest>, namespace: &str) -> Result<(Vec<Admitted>, Findings)> {
    let (catalog, mut admitted, mut findings) = (Catalog::new()?, Vec::new(), Findings::default());
    for manifest in manifests {
        let mut json = manifest.to_json();
        let lookup = catalog.look_up(&json);
        let title = title(&json, lookup.is_namespaced().then_some(namespace));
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
            let subject = Subject { location: Some(manifest.location_of(&path)), title: title.clone() };
            findings.add(&subject, severity, if path.is_empty() { message } else { format!("{path}: {message}") });
        }
        let module = match lookup {
            Lookup::Misspelled(_) => continue,
            Lookup::Known(definition, _) => definition.module,
            _ => None,
        };
        admitted.push(Admitted { location: manifest.location_of(""), module, is_valid, json: json.to_string().into() });
    }
    Ok((admitted, findings))
}

/// How a finding names an object, such as `HTTPRoute shop/cart`.
fn title(object: &Json, default_namespace: Option<&str>) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Json::as_str).filter(|text| !text.is_empty());
    let namespace = default_namespace.map(|default| format!("{}/", text("/metadata/namespace").unwrap_or(default)));
    let name = text("/metadata/name").map(|name| format!(" {}{name}", namespace.unwrap_or_default()));
    format!("{}{}", text("/kind").unwrap_or_default(), name.unwrap_or_default())
}
