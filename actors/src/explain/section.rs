//! The form of an explanation: headed sections of labelled lines.

use serde::{Deserialize, Serialize};

/// The most lines under one label, since a list can grow with the cluster.
const MAX_LINES: usize = 40;

/// One section of the output of `troupe explain`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplainSection {
    /// The object, and the reconciler if any, that the section is about.
    pub heading: String,
    /// Pairs of a label, such as `Read`, and its text.
    pub lines: Vec<(String, String)>,
    /// What the object's owner is told, for a caller that sums it up.
    #[serde(skip)]
    pub reports: Vec<Report>,
    /// Whether the operator has anything to say in the object's status, which need not have conditions.
    #[serde(skip)]
    pub has_status: bool,
}

/// A condition, a warning, or something that keeps an object from being reconciled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Report {
    /// The type and the status, if it is a condition.
    pub condition: Option<[String; 2]>,
    /// The reason of a condition or an Event. For anything else it is `Paused`, `WaitingForLease`, `Invalid` or
    /// `WriteFailed`.
    pub reason: String,
    /// A whole sentence.
    pub message: String,
}

impl Report {
    pub(crate) fn new(reason: &str, message: impl Into<String>) -> Self {
        Self { condition: None, reason: reason.into(), message: message.into() }
    }
}

impl ExplainSection {
    /// Creates a section with no lines.
    pub fn new(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), lines: Vec::new(), reports: Vec::new(), has_status: false }
    }

    /// Adds a line for each text. After 40, one last line counts the rest.
    pub fn push(&mut self, label: &str, texts: impl IntoIterator<Item = String>) {
        let mut texts = texts.into_iter();
        self.lines.extend(texts.by_ref().take(MAX_LINES).map(|text| (label.into(), text)));
        let more = texts.count();
        self.lines.extend((more > 0).then(|| (label.into(), format!("and {more} more"))));
    }
}
