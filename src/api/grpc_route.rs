//! Gateway API's GRPCRoute.

use serde::Deserialize;
use troupe_actors::{Kind, Resource};

use super::OtherFields;
use super::annotations::Annotated;
use super::gateway::V1;
use super::http_route::{BackendRef, Filter, NamedMatch, RouteSpec, SessionPersistence};

#[derive(PartialEq, Deserialize)]
pub struct GrpcRoute {
    #[serde(default)]
    pub metadata: Annotated,
    pub spec: RouteSpec<GrpcRule>,
}

impl Resource for GrpcRoute {
    const KIND: Kind = Kind::namespaced(V1, "GRPCRoute", "grpcroutes");
    const OTHER_VERSIONS: &[&str] = &["gateway.networking.k8s.io/v1alpha2"];
    const FROZEN_BY_PAUSE: bool = true;
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GrpcRule {
    pub name: Option<Box<str>>,
    pub matches: Box<[GrpcMatch]>,
    pub filters: Box<[Filter]>,
    pub backend_refs: Box<[BackendRef]>,
    pub session_persistence: Option<Box<SessionPersistence>>,
    #[serde(flatten)]
    pub other: OtherFields,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct GrpcMatch {
    pub method: MethodMatch,
    pub headers: Box<[NamedMatch]>,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct MethodMatch {
    pub r#type: Option<Box<str>>,
    pub service: Option<Box<str>>,
    pub method: Option<Box<str>>,
}
