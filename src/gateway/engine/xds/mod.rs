//! Delivery to proxies that connect to troupe and subscribe to their configuration, over delta ADS.
//!
//! ```text
//! Source ─► Snapshot ─► Feed ─► a Session for each proxy ─► proxy
//!                        ▲              │
//!                        └─ ProxyReport ┘      on a standby, sent on to the leader
//! ```
//!
//! Every replica serves, since answering a proxy changes nothing in the cluster.

mod bisect;
mod hub;
mod identity;
mod passwords;
mod position;
pub mod proto;
mod report;
mod server;
mod service;
mod session;
mod snapshot;
mod source;
mod standby;
mod stream;
mod subscription;
#[cfg(test)]
mod tests;

pub use hub::{Feed, Hub, Published, StandbyReport};
pub use identity::{SERVER_NAME, ServerIdentity};
pub use passwords::{PASSWORD_PATH, USER_HEADER};
pub use position::{READY_KEY, RUNTIME_LAYER};
pub use report::{ProxyReport, Rejections};
pub use server::Server;
pub use service::{DATA_PLANE_HEADER, LISTEN_ADDRESS_HEADER, TOKEN_HEADER};
pub use snapshot::{INTERNAL_LISTENER, Name, Resource, ResourceType, Snapshot};
pub use source::{ExternalProxy, Source, Traced, Translated, XdsEngine};
pub use standby::send as report_to_leader;
