//! Types that several of APISIX's kinds share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::Key;

use crate::api::Condition;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Status {
    /// Whether the object is valid, and whether the proxy took it.
    conditions: Option<Vec<Condition>>,
}

/// A Secret in any namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretName {
    #[schemars(length(min = 1))]
    name: String,
    #[schemars(length(min = 1))]
    namespace: String,
}

impl SecretName {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}
