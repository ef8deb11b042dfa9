//! DataPlane status.

use troupe_actors::{Event, Key, Needs, Plan, Reconciler, Status, View};

use super::{DataPlane, Target};
use crate::gateway::proxy::Report;
use crate::gateway::{Problem, condition};

pub struct Statuses;

impl Reconciler for Statuses {
    type Object = DataPlane;
    const NAME: &str = "dataplane-status";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<Target>().read::<Report>().status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((target, report)) = view.fact::<Target>(key).zip(view.fact::<Report>(key)) else { return plan };
        // The report is for other instances than the spec now names, and its successor is on the way.
        if !report.instances.keys().eq(target.instances.keys()) {
            return plan;
        }

        let failing =
            report.instances.iter().filter_map(|(url, problem)| Some(format!("{url}: {}", problem.as_ref()?)));
        let failing: Vec<_> = failing.collect();
        let unready = if target.instances.is_empty() {
            Some(target.problem.clone().unwrap_or_else(|| Problem::new("NoInstances", "The Service has no endpoints")))
        } else {
            (!failing.is_empty()).then(|| Problem::new("OutOfSync", failing.join("; ")))
        };
        if let Some(problem) = unready.as_ref().or(target.problem.as_ref()) {
            plan.event(Event::warning(problem.reason, problem.message.clone()));
        }
        let accepted = condition("Accepted", target.problem.as_ref(), "The spec is valid");
        let ready = condition("Ready", unready.as_ref(), "Every instance holds the current configuration");
        plan.status(Status::new().condition(accepted).condition(ready));
        plan
    }
}
