//! One type for the seven kinds of workload, with only the fields that the module reads.

use serde::Deserialize;
use serde_json::Value as Json;
use troupe_actors::Kind;

use super::{names, stamp};
use crate::api::selector::Labels;
use crate::api::{kinds, nullable};

pub const ALL: [Kind; 7] = [
    kinds::POD,
    kinds::REPLICA_SET,
    Kind::namespaced("batch/v1", "Job", "jobs"),
    kinds::DEPLOYMENT,
    Kind::namespaced("apps/v1", "StatefulSet", "statefulsets"),
    Kind::namespaced("apps/v1", "DaemonSet", "daemonsets"),
    Kind::namespaced("batch/v1", "CronJob", "cronjobs"),
];

/// The position in [`ALL`] of the kind called `name`. Anything from a dot on is ignored, so `Deployment.v1.apps` is a
/// Deployment.
pub fn kind_index(name: &str) -> Option<usize> {
    ALL.iter().position(|kind| name.split('.').next() == Some(kind.name()))
}

#[derive(PartialEq, Deserialize)]
#[serde(from = "Raw")]
pub struct Workload {
    pub labels: Pairs,
    /// The owners that are workloads themselves.
    pub owners: Box<[Owner]>,
    /// The controlling owner, of any kind, as `Kind/name`.
    pub controller: Option<Box<str>>,
    /// The labels in the workload's template, which the objects that it creates get.
    pub child_labels: Pairs,
    /// The labels in the pod template, or a Pod's own. The stamps, containers and grace period come from the same
    /// place.
    pub pod_labels: Pairs,
    /// The stamps, by the name of their AuthProxyWorkload.
    stamps: Pairs,
    /// The names of the containers that could be proxies.
    pub proxies: Box<[Box<str>]>,
    /// The TCP ports of the other containers, each with its container's name.
    pub ports: Box<[(i32, Box<str>)]>,
    pub grace_seconds: i64,
    pub state: State,
}

#[derive(PartialEq)]
pub struct Owner {
    /// The position of the owner's kind in [`ALL`].
    pub kind_index: usize,
    pub name: Box<str>,
    pub uid: Box<str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Active,
    /// A pod with a container that has failed.
    Failing,
    /// A pod that has ended, or a workload that is scaled to zero.
    Idle,
}

impl Workload {
    pub fn stamp(&self, name: &str) -> Option<&str> {
        self.stamps.get(name)
    }

    pub fn stamps(&self) -> impl Iterator<Item = (&str, &str)> {
        self.stamps.iter()
    }
}

/// Labels or annotations in one allocation, because every pod in the cluster is cached with some. No name holds a line
/// break or a `=`.
#[derive(PartialEq)]
pub struct Pairs(Box<str>);

impl Pairs {
    fn new<'a>(all: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let whole = all.into_iter().filter(|(_, value)| !value.contains('\n'));
        Self(whole.flat_map(|(name, value)| [name, "=", value, "\n"]).collect::<String>().into())
    }

    fn of(labels: &Labels) -> Self {
        Self::new(labels.iter().map(|(name, value)| (&**name, &**value)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once('='))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Raw {
    metadata: RawMetadata,
    spec: RawSpec,
    status: RawStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawMetadata {
    #[serde(deserialize_with = "nullable")]
    labels: Labels,
    #[serde(deserialize_with = "nullable")]
    annotations: Labels,
    #[serde(deserialize_with = "nullable")]
    owner_references: Vec<RawOwner>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawOwner {
    api_version: String,
    kind: String,
    name: Box<str>,
    uid: Box<str>,
    controller: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawSpec {
    #[serde(alias = "jobTemplate")]
    template: Option<Box<Raw>>,
    replicas: Option<i32>,
    #[serde(deserialize_with = "nullable")]
    containers: Vec<RawContainer>,
    #[serde(deserialize_with = "nullable")]
    init_containers: Vec<RawContainer>,
    termination_grace_period_seconds: Option<i64>,
}

#[derive(Deserialize)]
struct RawContainer {
    name: Box<str>,
    #[serde(default, deserialize_with = "nullable")]
    ports: Vec<RawPort>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawPort {
    #[serde(default)]
    container_port: i32,
    protocol: Option<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawStatus {
    phase: String,
    container_statuses: Vec<RawContainerStatus>,
    init_container_statuses: Vec<RawContainerStatus>,
}

#[derive(Deserialize)]
struct RawContainerStatus {
    #[serde(default)]
    state: Json,
}

impl From<Raw> for Workload {
    fn from(mut raw: Raw) -> Self {
        let mut states =
            raw.status.container_statuses.iter().chain(&raw.status.init_container_statuses).map(|status| &status.state);
        let state = if raw.spec.replicas == Some(0) || ["Succeeded", "Failed"].contains(&&*raw.status.phase) {
            State::Idle
        } else if states
            .any(|state| state["terminated"]["reason"] == "Error" || state["waiting"]["reason"] == "CrashLoopBackOff")
        {
            State::Failing
        } else {
            State::Active
        };
        let (labels, references) =
            (std::mem::take(&mut raw.metadata.labels), std::mem::take(&mut raw.metadata.owner_references));
        let controller = references.iter().find(|owner| owner.controller == Some(true));
        let controller = controller.map(|owner| format!("{}/{}", owner.kind, owner.name).into());
        let owners = references.into_iter().filter_map(|RawOwner { api_version, kind, name, uid, .. }| {
            let group = api_version.split_once('/').map_or("", |(group, _)| group);
            Some(Owner { kind_index: kind_index(&kind).filter(|index| ALL[*index].group() == group)?, name, uid })
        });

        let child_labels =
            raw.spec.template.as_ref().map_or(Pairs::new([]), |template| Pairs::of(&template.metadata.labels));
        while let Some(template) = raw.spec.template.take() {
            raw = *template;
        }
        let stamps = raw
            .metadata
            .annotations
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix(stamp::PREFIX)?, &**value)));
        let containers = raw.spec.init_containers.into_iter().chain(raw.spec.containers);
        let (proxies, others): (Vec<_>, Vec<_>) =
            containers.partition(|container| container.name.starts_with(names::PREFIX));
        Self {
            labels: Pairs::of(&labels),
            child_labels,
            owners: owners.collect(),
            controller,
            pod_labels: Pairs::of(&raw.metadata.labels),
            stamps: Pairs::new(stamps),
            proxies: proxies.into_iter().map(|container| container.name).collect(),
            ports: others
                .iter()
                .flat_map(|container| container.ports.iter().map(move |port| (container, port)))
                .filter(|(_, port)| port.protocol.as_deref().is_none_or(|protocol| protocol == "TCP"))
                .map(|(container, port)| (port.container_port, container.name.clone()))
                .collect(),
            grace_seconds: raw.spec.termination_grace_period_seconds.unwrap_or(30),
            state,
        }
    }
}
