//! What a data plane's owner is told.

use std::sync::Arc;

use troupe_actors::{Event, Key, Needs, Plan, Reconciler, Status, View};

use super::{DataPlane, Named, Target, Use};
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::config::{GatewaySettings, Managed};
use crate::gateway::proxy::{Refusal, Report};
use crate::gateway::{Problem, condition};

/// Keeps a DataPlane, and so its proxy's configuration, for as long as a Gateway or an IngressClass uses it.
const FINALIZER: &str = "troupe.dev/in-use";

pub struct Statuses;

impl Reconciler for Statuses {
    type Object = DataPlane;
    const NAME: &str = "dataplane-status";

    fn needs(&self, needs: &mut Needs<'_>) {
        Use::needs(needs.read::<GatewaySettings>().read::<Target>().read::<Report>().status());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(plane) = view.get::<DataPlane>(key) else { return plan };
        if !Use::exists_of(view, key) {
            plan.release_finalizer(FINALIZER);
        } else if plane.meta.deleting {
            plan.event(Event::warning(
                "DeletionBlocked",
                "The DataPlane stays until no Gateway or IngressClass uses it",
            ));
        } else {
            plan.hold_finalizer(FINALIZER);
        }

        if let Some(own) = plane.managed() {
            let mistake = |managed: Arc<Managed>| {
                Some(Problem::new("InvalidSpec", format!("spec.managed.{}", managed.mistake()?)))
            };
            let problem = super::completed(view, own).map_or_else(Some, mistake);
            let accepted = condition("Accepted", problem.as_ref(), "Each Gateway that names this gets a proxy");
            plan.status(Status::new().condition(accepted).without_condition("Ready"));
        } else if let Some((target, unready)) = assess(key, view, &mut plan) {
            let conflict = unready.as_ref().filter(|problem| problem.reason == "Conflicted");
            let accepted = condition("Accepted", target.problem.as_ref().or(conflict), "The spec is valid");
            let ready = condition("Ready", unready.as_ref(), "Every instance holds the current configuration");
            plan.status(Status::new().condition(accepted).condition(ready));
        }
        plan
    }
}

/// A GatewayProxy has no status, so it gets only the Events.
pub struct Notices;

impl Reconciler for Notices {
    type Object = GatewayProxy;
    const NAME: &str = "gatewayproxy-events";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<Target>().read::<Report>().read::<Refusal>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, plane) = (Plan::new(), GatewayProxy::plane(key));
        let Some((target, _)) = assess(&plane, view, &mut plan) else { return plan };
        if let Some(refusal) = view.derived::<Refusal>(&plane) {
            plan.event(Event::warning("Rejected", refusal.problem.clone()));
        }
        if target.instances.values().any(|access| access.url.starts_with("https://") && !access.verifies_tls) {
            plan.event(Event::warning(
                "UnverifiedTLS",
                "The admin key is sent to whoever answers; set tlsVerify to true",
            ));
        }
        plan
    }
}

/// Why the plane's instances are not all up to date, once that is known.
fn assess<'a>(plane: &Key, view: &View<'a>, plan: &mut Plan) -> Option<(&'a Target, Option<Problem>)> {
    let (target, report) = view.derived::<Target>(plane).zip(view.derived::<Report>(plane))?;
    // The report is for other instances than the spec now names, and its successor is on the way.
    if !report.instances.keys().eq(target.instances.keys()) {
        return None;
    }
    let failing = report.instances.iter().filter_map(|(url, problem)| Some(format!("{url}: {}", problem.as_ref()?)));
    let failing: Vec<_> = failing.collect();
    let unready = if target.instances.is_empty() {
        Some(target.problem.clone().unwrap_or_else(|| Problem::new("NoInstances", "The Service has no endpoints")))
    } else if let Some(conflict) = &report.conflict {
        Some(Problem::new("Conflicted", conflict))
    } else {
        (!failing.is_empty()).then(|| Problem::new("OutOfSync", failing.join("; ")))
    };
    if let Some(problem) = unready.as_ref().or(target.problem.as_ref()) {
        plan.event(problem.event());
    }
    Some((target, unready))
}
