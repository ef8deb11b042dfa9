//! ApisixPluginConfig, whose plugins are copied into the routes that name it.

use troupe_actors::{Key, Needs, Plan, Reconciler, View};

use super::{enabled, find, on_apisix, resolve, status};
use crate::api::plugins::ApisixPluginConfig;
use crate::gateway::Problem;
use crate::gateway::ingress::Serving;
use crate::gateway::model::Plugins;

pub fn named_by_annotation(view: &View<'_>, key: &Key) -> Result<Plugins, Problem> {
    let spec = &find::<ApisixPluginConfig>(view, key)?.spec;
    let class = spec.ingress_class_name.as_deref().filter(|class| !class.is_empty());
    if let Some(class) = class.filter(|class| Serving::of(view, Some(class)).is_none()) {
        let message = format!("ApisixPluginConfig {key} is for IngressClass {class}, which is not troupe's");
        return Err(Problem::new("InvalidPlugin", message));
    }
    resolve(view, key, enabled(&spec.plugins))
}

/// Writes only their statuses. What APISIX makes of the plugins shows on those routes.
pub struct SharedConfigs;

impl Reconciler for SharedConfigs {
    type Object = ApisixPluginConfig;
    const NAME: &str = "apisixpluginconfig";

    fn needs(&self, needs: &mut Needs<'_>) {
        super::needs(needs);
        Serving::needs(needs.status());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(config) = view.get::<ApisixPluginConfig>(key) else { return plan };
        if let Some(Serving(plane)) = Serving::of(view, config.spec.ingress_class_name.as_deref()) {
            let unfit = plane.as_ref().ok().and_then(|plane| on_apisix(plane).err());
            let invalid = unfit.or_else(|| resolve(view, key, enabled(&config.spec.plugins)).err());
            plan.status(status(invalid.map(|problem| problem.message), None));
        }
        plan
    }
}
