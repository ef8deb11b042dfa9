//! Data planes: the proxies that a `DataPlane`, which is troupe's own kind, or an APISIX `GatewayProxy` names.

mod address;
mod engine;
mod in_use;
mod kind;
mod reference;
mod spec;
mod target;

pub use address::Addresses;
pub use in_use::DataPlaneInUse;
pub use kind::DataPlaneKind;
pub use reference::{DataPlaneRef, ManagedRef, find, needs, of_class, with_defaults};
pub use spec::{DataPlane, crd};
pub use target::{DataPlaneTarget, DataPlaneTargets};
