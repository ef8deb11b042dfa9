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
            ["return", "more_clear_input_headers", "\"\"", "''"].contains(&word) || word.starts_with("content_by_")
        })
}
