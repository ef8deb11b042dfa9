//! ApisixGlobalRule.

use troupe_actors::{Key, Resource, View};

use super::{Native, Subject, Translated, plane_of_class};
use crate::api::apisix::plugins::ApisixGlobalRule;
use crate::gateway::data_plane::PlaneRef;
use crate::gateway::model::{GlobalRule, Part};
use crate::gateway::{Problem, id_of, plugin};

impl Native for ApisixGlobalRule {
    const NAME: &str = "apisixglobalrule";

    fn plane(&self, _: &Key, view: &View<'_>) -> Option<Result<PlaneRef, Problem>> {
        plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(&self, subject @ Subject { key, meta, view, .. }: &Subject<'_>) -> Translated {
        // On another engine it is offered all the same, so that a protection in it closes the routes.
        let mut problems = Vec::from_iter(subject.demand_apisix("Plugins").err());
        let (id, plugins) = (id_of(Self::KIND, key), Default::default());
        let mut rule = GlobalRule { id, created: meta.created, plugins, holds_secrets: false };
        for entry in plugin::enabled(&self.spec.plugins) {
            let settings = entry.settings(view, key).map_err(|problem| problems.push(problem));
            rule.plugins.insert(entry.name.into(), settings.ok());
            rule.holds_secrets |= entry.secret.is_some();
        }
        Translated { part: Some(Part::GlobalRule(rule.into())), problems, ..Translated::default() }
    }
}
