//! How one workload stands with one AuthProxyWorkload.

use troupe_actors::View;

use super::kinds::{Found, REPLICA_SET};
use super::layout::Layout;
use super::names;
use super::ports::Ports;
use super::spec::AuthProxyRef;
use super::workload::State;
use crate::api::Problem;
use crate::config::{CloudSqlSettings, Section};

pub struct WorkloadState<'a> {
    pub workload: Found<'a>,
    /// Its pods that have neither ended nor been deleted, and have no proxy.
    pub missed: Vec<Found<'a>>,
    /// How many have an outdated one.
    outdated: usize,
    /// Why its new pods are refused.
    pub conflict: Option<String>,
    pub needs_stamp: bool,
    can_roll: bool,
}

impl<'a> WorkloadState<'a> {
    pub fn new(proxy: &AuthProxyRef<'a>, workload: Found<'a>, view: &View<'a>) -> Self {
        let (settings, container, name) = (CloudSqlSettings::of(view), names::container(proxy.key), proxy.key.name());
        let mut pods = workload.pods(view);
        pods.retain(|pod| !pod.meta.deleting && pod.workload.state != State::Idle);
        // A pod inherits its template's stamp, so only the container proves anything.
        let (served, missed): (Vec<Found<'a>>, Vec<_>) =
            pods.iter().partition(|pod| pod.workload.proxies.iter().any(|name| **name == *container));
        let has_stamp = |pod: &Found<'_>| proxy.is_current(pod.workload.stamp(name), settings);
        // An older pod has the proxy of an earlier object of this name, whose generations were its own.
        let outdated = served.iter().filter(|pod| !has_stamp(pod) || pod.meta.created < proxy.meta.created).count();

        // A Deployment would answer a stamp on its ReplicaSet with another ReplicaSet.
        let is_managed = workload.kind == REPLICA_SET && workload.workload.controller.is_some();
        let takes_stamp = proxy.spec.rolls() && workload.kind.takes_stamps() && !is_managed;
        let stamp = workload.workload.stamp(name);
        let is_behind = match () {
            () if proxy.meta.deleting => stamp.is_some() || !served.is_empty(),
            // The pods of one that has only just been made will be right as they are.
            () if pods.is_empty() => stamp.is_some() || workload.meta.created < proxy.meta.created,
            () => outdated + missed.len() > 0,
        };
        let conflict = conflicts(proxy, Some(&workload), view).filter(|_| !proxy.meta.deleting);
        Self {
            // A rollout whose pods are refused can end with none at all.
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
            Some(conflict) => Some(Problem::new("Conflict", format!("New pods are refused. {conflict}"))),
            None if missed + outdated == 0 => None,
            None if !self.can_roll => {
                Some(Problem::new("NeedsRecreation", format!("{pods}. They stay until they are recreated")))
            }
            None => Some(Problem::new("WorkloadNeedsUpdate", pods)),
        }
    }
}

/// Those in the pods of `workload`; or with none, between AuthProxyWorkloads that will select the same ones.
pub fn conflicts<'a>(proxy: &AuthProxyRef<'a>, workload: Option<&Found<'a>>, view: &View<'a>) -> Option<String> {
    let used = workload.map_or(&[][..], |found| &found.workload.ports);
    let conflicts = Layout::new(&proxy.sharing_pods(workload, view), used, |_| Ports::default()).conflicts;
    let messages: Vec<_> = conflicts.into_iter().map(|conflict| conflict.message).collect();
    (!messages.is_empty()).then(|| messages.join("; "))
}

/// Says so if the kubelet would not wait for the proxy as long as that is told to wait.
pub fn short_grace(proxy: &AuthProxyRef<'_>, workload: &Found<'_>) -> Option<String> {
    let (delay, grace) = (proxy.spec.proxy().max_sigterm_delay?, workload.workload.grace_seconds);
    (delay > grace)
        .then(|| format!("maxSigtermDelay is {delay} seconds, but the pods of {workload} are killed after {grace}"))
}
