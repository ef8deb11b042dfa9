//! Combines resolved routes with what other objects take away from them, into the next snapshot of a data plane.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use imbl::OrdMap;
use troupe_actors::Key;

use super::ownership::{self, Decisions, Owners};
use super::protection::{self, BlockedHosts};
use super::resolved_route::ResolvedRoute;
use super::shadowing::Shadowing;
use crate::api::Problem;
use crate::gateway::engine::Engine;
use crate::gateway::ir::{Changes, Config, EffectiveRoute, Frontend, ProxyExtensions, Restrictions, Unserved};

/// A data plane's configuration while it is being brought up to date. Each setter notes which routes it affects, and
/// [`finish`](Self::finish) works on those alone.
pub struct Assembly {
    /// The next snapshot.
    pub draft: Config,
    routes: BTreeMap<Key, ResolvedRoute>,
    decisions: Decisions,
    blocked_hosts: BlockedHosts,
    /// Why no request may be served at all.
    global_problem: Option<Problem>,
    /// By id, why a consumer is left out, or why some of a route's rules fail closed.
    refused: BTreeMap<Key, Vec<Problem>>,
    shadowing: Shadowing,
    /// The ids whose effective route or whose losses have to be worked out again.
    affected: BTreeSet<Key>,
    /// The last snapshot.
    pub config: Arc<Config>,
    /// What gets no traffic in it, by the id of the route, listener, certificate or consumer.
    pub unserved: OrdMap<Key, Unserved>,
}

impl Assembly {
    pub fn new(key: Key) -> Self {
        let (routes, decisions, blocked_hosts, global_problem, refused, shadowing, affected, unserved) =
            Default::default();
        let draft = Config::empty(key, Arc::default());
        let config = draft.clone().into();
        Self { draft, routes, decisions, blocked_hosts, global_problem, refused, shadowing, affected, config, unserved }
    }

    pub fn routes(&self) -> &BTreeMap<Key, ResolvedRoute> {
        &self.routes
    }

    /// Adds, replaces or removes a route, and returns its previous version.
    pub fn set_route(&mut self, id: &Key, resolved: Option<ResolvedRoute>) -> Option<ResolvedRoute> {
        self.affected.insert(id.clone());
        self.refused.remove(id);
        match resolved {
            Some(resolved) => self.routes.insert(id.clone(), resolved),
            None => self.routes.remove(id),
        }
    }

    /// Replaces the proxy's extensions. `left_out` has the consumers that are not among them, each with the reason.
    pub fn set_extensions(&mut self, extensions: ProxyExtensions, left_out: Vec<(Key, Problem)>, engine: &dyn Engine) {
        let global_problem = protection::missing_global_access_control(&extensions, engine);
        if std::mem::replace(&mut self.global_problem, global_problem) != self.global_problem {
            self.affected.extend(self.routes.keys().cloned());
        }
        if *self.draft.extensions != extensions {
            self.draft.extensions = extensions.into();
        }
        let earlier = self.refused.extract_if(.., |id, _| !self.routes.contains_key(id));
        self.affected.extend(earlier.map(|(id, _)| id).chain(left_out.iter().map(|(id, _)| id.clone())));
        self.refused.extend(left_out.into_iter().map(|(id, problem)| (id, vec![problem])));
    }

    /// Replaces the ownership decisions. `frontends` must already be without whatever `decisions` denies them.
    pub fn set_decisions(&mut self, decisions: Decisions, frontends: Vec<Frontend>) {
        let routes = self.routes.values().map(|resolved| &*resolved.effective);
        let blocked_hosts = BlockedHosts::new(&frontends, routes, &decisions);
        if std::mem::replace(&mut self.blocked_hosts, blocked_hosts) != self.blocked_hosts {
            self.affected.extend(self.routes.keys().cloned());
        }
        self.affected.extend(self.decisions.differences(&decisions).cloned());
        self.decisions = decisions;
        self.draft.set_frontends(frontends);
    }

    /// Whether a route that has come or gone claims only what another route holds.
    pub fn repeats_claims(&self, route: &EffectiveRoute) -> bool {
        let sibling =
            route.route.bindings.first().and_then(|at| self.draft.routes.sibling_on(at.virtual_host(), &route.id));
        // The draft has the routes of the last snapshot, which may have changed since.
        let current = sibling.and_then(|sibling| self.routes.get(&sibling.id));
        current.is_some_and(|sibling| ownership::repeats_claims(route, &sibling.effective, &self.decisions))
    }

    /// Grants a new route's claims, if that changes no decision. Returns whether it has.
    pub fn claim_new_hostnames(&mut self, route: &EffectiveRoute, owners: &mut Owners) -> bool {
        match ownership::claim_new_hostnames(route, &self.decisions, &self.draft.frontends, owners) {
            Some(Cow::Owned(frontends)) => self.draft.set_frontends(frontends),
            Some(Cow::Borrowed(_)) => {}
            None => return false,
        }
        true
    }

    /// Makes the draft the last snapshot. If nothing has changed, that stays the very same `Arc`.
    pub fn finish(&mut self) {
        let mut affected = std::mem::take(&mut self.affected);
        for id in &affected {
            let effective = self.restrict(id);
            self.draft.routes.set(id, effective);
        }
        let changes = Changes::between(Some(&self.config), &self.draft);
        affected.extend(self.shadowing.update(&self.draft, &changes));
        for id in affected {
            match self.losses(&id) {
                unserved if unserved.0.is_empty() => self.unserved.remove(&id),
                unserved => self.unserved.insert(id, unserved),
            };
        }
        if !changes.is_empty() || self.draft.memo != self.config.memo {
            self.config = self.draft.clone().into();
        }
    }

    /// The route with this id as it is served, if there is one that serves anything.
    fn restrict(&mut self, id: &Key) -> Option<Arc<EffectiveRoute>> {
        let ResolvedRoute { effective: resolved, problems: privileged } = self.routes.get(id)?;
        self.refused.remove(id);
        if resolved.route.only_claims() {
            return None;
        }
        let restrictions = Restrictions {
            blocked: self.blocked_hosts.unvalidated_bindings(resolved),
            ..self.decisions.restrictions.get(id).cloned().unwrap_or_default()
        };
        let mut effective = EffectiveRoute { restrictions, ..EffectiveRoute::clone(resolved) };
        let mut problems = self.blocked_hosts.refuse_rules(&mut effective);
        problems.extend_from_slice(privileged);
        problems.extend(self.global_problem.iter().flat_map(|it| protection::refuse_http_rules(&mut effective, it)));
        self.refused.extend((!problems.is_empty()).then(|| (id.clone(), problems)));
        // Most routes are not restricted, and need no second copy.
        Some(if effective == **resolved { resolved.clone() } else { effective.into() })
    }

    fn losses(&self, id: &Key) -> Unserved {
        let mut unserved = self.decisions.unserved.get(id).cloned().unwrap_or_default();
        let shadowed = self.draft.routes.get(id).map(|effective| self.shadowing.problems(effective, &self.draft));
        let problems = self.refused.get(id).into_iter().flatten().cloned().chain(shadowed.into_iter().flatten());
        problems.for_each(|problem| unserved.add(None, problem));
        unserved
    }
}
