//! external-dns: for the zones in the settings, and for each ExternalDNS and ClusterExternalDNS.

mod configured;
mod listing;
mod objects;
mod render;
mod spec;

use std::marker::PhantomData;

use troupe_actors::Operator;

#[cfg(test)]
pub use configured::instance as from_settings;
#[cfg(test)]
pub use objects::instance as from_object;
#[cfg(test)]
pub use render::Instance;
pub use render::rules;
pub use spec::{ClusterWide, Dns, Local, WholeCluster, WholeLocal};

pub fn install(operator: Operator) -> Operator {
    operator
        .reconciler(configured::Configured)
        .reconciler(objects::Objects::<ClusterWide>(PhantomData))
        .reconciler(objects::Objects::<Local>(PhantomData))
        .reconciler(listing::RoleGc)
}
