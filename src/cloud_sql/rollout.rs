//! The reconciler of AuthProxyWorkloads: stamps workloads whose pods are out of date, replaces failing pods, and writes
//! the status.

use std::time::Duration;

use serde_json::json;
use troupe_actors::{Condition, Event, Key, Needs, Plan, Reconciler, Status, View};

use super::kinds::POD;
use super::spec::{AuthProxy, AuthProxyRef, FINALIZER};
use super::workload::State;
use super::workload_state::{self, WorkloadState};
use super::{matching, replace, validation};
use crate::api::{Problem, Reason};
use crate::config::{CloudSqlSettings, Section};

/// The reason of the warning that a workload's new pods are refused.
pub const CONFLICT: Reason = Reason::Conflict;
const MAX_ENTRIES: usize = 100;
/// The least time between status writes. The counts in the status change with every pod of a rollout.
const STATUS_INTERVAL: Duration = Duration::from_secs(1);

pub struct Rollouts {
    pub excluded_namespaces: Vec<String>,
}

impl Reconciler for Rollouts {
    type Object = AuthProxy;
    const NAME: &str = "authproxyworkload";

    fn needs(&self, needs: &mut Needs<'_>) {
        matching::needs(needs.read::<CloudSqlSettings>().status());
        matching::needs_live(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(object) = view.get::<AuthProxy>(key) else { return plan };
        let (proxy, settings) = (AuthProxyRef::from(object), CloudSqlSettings::of(view));
        let workloads =
            proxy.workloads(view).into_iter().filter(|found| found.kind != POD || found.workload.state != State::Idle);
        let states: Vec<_> = workloads.map(|workload| WorkloadState::new(&proxy, workload, view)).collect();
        let stamp = |plan: &mut Plan| {
            let annotations = json!({proxy.stamp_key(): proxy.stamp(proxy.default_image(None, settings))});
            for state in states.iter().filter(|state| state.needs_stamp) {
                state.workload.patch(
                    plan,
                    view,
                    json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}),
                );
            }
        };
        if object.meta.deleting {
            stamp(&mut plan);
            // Keep the finalizer until the workload is cached. Once the AuthProxyWorkload is gone, nothing would roll
            // that workload.
            if !proxy.awaits_workload(view) {
                plan.release_finalizer(FINALIZER);
            }
            return plan;
        }

        let blocker = self.blocker(&proxy, &mut plan);
        replace::record_takeover(object, view, &mut plan);
        plan.hold_finalizer(FINALIZER);
        if blocker.is_none() {
            stamp(&mut plan);
            if settings.replace_failing_pods && proxy.spec.rolls() {
                replace::failing_pods(object, &states, view, &mut plan);
            }
        }
        let conflict = states.iter().find_map(|state| {
            Some(format!("New pods of {} are refused. {}", state.workload, state.conflict.as_ref()?))
        });
        conflict.into_iter().for_each(|conflict| _ = plan.event(Event::warning(CONFLICT.as_str(), conflict)));
        let short = states.iter().find_map(|state| workload_state::short_grace(&proxy, &state.workload));
        short.into_iter().for_each(|short| _ = plan.event(Event::warning("ShortGracePeriod", short)));
        plan.status(status(&proxy, blocker, &states).paced(STATUS_INTERVAL));
        plan
    }
}

impl Rollouts {
    /// The problem that stops this AuthProxyWorkload from rolling or deleting pods, if there is one. Tolerated errors
    /// only get an Event.
    fn blocker(&self, proxy: &AuthProxyRef<'_>, plan: &mut Plan) -> Option<Problem> {
        let (tolerated, fatal): (Vec<_>, Vec<_>) =
            validation::errors(proxy).into_iter().partition(|error| error.is_tolerated);
        for error in tolerated {
            plan.event(Event::warning(Reason::InvalidSpec.as_str(), error.to_string()));
        }
        let mut problems: Vec<_> =
            fatal.iter().map(|error| Problem::new(Reason::InvalidSpec, error.to_string())).collect();
        if self.excluded_namespaces.iter().any(|namespace| namespace == proxy.key.namespace()) {
            problems.push(Problem::new(Reason::NamespaceExcluded, "Pods in this namespace get no proxy"));
        }
        Problem::all(&problems)
    }
}

fn status(proxy: &AuthProxyRef<'_>, blocker: Option<Problem>, states: &[WorkloadState<'_>]) -> Status {
    let mut all: Vec<_> = states.iter().map(|state| (&state.workload, state.problem())).collect();
    all.sort_by_key(|(_, problem)| problem.as_ref().map_or(2, |problem| u8::from(problem.reason != Reason::Conflict)));
    let behind = all.iter().filter(|(_, problem)| problem.is_some()).count();
    let summary = match (blocker, all.first()) {
        (Some(problem), _) => problem.condition("UpToDate"),
        (None, None) => Condition::yes("UpToDate", "NoWorkloadsFound", "It selects no workload"),
        (None, Some((first, None))) if first.kind == POD => {
            Condition::yes("UpToDate", "FinishedReconcile", "Every pod that it selects has the proxy")
        }
        (None, Some((_, None))) => {
            Condition::yes("UpToDate", "FinishedReconcile", format!("Workloads: {}, all up to date", all.len()))
        }
        (None, Some((first, Some(Problem { reason, message })))) => {
            let reason = if *reason == CONFLICT { CONFLICT } else { Reason::WorkloadNeedsUpdate };
            Condition::no(
                "UpToDate",
                reason.as_str(),
                format!("Workloads: {}, of which not up to date: {behind}. {first}: {message}", all.len()),
            )
        }
    };
    // Up-to-date pods that are selected by label are not listed. They come and go often, and each would cost a status
    // write.
    let is_named = proxy.spec.workload_selector.name.as_deref().is_some_and(|name| !name.is_empty());
    all.retain(|(workload, problem)| workload.kind != POD || is_named || problem.is_some());
    let entries = all.into_iter().take(MAX_ENTRIES).map(|(workload, problem)| {
        Status::new()
            .field("kind", workload.kind.kind.name())
            .field("version", workload.kind.kind.api_version())
            .field("namespace", workload.key.namespace())
            .field("name", workload.key.name())
            .condition(match problem {
                Some(problem) => problem.condition("WorkloadUpToDate"),
                None => Condition::yes("WorkloadUpToDate", "UpToDate", "Every pod has the proxy"),
            })
    });
    Status::new().condition(summary).list("WorkloadStatus", "name", entries)
}
