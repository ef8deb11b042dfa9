//! What clients see, on either engine: Traefik, or the APISIX that `TROUPE_APISIX` runs.

mod access_control;
mod acme;
mod backend_tls;
mod backends;
mod capability;
mod certificates;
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
mod native;
mod paths;
mod plugins;
mod redirects;
mod restarts;
mod sets;
mod site;
mod streams;
mod tenants;
mod tls;

pub use manifests::extension;
