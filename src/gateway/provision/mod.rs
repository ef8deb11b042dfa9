//! Proxies that troupe runs: one for each Gateway, in its namespace.
//!
//! ```text
//! GatewayBinding ─► Secret, Deployment, Service, autoscaler, budget
//!                                          └─► EndpointSlices ─► DataPlaneTarget (every pod) and Rollout (the ready ones)
//! ```
//!
//! A mistake holds back changes to those objects. It never removes them, and what runs is still configured.

mod live;
mod proxy;
mod reconciler;
mod secret;
mod service;
mod workload;

pub use reconciler::{Provisioner, Rollout, managed_proxies};
