//! Helpers that know no Kubernetes kind.

pub mod diff;
pub mod https;
pub mod impact;
pub mod json;
pub mod redact;
pub mod tls;
pub mod tokio;
pub mod yaml;

pub const NAME: &str = "troupe";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Escapes `text` for a container's argument or variable, in which the kubelet would otherwise expand `$(NAME)`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}
