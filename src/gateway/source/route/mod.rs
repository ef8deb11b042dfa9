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

pub use attach::{needs_wrong_namespace_hint, wrong_namespace_hint};
pub use kind::Translate;
pub use reconciler::{Attached, RouteReconciler};
pub use status::NO_TRAFFIC;
