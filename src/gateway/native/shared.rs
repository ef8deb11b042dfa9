//! ApisixPluginConfig, whose plugins are copied into the routes that name it. What APISIX makes of them shows there.

use troupe_actors::{Key, View};

use super::{Native, Subject, Translated, plane_of_class};
use crate::api::apisix::plugins::ApisixPluginConfig;
use crate::api::non_empty;
use crate::gateway::data_plane::PlaneRef;
use crate::gateway::ingress::Serving;
use crate::gateway::model::Plugins;
use crate::gateway::{Problem, plugin};

pub fn named_plugins(view: &View<'_>, key: &Key) -> Result<Plugins, Problem> {
    let spec = &plugin::find::<ApisixPluginConfig>(view, key)?.spec;
    if let Some(class) = non_empty(&spec.ingress_class_name).filter(|class| Serving::of(view, Some(class)).is_none()) {
        let message = format!("ApisixPluginConfig {key} is for IngressClass {class}, which is not troupe's");
        return Err(Problem::new("PluginConfigNotFound", message));
    }
    plugin::resolve(view, key, plugin::enabled(&spec.plugins))
}

impl Native for ApisixPluginConfig {
    const NAME: &str = "apisixpluginconfig";

    fn plane(&self, _: &Key, view: &View<'_>) -> Option<Result<PlaneRef, Problem>> {
        plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(&self, subject: &Subject<'_>) -> Translated {
        let resolve = |()| plugin::resolve(subject.view, subject.key, plugin::enabled(&self.spec.plugins)).map(drop);
        subject.demand_apisix("Plugins").and_then(resolve).into()
    }
}
