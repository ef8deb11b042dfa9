//! Reads an installation of ingress-nginx, and has a simulation serve it, for `troupe migrate` and `troupe compare`.
//!
//! ```text
//! files, or the cluster ─► objects ─► the controllers' flags ─► settings ─► a simulation
//! ```

mod controllers;
mod objects;
mod setup;

pub use controllers::Controller;
pub use setup::Setup;
