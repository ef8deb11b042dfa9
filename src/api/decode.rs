//! Helpers for decoding objects as Go programs write them.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

/// Flattened into a struct, collects the names of the fields that it does not know, so that they can be reported.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct OtherFields(BTreeMap<String, IgnoredAny>);

impl OtherFields {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// Go writes an empty list as `null`.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Text that is absent if it is empty, as it is for Go.
pub fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
