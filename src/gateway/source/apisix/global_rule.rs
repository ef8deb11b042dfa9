//! Translates ApisixGlobalRules, whose plugins run for every request of a data plane.

use troupe_actors::{Key, Resource, View};

use super::kind::{ApisixKind, IrValue, Translated, TranslationContext, data_plane_of_class};
use crate::api::Problem;
use crate::api::apisix::plugins::ApisixGlobalRule;
use crate::gateway::ir::{GlobalRule, id_of};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::plugin;

impl ApisixKind for ApisixGlobalRule {
    const NAME: &str = "apisixglobalrule";

    fn data_plane(&self, _: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
        data_plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(
        &self,
        context @ TranslationContext { key, meta, view, data_plane }: &TranslationContext<'_>,
    ) -> Translated {
        // The rule is published even if the engine has no plugins, so that routes fail closed if it holds access
        // control.
        let mut problems = Vec::from_iter(context.require_extensions("Plugins").err());
        let (id, plugins) = (id_of(Self::KIND, key), Default::default());
        let mut rule =
            GlobalRule { data_plane: data_plane.key.clone(), id, created: meta.created, plugins, holds_secrets: false };
        for entry in plugin::enabled(&self.spec.plugins) {
            let settings = entry.settings(view, key).map_err(|problem| problems.push(problem));
            rule.plugins.insert(entry.name.into(), settings.ok());
            rule.holds_secrets |= entry.secret.is_some();
        }
        Translated { value: Some(IrValue::GlobalRule(rule)), problems, ..Translated::default() }
    }
}
