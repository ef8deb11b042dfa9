//! The OperatorConfig kind.

use serde::Deserialize;
use serde_json::Value as Json;
use troupe_actors::{Cache, Kind, Resource};

use crate::api::nullable;

pub const CRD: &str = "operatorconfigs.troupe.dev";
/// The one name that an OperatorConfig may have.
pub const SINGLETON: &str = "troupe";

pub const V1: &str = "troupe.dev/v1";
pub const V1BETA1: &str = "troupe.dev/v1beta1";

/// An OperatorConfig whose spec is raw JSON, so that an invalid one still decodes and its status can say what is wrong.
#[derive(PartialEq, Deserialize)]
pub struct OperatorConfig {
    #[serde(default)]
    pub spec: Json,
    #[serde(default, deserialize_with = "nullable")]
    pub status: ConfigStatus,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigStatus {
    pub last_valid: Json,
}

impl Resource for OperatorConfig {
    const KIND: Kind = Kind::namespaced(V1, "OperatorConfig", "operatorconfigs");
    const CACHE: Cache = Cache::Named;
}
