//! Resolves one route's backends for the rules that are served. A route's own status cannot do this for it, since its
//! last good rules may name other backends.

use std::collections::BTreeSet;
use std::sync::Arc;

use troupe_actors::{Key, View};

use super::protection;
use crate::api::Problem;
use crate::gateway::engine::Engine;
use crate::gateway::ir::{
    Capabilities, EffectiveRoute, Protocol, Restrictions, Route, Rule, ServicePort, Upstream, Verification,
};
use crate::gateway::resolve::backend;
use crate::gateway::resolve::external::{self, External, ExternalSource};
use crate::gateway::resolve::policy::{BackendTls, PolicyResolver, RequiredCapability};

/// A route before other objects are taken into account.
pub struct ResolvedRoute {
    pub effective: Arc<EffectiveRoute>,
    /// Why some of its rules have been made to fail closed.
    pub problems: Vec<Problem>,
}

impl ResolvedRoute {
    /// Reads grants, Services and backend TLS policies, and no endpoints, so that endpoint churn leaves it alone.
    pub fn read(view: &View<'_>, id: &Key, route: &Arc<Route>, rules: Arc<[Rule]>, engine: &dyn Engine) -> Self {
        let (origin, verifies_backends) = (&route.origin, engine.capabilities().verifies_backends);
        let is_permitted = |service: &Key| backend::permit(view, origin.kind, origin.key.namespace(), service).is_ok();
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
            rules,
            upstreams,
            forbidden_nodes,
            restrictions: Restrictions::default(),
        };
        let problems = protection::refuse_privileged_rules(&mut effective, engine, view);
        Self { effective: effective.into(), problems }
    }

    pub fn targets(&self) -> impl Iterator<Item = &ServicePort> {
        self.effective.upstreams.iter().map(|(target, _)| target)
    }
}

/// `None` if the port does not exist, or could only be reached with less protection than its policy demands.
fn upstream(view: &View<'_>, route: &Route, target: &ServicePort, capabilities: &Capabilities) -> Option<Upstream> {
    let found = backend::find(view, target).ok()?;
    let (protocol, websocket) = found.protocol();
    let policy = route.semantics.uses_backend_tls.then(|| PolicyResolver::new(view).backend_tls(target));
    let verification = match policy.unwrap_or(BackendTls::Unspecified) {
        BackendTls::Verified(verification) if RequiredCapability::to_verify(&verification).is_in(capabilities) => {
            Some(verification)
        }
        BackendTls::Verified(_) | BackendTls::Invalid => return None,
        // HTTPS to an external name is verified against that name, even with no policy.
        BackendTls::Unspecified => {
            let is_https = protocol == Protocol::Https && route.bindings.iter().any(|at| at.transport.is_http());
            let must_verify =
                is_https && found.external_names(view).iter().any(|name| external::must_verify(view, name));
            must_verify.then(|| Verification { ca: None, hostname: "".into(), subject_alt_names: Vec::new() }.into())
        }
    };
    Some(Upstream { protocol, verification, websocket, cluster_address: found.cluster_address() })
}

/// The addresses to send to. A Service port that does not exist has none.
pub fn read_endpoints(view: &View<'_>, target: &ServicePort) -> Arc<[String]> {
    backend::find(view, target).map(|found| found.serving_endpoints(view).into()).unwrap_or_default()
}
