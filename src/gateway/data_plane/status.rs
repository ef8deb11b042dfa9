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
        let named = target.instances.iter().flat_map(|instances| instances.keys());
        if !report.instances.keys().eq(named) {
            return plan;
        }

        let failing =
            report.instances.iter().filter_map(|(url, problem)| Some(format!("{url}: {}", problem.as_ref()?)));
        let failing: Vec<_> = failing.collect();
        let unready = match &target.instances {
            Err(problem) => Some(problem.clone()),
            Ok(instances) if instances.is_empty() => Some(Problem::new("NoInstances", "The Service has no endpoints")),
            Ok(_) => (!failing.is_empty()).then(|| Problem::new("OutOfSync", failing.join("; "))),
        };
        if let Some(problem) = &unready {
            plan.event(Event::warning(problem.reason, problem.message.clone()));
        }
        let accepted = condition("Accepted", target.instances.as_ref().err(), "The spec is valid");
        let ready = condition("Ready", unready.as_ref(), "Every instance holds the current configuration");
        plan.status(Status::new().condition(accepted).condition(ready));
        plan
    }
}
