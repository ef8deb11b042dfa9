//! A placeholder pod for each SecretProviderClass. It only mounts the class, so that the CSI driver keeps the Secret
//! current.

use std::marker::PhantomData;

use serde_json::json;
use troupe_actors::{Derived, Event, Index, Key, Needs, Plan, Reconciler, Resource, View};

use super::mirror::{OWNERS, owner_term};
use super::provider_class::ProviderClass;
use crate::api::Reason;
use crate::app_routing::active::active_object;
use crate::app_routing::kinds;
use crate::app_routing::live::Deployment;
use crate::app_routing::manifest::{self, Manifest, NO_SIDECAR};
use crate::config::AppRoutingSettings;
use crate::util::json::merged;

const FAILED: Reason = Reason::FailedUpdateOrCreatePlaceholderPodDeployment;

/// Asks for a placeholder pod. The owner of a SecretProviderClass publishes it for as long as it wants the certificate.
#[derive(PartialEq)]
pub struct Mount {
    pub account: Option<Box<str>>,
}

impl Derived for Mount {}

impl Mount {
    /// The key includes the owner, because two owners can ask for a SecretProviderClass of the same name.
    pub fn key(class: &Key, kind: &str, owner: &str) -> Key {
        class.sibling(&format!("{}/{kind}/{owner}", class.name()))
    }
}

pub struct Placeholders;

impl Reconciler for Placeholders {
    type Object = ProviderClass;
    const NAME: &str = "keyvault-placeholder";

    fn needs(&self, needs: &mut Needs<'_>) {
        Deployment::needs(
            needs.read::<AppRoutingSettings>().read::<Mount>().own(kinds::DEPLOYMENT).publish::<PlaceholderError>(),
        );
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        // The Deployment is never pruned. It is garbage-collected with its SecretProviderClass.
        plan.keep_owned();
        let Some((class, settings)) =
            active_object::<ProviderClass>(key, view, &mut plan, |settings| !settings.disable_keyvault)
        else {
            return plan;
        };
        let Some(owner) = class.metadata.controller() else { return plan };
        let annotation = OWNERS.iter().find(|(kind, _)| *kind == &*owner.kind).map(|(_, annotation)| *annotation);
        let (Some(annotation), Some(Mount { account })) =
            (annotation, view.derived(&Mount::key(key, &owner.kind, &owner.name)))
        else {
            return plan;
        };

        // A Deployment's selector is immutable, and early releases of aks-app-routing-operator used another.
        let selector = Deployment::at(view, key)
            .map_or(json!({"app": manifest::label_value(key.name())}), |live| json!(live.selector()));
        let annotations = json!({
            "kubernetes.azure.com/observed-generation": class.meta.generation.to_string(),
            "kubernetes.azure.com/purpose": "hold CSI mount to enable keyvault-to-k8s secret mirroring",
            annotation: owner.name,
            NO_SIDECAR.0: NO_SIDECAR.1,
        });
        let container = json!({
            "name": "placeholder",
            "image": manifest::image(&settings.registry, "oss/kubernetes/pause:3.10"),
            "volumeMounts": [{"name": "secrets", "mountPath": "/mnt/secrets", "readOnly": true}],
            "resources": {"limits": {"cpu": "20m", "memory": "24Mi"}},
            "securityContext": merged(manifest::restricted_security_context(65535), json!({"seccompProfile": {"type": "RuntimeDefault"}})),
        });
        let volume = json!({"driver": "secrets-store.csi.k8s.io", "readOnly": true, "volumeAttributes": {"secretProviderClass": key.name()}});
        let pod = manifest::with_node_placement(json!({
            "automountServiceAccountToken": account.is_some(), "serviceAccountName": account,
            "containers": [container], "volumes": [{"name": "secrets", "csi": volume}],
        }));
        let template = json!({"metadata": {"labels": manifest::managed(selector.clone()), "annotations": annotations}, "spec": pod});
        let spec = json!({"replicas": 1, "revisionHistoryLimit": 2, "selector": {"matchLabels": selector}, "template": template});
        let deployment = Manifest::new(kinds::DEPLOYMENT, key.clone(), &json!({}), json!({"spec": spec}));

        let obstacle = deployment.obstacle(view);
        if obstacle.is_none() {
            plan.apply(deployment.json);
        }
        if let Some(why) = obstacle.or_else(|| view.lasting_failure().map(ToString::to_string)) {
            plan.event(Event::warning(FAILED.as_str(), why.clone()))
                .publish(key.clone(), PlaceholderError::new(key, &owner.kind, &owner.name, why));
        }
        plan
    }
}

/// Why a SecretProviderClass has no placeholder pod.
#[derive(PartialEq)]
pub struct PlaceholderError {
    owner: Key,
    why: String,
}

impl Derived for PlaceholderError {}

impl PlaceholderError {
    const BY_OWNER: Index<Self> = Index::new("owner", |error| vec![error.owner.clone()]);

    pub fn new(class: &Key, kind: &str, owner: &str, why: String) -> Self {
        Self { owner: owner_term(class, kind, owner), why }
    }
}

/// Emits each [`PlaceholderError`] as an Event on the owner. The owner's main reconciler cannot, because the
/// placeholder's reconciler depends on it.
pub struct EventReporter<R>(pub PhantomData<R>);

impl<R: Resource> Reconciler for EventReporter<R> {
    type Object = R;
    const NAME: &str = "keyvault-unplaced";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<PlaceholderError>().index(&PlaceholderError::BY_OWNER);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        for (_, error) in view.find(&PlaceholderError::BY_OWNER, &owner_term(key, R::KIND.name(), key.name())) {
            plan.event(Event::warning(FAILED.as_str(), error.why.clone()));
        }
        plan
    }
}
