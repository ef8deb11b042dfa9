//! The one place that picks an engine by its name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::ProxyImages;
use crate::gateway::engine::{Apisix, Engine, Traefik};

/// The kind of proxy.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum EngineKind {
    Traefik,
    #[serde(rename = "APISIX")]
    Apisix,
}

impl EngineKind {
    /// The engine of every GatewayProxy. That kind belongs to APISIX, and has no field for an engine.
    pub const OF_GATEWAY_PROXY: Self = Self::Apisix;

    pub fn engine(self) -> &'static dyn Engine {
        match self {
            Self::Traefik => &Traefik,
            Self::Apisix => &Apisix,
        }
    }

    /// The image that `gateway.proxyImages` sets for managed proxies.
    pub fn configured_image(self, images: &ProxyImages) -> Option<&str> {
        match self {
            Self::Traefik => images.traefik.as_deref(),
            Self::Apisix => images.apisix.as_deref(),
        }
    }
}
