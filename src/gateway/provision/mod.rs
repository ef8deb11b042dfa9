//! Runs managed proxies: one for each Gateway, in the Gateway's namespace.
//!
//! ```text
//! GatewayBinding ─► Secret, Deployment, Service, autoscaler, budget
//!                                          └─► EndpointSlices ─► DataPlaneTarget (every pod) and Rollout (the ready ones)
//! ```
//!
//! An invalid spec stops changes to those objects but never deletes them, and running pods still get their
//! configuration.

mod live;
mod proxy;
mod reconciler;
mod secret;
mod service;
mod workload;

pub use reconciler::{Provisioner, Rollout, managed_proxies};
