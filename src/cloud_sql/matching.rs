//! Which workloads an AuthProxyWorkload selects, and which AuthProxyWorkloads apply to a pod.

use std::collections::BTreeMap;

use troupe_actors::{Index, Key, Needs, Object, View};

use super::kinds::{Found, KINDS, POD, Term, WorkloadKind};
use super::spec::{AuthProxy, AuthProxyRef, LiveAuthProxy, WorkloadSelector};
use super::stamp;
use super::workload::{Owner, Pairs, Workload};
use crate::api::non_empty;

/// The limit on the owners and stamps that are followed for one pod. Owner references can form a cycle, or a wide tree.
const MAX_CANDIDATES: usize = 16;

/// Indexes an AuthProxyWorkload by its namespace, and by the name or the one label that every workload it selects must
/// have.
const BY_TERM: Index<Object<AuthProxy>> = Index::new("term", |proxy| {
    let WorkloadSelector { kind, name, selector } = &proxy.spec.workload_selector;
    let label = selector.as_ref().and_then(|selector| selector.first_label());
    let term = WorkloadKind::named(kind).map(|kind| match non_empty(name) {
        Some(name) => term(&proxy.key, kind, name),
        None => term(&proxy.key, kind, &label.map_or(String::new(), |(name, value)| format!("{name}={value}"))),
    });
    term.into_iter().chain([proxy.key.sibling("")]).collect()
});

fn term(beside: &Key, kind: &WorkloadKind, what: &str) -> Key {
    beside.sibling(&format!("{} {what}", kind.kind))
}

pub fn needs(needs: &mut Needs<'_>) {
    needs.watch::<AuthProxy>().index(&BY_TERM);
    KINDS.iter().for_each(|kind| (kind.needs)(needs));
}

/// Declares the uncached reads of [`for_new_pod`] and [`AuthProxyRef::awaits_workload`].
pub fn needs_live(needs: &mut Needs<'_>) {
    needs.watch::<LiveAuthProxy>();
    KINDS.iter().for_each(|kind| (kind.needs_live)(needs));
}

/// A pod, or one of its owners.
struct Candidate<'a> {
    kind: &'static WorkloadKind,
    name: &'a str,
    /// `None` for an owner that cannot be found, which no label selector then matches.
    labels: Option<&'a Pairs>,
}

impl WorkloadSelector {
    fn selects(&self, candidate: &Candidate<'_>) -> bool {
        let fits = match (non_empty(&self.name), &self.selector) {
            (None, None) => false,
            (name, selector) => {
                name.is_none_or(|name| name == candidate.name)
                    && selector.as_ref().is_none_or(|selector| {
                        candidate.labels.is_some_and(|labels| selector.matches_by(|name| labels.get(name)))
                    })
            }
        };
        fits && WorkloadKind::named(&self.kind) == Some(candidate.kind)
    }
}

impl<'a> AuthProxyRef<'a> {
    /// The workloads that this AuthProxyWorkload selects, in order of name.
    pub fn workloads(&self, view: &View<'a>) -> Vec<Found<'a>> {
        let workload_selector @ WorkloadSelector { kind, name, selector } = &self.spec.workload_selector;
        let Some(kind) = WorkloadKind::named(kind) else { return Vec::new() };
        let mut all = match non_empty(name) {
            Some(name) => Vec::from_iter((kind.get)(view, &self.key.sibling(name))),
            None => kind.find(
                view,
                self.key.namespace(),
                &Term::Labelled(selector.as_ref().and_then(|selector| selector.first_label())),
            ),
        };
        all.retain(|found| !found.meta.deleting && workload_selector.selects(&found.into()));
        all
    }

    /// Whether the selector names a workload that exists on the API server but is not in the cache yet.
    pub fn awaits_workload(&self, view: &View<'_>) -> bool {
        let WorkloadSelector { kind, name, .. } = &self.spec.workload_selector;
        let Some((kind, name)) = WorkloadKind::named(kind).zip(non_empty(name)) else { return false };
        let key = self.key.sibling(name);
        kind.takes_stamps() && (kind.get)(view, &key).is_none() && (kind.get_live)(view, &key).is_some()
    }

    /// This AuthProxyWorkload and the others that apply to the pods of `workload`, in order of name. With no workload,
    /// the others are those with an equal selector.
    pub fn sharing_pods(&self, workload: Option<&Found<'a>>, view: &View<'a>) -> Vec<AuthProxyRef<'a>> {
        let mut all = match workload {
            Some(found) => {
                let pod = (found.kind != POD).then_some(Candidate {
                    kind: POD,
                    name: "",
                    labels: Some(&found.workload.pod_labels),
                });
                let mut candidates = owner_chain(view, self.key, found.into(), &found.workload.owners, false);
                // The ReplicaSet or Job between a workload and its pods has the labels of the workload's template.
                let between = found.kind.child.filter(|child| *child != POD);
                candidates.extend(
                    between
                        .map(|kind| Candidate { kind, name: "", labels: Some(&found.workload.child_labels) })
                        .into_iter()
                        .chain(pod),
                );
                selecting(view, self.key, &candidates)
            }
            None => {
                let beside =
                    view.find(&BY_TERM, &self.key.sibling("")).map(|(key, proxy)| (key, AuthProxyRef::from(proxy)));
                beside.filter(|(_, other)| other.spec.workload_selector == self.spec.workload_selector).collect()
            }
        };
        all.insert(self.key, *self);
        all.into_values().filter(|proxy| !proxy.meta.deleting).collect()
    }
}

impl<'a> From<&Found<'a>> for Candidate<'a> {
    fn from(found: &Found<'a>) -> Self {
        Self { kind: found.kind, name: found.key.name(), labels: Some(&found.workload.labels) }
    }
}

/// The AuthProxyWorkloads that apply to a new pod, in order of name. Owners that are not cached, and AuthProxyWorkloads
/// of which the pod has a newer stamp than the cache, are read from the API server.
pub fn for_new_pod<'a>(view: &View<'a>, key: &'a Key, pod: &'a Workload) -> Vec<AuthProxyRef<'a>> {
    let ahead = pod.stamps().filter_map(|(name, value)| {
        let (key, stamp) = (key.sibling(name), stamp::read(value)?);
        let is_newer =
            view.get::<AuthProxy>(&key).map_or(!stamp.is_deletion, |cached| stamp.generation > cached.meta.generation);
        let live = is_newer.then(|| view.get::<LiveAuthProxy>(&key))?;
        Some((key, live.map(|live| AuthProxyRef { key: &live.key, meta: &live.meta, spec: &live.0.spec })))
    });
    let ahead: Vec<_> = ahead.take(MAX_CANDIDATES).collect();
    if ahead.iter().all(|(_, live)| live.is_none()) && view.count(&BY_TERM, &key.sibling("")) == 0 {
        return Vec::new();
    }
    let candidate = Candidate { kind: POD, name: key.name(), labels: Some(&pod.labels) };
    let candidates = owner_chain(view, key, candidate, &pod.owners, true);
    let mut all = selecting(view, key, &candidates);
    let is_selecting =
        |proxy: &AuthProxyRef<'_>| candidates.iter().any(|candidate| proxy.spec.workload_selector.selects(candidate));
    for (key, live) in ahead {
        all.remove(&key);
        all.extend(live.filter(is_selecting).map(|proxy| (proxy.key, proxy)));
    }
    all.into_values().filter(|proxy| !proxy.meta.deleting).collect()
}

fn owner_chain<'a>(
    view: &View<'a>,
    beside: &Key,
    first: Candidate<'a>,
    owners: &'a [Owner],
    may_read_live: bool,
) -> Vec<Candidate<'a>> {
    let (mut all, mut owners, mut next) = (vec![first], Vec::from_iter(owners), 0);
    while let Some(Owner { kind_index, name, uid }) = owners.get(next).copied().filter(|_| next < MAX_CANDIDATES) {
        let kind = &KINDS[*kind_index];
        let (key, is_it) = (beside.sibling(name), |found: &Found<'_>| found.meta.uid == *uid);
        let found = (kind.get)(view, &key)
            .filter(is_it)
            .or_else(|| may_read_live.then(|| (kind.get_live)(view, &key))?.filter(is_it));
        all.push(Candidate { kind, name, labels: found.map(|found| &found.workload.labels) });
        owners.extend(found.into_iter().flat_map(|found| &found.workload.owners));
        next += 1;
    }
    all
}

fn selecting<'a>(view: &View<'a>, beside: &Key, candidates: &[Candidate<'_>]) -> BTreeMap<&'a Key, AuthProxyRef<'a>> {
    let mut all = BTreeMap::new();
    for candidate in candidates {
        let labels = candidate.labels.into_iter().flat_map(Pairs::iter).map(|(name, value)| format!("{name}={value}"));
        for what in labels.chain([candidate.name.into(), String::new()]) {
            let filed = view.find(&BY_TERM, &term(beside, candidate.kind, &what));
            all.extend(
                filed
                    .filter(|(_, proxy)| proxy.spec.workload_selector.selects(candidate))
                    .map(|(key, proxy)| (key, proxy.into())),
            );
        }
    }
    all
}
