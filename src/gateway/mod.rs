//! The `gateway` module: Gateway API, translated to one routing model and pushed to proxies.
//!
//! ```text
//! DataPlane ─► Target ──────────────────────────────────────────┐
//! Gateway ───► Site ─► HTTPRoute ─► Fragment ─► data-plane actor ─► engine ─► proxy
//!                          │                         │
//!                      Attached                Report, Refusal ─► the statuses of all three
//! ```

mod backend;
mod class;
mod data_plane;
mod engine;
mod gateway_status;
mod hostname;
mod model;
mod proxy;
mod route;
mod site;
#[cfg(test)]
mod tests;

use serde_json::json;
use troupe_actors::{Condition, Operator, Resource};

use crate::api::core::{EndpointSlice, Namespace, Secret, Service};
use crate::api::gateway::{Gateway, GatewayClass, ReferenceGrant};
use crate::api::http_route::HttpRoute;
use crate::module::Declaration;
use crate::permission::{Permission, READ, WATCH};
use crate::problem::Problem;
use data_plane::DataPlane;

pub fn install(operator: Operator) -> Operator {
    operator
        .reconciler(class::Classes)
        .reconciler(data_plane::Targets)
        .reconciler(data_plane::Statuses)
        .reconciler(site::Sites)
        .reconciler(route::HttpRoutes)
        .reconciler(gateway_status::Statuses)
        .agent(proxy::Proxies)
}

pub fn declaration() -> Declaration {
    let reconciled = [GatewayClass::KIND, Gateway::KIND, HttpRoute::KIND, DataPlane::KIND];
    let read = [Namespace::KIND, Service::KIND, EndpointSlice::KIND, ReferenceGrant::KIND];
    let watches = read.into_iter().chain(reconciled).map(|kind| Permission::everywhere(kind, WATCH));
    let statuses = reconciled.map(|kind| Permission::everywhere(kind, &["patch"]).on_status());
    // Secrets are watched as metadata. One is read only while a DataPlane names it.
    let secrets = Permission::everywhere(Secret::KIND, READ);
    Declaration {
        crds: vec![json!(data_plane::crd())],
        permissions: watches.chain(statuses).chain([secrets]).collect(),
        webhooks: Vec::new(),
    }
}

/// A condition that is true, for the reason of its own name, unless there is a problem.
fn condition(kind: &'static str, problem: Option<&Problem>, all_well: &'static str) -> Condition {
    match problem {
        None => Condition::yes(kind, kind, all_well),
        Some(problem) => Condition::no(kind, problem.reason, problem.message.clone()),
    }
}
