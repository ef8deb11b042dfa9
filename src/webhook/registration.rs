//! Keeps the installation's ValidatingWebhookConfiguration and MutatingWebhookConfiguration up to date.

use std::marker::PhantomData;
use std::rc::Rc;

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Needs, Operator, Plan, Reconciler, Resource, View};

use super::problems::report;
use super::{Address, CaBundle, CaBundleSource, Endpoint};
use crate::api::Problem;
use crate::api::document::{ClusterRole, Document, Metadata, MutatingWebhooks, Webhooks, read};
use crate::module::admission::{Admission, Webhook};
use crate::module::ensure::{self, Desired};
use crate::module::rbac::{Permission, WATCH, WATCH_AND_PATCH};
use crate::module::{Installation, ModuleProblems};

/// Without this, AKS keeps adding selectors of its own to every webhook.
const AKS_OPT_OUT: &str = "admissions.enforcer/disabled";

pub trait Configuration: Document {
    const MUTATES: bool;
    const RECONCILER: &str;
    /// The `part` to pass to [`ensure::gc_owner`].
    const PART: &str;
}

impl Configuration for Webhooks {
    const MUTATES: bool = false;
    const RECONCILER: &str = "webhook-configuration";
    const PART: &str = "validating";
}

impl Configuration for MutatingWebhooks {
    const MUTATES: bool = true;
    const RECONCILER: &str = "mutating-webhook-configuration";
    const PART: &str = "mutating";
}

struct Registration<C> {
    installation: Rc<Installation>,
    webhooks: Vec<Webhook>,
    configuration: PhantomData<C>,
}

/// Adds the reconciler of the configuration `C`, unless that would have no webhooks.
pub fn install<C: Configuration>(
    operator: Operator,
    installation: &Rc<Installation>,
    webhooks: &[Webhook],
) -> Operator {
    if admissions::<C>(webhooks).next().is_none() {
        return operator;
    }
    operator.reconciler(Registration::<C> {
        installation: installation.clone(),
        webhooks: webhooks.into(),
        configuration: PhantomData,
    })
}

pub fn permissions<C: Configuration>(installation: &Installation) -> [Permission; 3] {
    [
        Permission::everywhere(ClusterRole::KIND, WATCH).named(installation.gc_owner_role(C::PART).name()),
        Permission::everywhere(C::KIND, &["create"]),
        Permission::everywhere(C::KIND, WATCH_AND_PATCH).named(installation.id()),
    ]
}

fn admissions<C: Configuration>(webhooks: &[Webhook]) -> impl Iterator<Item = &Admission> {
    webhooks.iter().filter_map(|webhook| match webhook {
        Webhook::Admission(admission) if admission.mutates == C::MUTATES => Some(admission),
        _ => None,
    })
}

/// The configuration's `webhooks`, with the API server's defaults, and with no `caBundle`.
pub fn entries<C: Configuration>(webhooks: &[Webhook], address: &Address) -> Vec<Json> {
    let entry = |Admission { kind, paths, operations, overrides, .. }: &Admission| {
        let mut entry = json!({
            "name": format!("{}.{}", kind.plural(), kind.group()),
            "clientConfig": address.client_config(paths.first()?, None),
            "rules": [{
                "apiGroups": [kind.group()],
                "apiVersions": ["*"],
                "resources": [kind.plural()],
                "operations": operations,
                "scope": "*",
            }],
            // Writes must not be blocked while troupe is down. An invalid object that gets in is rejected in its
            // status.
            "failurePolicy": "Ignore",
            "timeoutSeconds": 5,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "matchPolicy": "Equivalent",
            "namespaceSelector": {},
            "objectSelector": {},
        });
        if C::MUTATES {
            entry["reinvocationPolicy"] = "Never".into();
        }
        json_patch::merge(&mut entry, overrides);
        Some(entry)
    };
    admissions::<C>(webhooks).filter_map(entry).collect()
}

impl<C: Configuration> Reconciler for Registration<C> {
    type Object = C;
    const NAME: &str = C::RECONCILER;

    fn needs(&self, needs: &mut Needs<'_>) {
        CaBundleSource::needs(needs);
        ensure::needs_gc_owner(needs);
        needs.at_start(Key::global(&self.installation.id())).publish::<CaBundle>().publish::<ModuleProblems>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let problem = Endpoint::of(view).and_then(|endpoint| self.register(key, endpoint, view, &mut plan).err());
        report(&mut plan, view, Self::NAME, problem);
        plan
    }
}

impl<C: Configuration> Registration<C> {
    fn register(&self, key: &Key, endpoint: &Endpoint, view: &View<'_>, plan: &mut Plan) -> Result<(), Problem> {
        let live = read::<C>(view, key)?;
        let Some(source) = CaBundleSource::for_troupe(view, endpoint)? else { return Ok(()) };
        let live_entries = || live.and_then(|live| live.body().as_array()).into_iter().flatten();
        let blank = Metadata::default();
        let mut update = source.update_for(live.map_or(&blank, |live| live.metadata()));
        update.annotations.insert(AKS_OPT_OUT.into(), "true".into());

        let mut entries = match live {
            // During an upgrade the chart is newer than the leader, which must not undo the chart's entries.
            Some(live) if is_from_a_later_release(live.metadata()) => live_entries().cloned().collect(),
            _ => entries::<C>(&self.webhooks, &endpoint.address),
        };
        for entry in &mut entries {
            let live_bundle = live_entries().find(|live| live["name"] == entry["name"]).and_then(bundle_of);
            if let Some(bundle) = update.bundle.as_deref().or(live_bundle) {
                entry["clientConfig"]["caBundle"] = bundle.into();
            }
        }
        let mut desired = Desired { annotations: update.annotations, body: entries.into(), ..Desired::default() };
        if live.is_none() {
            // Only a configuration that troupe creates gets labels and an owner. The chart's has its own, and Helm
            // deletes it.
            (desired.labels, desired.owner) =
                (ensure::labels("webhooks"), ensure::gc_owner(view, &self.installation, C::PART));
        }
        ensure::object(plan, key, live, desired);

        let holder = format!("{} {key}", C::KIND);
        let ca_bundle = CaBundle::new(live_entries().next().and_then(bundle_of));
        let problem = update.bundle.is_none().then(|| ca_bundle.check(view, &holder, Some(endpoint))).flatten();
        plan.publish(Key::global(&holder), ca_bundle);
        problem.map_or(Ok(()), Err)
    }
}

fn bundle_of(entry: &Json) -> Option<&str> {
    entry["clientConfig"]["caBundle"].as_str()
}

fn is_from_a_later_release(object: &Metadata) -> bool {
    let numbers = |version: &str| version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
    object.labels.get(ensure::VERSION).is_some_and(|version| numbers(version) > numbers(crate::util::VERSION))
}
