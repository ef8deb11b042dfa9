//! Resolves one route's backends for the rules that are served. A route's own status cannot do this for it, since its
//! last good rules may name other backends.

use std::collections::BTreeSet;
use std::sync::Arc;

use troupe_actors::{Key, View};

use super::protection;
use crate::api::Problem;
use crate::gateway::engine::Engine;
use crate::gateway::ir::{
    Capabilities, EffectiveRoute, Protocol, ProxySettings, Restrictions, Route, Rule, ServicePort, Upstream,
    Verification,
};
use crate::gateway::resolve::external::{External, ExternalSource};
use crate::gateway::resolve::policy::RequiredCapability;
use crate::gateway::resolve::{backend, route_policy, server};

/// A route before other objects are taken into account.
pub struct ResolvedRoute {
    pub effective: Arc<EffectiveRoute>,
    /// Why some of its rules have been made to fail closed.
    pub problems: Vec<Problem>,
}

impl ResolvedRoute {
    /// Reads grants, Services and policies, and no endpoints, so that endpoint churn leaves it alone.
    pub fn read(
        view: &View<'_>,
        id: &Key,
        route: &Arc<Route>,
        rules: Arc<[Rule]>,
        engine: &dyn Engine,
        settings: &ProxySettings,
    ) -> Self {
        let (origin, verifies_backends) = (&route.origin, engine.capabilities().verifies_backends);
        let is_permitted = |service: &Key| {
            route.inline.as_ref().is_some_and(|inline| inline.granted.contains(service))
                || backend::permit(view, origin.kind, origin.key.namespace(), service).is_ok()
        };
        let (mut forbidden_services, mut forbidden_nodes) = (Vec::new(), Vec::new());
        for external in rules.iter().flat_map(|rule| External::of(view, rule, is_permitted)) {
            match external.source {
                _ if external.is_allowed(view, origin, verifies_backends) => {}
                ExternalSource::Service(key) => forbidden_services.push(key),
                ExternalSource::ApisixUpstream(name) => forbidden_nodes.push(name.into()),
            }
        }
        let targets: BTreeSet<_> = rules.iter().flat_map(Rule::targets).collect();
        let allowed =
            targets.into_iter().filter(|it| !forbidden_services.contains(&&it.service) && is_permitted(&it.service));
        let upstreams = allowed
            .filter_map(|target| Some((target.clone(), upstream(view, route, target, engine.capabilities())?)))
            .collect();

        let mut effective = EffectiveRoute {
            id: id.clone(),
            route: route.clone(),
            has_own_rules: Arc::ptr_eq(&rules, &route.rules),
            policies: route_policy::attach(view, route, &rules, engine, settings),
            rules,
            upstreams,
            forbidden_nodes,
            restrictions: Restrictions::default(),
        };
        let mut problems = protection::refuse_privileged_rules(&mut effective, engine, view);
        problems.extend(protection::refuse_unprotected_rules(&mut effective, engine));
        Self { effective: effective.into(), problems }
    }

    pub fn targets(&self) -> impl Iterator<Item = &ServicePort> {
        let of_policies = self.effective.policies.iter().flat_map(|attached| attached.policy.services());
        self.effective.upstreams.iter().map(|(target, _)| target).chain(of_policies)
    }
}

/// `None` if the port does not exist, or could only be reached with less protection than its policy demands.
fn upstream(view: &View<'_>, route: &Route, target: &ServicePort, capabilities: &Capabilities) -> Option<Upstream> {
    let is_http = route.bindings.iter().any(|at| at.transport.is_http());
    let upstream = match route.inline.as_ref().and_then(|inline| inline.backend_protocol.as_ref()) {
        Some(chosen) if chosen.except.as_ref() == Some(target) => {
            server::upstream_with(view, target, Protocol::Http1, None)
        }
        Some(chosen) => server::upstream_with(view, target, chosen.protocol, chosen.verification.clone()),
        None => server::upstream(view, target, route.semantics.uses_backend_tls, is_http),
    };
    let upstream = upstream.ok()?;
    let can_verify = |verification: &Verification| RequiredCapability::to_verify(verification).is_in(capabilities);
    upstream.verification.as_deref().is_none_or(can_verify).then_some(upstream)
}

/// The addresses to send to. A Service port that does not exist has none.
pub fn read_endpoints(view: &View<'_>, target: &ServicePort) -> Arc<[String]> {
    backend::find(view, target).map(|found| found.serving_endpoints(view).into()).unwrap_or_default()
}
