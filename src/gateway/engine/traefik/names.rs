//! The names of routers and services.

use serde_json::json;

use crate::gateway::model::{Route, ServicePort};

/// Kubernetes names hold no underscore, so these never collide.
pub fn route_name(route: &Route) -> String {
    format!("{}_{}_{}", route.kind, route.key.namespace(), route.key.name())
}

/// The [`route_name`] in a router's name.
pub fn route_of_router(router: &str) -> Option<&str> {
    router.rsplitn(4, '_').nth(3)
}

pub fn upstream_name(target: &ServicePort) -> String {
    let digest = |pick| format!("_{:x}", xxhash_rust::xxh3::xxh3_64(json!(pick).to_string().as_bytes()));
    let pick = target.pick.as_ref().map(digest).unwrap_or_default();
    format!("Service_{}_{}_{}{pick}", target.service.namespace(), target.service.name(), target.port)
}
