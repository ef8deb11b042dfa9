//! Gateway API's HTTPRoute. Enumerations stay text, so that a value from a later release is reported, not a decoding error.

use serde::Deserialize;
use troupe_actors::{Kind, Resource};

use super::OtherFields;
use super::gateway::{ParentRef, V1};

#[derive(PartialEq, Deserialize)]
pub struct HttpRoute {
    pub spec: HttpRouteSpec,
}

impl Resource for HttpRoute {
    const KIND: Kind = Kind::namespaced(V1, "HTTPRoute", "httproutes");
    const FROZEN_BY_PAUSE: bool = true;
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HttpRouteSpec {
    #[serde(default)]
    pub parent_refs: Box<[ParentRef]>,
    #[serde(default)]
    pub hostnames: Box<[Box<str>]>,
    #[serde(default = "one_rule")]
    pub rules: Box<[HttpRule]>,
    #[serde(flatten)]
    pub other: OtherFields,
}

fn one_rule() -> Box<[HttpRule]> {
    [HttpRule::default()].into()
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpRule {
    /// Only a label; named here so that it is not reported as unsupported.
    name: Option<Box<str>>,
    pub matches: Box<[HttpMatch]>,
    pub filters: Box<[Filter]>,
    pub backend_refs: Box<[BackendRef]>,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpMatch {
    pub path: PathMatch,
    pub headers: Box<[NamedMatch]>,
    pub query_params: Box<[NamedMatch]>,
    pub method: Option<Box<str>>,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct PathMatch {
    pub r#type: Option<Box<str>>,
    pub value: Option<Box<str>>,
}

#[derive(PartialEq, Deserialize)]
pub struct NamedMatch {
    pub r#type: Option<Box<str>>,
    pub name: Box<str>,
    pub value: Box<str>,
}

#[derive(PartialEq, Deserialize)]
pub struct Filter {
    pub r#type: Box<str>,
}

#[derive(PartialEq, Deserialize)]
pub struct BackendRef {
    #[serde(default)]
    pub group: Box<str>,
    pub kind: Option<Box<str>>,
    pub namespace: Option<Box<str>>,
    pub name: Box<str>,
    pub port: Option<u16>,
    pub weight: Option<u32>,
    #[serde(default)]
    pub filters: Box<[Filter]>,
}
