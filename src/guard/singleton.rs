//! Reconcilers for all OperatorConfigs in the cluster. One marks those that troupe ignores, and one migrates their
//! storage version.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::json;
use troupe_actors::{Condition, Event, Key, Kind, Needs, Object, Plan, Reconciler, Resource, Status, View};

use crate::api::document::{Crd, Metadata};
use crate::api::nullable;
use crate::config::{self, OperatorConfig};
use crate::module::Installation;
use crate::operator_config;

/// The annotation that forces an object to be stored again. Its value is the CRD's generation.
const REWRITTEN: &str = "troupe.dev/rewritten";

#[derive(PartialEq, Deserialize)]
pub struct AnyConfig {
    metadata: Metadata,
    #[serde(default, deserialize_with = "nullable")]
    status: Conditions,
}

#[derive(Default, PartialEq, Deserialize)]
struct Conditions {
    #[serde(default)]
    conditions: Vec<ConditionType>,
}

#[derive(PartialEq, Deserialize)]
struct ConditionType {
    r#type: String,
}

impl Resource for AnyConfig {
    const KIND: Kind = OperatorConfig::KIND;
    // Readiness does not wait for this list. Listing can need the conversion webhook, which only a ready leader can
    // repair.
    const AWAITED: bool = false;
}

/// Reports on each OperatorConfig other than the singleton that it has no effect. Such an object predates the policy,
/// and can still be edited and deleted.
pub struct IgnoredConfigs(pub Rc<Installation>);

impl Reconciler for IgnoredConfigs {
    type Object = AnyConfig;
    const NAME: &str = "guard-strays";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((config, message)) = view.get::<AnyConfig>(key).zip(operator_config::ignored_because(key, &self.0))
        else {
            return plan;
        };
        // An OperatorConfig that has a module's condition is another installation's singleton, and is left alone.
        if config.status.conditions.iter().all(|condition| condition.r#type == "Accepted") {
            plan.event(Event::warning("Ignored", message.clone()));
            plan.status(Status::new().condition(Condition::no("Accepted", "Ignored", message)));
        }
        plan
    }
}

/// Rewrites the objects that were stored in another version, and then removes that version from the CRD's
/// `status.storedVersions`.
pub struct StorageMigration;

impl Reconciler for StorageMigration {
    type Object = Crd;
    const NAME: &str = "guard-storage";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.at_start(Key::global(config::CRD)).watch::<AnyConfig>().status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(crd) = view.get::<Crd>(key) else { return plan };
        let Some(storage) = crd.spec.versions.iter().find(|version| version.storage) else { return plan };
        if crd.status.stored_versions.iter().all(|version| *version == storage.name) {
            return plan;
        }

        let generation = crd.meta.generation.to_string();
        let mut configs = view.all::<Object<AnyConfig>>();
        configs.retain(|(_, config)| config.metadata.annotation(REWRITTEN) != Some(&generation));
        for (_, config) in &configs {
            plan.patch(config, json!({"metadata": {"annotations": {REWRITTEN: generation}}}));
        }
        if configs.is_empty() {
            plan.status(Status::new().field("storedVersions", [&storage.name]));
        }
        plan
    }
}
