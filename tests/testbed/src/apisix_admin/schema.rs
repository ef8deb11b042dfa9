//! APISIX's own schemas, from `TROUPE_ORACLES`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use boon::{Compiler, Draft, SchemaIndex, Schemas};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::items::fields;
use crate::oracles;

type Compiled = Result<(Schemas, SchemaIndex), String>;

static SOURCE: LazyLock<Option<Value>> = LazyLock::new(|| {
    let text = std::fs::read(oracles()?.join("apisix/schema.json")).expect("TROUPE_ORACLES has apisix/schema.json");
    Some(serde_json::from_slice(&text).expect("apisix/schema.json is JSON"))
});

/// Whether the schemas are available and have nothing at `pointer`.
pub fn lacks(pointer: &str) -> bool {
    SOURCE.as_ref().is_some_and(|source| source.pointer(pointer).is_none())
}

/// Validates a value against the schema at `pointer`. Any value is valid if there is no such schema.
pub fn validate(pointer: &str, value: &Value) -> Result<(), String> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Compiled>>>> = LazyLock::new(Mutex::default);

    let Some(schema) = SOURCE.as_ref().and_then(|source| source.pointer(pointer)) else { return Ok(()) };
    let compiled = COMPILED.lock().entry(pointer.into()).or_insert_with(|| compile(schema).into()).clone();
    let (schemas, index) =
        compiled.as_ref().as_ref().map_err(|error| format!("the stand-in cannot use {pointer}: {error}"))?;
    let mut value = value.clone();
    complete(schema, &mut value);
    schemas.validate(&value, *index).map_err(|error| {
        error.causes.iter().map(|cause| cause.to_string().replace('\n', " ")).collect::<Vec<_>>().join("; ")
    })
}

fn compile(schema: &Value) -> Compiled {
    let (mut compiler, mut schemas, name) = (Compiler::new(), Schemas::new(), "urn:apisix:schema");
    compiler.set_default_draft(Draft::V7);
    compiler.add_resource(name, schema.clone()).map_err(|error| format!("{error:#}"))?;
    let index = compiler.compile(name, &mut schemas).map_err(|error| format!("{error:#}"))?;
    Ok((schemas, index))
}

/// APISIX's validator fills in defaults before it tests conditions, and takes an empty table as either kind.
fn complete(schema: &Value, value: &mut Value) {
    if *value == json!([]) && schema["type"] == "object" {
        *value = json!({});
    } else if *value == json!({}) && schema["type"] == "array" {
        *value = json!([]);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| complete(&schema["items"], item)),
        Value::Object(present) => {
            for (name, property) in fields(&schema["properties"]) {
                if let Some(default) = property.get("default") {
                    present.entry(name).or_insert_with(|| default.clone());
                }
                present.get_mut(name).into_iter().for_each(|field| complete(property, field));
            }
        }
        _ => {}
    }
}
