//! The stamp: a middleware that no router uses, and that says which configuration Traefik is running.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::gateway::engine::marker::OwnershipMarker;

pub const STAMP: &str = "troupe-stamp";
const HEADER: &str = "X-Troupe-Stamp";

/// The content of the stamp. Proxies hold it across upgrades of troupe, so it is a stored format.
#[derive(Deserialize, Serialize)]
pub struct Stamp {
    /// A digest of the rest of the configuration.
    pub revision: String,
    #[serde(flatten)]
    pub marker: OwnershipMarker,
}

impl Stamp {
    pub fn to_middleware(&self) -> Value {
        json!({"headers": {"customRequestHeaders": {HEADER: json!(self).to_string()}}})
    }

    pub fn from_middleware(middleware: &Value) -> Option<Self> {
        serde_json::from_str(middleware["headers"]["customRequestHeaders"][HEADER].as_str()?).ok()
    }
}
