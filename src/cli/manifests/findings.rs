//! The refusals and warnings about manifests.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value as Json, json};
use troupe_actors::Outcome;

use super::input::Location;
use crate::api::Severity;
use crate::cli::severity::reported_problems;
use crate::util::printable;

/// The object that a finding is about. An object that troupe creates has no location in the input.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub location: Option<Location>,
    pub title: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    subject: Subject,
    pub severity: Severity,
    message: String,
}

/// All findings, in the order of the input.
#[derive(Default)]
pub struct Findings(pub BTreeSet<Finding>);

impl Findings {
    /// The start of the one message that holds a location.
    pub const REPLACES: &str = "It replaces the one at";

    /// Adds a finding. A webhook, a condition and an Event often have the same message, which is kept once, at its
    /// highest severity.
    pub fn add(&mut self, subject: &Subject, severity: Severity, message: impl Into<String>) {
        let message = message.into();
        let as_a = |severity| Finding { subject: subject.clone(), severity, message: message.clone() };
        if severity == Severity::Refused || !self.0.contains(&as_a(Severity::Refused)) {
            self.0.remove(&as_a(Severity::Warning));
            self.0.insert(as_a(severity));
        }
    }

    /// Adds why the object cannot be decoded, or why a write for it fails.
    pub fn add_failures(&mut self, subject: &Subject, outcome: &Outcome) {
        outcome.failures.iter().for_each(|failure| self.add(subject, Severity::Refused, without_value(failure)));
    }

    /// Adds the problems in the object's Events and conditions.
    pub fn add_reported(&mut self, subject: &Subject, outcome: &Outcome) {
        reported_problems(outcome).for_each(|(severity, message)| self.add(subject, severity, message));
    }

    /// Drops the findings that `base` has too, wherever their objects are written. Returns how many those were.
    pub fn drop_known(&mut self, base: &Self) -> usize {
        let mut known = BTreeMap::<_, usize>::new();
        base.0.iter().for_each(|finding| *known.entry(finding.identity()).or_default() += 1);
        let mut take =
            |finding: &Finding| known.get_mut(&finding.identity()).filter(|left| **left > 0).map(|left| *left -= 1);
        self.0.extract_if(.., |finding| take(finding).is_some()).count()
    }

    pub fn refuses(&self, subject: &Subject) -> bool {
        let first = Finding { subject: subject.clone(), severity: Severity::Refused, message: String::new() };
        self.0.range(&first..).next().is_some_and(|next| (&next.subject, next.severity) == (subject, first.severity))
    }

    pub fn listed(&self, severity: Severity) -> Json {
        self.0.iter().filter(|finding| finding.severity == severity).map(Finding::to_json).collect()
    }
}

impl Finding {
    pub fn to_json(&self) -> Json {
        let Self { subject: Subject { location, title }, message, .. } = self;
        json!({"at": location.as_ref().map(Location::to_string), "object": title, "message": message})
    }

    /// It leaves out locations and positions in lists, which an edit elsewhere moves.
    fn identity(&self) -> (String, Severity, String) {
        let message = if self.message.starts_with(Findings::REPLACES) { "" } else { &self.message };
        let parts = message.split('[').map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
        (self.subject.title.clone(), self.severity, parts.collect())
    }
}

/// Removes the value that a decoding error quotes, because it may be a password.
fn without_value(failure: &str) -> String {
    let start = [": invalid type: ", ": invalid value: "].iter().filter_map(|mark| failure.find(mark)).min();
    match start.zip(failure.rsplit_once(", expected ")) {
        Some((start, (_, expected))) => format!("{}: expected {expected}", &failure[..start]),
        None => failure.into(),
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subject: Subject { location, title }, severity, message } = self;
        location.iter().try_for_each(|location| write!(f, "{location}: "))?;
        let severity = if *severity == Severity::Refused { "refused" } else { "warning" };
        write!(f, "{severity}: {}", printable(&format!("{title}: {message}")))
    }
}
