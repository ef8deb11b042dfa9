//! Validates ApisixPluginConfigs. Their plugins are copied into the routes that name them, so if APISIX rejects a
//! plugin, the route's status reports it.

use troupe_actors::{Key, View};

use super::kind::{ApisixKind, Translated, TranslationContext, data_plane_of_class};
use crate::api::Problem;
use crate::api::apisix::plugins::ApisixPluginConfig;
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::plugin;

impl ApisixKind for ApisixPluginConfig {
    const NAME: &str = "apisixpluginconfig";

    fn data_plane(&self, _: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
        data_plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(&self, context: &TranslationContext<'_>) -> Translated {
        let resolve = |()| plugin::resolve(context.view, context.key, plugin::enabled(&self.spec.plugins)).map(drop);
        context.require_extensions("Plugins").and_then(resolve).into()
    }
}
