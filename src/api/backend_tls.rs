//! Gateway API's BackendTLSPolicy.

use serde::Deserialize;
use troupe_actors::{Kind, Resource};

use super::OtherFields;
use super::gateway::{ObjectRef, V1};
use super::policy::Target;

#[derive(PartialEq, Deserialize)]
pub struct BackendTlsPolicy {
    pub spec: BackendTlsSpec,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackendTlsSpec {
    pub target_refs: Vec<Target>,
    pub validation: Validation,
    #[serde(default)]
    pub options: OtherFields,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Validation {
    #[serde(default)]
    pub ca_certificate_refs: Vec<ObjectRef>,
    #[serde(rename = "wellKnownCACertificates")]
    pub well_known: Option<Box<str>>,
    pub hostname: Box<str>,
    #[serde(default)]
    pub subject_alt_names: Vec<AlternativeName>,
}

#[derive(PartialEq, Deserialize)]
pub struct AlternativeName {
    pub hostname: Option<Box<str>>,
    pub uri: Option<Box<str>>,
}

impl Resource for BackendTlsPolicy {
    const KIND: Kind = Kind::namespaced(V1, "BackendTLSPolicy", "backendtlspolicies");
    const OTHER_VERSIONS: &[&str] = &["gateway.networking.k8s.io/v1alpha3"];
    const FROZEN_BY_PAUSE: bool = true;
}
