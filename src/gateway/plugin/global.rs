//! ApisixGlobalRule.

use std::sync::Arc;

use troupe_actors::{Key, Needs, Plan, Reconciler, Resource, View};

use super::{enabled, proxy_of, status};
use crate::api::core::Secret;
use crate::api::plugins::ApisixGlobalRule;
use crate::gateway::id_of;
use crate::gateway::ingress::Serving;
use crate::gateway::model::{Contributed, GlobalRule};
use crate::gateway::proxy::{Inspected, Refusal};

pub struct GlobalRules;

impl Reconciler for GlobalRules {
    type Object = ApisixGlobalRule;
    const NAME: &str = "apisixglobalrule";

    fn needs(&self, needs: &mut Needs<'_>) {
        Serving::needs(needs.watch::<Secret>().read::<Inspected>().read::<Refusal>().publish::<Contributed>().status());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(source) = view.get::<ApisixGlobalRule>(key) else { return plan };
        let Some(plane) = proxy_of(view, source.spec.ingress_class_name.as_deref(), &mut plan) else { return plan };

        let id = id_of(ApisixGlobalRule::KIND, key);
        let (plugins, created) = (Default::default(), source.meta.created);
        let mut rule = GlobalRule { id: id.clone(), plane: plane.clone(), created, plugins, holds_secrets: false };
        let mut problems = Vec::new();
        for entry in enabled(&source.spec.plugins) {
            let settings = entry.settings(view, key).map_err(|problem| problems.push(problem.message));
            rule.plugins.insert(entry.name.into(), settings.ok());
            rule.holds_secrets |= entry.secret.is_some();
        }
        plan.publish(id.clone(), Contributed(Arc::new(rule)));

        let invalid = (!problems.is_empty()).then(|| problems.join("; "));
        if invalid.is_some() || view.fact::<Inspected>(plane).is_some() {
            plan.status(status(invalid, view.fact::<Refusal>(&id).map(|refusal| refusal.problem.clone())));
        }
        plan
    }
}
