//! CRDs, in a form that can be compared with another project's.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::elements;

/// A schema's constraints, each as `path: constraint`.
fn constraints(schema: &Value, path: &str) -> BTreeSet<String> {
    let mut all = BTreeSet::from([format!("{path}: exists")]);
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            "description" | "nullable" => {}
            // These keywords add nothing to the type, and CRD generators differ in whether they write them.
            "format" if value == "int64" => {}
            "anyOf" if schema["x-kubernetes-int-or-string"] == true => {}
            "items" | "additionalProperties" => all.extend(constraints(value, &format!("{path}[]"))),
            "properties" => {
                all.extend(
                    value
                        .as_object()
                        .into_iter()
                        .flatten()
                        .flat_map(|(name, field)| constraints(field, &format!("{path}.{name}"))),
                );
            }
            "required" | "enum" | "x-kubernetes-validations" => {
                all.extend(
                    elements(value)
                        .iter()
                        .map(|entry| format!("{path}: {keyword} {}", entry.get("rule").unwrap_or(entry))),
                );
            }
            _ => {
                _ = all.insert(format!(
                    "{path}: {keyword} {}",
                    value.as_f64().map_or(value.to_string(), |number| number.to_string())
                ))
            }
        }
    }
    all
}

pub fn all_constraints(crd: &Value) -> BTreeSet<String> {
    let (names, version) = (&crd["spec"]["names"], &crd["spec"]["versions"][0]);
    let (kind, schema) = (names["kind"].as_str().unwrap_or_default(), &version["schema"]["openAPIV3Schema"]);
    let has_status = version["subresources"].get("status").is_some();
    let outline =
        json!([crd["spec"]["scope"], elements(&names["shortNames"]), version["name"], has_status, schema["required"]]);
    let parts = ["spec", "status"].map(|part| constraints(&schema["properties"][part], &format!("{kind}.{part}")));
    parts.into_iter().flatten().chain([outline.to_string()]).collect()
}
