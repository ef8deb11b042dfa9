//! Gateway API routes. Each kind translates its own rules, and all kinds share attachment and status.

mod attach;
mod filter;
mod grpc;
mod http;
mod kind;
mod reconciler;
mod rule;
mod status;
mod stream;

pub use attach::{misplaced, needs_for_parents};
pub use kind::Translate;
pub use reconciler::{Attached, RouteReconciler};
