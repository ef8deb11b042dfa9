//! Helpers that know no Kubernetes kind.

pub mod diff;
pub mod download;
pub mod htpasswd;
pub mod https;
pub mod impact;
pub mod json;
pub mod jwks;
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

/// `1 route`, or `2 routes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text from objects, with nothing in it that a terminal would obey, or that would turn what follows round.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), " ")
}

/// The SHA-256 of `parts`, in hex. No two lists of parts have the same bytes.
pub fn digest(parts: &[&[u8]]) -> String {
    let mut context = ring::digest::Context::new(&ring::digest::SHA256);
    parts
        .iter()
        .flat_map(|part| [(part.len() as u64).to_be_bytes().to_vec(), part.to_vec()])
        .for_each(|it| context.update(&it));
    data_encoding::HEXLOWER.encode(context.finish().as_ref())
}

/// Compares hashes, so that the time taken tells nothing about the secret.
pub fn is_same_secret(one: &str, other: &str) -> bool {
    digest(&[one.as_bytes()]) == digest(&[other.as_bytes()])
}

/// A secret that cannot be guessed, in hex.
pub fn random_token() -> Result<String, &'static str> {
    let bytes = ring::rand::generate::<[u8; 24]>(&ring::rand::SystemRandom::new());
    Ok(data_encoding::HEXLOWER.encode(&bytes.map_err(|_| "there are no random numbers")?.expose()))
}
