//! What troupe writes into a proxy about the configuration itself.

use serde::{Deserialize, Serialize};

use crate::gateway::ir::Config;

/// Says which data plane programs a proxy. This is a stored format.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct OwnershipMarker {
    /// The data plane's key.
    pub owner: String,
    #[serde(default)]
    pub memo: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub proxy_digest: String,
}

impl OwnershipMarker {
    pub fn of(config: &Config) -> Self {
        let (data_plane, memo) = (&config.data_plane, config.memo.to_string());
        Self { owner: data_plane.key.to_string(), memo, proxy_digest: data_plane.proxy_digest.clone() }
    }
}
