//! The names of routers and services.

use serde_json::{Value, json};
use troupe_actors::Key;

use crate::gateway::ir::{EndpointSelector, Origin, Route, ServicePort};

/// Kubernetes names hold no underscore, so these never collide.
pub fn route_name(route: &Route) -> String {
    let Origin { kind, key, created: _ } = &route.origin;
    format!("{kind}_{}_{}", key.namespace(), key.name())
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
    let selector = target.selector.as_deref().map(|selector| match selector {
        EndpointSelector::ClusterIp => json!("ClusterIp"),
        EndpointSelector::Pods(labels) => json!({"Pods": labels}),
    });
    let digest = |selector: Value| format!("_{:x}", xxhash_rust::xxh3::xxh3_64(selector.to_string().as_bytes()));
    let selector = selector.map(digest).unwrap_or_default();
    format!("Service_{}_{}_{}{selector}", target.service.namespace(), target.service.name(), target.port)
}
