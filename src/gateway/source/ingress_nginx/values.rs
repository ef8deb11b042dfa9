//! The annotations that have passed their checks.

use std::collections::BTreeMap;
use std::str::FromStr;

use ipnet::IpNet;

use super::definitions::{DEFINITIONS, list};
use crate::api::parse_range;

/// Valid values, by the annotation's name without its prefix.
#[derive(Default, PartialEq)]
pub struct Values(pub BTreeMap<&'static str, String>);

impl Values {
    pub fn text(&self, name: &str) -> Option<&str> {
        debug_assert!(DEFINITIONS.iter().any(|definition| definition.name == name), "{name} is not defined");
        self.0.get(name).map(String::as_str)
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.text(name).map_or(default, |value| value == "true")
    }

    /// A number, or a size in bytes.
    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    /// The ranges of the first of `names` that is set.
    pub fn ranges(&self, names: &[&str]) -> Vec<IpNet> {
        names.iter().find_map(|name| self.text(name)).into_iter().flat_map(list).filter_map(parse_range).collect()
    }
}
