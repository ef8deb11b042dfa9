//! Reading and writing workloads of a kind that is only known at run time.

use serde::Deserialize;
use serde_json::Value as Json;
use troupe_actors::{Cache, Index, Key, Kind, Meta, Needs, Object, Plan, Resource, View};

use super::workload::{ALL, Workload, kind_index};

pub static KINDS: [WorkloadKind; 7] = [
    WorkloadKind::of::<0>(None),
    WorkloadKind::of::<1>(Some(POD)),
    WorkloadKind::of::<2>(Some(POD)),
    WorkloadKind::of::<3>(Some(REPLICA_SET)),
    WorkloadKind::of::<4>(Some(POD)),
    WorkloadKind::of::<5>(Some(POD)),
    WorkloadKind::of::<6>(Some(JOB)),
];
pub static POD: &WorkloadKind = &KINDS[0];
pub static REPLICA_SET: &WorkloadKind = &KINDS[1];
static JOB: &WorkloadKind = &KINDS[2];

/// A workload of the kind `ALL[K]`. With `LIVE`, it is read from the API server and not from the cache.
#[derive(PartialEq, Deserialize)]
struct Of<const K: usize, const LIVE: bool = false>(Workload);

impl<const K: usize, const LIVE: bool> Resource for Of<K, LIVE> {
    const KIND: Kind = ALL[K];
    const CACHE: Cache = if LIVE { Cache::Unwatched } else { Cache::All };
    const OPTIONAL: bool = LIVE;
}

impl<const K: usize> Of<K> {
    const BY_TERM: Index<Object<Self>> = Index::new("term", |object| {
        let labelled = object.0.labels.iter().map(|label| Term::Labelled(Some(label)));
        let owned = object.0.owners.iter().map(|owner| Term::OwnedBy(&owner.uid));
        labelled.chain([Term::Labelled(None)]).chain(owned).map(|term| term.key(object.key.namespace())).collect()
    });
}

/// An index term that finds workloads of one kind in one namespace.
pub enum Term<'a> {
    /// The workloads with this label, or all of them for `None`.
    Labelled(Option<(&'a str, &'a str)>),
    /// The workloads whose owner has this UID.
    OwnedBy(&'a str),
}

impl Term<'_> {
    fn key(&self, namespace: &str) -> Key {
        match self {
            Self::Labelled(None) => Key::new(namespace, ""),
            Self::Labelled(Some((name, value))) => Key::new(namespace, &format!("{name}={value}")),
            Self::OwnedBy(uid) => Key::new(namespace, uid),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub kind: &'static WorkloadKind,
    pub key: &'a Key,
    pub meta: &'a Meta,
    pub workload: &'a Workload,
}

fn found<const K: usize, const LIVE: bool>(object: &Object<Of<K, LIVE>>) -> Found<'_> {
    Found { kind: &KINDS[K], key: &object.key, meta: &object.meta, workload: &object.0 }
}

type Get = for<'a> fn(&View<'a>, &Key) -> Option<Found<'a>>;

pub struct WorkloadKind {
    pub kind: Kind,
    /// The kind that this kind's controller creates, such as ReplicaSet for Deployment.
    pub child: Option<&'static WorkloadKind>,
    /// Declares what `get` and `find` read.
    pub needs: fn(&mut Needs<'_>),
    pub needs_live: fn(&mut Needs<'_>),
    pub get: Get,
    pub get_live: Get,
    find: for<'a> fn(&View<'a>, &Key) -> Vec<Found<'a>>,
    /// Sends a merge patch, or deletes the workload for `None`.
    write: fn(&mut Plan, &View<'_>, &Key, Option<Json>),
}

impl PartialEq for WorkloadKind {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl WorkloadKind {
    const fn of<const K: usize>(child: Option<&'static Self>) -> Self {
        Self {
            kind: ALL[K],
            child,
            needs: |needs| _ = needs.watch::<Of<K>>().index(&Of::<K>::BY_TERM),
            needs_live: |needs| _ = needs.watch::<Of<K, true>>(),
            get: |view, key| view.get::<Of<K>>(key).map(found),
            get_live: |view, key| view.get::<Of<K, true>>(key).map(found),
            find: |view, term| view.find(&Of::<K>::BY_TERM, term).map(|(_, object)| found(object)).collect(),
            write: |plan, view, key, patch| match (view.get::<Of<K>>(key), patch) {
                (Some(object), Some(patch)) => _ = plan.patch(object, patch),
                (Some(object), None) => _ = plan.delete(object),
                (None, _) => {}
            },
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.get(kind_index(name)?)
    }

    /// Whether a stamp in the pod template rolls this kind. A Job's template is immutable, and a CronJob's next Job
    /// gets the current proxy anyway.
    pub fn takes_stamps(&self) -> bool {
        self.kind.group() == "apps"
    }

    pub fn find<'a>(&self, view: &View<'a>, namespace: &str, term: &Term<'_>) -> Vec<Found<'a>> {
        (self.find)(view, &term.key(namespace))
    }
}

impl<'a> Found<'a> {
    pub fn patch(&self, plan: &mut Plan, view: &View<'_>, patch: Json) {
        (self.kind.write)(plan, view, self.key, Some(patch));
    }

    pub fn delete(&self, plan: &mut Plan, view: &View<'_>) {
        (self.kind.write)(plan, view, self.key, None);
    }

    pub fn pods(&self, view: &View<'a>) -> Vec<Found<'a>> {
        let Some(child) = self.kind.child else { return vec![*self] };
        let children = child.find(view, self.key.namespace(), &Term::OwnedBy(&self.meta.uid));
        children.iter().flat_map(|child| child.pods(view)).collect()
    }
}

impl std::fmt::Display for Found<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.kind, self.key.name())
    }
}
