//! `--config`: an OperatorConfig document, of either version, read strictly.

use std::fs::File;
use std::path::Path;

use anyhow::anyhow;
use serde_json::{Map, Value as Json, json};

use super::flat::{self, SETTINGS};
use super::resource::{V1, V1BETA1};
use super::spec::{Invalid, Spec};
use crate::util::yaml::{Node, Reader};

/// The size limit of a settings file, which is about what the API server would store.
const SIZE_LIMIT: usize = 1 << 20;

/// Reads `--config`, and returns a valid spec in its `v1` form.
pub fn read_file(path: &Path) -> anyhow::Result<Json> {
    let parsed = read_text(path).and_then(|text| parse(&text));
    parsed.map_err(|cause| anyhow!("cannot use the settings in {}: {cause}", path.display()))
}

pub fn read_text(path: &Path) -> Result<String, String> {
    Reader::new(SIZE_LIMIT).text(File::open(path).map_err(|error| error.to_string())?)
}

/// The one document of a file of settings, or null if the file has none.
pub fn parse_yaml(text: &str) -> Result<Json, String> {
    Ok(document(text)?.map_or(Json::Null, |document| document.to_json()))
}

fn document(text: &str) -> Result<Option<Node>, String> {
    let mut documents = Reader::new(SIZE_LIMIT).with_unique_keys().documents(text)?;
    match documents.get(1) {
        Some(second) => Err(format!("line {}: expected one document, and this is a second", second.line)),
        None => Ok(documents.pop()),
    }
}

/// Prefixes `message` with the line of the field at `path` in `text`.
pub fn at_line(text: &str, path: &[impl AsRef<str>], message: String) -> String {
    let path = path.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(".");
    match document(text) {
        Ok(Some(document)) => format!("line {}: {message}", document.line_of(&path)),
        _ => message,
    }
}

/// Builds a valid `v1` spec from settings with `v1beta1` names. It also returns the names that are not settings.
pub fn from_flat(mut settings: Map<String, Json>) -> Result<(Json, Vec<String>), Invalid> {
    let is_known = |name: &String| SETTINGS.iter().any(|setting| setting.flat == name);
    let unknown = settings.keys().filter(|name| !is_known(name)).cloned().collect();
    settings.retain(|name, _| is_known(name));
    let spec = flat::known(&settings.into()).0;
    Spec::layered(&json!({}), &spec).map(|_| (spec, unknown)).map_err(|invalid| flat::rename(invalid, V1BETA1))
}

fn parse(text: &str) -> Result<Json, String> {
    let document = parse_yaml(text)?;
    let at = |path: &[&str], message| at_line(text, path, message);
    let Some(fields) = document.as_object() else { return Err("expected an OperatorConfig document".into()) };
    if let Some(unknown) =
        fields.keys().find(|name| !["apiVersion", "kind", "metadata", "spec", "status"].contains(&name.as_str()))
    {
        return Err(at(&[unknown], format!("unknown field `{unknown}`; the settings go under `spec`")));
    }
    if document["kind"] != "OperatorConfig" {
        return Err(at(&["kind"], "expected `kind: OperatorConfig`".into()));
    }

    let version = document["apiVersion"].as_str().unwrap_or_default();
    let spec = match version {
        V1 => Ok(document["spec"].clone()),
        V1BETA1 => structured(&document["spec"]),
        _ => return Err(at(&["apiVersion"], format!("expected `apiVersion: {V1}` or `apiVersion: {V1BETA1}`"))),
    };
    let checked = spec.and_then(|spec| Spec::layered(&json!({}), &spec).and_then(|_| no_unknown_nulls(spec)));
    let spec = checked.map_err(|invalid| {
        let invalid = flat::rename(invalid, version);
        let path: Vec<_> = ["spec"].into_iter().chain(invalid.path.iter().map(String::as_str)).collect();
        at(&path, invalid.to_string())
    })?;
    // This drops the nulls, which stand for defaults.
    let mut base = json!({});
    json_patch::merge(&mut base, &flat::known(&spec).0);
    Ok(base)
}

/// Refuses an unknown key whose value is null. Merging drops such a key before decoding could report it.
fn no_unknown_nulls(spec: Json) -> Result<Json, Invalid> {
    match flat::known(&spec).1.first() {
        Some(name) => {
            Err(Invalid { path: name.split('.').map(String::from).collect(), message: "unknown field".into() })
        }
        None => Ok(spec),
    }
}

fn structured(spec: &Json) -> Result<Json, Invalid> {
    let Some(settings) = spec.as_object() else { return Ok(spec.clone()) };
    match settings.keys().find(|name| SETTINGS.iter().all(|setting| setting.flat != *name)) {
        Some(unknown) => {
            let names = SETTINGS.iter().map(|setting| format!("`{}`", setting.flat)).collect::<Vec<_>>().join(", ");
            Err(Invalid { path: vec![unknown.clone()], message: format!("unknown field, expected one of {names}") })
        }
        None => Ok(flat::known(spec).0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(version: &str, spec: &str) -> Result<Json, String> {
        parse(&format!("apiVersion: troupe.dev/{version}\nkind: OperatorConfig\nspec:\n{spec}"))
    }

    #[test]
    fn both_versions_give_the_same_settings() {
        let expected = Ok(json!({"gateway": {"controllerName": "a.io/b"}}));
        assert_eq!(read("v1", "  gateway: {controllerName: a.io/b}\n  guard:\n"), expected);
        assert_eq!(read("v1beta1", "  controller_name: a.io/b\n"), expected);
        assert_eq!(read("v1", ""), Ok(json!({})));
    }

    #[test]
    fn empty_documents_are_passed_over_and_a_second_one_is_refused() {
        let text = "apiVersion: troupe.dev/v1\nkind: OperatorConfig\nspec: {guard: {fence: false}}\n";
        for text in [format!("{text}---\n"), format!("---\n# Source: a\n---\n{text}"), format!("{text}---\n---")] {
            assert_eq!(parse(&text), Ok(json!({"guard": {"fence": false}})), "{text}");
        }
        assert!(parse(&format!("---\n---\n{text}spce: 1")).unwrap_err().starts_with("line 6: unknown field `spce`"));
        assert!(parse(&format!("{text}---\n{text}")).unwrap_err().starts_with("line 5: expected one document"));
    }

    #[test]
    fn an_error_names_its_line() {
        let crds = "    - {name: a.io, namespace: a}\n    - name: b.io\n      namespce: b\n";
        for (version, spec, expected) in [
            (
                "v1",
                "  gateway:\n    paused: true\n    controlerName: a.io/b\n",
                "line 6: spec.gateway.controlerName: unknown field",
            ),
            ("v1", "  gateway:\n    controlerName:\n", "line 5: spec.gateway.controlerName: unknown field"),
            ("v1", "  gatway: {}\n", "line 4: spec.gatway: unknown field"),
            ("v1", "  gateway: [true]\n", "line 4: spec.gateway: expected a map"),
            ("v1", "  guard:\n    fence: maybe\n", "line 5: spec.guard.fence: invalid type"),
            ("v1", &format!("  guard:\n    crds:\n{crds}"), "line 8: spec.guard.crds[1].namespce: unknown field"),
            ("v1beta1", &format!("  guard_crds:\n{crds}"), "line 7: spec.guard_crds[1].namespce: unknown field"),
            (
                "v1beta1",
                "  guard_fence: true\n  controler_name: a.io/b\n",
                "line 5: spec.controler_name: unknown field",
            ),
            ("v1beta1", "  controller_name: edge\n", "line 4: spec.controller_name: expected DOMAIN/PATH"),
            ("v1", "  guard: {}\nspce: {}\n", "line 5: unknown field `spce`"),
            ("v2", "", "line 1: expected `apiVersion"),
        ] {
            let error = read(version, spec).unwrap_err();
            assert!(error.starts_with(expected), "{error:?} for {expected:?}");
        }
        let error = read("v1", "  guard: {}\n  guard: {}\n").unwrap_err();
        assert!(error.contains("line 5") && !error.contains('\n'), "{error}");
    }
}
