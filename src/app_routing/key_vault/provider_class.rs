//! The fields that troupe reads back from the SecretProviderClasses that it made.

use serde::Deserialize;
use troupe_actors::{Cache, Kind, Resource};

use crate::app_routing::kinds;
use crate::app_routing::live::{MANAGED_OBJECTS, Owners};

#[derive(PartialEq, Deserialize)]
pub struct ProviderClass {
    pub metadata: Owners,
    #[serde(default)]
    pub spec: ProviderSpec,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct ProviderSpec {
    #[serde(default)]
    pub parameters: Parameters,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct Parameters {
    #[serde(rename = "keyvaultName", default)]
    pub vault: Box<str>,
    #[serde(rename = "clientID")]
    pub client_id: Option<Box<str>>,
}

impl Resource for ProviderClass {
    const KIND: Kind = kinds::PROVIDER_CLASS;
    const CACHE: Cache = MANAGED_OBJECTS;
}
