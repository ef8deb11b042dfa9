//! Engines. Each translates the IR for one kind of proxy, and speaks that proxy's admin API or xDS.
//!
//! An engine sees only the IR: no `View`, Kubernetes type or setting. It takes IR structs apart without `..`, so a new
//! field does not compile until every engine translates or refuses it.

mod admin;
mod apisix;
mod delivery;
mod endpoint;
mod envoy;
mod interface;
mod marker;
pub mod metrics;
mod push;
mod resources;
mod support;
mod traefik;
mod translation;
pub mod xds;

use crate::gateway::ir::Capabilities;

pub use admin::Failure;
pub use apisix::{Apisix, as_plugins};
pub use delivery::{Connection, Delivery, Diff, Inspection, Update};
pub use endpoint::{AdminEndpoint, Credentials, TlsPin};
pub use envoy::Envoy;
pub use interface::{Certificates, Engine};
pub use marker::OwnershipMarker;
pub use traefik::Traefik;
pub use translation::Rejected;

pub const ENGINES: [&dyn Engine; 3] = [&Envoy, &Traefik, &Apisix];

/// Names the engines that have a capability, for a message that says what an object needs.
pub fn engines_with(capability: impl Fn(&Capabilities) -> bool) -> String {
    let capable = ENGINES.into_iter().filter(|engine| capability(engine.capabilities()));
    capable.map(Engine::name).collect::<Vec<_>>().join(" or ")
}
