//! Generates the manual's page of fields from the CRDs, and fails when it is stale.

use std::path::Path;

use serde_json::Value as Json;

use super::modules::declaration;
use crate::module::{Installation, ModuleName};

const HEAD: &str = "# Fields

This page is generated from the CRDs, and `kubectl explain dataplane.spec` shows the same text. Every path begins under `spec`.
";
/// Objects whose fields are those of another, which is listed in full.
const REPEATS: [(&str, &str); 2] =
    [("external.traffic", "`managed.traffic`"), ("gateway.proxyDefaults", "a DataPlane's `managed`")];

fn element(schema: &Json) -> &Json {
    schema.get("items").unwrap_or(schema)
}

fn members(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    element(schema)["properties"].as_object().into_iter().flatten()
}

fn is_described(schema: &Json) -> bool {
    schema["description"].is_string()
}

fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ")
}

fn type_of(schema: &Json) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(values), _) => quoted(values.iter().filter_map(Json::as_str)),
        (None, Some("array")) => "list".into(),
        (None, name) => name.unwrap_or("any").into(),
    }
}

/// A field with no description has no row, and is named in its parent's.
fn rows(page: &mut String, parent: &str, schema: &Json) {
    for (name, field) in members(schema).filter(|(_, field)| is_described(field)) {
        let (path, text) = (format!("{parent}{name}"), field["description"].as_str().unwrap().replace('\n', " "));
        let repeats = REPEATS.iter().find(|(repeated, _)| *repeated == path);
        let others = quoted(members(field).filter(|(_, it)| !is_described(it)).map(|(name, _)| &**name));
        let more = match repeats {
            Some((_, original)) => format!(" It has the fields of {original}."),
            None if others.is_empty() => others,
            None => format!(" Its fields include {others}."),
        };
        *page += &format!("| `{path}` | {} | {text}{more} |\n", type_of(field));
        if repeats.is_none() {
            rows(page, &format!("{path}{}.", if field["type"] == "array" { "[]" } else { "" }), field);
        }
    }
}

#[test]
fn the_page_of_fields_is_current() {
    let (installation, mut page) = (Installation::named("a", "b"), HEAD.to_owned());
    let crds = [ModuleName::Gateway, ModuleName::Guard].map(|module| declaration(module, &installation).crds).concat();
    for kind in ["RoutePolicy", "DataPlane", "OperatorConfig"] {
        let version = &crds.iter().find(|crd| crd["spec"]["names"]["kind"] == kind).unwrap()["spec"]["versions"][0];
        let name = version["name"].as_str().unwrap();
        page += &format!("\n## {kind}\n\nIts `apiVersion` is `troupe.dev/{name}`.\n\n");
        page += "| Field | Type | Meaning |\n|---|---|---|\n";
        rows(&mut page, "", &version["schema"]["openAPIV3Schema"]["properties"]["spec"]);
    }
    testbed::assert_current(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference/fields.md"), &page).unwrap();
}
