//! Reads a managed proxy's live Deployment, and the PodDisruptionBudgets in its namespace.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value as Json;
use troupe_actors::{Cache, Index, Key, Kind, Needs, Object, Resource, View};

use super::proxy::{CLASS_LABEL, Proxy};
use crate::api::kinds::{BUDGET, DEPLOYMENT};
use crate::api::manifest::label_value;
use crate::api::selector::{Labels, Selector};
use crate::gateway::ir::MOUNT_PATH;
use crate::gateway::resolve::data_plane::EngineKind;
use crate::util::NAME;

/// The parts of a live Deployment that affect what troupe applies next. `managedFields` tells who set each of them.
#[derive(PartialEq, Deserialize)]
#[serde(from = "Json")]
pub struct Deployment {
    class: Option<String>,
    /// The engine of the container that has troupe's volume, whoever has set its image.
    engine: Option<EngineKind>,
    /// The replica count, if troupe is a field manager of `spec.replicas`.
    pub applied_replicas: Option<u64>,
    pub is_scaled_by_others: bool,
}

impl From<Json> for Deployment {
    fn from(live: Json) -> Self {
        let entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
        let manages_replicas = |entry: &Json| entry["fieldsV1"]["f:spec"].get("f:replicas").is_some();
        let applied_fields = entries
            .clone()
            .find(|entry| entry["manager"] == NAME)
            .map_or(&Json::Null, |entry| &entry["fieldsV1"]["f:spec"]);
        let containers = live["spec"]["template"]["spec"]["containers"].as_array().into_iter().flatten();
        let has_volume = |container: &&Json| {
            container["volumeMounts"].as_array().into_iter().flatten().any(|mount| mount["mountPath"] == MOUNT_PATH)
        };
        let engine = containers.filter(has_volume).find_map(|it| EngineKind::of_container(it["name"].as_str()?));
        Self {
            class: live["metadata"]["labels"][CLASS_LABEL].as_str().map(String::from),
            engine,
            applied_replicas: applied_fields.get("f:replicas").and(live["spec"]["replicas"].as_u64()),
            is_scaled_by_others: entries.into_iter().any(|entry| entry["manager"] != NAME && manages_replicas(entry)),
        }
    }
}

impl Resource for Deployment {
    const KIND: Kind = DEPLOYMENT;
    /// This is the selector with which the runtime watches applied objects, so the two share one watch.
    const CACHE: Cache = Cache::Labelled(Cow::Borrowed("app.kubernetes.io/managed-by=troupe"));
}

impl Deployment {
    /// Deployments are looked up through this index, so that a missing one causes no request to the API server.
    const BY_KEY: Index<Object<Self>> = Index::new("key", |deployment| vec![deployment.key.clone()]);

    pub fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Self>().index(&Self::BY_KEY);
    }

    pub fn at<'a>(view: &View<'a>, key: &Key) -> Option<&'a Self> {
        view.find(&Self::BY_KEY, key).next().map(|(_, deployment)| &**deployment)
    }

    /// Whether the Deployment was made for this GatewayClass. A Deployment without the class label matches any class.
    pub fn is_for_class(&self, class: &str) -> bool {
        self.class.as_ref().is_none_or(|label| *label == label_value(class))
    }

    pub fn engine(&self) -> Option<EngineKind> {
        self.engine
    }
}

#[derive(PartialEq, Deserialize)]
pub struct Budget {
    #[serde(default)]
    spec: BudgetSpec,
}

#[derive(Default, PartialEq, Deserialize)]
struct BudgetSpec {
    selector: Option<Selector>,
}

impl Resource for Budget {
    const KIND: Kind = BUDGET;
}

impl Budget {
    const BY_NAMESPACE: Index<Object<Self>> =
        Index::new("namespace", |budget| vec![Key::global(budget.key.namespace())]);

    pub fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Self>().index(&Self::BY_NAMESPACE);
    }

    /// Whether another PodDisruptionBudget than the one that troupe creates selects the proxy's pods.
    pub(super) fn another_selects(view: &View<'_>, proxy: &Proxy<'_>) -> bool {
        let labels: Labels = serde_json::from_value(proxy.metadata()["labels"].take()).unwrap_or_default();
        let mut others =
            view.find(&Self::BY_NAMESPACE, &Key::global(proxy.key.namespace())).filter(|(key, _)| **key != proxy.key);
        others.any(|(_, budget)| budget.spec.selector.as_ref().is_some_and(|selector| selector.matches(&labels)))
    }
}
