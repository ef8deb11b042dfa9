//! A route's entries in `status.parents`.

use std::sync::Arc;

use troupe_actors::{Condition, Status, View};

use super::attach::Parent;
use crate::api::{Problem, Reason, condition};
use crate::gateway::ir::{ListenerBinding, Rejection, Unserved};
use crate::gateway::source::publish::ProgrammedState;
use crate::gateway::source::translation::TranslatedRules;

/// The condition that is present while some or all of an accepted route gets no traffic.
pub const NO_TRAFFIC: &str = "troupe.dev/NoTraffic";

enum Acceptance {
    Accepted,
    /// The route is served in part, or at an earlier generation. Gateway API prescribes how the message begins.
    PartiallyInvalid(String),
    Rejected(Problem),
}

impl Acceptance {
    fn new(parent: &Parent<'_>, translation: &TranslatedRules, programmed: Option<&ProgrammedState<'_>>) -> Self {
        let unsupported = |message: String| Self::Rejected(Problem::new(Reason::UnsupportedValue, message));
        let error_rules_message = || translation.error_rules_message().unwrap_or_default();
        match (&parent.attachments, programmed) {
            (Err(problem), _) => Self::Rejected(problem.clone()),
            (_, Some(ProgrammedState::Rejected(Rejection { problem, serving: Some(generation), .. }))) => {
                Self::PartiallyInvalid(format!(
                    "Fall Back: the rules of generation {generation} are still served, as {problem}"
                ))
            }
            (_, Some(ProgrammedState::Rejected(Rejection { problem, serving: None, .. }))) => {
                unsupported(format!("{problem}. No earlier version is being served"))
            }
            (_, None) if let Some(error) = &translation.validation_error => unsupported(error.clone()),
            _ if translation.error_rules.is_empty() => Self::Accepted,
            _ if translation.error_rules.len() == translation.rules.len() => unsupported(error_rules_message()),
            _ => Self::PartiallyInvalid(format!("Dropped Rule: {}", error_rules_message())),
        }
    }
}

/// A route's status for one of its parents.
pub struct ParentStatus<'a> {
    pub parent: &'a Parent<'a>,
    acceptance: Acceptance,
    unresolved: Option<Problem>,
    /// Why the route gets no traffic from this parent, or only a part of it.
    loss: Option<Problem>,
}

impl<'a> ParentStatus<'a> {
    /// `translation` must already be restricted to the parent's engine. A route that loses all of its bindings on the
    /// parent is reported as not accepted.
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
        let losses: Vec<_> = losses
            .filter(|loss| loss.at.as_ref().is_none_or(|at| parent.listeners().any(|binding| binding == *at)))
            .collect();
        let loss = Problem::all(&losses.iter().map(|loss| loss.problem.clone()).collect::<Vec<_>>());
        let is_denied = |binding: ListenerBinding| losses.iter().any(|loss| loss.at.as_ref() == Some(&binding));
        match loss {
            Some(problem) if parent.listeners().next().is_some() && parent.listeners().all(is_denied) => {
                Self { parent, acceptance: Acceptance::Rejected(problem.clone()), unresolved, loss: Some(problem) }
            }
            loss => Self { parent, acceptance, unresolved, loss: parent.no_traffic_reason(view).or(loss) },
        }
    }

    pub fn is_accepted(&self) -> bool {
        !matches!(self.acceptance, Acceptance::Rejected(_))
    }

    /// The loss of traffic to report as an Event on the route. Problems of the Gateway are left out, because the
    /// Gateway reports them once for all its routes.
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
            Acceptance::PartiallyInvalid(message) => {
                entry.condition(Condition::abnormal("PartiallyInvalid", "UnsupportedValue", message.clone()))
            }
            Acceptance::Accepted | Acceptance::Rejected(_) => entry.without_condition("PartiallyInvalid"),
        };
        match self.loss.as_ref().filter(|_| self.is_accepted()) {
            Some(loss) => entry.condition(Condition::abnormal(NO_TRAFFIC, loss.reason.as_str(), loss.message.clone())),
            None => entry.without_condition(NO_TRAFFIC),
        }
    }
}

pub fn of_route(controller: &Arc<str>, entries: &[ParentStatus<'_>]) -> Status {
    let entries = entries.iter().map(ParentStatus::status);
    Status::new().shared_list("parents", "parentRef", ("controllerName", controller.clone()), entries)
}

/// Whether the stored status of the route being reconciled has an entry that `controller` wrote.
pub fn has_entry(view: &View<'_>, controller: &str) -> bool {
    let status = view.stored_status().unwrap_or_default();
    status["parents"].as_array().into_iter().flatten().any(|entry| entry["controllerName"] == controller)
}
