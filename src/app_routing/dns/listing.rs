//! The ClusterRole that lets a namespaced ExternalDNS list namespaces. It is cluster-scoped, so its name can collide
//! with that of an ExternalDNS in another namespace, and it can have no owner reference to delete it.

use serde::Deserialize;
use troupe_actors::{Cache, Derived, Index, Key, Kind, Needs, Object, Plan, Reconciler, Resource, View};

use crate::app_routing::kinds;
use crate::app_routing::live::{MANAGED_OBJECTS, Owners};
use crate::app_routing::manifest::Manifest;

const SUFFIX: &str = "-external-dns-list-ns";

#[derive(PartialEq, Deserialize)]
struct Binding {
    metadata: Owners,
    #[serde(default)]
    subjects: Vec<Subject>,
}

#[derive(PartialEq, Deserialize)]
struct Subject {
    #[serde(default)]
    namespace: String,
}

impl Resource for Binding {
    const KIND: Kind = kinds::CLUSTER_BINDING;
    const CACHE: Cache = MANAGED_OBJECTS;
}

const BY_NAME: Index<Object<Binding>> = Index::new("name", |binding| vec![binding.key.clone()]);

fn binding<'a>(view: &View<'a>, name: &str) -> Option<&'a Binding> {
    view.find(&BY_NAME, &Key::global(name)).next().map(|(_, binding)| &**binding)
}

pub fn needs(needs: &mut Needs<'_>) {
    needs.watch::<Binding>().index(&BY_NAME).publish::<InUse>();
}

pub fn plain(instance: &Key) -> String {
    format!("{}-list-ns", instance.name())
}

/// Chooses the ClusterRole's name: the one that aks-app-routing-operator uses, or if that is taken, one that includes
/// the namespace.
pub fn choose(instance: &Key, view: &View<'_>) -> String {
    let (plain, qualified) = (plain(instance), format!("{}.{}", plain(instance), instance.namespace()));
    let is_free = binding(view, &plain).is_none_or(|binding| {
        binding.metadata.controller().is_none()
            && binding.subjects.iter().all(|subject| subject.namespace == instance.namespace())
    });
    if is_free && binding(view, &qualified).is_none() { plain } else { qualified }
}

/// The ClusterRole that an ExternalDNS uses. Published under the ExternalDNS's key.
#[derive(PartialEq)]
pub enum InUse {
    Role(Key),
    /// The ExternalDNS is invalid, so its role is not known, and every role that is bound in its namespace is kept.
    Unknown(Key),
}

impl Derived for InUse {}

const BY_TERM: Index<InUse> = Index::new("term", |(InUse::Role(term) | InUse::Unknown(term))| vec![term.clone()]);

/// Publishes [`InUse`] for the ExternalDNS at `key`. `manifests` is `None` while that is invalid.
pub fn publish_in_use(key: &Key, manifests: Option<&[Manifest]>, plan: &mut Plan) {
    let in_use = match manifests {
        Some(all) => {
            all.iter().find(|manifest| manifest.kind == kinds::CLUSTER_ROLE).map(|role| InUse::Role(role.key.clone()))
        }
        None => Some(InUse::Unknown(key.sibling(""))),
    };
    in_use.into_iter().for_each(|in_use| _ = plan.publish(key.clone(), in_use));
}

#[derive(PartialEq, Deserialize)]
pub struct Role {}

impl Resource for Role {
    const KIND: Kind = kinds::CLUSTER_ROLE;
    const CACHE: Cache = MANAGED_OBJECTS;
}

pub struct RoleGc;

impl Reconciler for RoleGc {
    type Object = Role;
    const NAME: &str = "externaldns-leftover";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .read::<InUse>()
            .index(&BY_TERM)
            .watch::<Binding>()
            .index(&BY_NAME)
            .own(kinds::CLUSTER_ROLE)
            .own(kinds::CLUSTER_BINDING);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if key.name().contains(SUFFIX) {
            let namespaces = binding(view, key.name()).into_iter().flat_map(|binding| &binding.subjects);
            let mut terms = namespaces.map(|subject| Key::new(&subject.namespace, "")).chain([key.clone()]);
            if terms.all(|term| view.count(&BY_TERM, &term) == 0) {
                plan.discard(kinds::CLUSTER_BINDING, key.clone()).discard(kinds::CLUSTER_ROLE, key.clone());
            }
        }
        plan
    }
}
