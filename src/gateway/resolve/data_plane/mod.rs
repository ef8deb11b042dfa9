//! Data planes: the proxies that a `DataPlane`, which is troupe's own kind, or an APISIX `GatewayProxy` names.

mod address;
mod engine;
mod in_use;
mod kind;
pub mod name;
mod reference;
pub mod settings;
mod spec;
mod target;
mod xds;

pub use address::Addresses;
pub use engine::{EngineKind, RunningEngine};
pub use in_use::DataPlaneInUse;
pub use kind::DataPlaneKind;
pub use reference::{DataPlaneRef, ManagedRef, find, needs, of_class, of_ingress_class, with_defaults};
pub use spec::{DataPlane, PREVIOUS_TOKEN, TOKEN, crd};
pub use target::{DataPlaneTarget, DataPlaneTargets};
pub use xds::{Xds, XdsStatus};
