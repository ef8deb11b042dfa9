//! Something that is wrong with an object, to be reported in a condition or an Event.

use std::collections::BTreeSet;

use troupe_actors::{Condition, Event, Key, Kind, Unreadable};

/// The reason and the message of a false condition or a warning Event.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub reason: &'static str,
    pub message: String,
}

impl Problem {
    pub fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    /// Joins the messages of `problems`, without repeats, under the reason of the first.
    pub fn all(problems: &[Self]) -> Option<Self> {
        let mut seen = BTreeSet::new();
        let messages = problems.iter().map(|problem| &*problem.message).filter(|message| seen.insert(*message));
        let messages: Vec<_> = messages.collect();
        problems.first().map(|first| Self::new(first.reason, messages.join("; ")))
    }

    pub fn condition(&self, kind: &'static str) -> Condition {
        Condition::no(kind, self.reason, self.message.clone())
    }

    pub fn event(&self) -> Event {
        Event::warning(self.reason, self.message.clone())
    }

    pub fn unreadable(kind: Kind, key: &Key, why: &Unreadable) -> Self {
        let reason = if matches!(why, Unreadable::Forbidden(_)) { "Forbidden" } else { "Unreadable" };
        Self::new(reason, format!("Cannot read {kind} {key}: {why}"))
    }
}
