//! Translates ApisixRoutes to IR routes.

mod backends;
mod context;
mod matching;
mod plugins;
mod rules;

use std::collections::BTreeSet;

use troupe_actors::{Key, Needs, Resource, View};

use super::kind::{ApisixKind, IrValue, Translated, TranslationContext, data_plane_of_class};
use crate::api::apisix::route::ApisixRoute;
use crate::api::apisix::upstream::ApisixUpstream;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{Ports, Route, RouteProtocol, Semantics, Wildcard};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::source::translator::RouteTranslator;
use context::RuleBuilder;
use rules::BY_SOCKET;

const SEMANTICS: Semantics = Semantics {
    protocol: RouteProtocol::Http,
    wildcard: Wildcard::AnyDepth,
    ports: Ports::Proxy,
    uses_backend_tls: false,
    is_native: true,
    follows_nginx: false,
};

impl ApisixKind for ApisixRoute {
    const NAME: &str = "apisixroute";

    fn needs(needs: &mut Needs<'_>) {
        needs.watch::<ApisixUpstream>().watch::<Self>().index(&BY_SOCKET);
    }

    fn data_plane(&self, _: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
        data_plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(
        &self,
        context @ TranslationContext { key, meta, data_plane, view }: &TranslationContext<'_>,
    ) -> Translated {
        let mut builder = RuleBuilder { context, translator: RouteTranslator::new(view, Self::KIND, key) };
        let (http, stream) =
            (self.spec.http.as_deref().unwrap_or_default(), self.spec.stream.as_deref().unwrap_or_default());
        let mut names = BTreeSet::new();
        for name in http.iter().map(|rule| &rule.name).chain(stream.iter().map(|rule| &rule.name)) {
            if !names.insert(name) {
                builder.note_invalid(name, "is not the only one of its name");
            }
        }

        let mut rules: Vec<_> = http.iter().map(|rule| builder.http(rule)).collect();
        rules
            .extend(stream.iter().enumerate().filter_map(|(position, rule)| builder.stream(rule, &stream[..position])));
        let translation = builder.translator.finish(rules);
        let restricted = translation.restrict_to(data_plane.engine);

        let unsupported =
            restricted.error_rules_message().map(|message| Problem::new(Reason::UnsupportedValue, message));
        let route = restricted.to_route(&data_plane.key, (Self::KIND, key), meta, SEMANTICS);
        Translated {
            value: Some(IrValue::Route(Route { labels: self.metadata.labels.clone(), ..route })),
            problems: restricted.unresolved_on(view, data_plane).into_iter().chain(unsupported).collect(),
            ..Translated::default()
        }
    }
}
