//! What clients see, on either engine: Traefik, or the APISIX that `TROUPE_APISIX` runs.

mod access_control;
mod acme;
mod apisix_kinds;
mod backend_tls;
mod backends;
mod capability;
mod certificates;
mod env;
mod expect;
mod filters;
mod grpc;
mod hostnames;
mod ingress;
mod listeners;
mod literals;
mod managed;
mod manifests;
mod matching;
mod paths;
mod plugins;
mod redirects;
mod restarts;
mod sets;
mod streams;
mod tenants;
mod tls;

pub use manifests::extension;
