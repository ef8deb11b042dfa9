//! Leader election on a Lease, which opens and closes the write gate.

mod actor;
mod elector;
mod observer;
#[cfg(test)]
mod tests;

pub(crate) use actor::{ElectionConfig, LeaderHandle};
