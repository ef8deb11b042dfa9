//! What clients see, on any engine: Envoy, Traefik if `TROUPE_TRAEFIK` is set, or the APISIX that `TROUPE_APISIX` runs.

mod access_control;
mod acme;
mod apisix_kinds;
mod backend_tls;
mod backends;
mod capability;
mod certificates;
mod diff;
mod env;
pub mod expect;
mod filters;
mod grpc;
mod hostnames;
mod ingress;
mod listeners;
mod literals;
mod managed;
pub mod manifests;
mod matching;
mod paths;
mod plugins;
pub mod policies;
mod redirects;
mod restarts;
mod sets;
mod streams;
mod tenants;
mod tls;

pub use env::{TrafficEnv, slice};
pub use manifests::extension;
