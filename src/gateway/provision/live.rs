//! What is read back from a proxy's Deployment, and from the disruption budgets beside it.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value as Json;
use troupe_actors::{Cache, Index, Key, Kind, Needs, Object, Resource, View};

use super::proxy::{CLASS_LABEL, Proxy};
use crate::api::kinds::{BUDGET, DEPLOYMENT};
use crate::api::manifest::label_value;
use crate::api::selector::{Labels, Selector};
use crate::util::NAME;

#[derive(PartialEq, Deserialize)]
#[serde(from = "Json")]
pub struct Deployment {
    class: Option<String>,
    /// The container's name and image, unless somebody else has set that image.
    applied_image: Option<(String, String)>,
    /// Unless somebody else has scaled it.
    pub applied_replicas: Option<u64>,
    pub is_scaled_by_others: bool,
}

impl From<Json> for Deployment {
    fn from(live: Json) -> Self {
        let entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
        let scales = |entry: &Json| entry["fieldsV1"]["f:spec"].get("f:replicas").is_some();
        let ours = entries
            .clone()
            .find(|entry| entry["manager"] == NAME)
            .map_or(&Json::Null, |entry| &entry["fieldsV1"]["f:spec"]);
        let containers = live["spec"]["template"]["spec"]["containers"].as_array().into_iter().flatten();
        let mut images = containers.filter_map(|container| {
            let (name, image) = container["name"].as_str().zip(container["image"].as_str())?;
            let fields = &ours["f:template"]["f:spec"]["f:containers"][format!(r#"k:{{"name":"{name}"}}"#)];
            fields.get("f:image").map(|_| (name.into(), image.into()))
        });
        Self {
            class: live["metadata"]["labels"][CLASS_LABEL].as_str().map(String::from),
            applied_image: images.next(),
            applied_replicas: ours.get("f:replicas").and(live["spec"]["replicas"].as_u64()),
            is_scaled_by_others: entries.into_iter().any(|entry| entry["manager"] != NAME && scales(entry)),
        }
    }
}

impl Resource for Deployment {
    const KIND: Kind = DEPLOYMENT;
    /// The runtime's own selector, so that this shares the watch of what is applied.
    const CACHE: Cache = Cache::Labelled(Cow::Borrowed("app.kubernetes.io/managed-by=troupe"));
}

impl Deployment {
    /// So that one which is absent is not asked for.
    const BY_KEY: Index<Object<Self>> = Index::new("key", |deployment| vec![deployment.key.clone()]);

    pub fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Self>().index(&Self::BY_KEY);
    }

    pub fn at<'a>(view: &View<'a>, key: &Key) -> Option<&'a Self> {
        view.find(&Self::BY_KEY, key).next().map(|(_, deployment)| &**deployment)
    }

    pub fn is_for(&self, class: &str) -> bool {
        self.class.as_ref().is_none_or(|own| *own == label_value(class))
    }

    pub fn image_of(&self, container: &str) -> Option<&str> {
        self.applied_image.as_ref().filter(|(name, _)| name == container).map(|(_, image)| &**image)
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

    /// Whether a budget under another name than the proxy's own selects its pods.
    pub(super) fn covers(view: &View<'_>, proxy: &Proxy<'_>) -> bool {
        let labels: Labels = serde_json::from_value(proxy.metadata()["labels"].take()).unwrap_or_default();
        let mut others =
            view.find(&Self::BY_NAMESPACE, &Key::global(proxy.key.namespace())).filter(|(key, _)| **key != proxy.key);
        others.any(|(_, budget)| budget.spec.selector.as_ref().is_some_and(|selector| selector.matches(&labels)))
    }
}
