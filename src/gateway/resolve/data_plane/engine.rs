//! The one place that picks an engine by its name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::Derived;

use crate::config::ProxyImages;
use crate::gateway::engine::{Apisix, ENGINES, Engine, Envoy, Traefik};

/// The kind of proxy.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum EngineKind {
    Envoy,
    Traefik,
    #[serde(rename = "APISIX")]
    Apisix,
}

impl EngineKind {
    /// The engine of every GatewayProxy. That kind belongs to APISIX, and has no field for an engine.
    pub const OF_GATEWAY_PROXY: Self = Self::Apisix;

    /// The engine with this name, as users write it.
    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(serde_json::json!(name)).ok()
    }

    /// The engine whose proxy runs in the container with this name.
    pub fn of_container(name: &str) -> Option<Self> {
        Self::named(ENGINES.into_iter().find(|engine| engine.name().eq_ignore_ascii_case(name))?.name())
    }

    pub fn engine(self) -> &'static dyn Engine {
        match self {
            Self::Envoy => &Envoy,
            Self::Traefik => &Traefik,
            Self::Apisix => &Apisix,
        }
    }

    /// The image that `gateway.proxyImages` sets for managed proxies.
    pub fn configured_image(self, images: &ProxyImages) -> Option<&str> {
        match self {
            Self::Envoy => images.envoy.as_deref(),
            Self::Traefik => images.traefik.as_deref(),
            Self::Apisix => images.apisix.as_deref(),
        }
    }
}

/// The engine that a managed proxy's Deployment runs. It is published under the Deployment's key.
#[derive(PartialEq)]
pub struct RunningEngine(pub EngineKind);

impl Derived for RunningEngine {}

/// A rule of the DataPlane's CRD, which holds for `spec`.
pub const ADMIN_API_RULE: &str =
    "!has(self.external) || self.engine == 'Envoy' || has(self.external.endpoints) != has(self.external.service)";
