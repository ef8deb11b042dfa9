//! Checks, prunes and defaults a value by a structural OpenAPI schema, as the API server does.
//!
//! troupe's own schema files use three additions. A schema with `properties` or `items` needs no `type`. A `title` says in
//! words what a `pattern` takes. `x-union: true` marks an object in which the field that `type` names is the only other one.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex_lite::Regex;
use serde_json::{Map, Value as Json, json};

use crate::api::{is_dns_name, is_quantity};

/// A field that breaks its schema. The message never quotes the value, which could be a password.
#[derive(Clone)]
pub struct Violation {
    /// The field's path, such as `spec.rules[0].name`.
    pub path: String,
    pub message: String,
}

impl Violation {
    pub fn new(path: &str, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into() }
    }
}

/// Compiled patterns, by their text.
#[derive(Default)]
pub struct Patterns(RefCell<HashMap<String, Option<Regex>>>);

impl Patterns {
    fn allows(&self, pattern: &str, text: &str) -> bool {
        let mut compiled = self.0.borrow_mut();
        let regex = compiled.entry(pattern.into()).or_insert_with(|| Regex::new(pattern).ok());
        regex.as_ref().is_none_or(|regex| regex.is_match(text))
    }
}

/// Whether one of these could be a misspelling of the other.
pub fn is_similar(one: &str, other: &str) -> bool {
    one.len().abs_diff(other.len()) <= 8
        && strsim::normalized_damerau_levenshtein(&one.to_lowercase(), &other.to_lowercase()) >= 0.75
}

pub struct Structure<'a> {
    patterns: &'a Patterns,
    /// Go decodes a built-in kind into structs, in which an empty string is the same as none.
    is_built_in: bool,
    pub violations: Vec<Violation>,
    /// Whether a value is missing, too large or of the wrong type.
    pub is_malformed: bool,
}

impl<'a> Structure<'a> {
    pub fn new(patterns: &'a Patterns) -> Self {
        Self { patterns, is_built_in: false, violations: Vec::new(), is_malformed: false }
    }

    pub fn check_built_in(&mut self, path: &str, value: &mut Json, schema: &Json) {
        self.is_built_in = true;
        self.check(path, value, schema);
        self.is_built_in = false;
    }

    /// Checks `metadata.name`, which must be a DNS name unless the kind's schema has a `pattern` for it.
    pub fn check_name(&mut self, metadata: &Json, schema: &Json) {
        match metadata["name"].as_str().filter(|name| !name.is_empty()) {
            Some(name) if schema["pattern"].is_null() && !is_dns_name(name) => {
                self.report("metadata.name", "expected up to 253 lower-case letters, digits, dashes and dots");
            }
            Some(name) => self.string("metadata.name", name, schema),
            None if metadata.is_object()
                && metadata["generateName"].is_null()
                && metadata["name"].as_str().is_none_or(str::is_empty) =>
            {
                self.report("metadata.name", "is required");
            }
            None => {}
        }
    }

    pub fn check(&mut self, path: &str, value: &mut Json, schema: &Json) {
        if value.is_null() && (self.is_built_in || schema["nullable"] == true) {
            return;
        }
        if let Some(expected) = wrong_type(value, schema) {
            return self.malformed(path, format!("expected {expected}"));
        }
        if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(value)) {
            let names: Vec<_> = allowed.iter().map(Json::to_string).collect();
            return self.malformed(path, format!("expected one of {}", names.join(", ")));
        }
        match value {
            Json::Object(members) => self.object(path, members, schema),
            Json::Array(items) => self.list(path, items, schema),
            Json::String(text) => self.string(path, text, schema),
            Json::Number(number) => {
                let number = number.as_f64().unwrap_or_default();
                self.bounds(path, number, [&schema["minimum"], &schema["maximum"]], "");
                if schema["format"] == "int32" {
                    self.bounds(path, number, [&json!(i32::MIN), &json!(i32::MAX)], "");
                }
            }
            _ => {}
        }
    }

    fn object(&mut self, path: &str, members: &mut Map<String, Json>, schema: &Json) {
        let (properties, others) = (schema["properties"].as_object(), schema.get("additionalProperties"));
        let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true || !schema.is_object();
        let child = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        for (name, property) in properties.into_iter().flatten().filter(|(_, property)| !property["default"].is_null())
        {
            if members.get(name).is_none_or(Json::is_null) {
                members.insert(name.clone(), property["default"].clone());
            }
        }
        members.retain(|name, member| {
            let property = properties.and_then(|properties| properties.get(name));
            let Some(schema_of_member) = property.or(others) else {
                if !is_open {
                    let known = properties.into_iter().flat_map(Map::keys).filter(|known| is_similar(known, name));
                    let meant = known.min_by_key(|known| strsim::levenshtein(known, name));
                    let hint = meant.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default();
                    self.report(&child(name), format!("unknown field{hint}"));
                }
                return is_open;
            };
            self.string(&child(name), name, &schema["propertyNames"]);
            let is_unset =
                self.is_built_in && property.is_some() && schema_of_member["type"] == "string" && *member == "";
            if !member.is_null() && !is_unset {
                self.check(&child(name), member, schema_of_member);
            }
            !member.is_null()
        });
        self.bounds(path, members.len() as f64, [&schema["minProperties"], &schema["maxProperties"]], " entries");

        let is_built_in = self.is_built_in;
        let has = |name: &&str| members.get(*name).is_some_and(|member| !(is_built_in && *member == ""));
        for name in strings(&schema["required"]).filter(|name| !has(name)) {
            self.malformed(&child(name), "is required");
        }
        if let Some(choices) = schema["oneOf"].as_array()
            && choices.iter().filter(|choice| strings(&choice["required"]).all(|name| has(&name))).count() != 1
        {
            let names = |choice: &Json| strings(&choice["required"]).collect::<Vec<_>>().join(" with ");
            self.report(
                path,
                format!("expected either {}", choices.iter().map(names).collect::<Vec<_>>().join(" or ")),
            );
        }
        if let Some(chosen) = members.get("type").and_then(Json::as_str).filter(|_| schema["x-union"] == true) {
            for name in properties.into_iter().flat_map(Map::keys).filter(|name| *name != "type") {
                match (name.eq_ignore_ascii_case(chosen), has(&name.as_str())) {
                    (true, false) => self.report(&child(name), "is required by this type"),
                    (false, true) => self.report(&child(name), "is not allowed with this type"),
                    _ => {}
                }
            }
        }
    }

    fn list(&mut self, path: &str, items: &mut [Json], schema: &Json) {
        self.bounds(path, items.len() as f64, [&schema["minItems"], &schema["maxItems"]], " items");
        let (keys, mut seen) = (Vec::from_iter(strings(&schema["x-kubernetes-list-map-keys"])), HashSet::new());
        let is_unique = !keys.is_empty() || schema["x-kubernetes-list-type"] == "set";
        for (position, item) in items.iter_mut().enumerate() {
            let path = format!("{path}[{position}]");
            self.check(&path, item, &schema["items"]);
            let identity =
                || if keys.is_empty() { item.clone() } else { keys.iter().map(|key| item[key].clone()).collect() };
            if is_unique && !seen.insert(identity()) {
                let what = if keys.is_empty() { "value".into() } else { keys.join(" and ") };
                self.report(&path, format!("has the same {what} as an earlier item"));
            }
        }
    }

    fn string(&mut self, path: &str, text: &str, schema: &Json) {
        self.bounds(path, text.chars().count() as f64, [&schema["minLength"], &schema["maxLength"]], " characters");
        if let Some(pattern) = schema["pattern"].as_str().filter(|pattern| !self.patterns.allows(pattern, text)) {
            let expected = schema["title"].as_str().map_or(format!("a match for {pattern}"), String::from);
            self.report(path, format!("expected {expected}"));
        }
        let (is_right, expected) = match schema["format"].as_str() {
            Some("byte") => (STANDARD.decode(text.replace(['\r', '\n'], "")).is_ok(), "base64"),
            Some("quantity") => (is_quantity(text.trim().trim_start_matches('-')), "a quantity, such as 500m or 1Gi"),
            Some("date-time") => (text.parse::<jiff::Timestamp>().is_ok(), "a time, such as 2030-01-31T12:00:00Z"),
            _ => (true, ""),
        };
        if !is_right {
            self.malformed(path, format!("expected {expected}"));
        }
    }

    fn bounds(&mut self, path: &str, amount: f64, [least, most]: [&Json; 2], unit: &str) {
        if least.as_f64().is_some_and(|least| amount < least) {
            let is_empty = !unit.is_empty() && *least == 1;
            self.report(
                path,
                if is_empty { "must not be empty".into() } else { format!("expected at least {least}{unit}") },
            );
        } else if most.as_f64().is_some_and(|most| amount > most) {
            self.malformed(path, format!("expected at most {most}{unit}"));
        }
    }

    fn report(&mut self, path: &str, message: impl Into<String>) {
        self.violations.push(Violation::new(path, message));
    }

    fn malformed(&mut self, path: &str, message: impl Into<String>) {
        self.is_malformed = true;
        self.report(path, message);
    }
}

/// The type that `schema` expects, if `value` has another.
fn wrong_type(value: &Json, schema: &Json) -> Option<&'static str> {
    let is_integer = value.is_i64() || value.is_u64();
    let (is_right, expected) = match schema["type"].as_str() {
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (is_integer || value.is_string(), "an integer or a string")
        }
        _ if schema["format"] == "quantity" => (value.is_number() || value.is_string(), "a quantity"),
        Some("string") if value.is_number() || value.is_boolean() => (false, "a string; put the value in quotes"),
        Some("string") => (value.is_string(), "a string"),
        Some("integer") => (is_integer, "an integer"),
        Some("number") => (value.is_number(), "a number"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        kind if kind == Some("array") || schema["items"].is_object() => (value.is_array(), "a list"),
        kind if kind == Some("object") || schema["properties"].is_object() => (value.is_object(), "a map"),
        _ => (true, ""),
    };
    (!is_right).then_some(expected)
}

fn strings(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
}
