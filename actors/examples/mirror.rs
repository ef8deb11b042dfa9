//! Copies each ConfigMap that is labelled `example.com/mirror` to the name in that label, and keeps the copy in sync.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use troupe_actors::{Cache, Event, Key, Kind, Needs, Operator, Plan, Reconciler, Resource, Settings, View};
use troupe_observability::{Options, Telemetry};

const LABEL: &str = "example.com/mirror";

/// Only these fields are cached, and only a change to them causes a run.
#[derive(Deserialize, PartialEq)]
pub(crate) struct Original {
    metadata: Metadata,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

#[derive(Deserialize, PartialEq)]
struct Metadata {
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

impl Resource for Original {
    const KIND: Kind = Kind::namespaced("v1", "ConfigMap", "configmaps");
    const CACHE: Cache = Cache::Labelled(std::borrow::Cow::Borrowed(LABEL));
}

pub(crate) struct Mirror;

impl Reconciler for Mirror {
    type Object = Original;
    const NAME: &str = "mirror";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.own(Original::KIND);
    }

    // This never deletes a copy: the runtime prunes an owned object that the plan leaves out.
    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(original) = view.get::<Original>(key)
            && let Some(name) = original.metadata.labels.get(LABEL)
        {
            let metadata = json!({"namespace": key.namespace(), "name": name});
            plan.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": original.data}));
            plan.event(Event::normal("Mirrored", format!("Kept in step with {name}")));
        }
        plan
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let settings = Settings::default();
    let _telemetry = Telemetry::start(&Options::new("mirror", "1"), &settings.health)?;
    Ok(Operator::new("mirror").reconciler(Mirror).run(settings)?)
}
