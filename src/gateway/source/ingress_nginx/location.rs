//! Which requests each of nginx's locations takes, and in which order they are tried.

use super::pcre;
use super::snippet::LocationKind;
use crate::gateway::ir::{Match, Path, RequestPart, canonical};

/// Of two rules that match a request, the one with the higher priority gets it.
pub mod priority {
    /// A server snippet's `return`, which comes before any path is chosen.
    pub const SERVER: i64 = 5 << 32;
    pub const APP_ROOT: i64 = 4 << 32;
    pub const EXACT: i64 = 3 << 32;
    /// Less the position of the location in its snippet.
    pub const SNIPPET_REGEX: i64 = 2 << 32;
    /// Plus the length of the path. A prefix has less than this.
    pub const REGEX: i64 = 1 << 32;
    /// What a known host leaves unmatched.
    pub const UNMATCHED: i64 = -1;
    pub const HEALTH: i64 = -2;
    /// An Ingress with a default backend and no rules.
    pub const CATCH_ALL: i64 = -3;
    pub const DEFAULT_SERVER: i64 = -4;
}

#[derive(Clone)]
pub struct Location {
    pub matcher: Match,
    pub priority: i64,
}

impl Location {
    pub fn new(path: Path, priority: i64) -> Self {
        Self { matcher: Match::of(path), priority }
    }

    /// An Ingress's path on a host whose paths are plain text.
    pub fn plain(text: &str, is_exact: bool) -> Self {
        match literal(text) {
            path if is_exact => Self::new(Path::Exact(path), priority::EXACT),
            _ if text == "/" => Self::new(Path::Prefix("".into()), by_length(1)),
            path if text.ends_with('/') => Self::new(Path::Starts(path), by_length(text.len())),
            path => Self::new(Path::Prefix(path), by_length(text.len() + 1)),
        }
    }

    /// nginx has an exact location beside each prefix, which no regular expression in a snippet can take from.
    pub fn exact_part(&self) -> Option<Self> {
        let Path::Prefix(path) = &self.matcher.path else { return None };
        (!path.is_empty()).then(|| Self::new(Path::Exact(path.clone()), priority::EXACT - 1))
    }

    /// For a path that ends in a slash, the requests that lack only that. It loses to a path of just their text.
    pub fn without_final_slash(text: &str) -> Option<Self> {
        let start = text.strip_suffix('/').filter(|start| !start.is_empty())?;
        Some(Self::new(Path::Exact(literal(start)), by_length(text.len()) - 1))
    }

    /// An Ingress's path on a host whose paths are regular expressions. An error completes "the regular expression …".
    pub fn regex(text: &str) -> Result<Self, String> {
        let priority = priority::REGEX + text.len() as i64;
        if text == "/" {
            Ok(Self::new(Path::Prefix("".into()), priority))
        } else {
            Ok(Self::of_regex(pcre::of_path(text)?, priority))
        }
    }

    /// Takes every request that a regular expression could, as far as its first characters tell.
    pub fn around(text: &str) -> Self {
        let end = text.find(|c| r"\.[](){}*+?|^$".contains(c)).unwrap_or(text.len());
        // A choice outside of all groups can begin with anything.
        let mut depths = text.chars().scan(0_i32, |depth, c| {
            *depth += i32::from(c == '(') - i32::from(c == ')');
            Some((c, *depth))
        });
        let mut start = if depths.any(|(c, depth)| c == '|' && depth <= 0) { "" } else { &text[..end] };
        if text[end..].starts_with(['*', '?', '{']) {
            start = start.trim_end_matches(|c| c != '/').strip_suffix('/').unwrap_or_default();
        }
        let pattern = format!("(?i)^{}", regex_syntax::escape(&canonical(start)));
        Self::new(Path::Regex(pattern.into()), priority::REGEX + text.len() as i64)
    }

    /// A `location` block at this position in a server snippet. `None` if it gets no request.
    pub fn of_snippet(kind: LocationKind, text: &str, position: usize, is_regex_host: bool) -> Option<Self> {
        let of_regex = priority::SNIPPET_REGEX - position as i64;
        match kind {
            LocationKind::Exact => Some(Self::new(Path::Exact(literal(text)), priority::EXACT + 1)),
            LocationKind::Regex => Some(Self::of_regex(pcre::translate(text, &RequestPart::Path).ok()?, of_regex)),
            LocationKind::FirmPrefix if is_regex_host => {
                Some(Self::new(Path::Starts(literal(text)), priority::SNIPPET_REGEX + text.len() as i64))
            }
            LocationKind::Prefix if is_regex_host => None,
            LocationKind::Prefix | LocationKind::FirmPrefix => {
                Some(Self::new(Path::Starts(literal(text)), by_length(text.len()) + 1))
            }
        }
    }

    fn of_regex(regex: pcre::Translated, priority: i64) -> Self {
        Self {
            matcher: Match { tests: regex.look_aheads.into(), ..Match::of(Path::Regex(regex.pattern.into())) },
            priority,
        }
    }
}

/// There is room between two lengths, for what must come just before or after.
fn by_length(length: usize) -> i64 {
    4 * length as i64
}

fn literal(path: &str) -> Box<str> {
    canonical(path).into()
}
