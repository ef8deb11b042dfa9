//! Copies the CSI driver's warning Events from a placeholder pod to the Ingress, Gateway or NginxIngressController that
//! asked for the certificate, where its user will look.

use std::collections::BTreeMap;

use serde::Deserialize;
use troupe_actors::{Cache, Derived, Event, Index, Key, Kind, Needs, Operator, Plan, Reconciler, Resource, View};

use crate::api::document::Metadata;
use crate::api::gateway::Gateway;
use crate::api::ingress::Ingress;
use crate::api::kinds;
use crate::app_routing::nginx::Nginx;
use crate::config::{AppRoutingSettings, Section};

/// The kinds that own SecretProviderClasses, each with the annotation that names the owner on a placeholder pod.
pub const OWNERS: [(&str, &str); 3] = [
    (Nginx::KIND.name(), "kubernetes.azure.com/nginx-ingress-controller-owner"),
    (Ingress::KIND.name(), "kubernetes.azure.com/ingress-owner"),
    (Gateway::KIND.name(), "kubernetes.azure.com/gateway-owner"),
];

/// The Events to copy. A field selector has no "or", so each reason needs its own watch.
const SELECTORS: [&str; 4] = [
    "involvedObject.kind=Pod,reason=FailedMount",
    "involvedObject.kind=Pod,reason=MountRotationFailed",
    "involvedObject.kind=Pod,reason=SecretRotationFailed",
    "involvedObject.kind=Pod,reason=FailedToCreateSecret",
];

pub fn install(operator: Operator) -> Operator {
    operator.reconciler(Mirror::<0>).reconciler(Mirror::<1>).reconciler(Mirror::<2>).reconciler(Mirror::<3>)
}

/// The index term of an owner. An NginxIngressController is cluster-scoped, and the other kinds share the namespace of
/// `beside`.
pub fn owner_term(beside: &Key, kind: &str, name: &str) -> Key {
    Key::new(if kind == Nginx::KIND.name() { "" } else { beside.namespace() }, &format!("{kind}/{name}"))
}

/// An Event about a placeholder pod. Published under that Event's key.
#[derive(PartialEq)]
pub struct MirroredEvent {
    owner: Key,
    reason: &'static str,
    message: Box<str>,
    count: u32,
}

impl Derived for MirroredEvent {}

impl MirroredEvent {
    const BY_OWNER: Index<Self> = Index::new("owner", |mirrored| vec![mirrored.owner.clone()]);

    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<Self>().index(&Self::BY_OWNER);
    }

    /// Emits the Events of `owner`'s placeholder pods on the reconciled object. Equal Events, such as those of
    /// successive pods, become one with the sum of their counts.
    pub fn emit(plan: &mut Plan, view: &View<'_>, kind: Kind, owner: &Key) {
        let mut counts = BTreeMap::new();
        for (_, mirrored) in view.find(&Self::BY_OWNER, &owner_term(owner, kind.name(), owner.name())) {
            *counts.entry((mirrored.reason, &mirrored.message)).or_default() += u64::from(mirrored.count);
        }
        for ((reason, message), count) in counts {
            plan.event(Event::warning(reason, message.to_string()).occurrence(count));
        }
    }
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodEvent<const R: usize> {
    involved_object: Involved,
    #[serde(default)]
    message: Box<str>,
    count: Option<u32>,
}

#[derive(PartialEq, Deserialize)]
struct Involved {
    #[serde(default)]
    name: Box<str>,
}

impl<const R: usize> Resource for PodEvent<R> {
    const KIND: Kind = kinds::EVENT;
    const CACHE: Cache = Cache::Selected(SELECTORS[R]);
}

#[derive(PartialEq, Deserialize)]
struct Pod {
    metadata: Metadata,
}

impl Resource for Pod {
    const KIND: Kind = kinds::POD;
    const CACHE: Cache = Cache::Unwatched;
}

struct Mirror<const R: usize>;

impl<const R: usize> Reconciler for Mirror<R> {
    type Object = PodEvent<R>;
    const NAME: &str = "keyvault-event";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<AppRoutingSettings>().watch::<Pod>().publish::<MirroredEvent>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, settings) = (Plan::new(), AppRoutingSettings::of(view));
        let is_about_a_vault = |event: &PodEvent<R>| {
            let marks = ["keyvault", "kv-gw-cert"];
            marks.iter().any(|mark| event.involved_object.name.starts_with(mark))
                && marks.iter().any(|mark| event.message.contains(mark))
        };
        let Some(event) =
            view.get::<PodEvent<R>>(key).filter(|event| !settings.disable_keyvault && is_about_a_vault(event))
        else {
            return plan;
        };
        let Some(pod) = view.get::<Pod>(&key.sibling(&event.involved_object.name)) else { return plan };
        // Only a pod in the module's namespace may name an NginxIngressController, the first of `OWNERS`. Elsewhere,
        // any tenant could forge the pod and the Event.
        let mut owners = OWNERS.iter().skip(usize::from(key.namespace() != &*settings.namespace));
        if let Some(owner) =
            owners.find_map(|(kind, annotation)| Some(owner_term(key, kind, pod.metadata.annotation(annotation)?)))
        {
            let reason = SELECTORS[R].rsplit('=').next().unwrap_or_default();
            plan.publish(
                key.clone(),
                MirroredEvent { owner, reason, message: event.message.clone(), count: event.count.unwrap_or(1) },
            );
        }
        plan
    }
}
