//! Trimmed views of other projects' kinds: only the fields that troupe reads, with the API server's defaults.

pub mod annotations;
pub mod apisix;
pub mod backend_tls;
pub mod core;
pub mod document;
pub mod gateway;
pub mod grpc_route;
pub mod http_route;
pub mod ingress;
pub mod kinds;
pub mod listener_set;
pub mod manifest;
mod schema;
pub mod selector;
pub mod stream_route;

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

pub use schema::{Anything, Condition, with_optional_spec};

/// Flattened into a struct, collects the names of the fields that it does not know, so that they can be reported.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct OtherFields(BTreeMap<String, IgnoredAny>);

impl OtherFields {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// Whether `text` is a lower-case DNS name, as most Kubernetes names are.
pub fn is_dns_name(text: &str) -> bool {
    let is_label = |label: &str| {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        !label.is_empty() && label.chars().all(allowed) && !label.starts_with('-') && !label.ends_with('-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

/// One part of such a name, as a namespace's is.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && !text.contains('.') && is_dns_name(text)
}

/// A DNS name, or a wildcard.
pub fn is_hostname(text: &str) -> bool {
    is_dns_name(text.strip_prefix("*.").unwrap_or(text))
}

/// A key of a ConfigMap or a Secret.
pub fn is_data_key(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

/// An IP address, or a range of them. APISIX takes some that are not, and then fails every route.
pub fn is_range(text: &str) -> bool {
    let (address, bits) = text.split_once('/').unwrap_or((text, "0"));
    let bits = bits.parse::<u8>().ok().filter(|number| number.to_string() == bits);
    address
        .parse::<std::net::IpAddr>()
        .ok()
        .zip(bits)
        .is_some_and(|(address, bits)| bits <= if address.is_ipv4() { 32 } else { 128 })
}

/// Go writes an empty list as `null`.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Text that is absent if it is empty, as it is for Go.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// Whether Kubernetes reads `text` as an amount of a resource.
pub fn is_quantity(text: &str) -> bool {
    const SUFFIXES: [&str; 16] = ["", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let is_exponent = suffix.strip_prefix(['e', 'E']).is_some_and(|power| power.parse::<i32>().is_ok());
    number.parse::<f64>().is_ok() && (SUFFIXES.contains(&suffix) || is_exponent)
}

/// For a container's argument or variable, in which the kubelet would expand `$(NAME)`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}
