//! `--config`: an OperatorConfig document, of either version, read strictly.

use std::fmt;
use std::io::Read;
use std::path::Path;

use anyhow::anyhow;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value as Json, json};
use serde_saphyr::Spanned;

use super::flat::{self, SETTINGS};
use super::spec::{Invalid, Spec};
use super::{V1, V1BETA1};

/// As much as the API server would store.
const SIZE_LIMIT: u64 = 1 << 20;

/// Returns a valid spec, in its `v1` form.
pub fn read_file(path: &Path) -> anyhow::Result<Json> {
    let parsed = read_text(path).and_then(|text| parse(&text));
    parsed.map_err(|cause| anyhow!("cannot use the settings in {}: {cause}", path.display()))
}

pub fn read_text(path: &Path) -> Result<String, String> {
    let mut text = String::new();
    match std::fs::File::open(path).and_then(|file| file.take(SIZE_LIMIT + 1).read_to_string(&mut text)) {
        Ok(size) if size as u64 > SIZE_LIMIT => Err("it is larger than 1 MiB".into()),
        Ok(_) => Ok(text),
        Err(error) => Err(error.to_string()),
    }
}

pub fn parse_yaml(text: &str) -> Result<Json, String> {
    serde_saphyr::from_str(text).map_err(|error| error.without_snippet().to_string())
}

/// `message`, after the line of `text` that `path` leads to.
pub fn at_line(text: &str, path: &[impl AsRef<str>], message: String) -> String {
    match line_of(text, &path.iter().map(AsRef::as_ref).collect::<Vec<_>>()) {
        Some(line) => format!("line {line}: {message}"),
        None => message,
    }
}

/// A valid `v1` spec from the settings that go by their flat names, and the other names.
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

/// A key with no value is dropped before the rest is read, and may be misspelt too.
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

/// The line of the last key on `path` that the text has.
fn line_of(text: &str, path: &[&str]) -> Option<u64> {
    let mut line = None;
    // It fails on reaching a scalar, by when the line is known.
    let _ = serde_saphyr::with_deserializer_from_str(text, |yaml| Descent { path, line: &mut line }.deserialize(yaml));
    line
}

struct Descent<'a> {
    path: &'a [&'a str],
    line: &'a mut Option<u64>,
}

impl<'de> DeserializeSeed<'de> for Descent<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<(), D::Error> {
        yaml.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Descent<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Some((wanted, path)) = self.path.split_first() else { return Ok(()) };
        while let Some(key) = map.next_key::<Spanned<String>>()? {
            if key.value == *wanted {
                *self.line = Some(key.referenced.line());
                return map.next_value_seed(Descent { path, ..self });
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Some((position, path)) = self.path.split_first() else { return Ok(()) };
        for _ in 0..position.parse().unwrap_or(0) {
            list.next_element::<IgnoredAny>()?;
        }
        list.next_element_seed(Descent { path, ..self }).map(drop)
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
    fn a_mistake_is_named_with_its_line() {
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
