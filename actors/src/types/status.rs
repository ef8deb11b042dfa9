//! The status that a reconciler asks for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::condition::Condition;

/// The part of an object's status that this operator writes. Whatever it does not mention is left as it is.
///
/// ```
/// # use troupe_actors::{Condition, Status};
/// let ours = Status::new()
///     .field("parentRef", serde_json::json!({"name": "edge"}))
///     .condition(Condition::yes("Accepted", "Accepted", "The route is attached"));
/// let status = Status::new().shared_list("parents", "parentRef", ("controllerName", "example.com/edge".into()), [ours]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Status {
    pub(super) parts: Vec<StatusPart>,
    pub(crate) min_interval: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum StatusPart {
    /// A field, as JSON text, which is a fraction of the size of a parsed value.
    Field(&'static str, Box<str>),
    Condition(Condition),
    NoCondition(&'static str),
    List(Box<StatusList>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct StatusList {
    pub name: &'static str,
    pub identity: &'static str,
    pub owner: Option<(&'static str, Arc<str>)>,
    pub entries: Box<[Status]>,
}

impl Status {
    /// Creates an empty status.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces a field. `None` removes it.
    pub fn field(self, name: &'static str, value: impl Serialize) -> Self {
        self.with(StatusPart::Field(name, serde_json::to_string(&value).expect("a status field is valid JSON").into()))
    }

    /// Sets a condition in `conditions`. Conditions of other types stay.
    pub fn condition(self, condition: Condition) -> Self {
        self.with(StatusPart::Condition(condition))
    }

    /// Removes a condition that is only present while it applies.
    pub fn without_condition(self, kind: &'static str) -> Self {
        self.with(StatusPart::NoCondition(kind))
    }

    /// Sets a list that only this operator writes. Entries are matched by the field that `identity` names.
    pub fn list(self, name: &'static str, identity: &'static str, entries: impl IntoIterator<Item = Self>) -> Self {
        self.with(StatusPart::List(Box::new(StatusList {
            name,
            identity,
            owner: None,
            entries: entries.into_iter().collect(),
        })))
    }

    /// Sets our entries in a list that several controllers share. Ours are those whose field `owner.0` is `owner.1`.
    pub fn shared_list(
        self,
        name: &'static str,
        identity: &'static str,
        owner: (&'static str, Arc<str>),
        entries: impl IntoIterator<Item = Self>,
    ) -> Self {
        self.with(StatusPart::List(Box::new(StatusList {
            name,
            identity,
            owner: Some(owner),
            entries: entries.into_iter().collect(),
        })))
    }

    /// Writes this object's status at most once per `interval`. Use it for counts that change often, such as
    /// `attachedRoutes`.
    pub fn paced(self, interval: Duration) -> Self {
        Self { min_interval: interval, ..self }
    }

    /// The type and the reason of each condition in it that reports a problem.
    pub(crate) fn failures(&self) -> BTreeSet<(&'static str, &'static str)> {
        let each = self.parts.iter().flat_map(|part| match part {
            StatusPart::Condition(it) => Vec::from_iter(it.is_failure().then_some((it.kind, it.reason))),
            StatusPart::List(list) => list.entries.iter().flat_map(Self::failures).collect(),
            StatusPart::Field(..) | StatusPart::NoCondition(_) => Vec::new(),
        });
        each.collect()
    }

    fn with(mut self, part: StatusPart) -> Self {
        // A status is kept for every object, so spare capacity would add up.
        self.parts.reserve_exact(1);
        self.parts.push(part);
        self
    }
}
