//! Objects that troupe applies. They are written as the API server stores them, so that an unchanged object compares
//! equal and needs no write.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Ownership, View};

use crate::api::{Quantity, Resources};

#[derive(Clone)]
pub struct Manifest {
    pub kind: Kind,
    pub key: Key,
    pub json: Json,
}

impl Manifest {
    pub fn bare(kind: Kind, key: Key, mut json: Json) -> Self {
        drop_empty_maps(&mut json);
        (json["apiVersion"], json["kind"]) = (kind.api_version().into(), kind.name().into());
        json["metadata"]["name"] = key.name().into();
        if !key.namespace().is_empty() {
            json["metadata"]["namespace"] = key.namespace().into();
        }
        Self { kind, key, json }
    }

    pub fn ownership(&self, view: &View<'_>) -> Ownership {
        view.ownership(self.kind, &self.key)
    }

    /// Why applying this manifest would fail: the object belongs to somebody else, or its CRD is missing.
    pub fn obstacle(&self, view: &View<'_>) -> Option<String> {
        match self.ownership(view) {
            Ownership::Foreign => Some(format!("{self} already exists, and belongs to somebody else")),
            Ownership::Unserved => Some(format!("The cluster has no CRD for {}", self.kind)),
            _ => None,
        }
    }
}

impl std::fmt::Display for Manifest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

/// With server-side apply, an empty map claims the map as a whole, and its last entry could then never be removed.
fn drop_empty_maps(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(drop_empty_maps),
        Json::Object(members) => members.retain(|_, member| {
            drop_empty_maps(member);
            *member != json!({})
        }),
        _ => {}
    }
}

/// `text` as a label's value. Text over 63 bytes is cut, and gets a hash so that it stays unique.
pub fn label_value(text: &str) -> String {
    if text.len() <= 63 {
        return text.into();
    }
    format!("{}-{:016x}", &text[..text.floor_char_boundary(46)], xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
}

pub fn toleration(toleration: &impl Serialize) -> Json {
    let fields = json!(toleration).as_object().cloned().into_iter().flatten();
    Json::Object(fields.filter(|(_, value)| !value.is_null() && value != "").collect())
}

pub fn as_stored(Resources { requests, limits }: &Resources) -> Json {
    let canonicalize = |amounts: &BTreeMap<String, Quantity>| {
        amounts.iter().map(|(name, amount)| (name, canonical(&amount.0))).collect::<Json>()
    };
    json!({"requests": canonicalize(requests), "limits": canonicalize(limits)})
}

/// A quantity in the form that the API server stores: with the largest suffix that leaves a whole number.
fn canonical(amount: &str) -> String {
    let (number, suffix) = amount.split_at(amount.find(char::is_alphabetic).unwrap_or(amount.len()));
    let (suffixes, step) = if suffix.ends_with('i') {
        (["", "Ki", "Mi", "Gi", "Ti", "Pi"], 1024.0)
    } else {
        (["m", "", "k", "M", "G", "T"], 1000.0)
    };
    let (Ok(number), Some(power)) = (number.parse::<f64>(), suffixes.iter().position(|known| *known == suffix)) else {
        return amount.into();
    };
    let in_units = |unit: usize| number * f64::powi(step, power as i32 - unit as i32);
    match (0..suffixes.len())
        .rev()
        .find(|unit| in_units(*unit) >= 0.5 && (in_units(*unit) / in_units(*unit).round() - 1.0).abs() < 1e-12)
    {
        Some(unit) => format!("{}{}", in_units(unit).round(), suffixes[unit]),
        None if number > 0.0 => format!("{}m", (in_units(0) * if step == 1024.0 { 1e3 } else { 1.0 } - 1e-3).ceil()),
        None => amount.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_written_as_the_api_server_stores_them() {
        let amounts = ["1000m", "0.1", "1.5", "2000", "0.5Gi", "1024Mi", "127Mi", "0", "1e3", "1.1Gi"];
        assert_eq!(
            amounts.map(canonical),
            ["1", "100m", "1500m", "2k", "512Mi", "1Gi", "127Mi", "0", "1e3", "1181116006400m"]
        );
    }
}
