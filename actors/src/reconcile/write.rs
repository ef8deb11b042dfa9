//! The requests that a plan turns into.

use super::plan::{Generate, Patch};
use crate::store::TableId;
use crate::types::{Key, Kind, ResourceVersion};

/// One request that a plan needs.
pub(crate) struct Write {
    /// The table in which the result will appear.
    pub table: TableId,
    pub kind: Kind,
    pub key: Key,
    pub action: Action,
    /// The message of the Event to record once the write succeeds, if it is a repair.
    pub repair: Option<String>,
}

pub(crate) enum Action {
    Apply {
        /// The manifest as text, since thousands may be waiting, and parsed JSON is many times the size.
        manifest: String,
        expected: ExpectedState,
    },
    Create(Generate),
    Patch(Patch, ResourceVersion),
    /// Replaces the finalizers. The precondition is the old list and not the version, so an unrelated change causes no
    /// conflict.
    Finalizers {
        uid: Box<str>,
        from: Box<[Box<str>]>,
        to: Vec<Box<str>>,
    },
    Delete {
        uid: Box<str>,
    },
    Evict {
        uid: Box<str>,
    },
    /// Fails the plan with this reason, and sends nothing.
    Fail(&'static str),
}

/// What an apply expects to find.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ExpectedState {
    /// The object is ours. Only in this case is the apply forced.
    Owned,
    /// A fetch has just found no object.
    Absent,
    /// A fetch found no object some time ago. The writer checks again, or the apply could merge into another client's
    /// new object.
    WasAbsent,
}

impl Action {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Apply { .. } | Self::Fail(_) => "apply",
            Self::Create(_) => "create",
            Self::Patch(..) | Self::Finalizers { .. } => "patch",
            Self::Delete { .. } => "delete",
            Self::Evict { .. } => "evict",
        }
    }
}
