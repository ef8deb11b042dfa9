//! Translates APISIX's kinds, apart from its policies. Each kind implements [`ApisixKind`], and one generic reconciler
//! publishes the result and writes the status.

mod consumer;
mod credential;
mod global_rule;
mod kind;
mod plugin_config;
mod reconciler;
mod route;
mod tls;
mod upstream;

pub use kind::{ApisixKind, IrValue, Translated, TranslationContext, needs};
pub use reconciler::ApisixKinds;
