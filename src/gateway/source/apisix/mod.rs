//! APISIX's own kinds, apart from its policies. Each kind translates itself, and one reconciler does the rest.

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
