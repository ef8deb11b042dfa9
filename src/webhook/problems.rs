//! Reports what is wrong with the webhooks.

use std::fmt::Display;

use troupe_actors::{Plan, View};

use crate::api::Problem;
use crate::module::{ModuleName, ModuleProblems};

/// The webhook server is no module and has no condition of its own, so its problems show in `GuardReady`.
pub fn report(plan: &mut Plan, view: &View<'_>, subject: impl Display, problems: impl IntoIterator<Item = Problem>) {
    ModuleProblems::report(plan, view, ModuleName::Guard, subject, problems);
}
