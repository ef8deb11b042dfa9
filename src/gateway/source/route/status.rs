//! A route's entries in `status.parents`.

use std::sync::Arc;

use troupe_actors::{Condition, Status, View};

use super::attach::Parent;
use crate::api::{Problem, Reason, condition};
use crate::gateway::ir::{ListenerBinding, Rejection, Unserved};
use crate::gateway::source::publish::ProgrammedState;
use crate::gateway::source::translation::TranslatedRules;

/// Present while some or all of an accepted route gets no traffic.
const NO_TRAFFIC: &str = "troupe.dev/NoTraffic";

enum Acceptance {
    Accepted,
    /// Served in part, or in an earlier version. Gateway API prescribes how the message begins.
    Partly(String),
    Rejected(Problem),
}

impl Acceptance {
    fn new(parent: &Parent<'_>, translation: &TranslatedRules, programmed: Option<&ProgrammedState<'_>>) -> Self {
        let unsupported = |message: String| Self::Rejected(Problem::new(Reason::UnsupportedValue, message));
        let refused = || translation.refusal().unwrap_or_default();
        match (&parent.attachments, programmed) {
            (Err(problem), _) => Self::Rejected(problem.clone()),
            (_, Some(ProgrammedState::Rejected(Rejection { problem, serving: Some(generation), .. }))) => {
                Self::Partly(format!("Fall Back: the rules of generation {generation} are still served, as {problem}"))
            }
            (_, Some(ProgrammedState::Rejected(Rejection { problem, serving: None, .. }))) => {
                unsupported(format!("{problem}. No earlier version is being served"))
            }
            (_, None) if let Some(fault) = &translation.validation_error => unsupported(fault.clone()),
            _ if translation.refused.is_empty() => Self::Accepted,
            _ if translation.refused.len() == translation.rules.len() => unsupported(refused()),
            _ => Self::Partly(format!("Dropped Rule: {}", refused())),
        }
    }
}

/// How a route fares with one of its parents.
pub struct Entry<'a> {
    pub parent: &'a Parent<'a>,
    acceptance: Acceptance,
    unresolved: Option<Problem>,
    /// Why it gets no traffic from this parent, or only a part of what it asks for.
    loss: Option<Problem>,
}

impl<'a> Entry<'a> {
    /// `translation` is as the parent's engine can serve it.
    pub fn new(
        view: &View<'_>,
        parent: &'a Parent<'a>,
        translation: &TranslatedRules,
        programmed: Option<&ProgrammedState<'_>>,
        unserved: Option<&Unserved>,
    ) -> Self {
        let unresolved = match &parent.resolved.data_plane {
            Ok(data_plane) => Problem::all(&translation.unresolved_on(view, data_plane)),
            Err(_) => Problem::all(&translation.unresolved),
        };
        let acceptance = Acceptance::new(parent, translation, programmed);
        if matches!(acceptance, Acceptance::Rejected(_)) {
            return Self { parent, acceptance, unresolved, loss: None };
        }
        let losses = unserved.into_iter().flat_map(|unserved| &unserved.0);
        let losses: Vec<_> =
            losses.filter(|loss| loss.at.as_ref().is_none_or(|at| parent.listeners().any(|own| own == *at))).collect();
        let loss = Problem::all(&losses.iter().map(|loss| loss.problem.clone()).collect::<Vec<_>>());
        let is_denied = |own: ListenerBinding| losses.iter().any(|loss| loss.at.as_ref() == Some(&own));
        match loss {
            Some(problem) if parent.listeners().next().is_some() && parent.listeners().all(is_denied) => {
                Self { parent, acceptance: Acceptance::Rejected(problem.clone()), unresolved, loss: Some(problem) }
            }
            loss => Self { parent, acceptance, unresolved, loss: parent.idleness(view).or(loss) },
        }
    }

    pub fn is_accepted(&self) -> bool {
        !matches!(self.acceptance, Acceptance::Rejected(_))
    }

    /// What other routes do to it. A Gateway's own trouble is for the Gateway to tell, once.
    pub fn warning(&self) -> Option<&Problem> {
        self.loss.as_ref().filter(|loss| ![Reason::NoProxy, Reason::ListenerNotServed].contains(&loss.reason))
    }

    fn status(&self) -> Status {
        let rejection = if let Acceptance::Rejected(problem) = &self.acceptance { Some(problem) } else { None };
        let entry = Status::new()
            .field("parentRef", self.parent.reference)
            .condition(condition("Accepted", rejection, "The route is attached"))
            .condition(condition("ResolvedRefs", self.unresolved.as_ref(), "All references are resolved"));
        let entry = match &self.acceptance {
            Acceptance::Partly(how) => {
                entry.condition(Condition::yes("PartiallyInvalid", "UnsupportedValue", how.clone()))
            }
            Acceptance::Accepted | Acceptance::Rejected(_) => entry.without_condition("PartiallyInvalid"),
        };
        match self.loss.as_ref().filter(|_| self.is_accepted()) {
            Some(loss) => entry.condition(Condition::yes(NO_TRAFFIC, loss.reason.as_str(), loss.message.clone())),
            None => entry.without_condition(NO_TRAFFIC),
        }
    }
}

pub fn of_route(controller: &Arc<str>, entries: &[Entry<'_>]) -> Status {
    let entries = entries.iter().map(Entry::status);
    Status::new().shared_list("parents", "parentRef", ("controllerName", controller.clone()), entries)
}

/// Whether the reconciled route's stored status shows that `controller` has dealt with it.
pub fn has_entry(view: &View<'_>, controller: &str) -> bool {
    let status = view.stored_status().unwrap_or_default();
    status["parents"].as_array().into_iter().flatten().any(|entry| entry["controllerName"] == controller)
}
