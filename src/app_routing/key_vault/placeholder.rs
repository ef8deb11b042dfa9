//! A pod for each class, which does nothing but mount it.

use serde_json::json;
use troupe_actors::{Derived, Event, Key, Needs, Plan, Reconciler, View};

use super::ProviderClass;
use super::mirror::{OWNERS, Unplaced};
use crate::app_routing::live::Deployment;
use crate::app_routing::manifest::{self, Manifest, NO_SIDECAR, merged};
use crate::app_routing::{kinds, subject};
use crate::config::AppRoutingSettings;

pub const FAILED: &str = "FailedUpdateOrCreatePlaceholderPodDeployment";

/// From the owner of a class, while it wants that.
#[derive(PartialEq)]
pub struct Mount {
    pub account: Option<Box<str>>,
}

impl Derived for Mount {}

impl Mount {
    /// Two owners can want one name.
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
            needs.read::<AppRoutingSettings>().read::<Mount>().own(kinds::DEPLOYMENT).publish::<Unplaced>(),
        );
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        // It goes with its class, and no sooner.
        plan.keep_owned();
        let Some((class, settings)) =
            subject::<ProviderClass>(key, view, &mut plan, |settings| !settings.disable_keyvault)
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

        // A selector cannot be changed, and early releases had others.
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
            "securityContext": merged(manifest::confined(65535), json!({"seccompProfile": {"type": "RuntimeDefault"}})),
        });
        let volume = json!({"driver": "secrets-store.csi.k8s.io", "readOnly": true, "volumeAttributes": {"secretProviderClass": key.name()}});
        let pod = manifest::placed(json!({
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
            plan.event(Event::warning(FAILED, why.clone()))
                .publish(key.clone(), Unplaced::new(key, &owner.kind, &owner.name, why));
        }
        plan
    }
}
