//! ApisixConsumer.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use troupe_actors::{Event, Key, Needs, Object, Plan, Reconciler, Resource, View};

use super::{credential, enabled, proxy_of, resolve, status};
use crate::api::consumer::ApisixConsumer;
use crate::api::core::Secret;
use crate::gateway::id_of;
use crate::gateway::ingress::Serving;
use crate::gateway::model::{Consumer, Enrolled};
use crate::gateway::proxy::{Inspected, Refusal};

pub struct Consumers;

impl Reconciler for Consumers {
    type Object = ApisixConsumer;
    const NAME: &str = "apisixconsumer";

    fn needs(&self, needs: &mut Needs<'_>) {
        Serving::needs(needs.watch::<Secret>().read::<Inspected>().read::<Refusal>().publish::<Enrolled>().status());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(source) = view.get::<ApisixConsumer>(key) else { return plan };
        let Some(plane) = proxy_of(view, source.spec.ingress_class_name.as_deref(), &mut plan) else { return plan };
        let plugins = match plugins(source, view, &mut plan) {
            Ok(plugins) => plugins,
            // Deleting its Secret is one way to shut a client out, so nothing is kept.
            Err(why) => {
                plan.status(status(Some(why), None));
                return plan;
            }
        };
        let id = id_of(ApisixConsumer::KIND, key);
        if view.fact::<Inspected>(plane).is_some() {
            plan.status(status(None, view.fact::<Refusal>(&id).map(|refusal| refusal.problem.clone())));
        }
        let (labels, created) = (source.metadata.labels.clone(), source.meta.created);
        let (kind, key, plane) = (ApisixConsumer::KIND, key.clone(), plane.clone());
        plan.publish(id.clone(), Enrolled(Arc::new(Consumer { id, plane, kind, key, created, labels, plugins })));
        plan
    }
}

fn plugins(
    source: &Object<ApisixConsumer>,
    view: &View<'_>,
    plan: &mut Plan,
) -> Result<BTreeMap<String, Value>, String> {
    if source.key.name().contains('.') {
        return Err("APISIX takes no dot in a consumer's name".into());
    }
    let mut plugins = BTreeMap::new();
    if let Some((first, others)) =
        source.spec.auth_parameter.as_ref().map(credential::given).unwrap_or_default().split_first()
    {
        for other in others {
            let message =
                format!("The credential for {} has no effect beside that for {}", other.plugin(), first.plugin());
            plan.event(Event::warning("UnsupportedField", message));
        }
        plugins.insert(first.plugin().into(), first.settings(view, &source.key)?);
    }
    let own = resolve(view, &source.key, enabled(source.spec.plugins.as_deref().unwrap_or_default()));
    plugins.extend(own.map_err(|problem| problem.message)?.settings);
    Ok(plugins)
}
