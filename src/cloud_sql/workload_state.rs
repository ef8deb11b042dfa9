//! Compares one workload's pods with one AuthProxyWorkload.

use troupe_actors::View;

use super::kinds::{Found, REPLICA_SET};
use super::layout::Layout;
use super::names;
use super::ports::Ports;
use super::spec::AuthProxyRef;
use super::workload::State;
use crate::api::{Problem, Reason};
use crate::config::{CloudSqlSettings, Section};

pub struct WorkloadState<'a> {
    pub workload: Found<'a>,
    /// The workload's pods that have no proxy, other than those that have ended or are being deleted.
    pub missed: Vec<Found<'a>>,
    /// How many of its pods have an outdated proxy.
    outdated: usize,
    /// Why the webhook denies the workload's new pods.
    pub conflict: Option<String>,
    pub needs_stamp: bool,
    can_roll: bool,
}

impl<'a> WorkloadState<'a> {
    pub fn new(proxy: &AuthProxyRef<'a>, workload: Found<'a>, view: &View<'a>) -> Self {
        let (settings, container, name) = (CloudSqlSettings::of(view), names::container(proxy.key), proxy.key.name());
        let mut pods = workload.pods(view);
        pods.retain(|pod| !pod.meta.deleting && pod.workload.state != State::Idle);
        // A pod inherits its template's stamp even if it missed the webhook, so only the container shows that it has
        // the proxy.
        let (served, missed): (Vec<Found<'a>>, Vec<_>) =
            pods.iter().partition(|pod| pod.workload.proxies.iter().any(|name| **name == *container));
        let has_stamp = |pod: &Found<'_>| proxy.is_current(pod.workload.stamp(name), settings);
        // A pod that is older than the AuthProxyWorkload got its proxy from an earlier one of the same name, whose
        // generations cannot be compared.
        let outdated = served.iter().filter(|pod| !has_stamp(pod) || pod.meta.created < proxy.meta.created).count();

        // A Deployment's ReplicaSet is never stamped: the Deployment would create another ReplicaSet.
        let is_managed = workload.kind == REPLICA_SET && workload.workload.controller.is_some();
        let takes_stamp = proxy.spec.rolls() && workload.kind.takes_stamps() && !is_managed;
        let stamp = workload.workload.stamp(name);
        let is_behind = match () {
            () if proxy.meta.deleting => stamp.is_some() || !served.is_empty(),
            // A workload with no pods that is newer than the AuthProxyWorkload needs no stamp, because its pods will
            // get the current proxy.
            () if pods.is_empty() => stamp.is_some() || workload.meta.created < proxy.meta.created,
            () => outdated + missed.len() > 0,
        };
        let conflict = conflicts(proxy, Some(&workload), view).filter(|_| !proxy.meta.deleting);
        Self {
            // No rollout starts during a conflict: the new pods would be denied, which could leave the workload with
            // none.
            needs_stamp: takes_stamp && is_behind && conflict.is_none() && !proxy.is_current(stamp, settings),
            can_roll: takes_stamp
                && workload.kind != REPLICA_SET
                && !(proxy.is_current(stamp, settings) && pods.iter().all(has_stamp)),
            // A Job's pods are left to finish.
            outdated: if workload.kind.kind.group() == "batch" { 0 } else { outdated },
            workload,
            missed,
            conflict,
        }
    }

    pub fn problem(&self) -> Option<Problem> {
        let (missed, outdated) = (self.missed.len(), self.outdated);
        let pods = format!("Pods with no proxy: {missed}; with an outdated one: {outdated}");
        match &self.conflict {
            Some(conflict) => Some(Problem::new(Reason::Conflict, format!("New pods are refused. {conflict}"))),
            None if missed + outdated == 0 => None,
            None if !self.can_roll => {
                Some(Problem::new(Reason::NeedsRecreation, format!("{pods}. They stay until they are recreated")))
            }
            None => Some(Problem::new(Reason::WorkloadNeedsUpdate, pods)),
        }
    }
}

/// The port and variable conflicts that the pods of `workload` would have. With no workload, those among the
/// AuthProxyWorkloads that have the same selector.
pub fn conflicts<'a>(proxy: &AuthProxyRef<'a>, workload: Option<&Found<'a>>, view: &View<'a>) -> Option<String> {
    let used = workload.map_or(&[][..], |found| &found.workload.ports);
    let conflicts = Layout::new(&proxy.sharing_pods(workload, view), used, |_| Ports::default()).conflicts;
    let messages: Vec<_> = conflicts.into_iter().map(|conflict| conflict.message).collect();
    (!messages.is_empty()).then(|| messages.join("; "))
}

/// A warning if the pods' grace period is shorter than the proxy's `maxSigtermDelay`.
pub fn short_grace(proxy: &AuthProxyRef<'_>, workload: &Found<'_>) -> Option<String> {
    let (delay, grace) = (proxy.spec.proxy().max_sigterm_delay?, workload.workload.grace_seconds);
    (delay > grace)
        .then(|| format!("maxSigtermDelay is {delay} seconds, but the pods of {workload} are killed after {grace}"))
}
