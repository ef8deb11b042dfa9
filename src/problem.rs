//! What is wrong, on its way to a condition, an Event or the log.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::pin::pin;

use futures::{StreamExt, stream};
use serde_json::Value as Json;
use troupe_actors::{
    Condition, Derived, Error, Event, Handle, Key, Kind, Needs, Outcome, Plan, Runnable, Unreadable, View,
};

use crate::module::Module;

/// Why a condition is false.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub reason: &'static str,
    pub message: String,
}

impl Problem {
    pub fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    /// Several as one, under the reason of the first.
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The object, or a part of it, has no effect.
    Refused,
    Warning,
}

/// What a simulated object's Events and conditions say is wrong with it.
pub fn told(outcome: &Outcome) -> impl Iterator<Item = (Severity, String)> {
    let mut in_status = Vec::new();
    outcome.status().iter().for_each(|status| in_conditions(status, &mut in_status));
    outcome.warnings.iter().map(|(reason, message)| (severity(reason), message.clone())).chain(in_status)
}

/// Readiness and `Programmed` say nothing in a simulation, where no pod ever starts.
fn in_conditions(part: &Json, found: &mut Vec<(Severity, String)>) {
    let message = || part["message"].as_str().unwrap_or_default().into();
    match (part["type"].as_str(), part["status"].as_str()) {
        (Some("Accepted"), Some("False")) | (Some("PartiallyInvalid"), Some("True")) => {
            found.push((Severity::Refused, message()));
        }
        (Some("ResolvedRefs"), Some("False")) => found.push((Severity::Warning, message())),
        _ => {
            let members = part.as_object().into_iter().flat_map(serde_json::Map::values);
            members.chain(part.as_array().into_iter().flatten()).for_each(|member| in_conditions(member, found));
        }
    }
}

/// That of an Event's reason. Some kinds have no conditions.
fn severity(reason: &str) -> Severity {
    let marks = ["Collision", "Conflict", "Failed", "Invalid", "NoResources", "Rejected", "UnsupportedValue"];
    // A certificate is often issued only after its Ingress is applied.
    let refuses = reason != "InvalidCertificateRef" && marks.iter().any(|mark| reason.contains(mark));
    if refuses { Severity::Refused } else { Severity::Warning }
}

/// What keeps a module from doing all of its work. It shows in that module's condition on the OperatorConfig.
#[derive(PartialEq)]
pub struct Trouble {
    pub module: Module,
    pub problems: Vec<Problem>,
}

impl Derived for Trouble {}

impl Trouble {
    /// Reports `problems`, and a write that keeps failing. `subject` must be unique to the reconciler and its key.
    pub fn report(
        plan: &mut Plan,
        view: &View<'_>,
        module: Module,
        subject: impl Display,
        problems: impl IntoIterator<Item = Problem>,
    ) {
        let mut problems: Vec<_> = problems.into_iter().collect();
        for problem in &problems {
            plan.event(problem.event());
        }
        let failure = view.lasting_failure();
        problems.extend(failure.map(|failure| Problem::new("WriteFailed", failure.to_string())));
        if !problems.is_empty() {
            plan.publish(Key::global(&subject.to_string()), Self { module, problems });
        }
    }
}

/// Has the leader log each trouble once, since there may be no OperatorConfig to show it on.
pub struct Log;

impl Runnable for Log {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<Trouble>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let subscription = runtime.subscribe();
        actix::spawn(async move {
            let mut changes =
                pin!(stream::select(subscription.changes().map(drop), runtime.gate().changes().map(drop)));
            let mut logged = BTreeSet::new();
            while changes.next().await.is_some() {
                let current = subscription.read(|view| {
                    let problems = view.all::<Trouble>().into_iter().flat_map(|(_, trouble)| &trouble.problems);
                    problems.map(|problem| problem.message.clone()).collect::<BTreeSet<_>>()
                });
                if let Some(current) = current.filter(|_| runtime.gate().permit().is_some()) {
                    current.difference(&logged).for_each(|message| tracing::warn!("{message}"));
                    logged = current;
                }
            }
        });
        Ok(())
    }
}
