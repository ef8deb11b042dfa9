//! Tests of a path or a value. A path is in its [normalized] form, here and in the rest of this folder.

use std::cell::{OnceCell, RefCell};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};

use crate::gateway::ir::{StringMatch, encoded, is_under, normalized};

/// The most memory that one regular expression may take: for its program, and again for its states.
const REGEX_BYTES: usize = 1 << 20;

#[derive(PartialEq)]
pub enum TextTest {
    Literal(Literal, String),
    Regex(Regex),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Literal {
    Exact,
    /// A prefix of whole segments.
    Prefix,
    /// A prefix of characters.
    Starts,
}

impl TextTest {
    pub fn of_path(literal: Literal, path: &str) -> Self {
        Self::Literal(literal, String::from_utf8_lossy(&normalized(path)).into())
    }

    pub fn of_value(value: &StringMatch) -> Self {
        match value {
            StringMatch::Exact(text) => Self::Literal(Literal::Exact, text.to_string()),
            StringMatch::Regex(pattern) => Self::Regex(Regex::new(pattern, false)),
        }
    }

    /// `None` if the regular expression is too large to tell.
    pub fn matches(&self, text: &str) -> Option<bool> {
        match self {
            Self::Literal(Literal::Exact, own) => Some(text == own),
            Self::Literal(Literal::Prefix, prefix) => Some(is_under(text, prefix)),
            Self::Literal(Literal::Starts, start) => Some(text.starts_with(start)),
            Self::Regex(regex) => regex.accepts(text.chars().try_fold(regex.start()?, |at, c| regex.step(at, c))?),
        }
    }
}

/// An unanchored regular expression, as an automaton that is built as it is walked. Its methods return `None` once it has
/// outgrown its memory.
pub struct Regex {
    pub pattern: String,
    /// Whether the proxy matches it against a path that is still percent-encoded.
    sees_encoded: bool,
    automaton: OnceCell<Option<Box<Automaton>>>,
}

type Automaton = (DFA, RefCell<Cache>);

impl PartialEq for Regex {
    fn eq(&self, other: &Self) -> bool {
        (&self.pattern, self.sees_encoded) == (&other.pattern, other.sees_encoded)
    }
}

impl Regex {
    pub fn new(pattern: &str, sees_encoded: bool) -> Self {
        Self { pattern: pattern.into(), sees_encoded, automaton: OnceCell::new() }
    }

    pub fn start(&self) -> Option<LazyStateID> {
        let (dfa, cache) = self.automaton()?;
        dfa.start_state(&mut cache.borrow_mut(), &start::Config::new()).ok()
    }

    /// A state that has matched, or is dead, stays so.
    pub fn step(&self, from: LazyStateID, next: char) -> Option<LazyStateID> {
        let ((dfa, cache), mut buffer) = (self.automaton()?, [0; 4]);
        let step = |at: LazyStateID, byte| match at.is_match() || at.is_dead() {
            true => Some(at),
            false => dfa.next_state(&mut cache.borrow_mut(), at, byte).ok(),
        };
        match next.encode_utf8(&mut buffer) {
            text if self.sees_encoded && !next.is_ascii_alphanumeric() => on_wire(text).bytes().try_fold(from, step),
            text => text.bytes().try_fold(from, step),
        }
    }

    /// Whether a text that ends in this state matches.
    pub fn accepts(&self, state: LazyStateID) -> Option<bool> {
        let (dfa, cache) = self.automaton()?;
        Some(state.is_match() || dfa.next_eoi_state(&mut cache.borrow_mut(), state).ok()?.is_match())
    }

    fn automaton(&self) -> Option<&(DFA, RefCell<Cache>)> {
        let build = || {
            let mut builder = DFA::builder();
            builder.syntax(syntax::Config::new().octal(true).utf8(false));
            builder.thompson(thompson::Config::new().utf8(false).nfa_size_limit(Some(REGEX_BYTES)));
            // Clearing the cache would make the states that callers hold invalid.
            builder.configure(DFA::config().cache_capacity(REGEX_BYTES).minimum_cache_clear_count(Some(0)));
            let dfa = builder.build(&with_ascii_classes(&self.pattern)).ok()?;
            let cache = dfa.create_cache().into();
            Some(Box::new((dfa, cache)))
        };
        self.automaton.get_or_init(build).as_deref()
    }
}

/// In the proxies, `.` is any character, but `\d`, `\s`, `\w` and `\b` know only ASCII.
fn with_ascii_classes(pattern: &str) -> String {
    let (mut characters, mut text) = (pattern.chars(), String::new());
    while let Some(next) = characters.next() {
        match (next == '\\').then(|| characters.next()).flatten() {
            Some('d') => text += "[0-9]",
            Some('D') => text += "[^0-9]",
            Some('s') => text += "[[:space:]]",
            Some('S') => text += "[^[:space:]]",
            Some('w') => text += "[[:word:]]",
            Some('W') => text += "[^[:word:]]",
            Some(boundary @ ('b' | 'B')) => text += &format!(r"(?-u:\{boundary})"),
            escaped => text.extend([next].into_iter().chain(escaped)),
        }
    }
    text
}

/// A normalized path as a client sends it. Each `%` in it begins an escape already.
pub fn on_wire(path: &str) -> String {
    Vec::from_iter(path.split('%').map(encoded)).join("%")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dot_is_any_character_and_a_class_is_ascii() {
        for (pattern, text, expected) in [
            ("^.$", "é", true),
            ("^[^/]$", "é", true),
            (r"^\w$", "é", false),
            (r"^[-\w]+\b\W$", "a-1é", true),
            (r"^\\d\d$", r"\d1", true),
        ] {
            assert_eq!(TextTest::Regex(Regex::new(pattern, false)).matches(text), Some(expected), "{pattern}");
        }
    }
}
