//! Gateways and ListenerSets: their data planes, listeners and certificates.

mod binding;
mod listener;
mod owner;
mod resolved;
mod tls;

pub use binding::{GatewayBinding, GatewayBindings, data_plane_of};
pub use listener::ResolvedListener;
pub use resolved::{GatewayResolver, ResolvedGateway};
pub use tls::certificates;
