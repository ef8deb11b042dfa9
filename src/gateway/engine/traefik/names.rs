//! The names of routers and services.

use serde_json::json;
use troupe_actors::Key;

use crate::gateway::model::{Route, ServicePort};

/// Kubernetes names hold no underscore, so these never collide.
pub fn route_name(route: &Route) -> String {
    format!("{}_{}_{}", route.kind, route.key.namespace(), route.key.name())
}

/// The [`route_name`] in a router's name.
pub fn route_of_router(router: &str) -> Option<&str> {
    router.rsplitn(4, '_').nth(3)
}

/// The kind and key of the route that a router is for.
pub fn object_of_router(router: &str) -> Option<(String, Key)> {
    let mut parts = router.split('_');
    Some((parts.next()?.into(), Key::new(parts.next()?, parts.next()?)))
}

pub fn upstream_name(target: &ServicePort) -> String {
    let digest = |pick| format!("_{:x}", xxhash_rust::xxh3::xxh3_64(json!(pick).to_string().as_bytes()));
    let pick = target.pick.as_ref().map(digest).unwrap_or_default();
    format!("Service_{}_{}_{}{pick}", target.service.namespace(), target.service.name(), target.port)
}
