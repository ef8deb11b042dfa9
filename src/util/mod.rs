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

/// A secret that cannot be guessed, in hex.
pub fn random_token() -> Result<String, &'static str> {
    let bytes = ring::rand::generate::<[u8; 24]>(&ring::rand::SystemRandom::new());
    Ok(data_encoding::HEXLOWER.encode(&bytes.map_err(|_| "there are no random numbers")?.expose()))
}
