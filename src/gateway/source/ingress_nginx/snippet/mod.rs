//! Snippets in nginx's language. One is translated whole, or not at all.

mod effects;
mod syntax;

use crate::gateway::source::annotations::can_deny_requests;

pub use effects::{AddressRule, Context, Effects, Exit, ExitTo, LocationKind};

/// Whether leaving a snippet out could admit a request that it refuses, or a header that it removes.
pub fn could_restrict(snippet: &str) -> bool {
    let lines = snippet.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(|line| line.split([' ', '\t', ';', '{']));
    can_deny_requests(snippet)
        || words.any(|word| {
            ["return", "rewrite", "more_clear_input_headers", "\"\"", "''"].contains(&word)
                || word.starts_with("content_by_")
        })
}

/// The request headers that a snippet overwrites, as far as its words tell.
pub fn overwritten_headers(snippet: &str) -> impl Iterator<Item = &str> {
    let mut words = snippet.split(|c: char| c.is_whitespace() || ";{\"':".contains(c)).filter(|word| !word.is_empty());
    std::iter::from_fn(move || {
        words.find(|word| ["proxy_set_header", "grpc_set_header", "more_set_input_headers"].contains(word))?;
        words.next()
    })
}
