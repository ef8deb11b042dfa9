//! Reads the problems out of a simulated object's Events and conditions, and says how severe each is.

use serde_json::Value as Json;
use troupe_actors::Outcome;

use crate::api::{Reason, Severity};

/// What a simulated object's Events and conditions say is wrong with it.
pub fn reported_problems(outcome: &Outcome) -> impl Iterator<Item = (Severity, String)> {
    let mut in_status = Vec::new();
    outcome.status().iter().for_each(|status| in_conditions(status, &mut in_status));
    outcome.warnings.iter().map(|(reason, message)| (severity(reason), message.clone())).chain(in_status)
}

/// Collects the problems in every condition under `part`. `Programmed` and readiness are ignored, because no pod ever
/// starts in a simulation.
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

/// The severity of an Event's reason. Events matter because some kinds have no conditions.
fn severity(reason: &str) -> Severity {
    Reason::parse(reason).map_or(Severity::Warning, Reason::severity)
}
