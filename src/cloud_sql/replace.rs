//! Deletes failing pods that were admitted without their proxy, so that their controller creates new ones that get it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use troupe_actors::{Event, Object, Plan, View};

use super::spec::{AuthProxy, FINALIZER, StateAnnotations};
use super::workload::State;
use super::workload_state::WorkloadState;

const NEVER: &str = "never";
const FIRST_DELAY: SignedDuration = SignedDuration::from_secs(10);
const MAX_DELAY: SignedDuration = SignedDuration::from_mins(10);
const RESET_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// How many times in a row one controller's pods have been deleted, and when last. It is stored in an annotation, so
/// its fields must not be renamed.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
struct DeletionBackoff {
    count: u32,
    at: Timestamp,
}

fn annotate(object: &Object<AuthProxy>, annotations: &StateAnnotations, plan: &mut Plan) {
    plan.patch(object, json!({"metadata": {"annotations": annotations}}));
}

/// The time, rounded down to compare it with a `creationTimestamp`, which has whole seconds.
fn this_second(view: &View<'_>) -> Timestamp {
    Timestamp::from_second(view.now().as_second()).unwrap_or_default()
}

/// Records when troupe took the object over from cloud-sql-proxy-operator. Call this before adding the finalizer: a
/// finalizer that is already there shows that the other operator managed the object.
pub fn record_takeover(object: &Object<AuthProxy>, view: &View<'_>, plan: &mut Plan) {
    if object.metadata.annotations.taken_over.is_none() {
        let is_inherited = object.meta.finalizers.iter().any(|finalizer| **finalizer == *FINALIZER);
        let taken_over = Some(if is_inherited { this_second(view).to_string() } else { NEVER.into() });
        annotate(object, &StateAnnotations { taken_over, replacements: None }, plan);
    }
}

/// Deletes the failing pods that have no proxy, except those from before a takeover. If the replacements have no proxy
/// either, the webhook may be unreachable, so further deletions back off.
pub fn failing_pods(object: &Object<AuthProxy>, states: &[WorkloadState<'_>], view: &View<'_>, plan: &mut Plan) {
    let StateAnnotations { taken_over, replacements } = &object.metadata.annotations;
    let since =
        taken_over.as_deref().and_then(|text| if text == NEVER { Some(Timestamp::MIN) } else { text.parse().ok() });
    let missed = states.iter().filter(|state| state.conflict.is_none()).flat_map(|state| &state.missed);
    let failing = missed.filter(|pod| {
        pod.workload.state == State::Failing && !pod.meta.paused && since.is_some_and(|since| pod.meta.created > since)
    });

    let mut past: BTreeMap<String, DeletionBackoff> =
        replacements.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    past.retain(|_, backoff| view.now().duration_since(backoff.at) < RESET_AFTER);
    let (mut backoffs, mut to_delete) = (past.clone(), Vec::new());
    for (pod, controller) in failing.filter_map(|pod| Some((pod, pod.workload.controller.as_deref()?))) {
        let last = past.get(controller);
        if last.is_none_or(|last| pod.meta.created >= last.at) {
            let due = last
                .map(|last| last.at.saturating_add((FIRST_DELAY * (1 << last.count.clamp(1, 10)) / 2).min(MAX_DELAY)));
            if due.is_some_and(|due| !view.has_passed(due.unwrap_or(Timestamp::MAX))) {
                continue;
            }
            backoffs.insert(
                controller.into(),
                DeletionBackoff { count: last.map_or(1, |last| last.count.saturating_add(1)), at: this_second(view) },
            );
        }
        to_delete.push(pod);
    }
    if backoffs != past {
        annotate(object, &StateAnnotations { taken_over: None, replacements: Some(json!(backoffs).to_string()) }, plan);
    }
    for pod in to_delete {
        pod.delete(plan, view);
        plan.event(Event::normal("ReplacingPod", format!("{pod} has no proxy and is failing, so it is deleted")));
    }
}
