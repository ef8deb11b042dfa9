//! What clients see, on either engine: Traefik, or the APISIX that `TROUPE_APISIX` runs.

mod access_control;
mod acme;
mod backend_tls;
mod backends;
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

use testbed::Engine;

pub use manifests::extension;

/// For what the engines are documented to do differently.
fn by_engine<T>(traefik: T, apisix: T) -> T {
    match Engine::chosen() {
        Engine::Traefik => traefik,
        Engine::Apisix => apisix,
    }
}
