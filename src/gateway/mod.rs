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

use std::sync::Arc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use troupe_actors::{Condition, Operator};

pub fn install(operator: Operator, controller: &Arc<str>) -> Operator {
    operator
        .reconciler(class::Classes { controller: controller.clone() })
        .reconciler(data_plane::Targets)
        .reconciler(data_plane::Statuses)
        .reconciler(site::Sites { controller: controller.clone() })
        .reconciler(route::HttpRoutes { controller: controller.clone() })
        .reconciler(gateway_status::Statuses)
        .agent(proxy::Proxies)
}

pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![data_plane::crd()]
}

/// Why a condition is false.
#[derive(Clone, Debug, PartialEq)]
struct Problem {
    reason: &'static str,
    message: String,
}

impl Problem {
    fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// A condition that is true, for the reason of its own name, unless there is a problem.
fn condition(kind: &'static str, problem: Option<&Problem>, all_well: &'static str) -> Condition {
    match problem {
        None => Condition::yes(kind, kind, all_well),
        Some(problem) => Condition::no(kind, problem.reason, problem.message.clone()),
    }
}
