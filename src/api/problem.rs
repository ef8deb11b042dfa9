//! Something that is wrong with an object, to be reported in a condition or an Event.

use std::collections::BTreeSet;

use troupe_actors::{Condition, Event, Key, Kind, Unreadable};

use super::reason::Reason;

/// The reason and the message of a false condition or a warning Event.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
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
        Condition::no(kind, self.reason.as_str(), self.message.clone())
    }

    pub fn event(&self) -> Event {
        Event::warning(self.reason.as_str(), self.message.clone())
    }

    pub fn unreadable(kind: Kind, key: &Key, why: &Unreadable) -> Self {
        let reason = if matches!(why, Unreadable::Forbidden(_)) { Reason::Forbidden } else { Reason::Unreadable };
        Self::new(reason, format!("Cannot read {kind} {key}: {why}"))
    }
}

/// A condition that is true, with its own type as its reason, unless there is a problem.
pub fn condition(kind: &'static str, problem: Option<&Problem>, message_if_true: &'static str) -> Condition {
    problem.map_or(Condition::yes(kind, kind, message_if_true), |problem| problem.condition(kind))
}
