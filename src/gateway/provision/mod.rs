//! Runs managed proxies: one for each Gateway, in the Gateway's namespace, and one for the Ingresses of each data plane.
//!
//! ```text
//! GatewayBinding ─► Secret, Deployment, Service, autoscaler, budget
//!                                          └─► EndpointSlices ─► DataPlaneTarget (every pod) and Rollout (the ready ones)
//! ```
//!
//! An invalid spec stops changes to those objects but never deletes them, and running pods still get their
//! configuration.

mod image;
mod live;
mod plan;
mod proxy;
mod reconciler;
mod secret;
mod service;
mod workload;
mod xds_secret;

pub use plan::{IMAGE_BEHIND, Rollout, managed_proxies};
pub use reconciler::{DataPlaneProxies, GatewayProxies, IngressClassProxies, RunningEngines};
pub use xds_secret::XdsSecret;
