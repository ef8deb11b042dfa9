//! Helpers for decoding objects as Go programs write them.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

/// Flatten this into a struct to collect the names of unknown fields, so that they can be reported as unsupported.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct OtherFields(BTreeMap<String, IgnoredAny>);

impl OtherFields {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// Decodes `null` as the default value, because Go writes an empty list or map as `null`.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Treats an empty string as absent, as Go programs do.
pub fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
