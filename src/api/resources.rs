//! A container's resource requests and limits.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub requests: BTreeMap<String, Quantity>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, Quantity>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "IntOrString")]
pub struct Quantity(pub String);

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true})
    }
}

impl TryFrom<IntOrString> for Quantity {
    type Error = &'static str;

    fn try_from(amount: IntOrString) -> Result<Self, &'static str> {
        let text = match amount {
            IntOrString::Int(number) => number.to_string(),
            IntOrString::String(text) => text,
        };
        is_quantity(&text).then_some(Self(text)).ok_or("expected a quantity, such as 500m or 1Gi")
    }
}

/// Whether `text` is a Kubernetes quantity, such as `500m` or `1Gi`.
pub fn is_quantity(text: &str) -> bool {
    amount(text).is_some()
}

/// Reads a quantity as a whole number of bytes.
pub fn parse_bytes(text: &str) -> Option<u64> {
    amount(text).filter(|bytes| (1.0..1e18).contains(bytes)).map(|bytes| bytes as u64)
}

fn amount(text: &str) -> Option<f64> {
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let decimal = DECIMAL.iter().zip(-3..).map(|(name, power)| (*name, 1000_f64.powi(power)));
    let mut units = decimal.chain(BINARY.iter().zip(1..).map(|(name, power)| (*name, 1024_f64.powi(power))));
    let exponent = || Some(10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?));
    let unit = units.find(|(name, _)| *name == suffix).map(|(_, unit)| unit).or_else(exponent)?;
    Some(number.parse::<f64>().ok()? * unit)
}
