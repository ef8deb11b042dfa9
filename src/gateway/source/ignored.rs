//! Tells users about the fields that troupe does not know.

use std::fmt::Display;

use troupe_actors::{Event, Plan};

/// Emits a warning Event for each of `fields`, which are paths under `spec`.
pub fn report_ignored(plan: &mut Plan, fields: impl Iterator<Item = impl Display>) {
    for field in fields {
        plan.event(Event::warning("UnsupportedField", format!("spec.{field} is not supported, and has no effect")));
    }
}
