//! One data plane's state machine. It does no I/O: it reads what has changed, and is told what proxies have answered.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use imbl::OrdMap;
use troupe_actors::{Key, KeyedView, Needs, View};

use super::assembly::Assembly;
use super::last_good::{ChosenRules, LastGoodCache};
use super::ownership::{self, Claimants, Owners};
use super::protection;
use super::record::Record;
use super::resolved_route::{ResolvedRoute, read_endpoints};
use crate::config::{GatewaySettings, Section};
use crate::gateway::engine::{Engine, Rejected};
use crate::gateway::ir::{
    Config, DataPlaneInfo, EffectiveRoute, Frontend, FrontendScope, Globals, PolicySet, ProxyExtensions,
    PublishedConsumer, PublishedFrontend, PublishedGlobalRule, PublishedRoute, PublishedSettings, Rejection,
    ServicePort, Unserved, differences, id_of,
};
use crate::gateway::resolve::data_plane::DataPlaneTarget;
use crate::gateway::resolve::route_policy::ResolvedPolicy;
use crate::gateway::resolve::{backend, policy};

/// What is read together, and read again when any of that changes. Reading one can make only later ones stale.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// The stored record, which is read once, before there is a state.
    Record,
    DataPlane,
    Extensions,
    Frontends,
    /// Which policies there are. Each route reads its own.
    Policies,
    /// Which routes there are.
    RouteIds,
    Route(Key),
    /// Who owns each hostname. Only a change to some object's claims makes this stale.
    Ownership,
    Endpoints(ServicePort),
}

pub struct DataPlaneState {
    key: Key,
    stale: BTreeSet<Input>,
    /// `None` until the data plane has been read.
    proxy: Option<Proxy>,
    /// As their sources published them, the oldest first.
    frontends: Vec<Arc<Frontend>>,
    owners: Owners,
    last_good: LastGoodCache,
    /// How many routes send to each Service port.
    backend_users: HashMap<ServicePort, usize>,
    assembly: Assembly,
    /// Why each route is not served with its own rules.
    rejections: OrdMap<Key, Rejection>,
    /// The routes whose rules a later leader could not work out for itself: those that are paused or rejected.
    stored_routes: BTreeSet<Key>,
    is_memo_stale: bool,
    is_record_stale: bool,
    /// The last snapshot that a proxy has reported on.
    applied: Option<Arc<Config>>,
    /// The routes that have been read since a proxy last reported on them. They may look the same as they did then.
    unreported: BTreeSet<Key>,
}

#[derive(PartialEq)]
struct Proxy {
    engine: &'static dyn Engine,
    is_external: bool,
    globals: Globals,
}

impl DataPlaneState {
    /// Declares what [`update`](Self::update) reads.
    pub fn needs(needs: &mut Needs<'_>) {
        backend::needs_services(needs);
        backend::needs_endpoints(needs);
        ResolvedPolicy::needs(needs);
        policy::needs(needs.read::<DataPlaneTarget>().read::<GatewaySettings>());
        needs.read::<PublishedRoute>().index(&PublishedRoute::BY_DATA_PLANE);
        needs.read::<PublishedSettings>().index(&PublishedSettings::BY_DATA_PLANE);
        needs.read::<PublishedFrontend>().index(&PublishedFrontend::BY_DATA_PLANE);
        needs.read::<PublishedGlobalRule>().index(&PublishedGlobalRule::BY_DATA_PLANE);
        needs.read::<PublishedConsumer>().index(&PublishedConsumer::BY_DATA_PLANE);
    }

    pub fn new(key: Key, record: Record) -> Self {
        let (owners, last_good) = record.into_parts();
        let stale = [Input::Record, Input::DataPlane, Input::Frontends, Input::Policies, Input::RouteIds].into_iter();
        // A stored route that no longer exists has to be read too, so that it is forgotten.
        let stale = stale.chain(last_good.entries.keys().cloned().map(Input::Route)).collect();
        Self {
            assembly: Assembly::new(key.clone()),
            key,
            stale,
            proxy: None,
            frontends: Vec::new(),
            owners,
            last_good,
            backend_users: HashMap::new(),
            rejections: OrdMap::new(),
            stored_routes: BTreeSet::new(),
            is_memo_stale: true,
            is_record_stale: true,
            applied: None,
            unreported: BTreeSet::new(),
        }
    }

    /// Reads the inputs that have changed, and brings the configuration up to date.
    ///
    /// Returns false, and changes nothing, while the data plane does not exist. Its routes are withdrawn with it, and
    /// that must not empty the proxy or drop last good rules.
    pub fn update(&mut self, view: &mut KeyedView<'_, Input>) -> bool {
        self.stale.extend(view.take_stale());
        if self.stale.contains(&Input::DataPlane) && !self.read_data_plane(view) {
            return false;
        }
        let Some(engine) = self.engine() else { return false };
        while let Some(input) = self.stale.pop_first() {
            match &input {
                Input::Record => view.forget(&input),
                Input::DataPlane => {}
                Input::Extensions => view.read(&input, |view| self.read_extensions(view, engine)),
                Input::Frontends => view.read(&input, |view| self.read_frontends(view)),
                Input::Policies => view.read(&input, |view| self.read_policies(view)),
                Input::RouteIds => view.read(&input, |view| self.read_route_ids(view)),
                Input::Route(id) => {
                    if !view.read(&input, |view| self.read_route(view, id, engine)) {
                        view.forget(&input);
                    }
                }
                Input::Ownership => view.read(&input, |view| self.decide_ownership(view, engine)),
                Input::Endpoints(target) if self.backend_users.contains_key(target) => {
                    let endpoints = view.read(&input, |view| read_endpoints(view, target));
                    self.assembly.draft.endpoints.insert(target.clone(), endpoints);
                }
                Input::Endpoints(target) => {
                    self.assembly.draft.endpoints.remove(target);
                    view.forget(&input);
                }
            }
        }
        if std::mem::take(&mut self.is_memo_stale) {
            self.assembly.draft.memo = self.last_good.memo(self.stored_routes.iter()).into();
            self.is_record_stale = true;
        }
        self.assembly.finish();
        true
    }

    pub fn engine(&self) -> Option<&'static dyn Engine> {
        self.proxy.as_ref().map(|proxy| proxy.engine)
    }

    /// What the proxies should serve. It is the same `Arc` for as long as nothing changes.
    pub fn config(&self) -> &Arc<Config> {
        &self.assembly.config
    }

    pub fn rejections(&self) -> &OrdMap<Key, Rejection> {
        &self.rejections
    }

    pub fn unserved(&self) -> &OrdMap<Key, Unserved> {
        &self.assembly.unserved
    }

    /// What has to be stored in the cluster, if that may have changed since the last call.
    pub fn take_record(&mut self) -> Option<Record> {
        let is_stale = std::mem::take(&mut self.is_record_stale);
        let owners = if self.stores_owners() { &self.owners } else { &Owners::default() };
        is_stale.then(|| Record::new(owners, &self.last_good, self.stored_routes.iter()))
    }

    /// All users of a Gateway's own proxy share their hostnames. The Ingresses on a managed proxy do not.
    fn stores_owners(&self) -> bool {
        self.proxy.as_ref().is_some_and(|proxy| proxy.is_external)
            || self.frontends.iter().any(|frontend| frontend.scope != FrontendScope::Listeners)
            || self.frontends.is_empty()
    }

    /// Adds the last good rules in a memo that was found in a proxy.
    pub fn restore(&mut self, memo: &str) {
        let ids = self.last_good.restore(memo);
        self.choose_again(ids);
    }

    /// Takes over what the leader has stored, so that a standby serves its proxies the same.
    pub fn follow(&mut self, record: Record) {
        let (owners, stored) = record.into_parts();
        if self.stores_owners() && std::mem::replace(&mut self.owners, owners) != self.owners {
            self.stale.insert(Input::Ownership);
        }
        let ids = self.last_good.replace(stored.entries);
        self.choose_again(ids);
    }

    /// Takes over the rejections in a standby's memo that are of the routes' current rules. Returns whether any is new.
    pub fn learn_rejections(&mut self, memo: &str) -> bool {
        let route = |id: &Key| self.assembly.routes().get(id).map(|resolved| &*resolved.effective.route);
        let ids = self.last_good.learn_rejections(memo, route);
        self.choose_again(ids)
    }

    /// Has rejected rules tried again. Returns whether there were any.
    pub fn clear_rejections(&mut self) -> bool {
        let ids = self.last_good.clear_rejections();
        self.choose_again(ids)
    }

    /// Notes that a proxy holds `config`, apart from what it has `rejected`. Returns whether another update is needed.
    pub fn applied(&mut self, config: &Arc<Config>, rejected: &Rejected) -> bool {
        let earlier = self.applied.replace(config.clone()).map(|it| it.routes.by_id.clone()).unwrap_or_default();
        let changed = differences(&earlier, &config.routes.by_id).map(|(id, _)| id);
        let is_current = |id: &Key| config.routes.by_id.get(id) == self.assembly.config.routes.by_id.get(id);
        let read_again: Vec<_> = self.unreported.extract_if(.., is_current).collect();
        let mut again = Vec::new();
        for effective in changed.chain(&read_again).chain(rejected.keys()).filter_map(|id| config.routes.get(id)) {
            // What was served in a route's place says nothing about the route, and a deleted route stays forgotten.
            let id = &effective.id;
            let counts = effective.has_own_rules && self.assembly.routes().contains_key(id);
            if counts && self.last_good.record(id, &effective.route, rejected.get(id)) {
                again.push(id.clone());
            }
        }
        self.choose_again(again)
    }

    /// Has the next update choose the rules of these routes again. Returns whether there are any `ids`.
    fn choose_again(&mut self, ids: Vec<Key>) -> bool {
        let has_any = !ids.is_empty();
        self.is_memo_stale |= has_any;
        self.stale.extend(ids.into_iter().map(Input::Route));
        has_any
    }

    fn read_data_plane(&mut self, view: &mut KeyedView<'_, Input>) -> bool {
        let found = view.read(&Input::DataPlane, |view| {
            let target = view.derived::<DataPlaneTarget>(&self.key)?;
            let mut settings = target.settings.clone();
            view.find(&PublishedSettings::BY_DATA_PLANE, &self.key).for_each(|(_, it)| it.1.apply(&mut settings));
            let info = DataPlaneInfo {
                key: self.key.clone(),
                controller: GatewaySettings::of(view).controller_name.shared().clone(),
                port_map: target.port_map.clone(),
                settings,
                default_certificate: target.default_certificate.clone(),
                proxy_digest: target.external.as_ref().map(|external| external.digest.clone()).unwrap_or_default(),
            };
            let (engine, is_external) = (target.engine, target.external.is_some());
            Some((info, Proxy { engine, is_external, globals: target.globals.clone() }))
        });
        let Some((info, proxy)) = found else { return false };
        if self.engine().is_some_and(|engine| engine != proxy.engine) {
            self.clear_rejections();
            self.stale.extend(self.assembly.routes().keys().cloned().map(Input::Route));
        } else if self.assembly.draft.data_plane.settings != info.settings {
            // Whether a policy can be applied may depend on them.
            let with_policies = self.assembly.routes().iter().filter(|(_, it)| !it.effective.policies.is_empty());
            self.stale.extend(with_policies.map(|(id, _)| Input::Route(id.clone())));
        }
        if *self.assembly.draft.data_plane != info || self.proxy.as_ref() != Some(&proxy) {
            self.stale.extend([Input::Extensions, Input::Ownership]);
            self.is_record_stale = true;
        }
        if *self.assembly.draft.data_plane != info {
            self.assembly.draft.data_plane = info.into();
        }
        self.proxy = Some(proxy);
        true
    }

    fn read_extensions(&mut self, view: &View<'_>, engine: &dyn Engine) {
        let global_rules = view.find(&PublishedGlobalRule::BY_DATA_PLANE, &self.key).map(|(_, it)| it.0.clone());
        let globals = self.proxy.as_ref().map(|proxy| proxy.globals.clone()).unwrap_or_default();
        let mut extensions = ProxyExtensions { globals, global_rules: global_rules.collect(), consumers: Vec::new() };
        let mut left_out = Vec::new();
        for (id, PublishedConsumer(consumer)) in view.find(&PublishedConsumer::BY_DATA_PLANE, &self.key) {
            let privilege = engine.privilege_of_consumer(consumer);
            match privilege.and_then(|feature| protection::untrusted(view, &self.key, &consumer.origin, feature)) {
                Some(problem) => left_out.push((id.clone(), problem)),
                None => extensions.consumers.push(consumer.clone()),
            }
        }
        extensions.global_rules.sort_by_key(|rule| rule.created);
        extensions.consumers.sort_by(|one, other| one.origin.age().cmp(&other.origin.age()));
        self.assembly.set_extensions(extensions, left_out, engine);
    }

    fn read_frontends(&mut self, view: &View<'_>) {
        self.frontends = view.find(&PublishedFrontend::BY_DATA_PLANE, &self.key).map(|(_, it)| it.0.clone()).collect();
        self.frontends.sort_by(|one, other| one.origin.age().cmp(&other.origin.age()));
        self.stale.insert(Input::Ownership);
    }

    fn read_policies(&mut self, view: &View<'_>) {
        let all =
            view.all::<ResolvedPolicy>().into_iter().map(|(key, resolved)| (key.clone(), resolved.policy.clone()));
        let all: PolicySet = all.collect();
        if self.assembly.draft.policies != all {
            self.assembly.draft.policies = all;
        }
    }

    /// A route that has been edited or deleted is stale through its own input, so this looks only for new ones.
    fn read_route_ids(&mut self, view: &View<'_>) {
        // Both lists are sorted, and a key that they share is compared by its address alone.
        let mut known = self.assembly.routes().keys().peekable();
        for id in view.keys(&PublishedRoute::BY_DATA_PLANE, &self.key) {
            while known.next_if(|other| *other != id && *other < id).is_some() {}
            if known.next_if_eq(&id).is_none() {
                self.stale.insert(Input::Route(id.clone()));
            }
        }
    }

    /// Reads one route, chooses its rules and resolves its backends. Returns whether the route exists.
    fn read_route(&mut self, view: &View<'_>, id: &Key, engine: &dyn Engine) -> bool {
        let route = view.derived::<PublishedRoute>(id).map(|published| &published.0);
        if route.is_none_or(|route| route.only_claims()) {
            self.is_memo_stale |= self.last_good.entries.remove(id).is_some_and(|entry| entry.is_retried);
            self.unreported.remove(id);
        } else {
            self.unreported.insert(id.clone());
        }
        let (resolved, rejection) = route
            .map(|route| {
                let policies = ResolvedPolicy::targeting(view, &id_of(route.origin.kind, &route.origin.key));
                let mut inline = route.inline_policies().iter().map(|attached| &attached.policy);
                let has_policy = !route.required_policies.is_empty()
                    || policies.iter().any(|(it, _)| it.restricts())
                    || inline.any(|it| it.problem.is_some() || !it.access.is_empty());
                let ChosenRules { rules, rejection } = self.last_good.choose(id, route, has_policy, engine);
                (
                    ResolvedRoute::read(view, id, route, rules, engine, &self.assembly.draft.data_plane.settings),
                    rejection,
                )
            })
            .unzip();
        let rejection = rejection.flatten();
        let is_stored = rejection.is_some() || route.is_some_and(|route| route.pause.is_some());
        self.is_memo_stale |= self.stored_routes.remove(id) || is_stored;
        self.stored_routes.extend(is_stored.then(|| id.clone()));
        match rejection {
            Some(rejection) => self.rejections.insert(id.clone(), rejection),
            None => self.rejections.remove(id),
        };

        let new = resolved.as_ref().map(|resolved| resolved.effective.clone());
        resolved.iter().flat_map(ResolvedRoute::targets).for_each(|target| self.use_backend(target));
        let old = self.assembly.set_route(id, resolved);
        old.iter().flat_map(ResolvedRoute::targets).for_each(|target| self.release_backend(target));
        // A policy may have been the cause of a rejection.
        let versions = |it: &EffectiveRoute| {
            BTreeSet::from_iter(it.policies.iter().map(|it| (it.policy.origin.key.clone(), it.policy.generation)))
        };
        let has_other_policies =
            old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| versions(&old.effective) != versions(new));
        if has_other_policies && self.last_good.retry(id) {
            self.choose_again(vec![id.clone()]);
        }
        let is_decided = match (&old, &new) {
            (Some(old), Some(new)) => ownership::have_same_claims(&old.effective, new),
            (None, Some(new)) => self.assembly.repeats_claims(new) || self.claim_alone(new),
            (Some(old), None) => self.assembly.repeats_claims(&old.effective),
            (None, None) => true,
        };
        self.stale.extend((!is_decided).then_some(Input::Ownership));
        new.is_some()
    }

    /// Decides a new route's claims without the others', if it can. For several routes, one pass over all is cheaper.
    fn claim_alone(&mut self, route: &EffectiveRoute) -> bool {
        let is_alone = self.stale.first().is_none_or(|next| matches!(next, Input::Endpoints(_)));
        let has_claimed = is_alone && self.assembly.claim_new_hostnames(route, &mut self.owners);
        self.is_record_stale |= has_claimed;
        has_claimed
    }

    fn use_backend(&mut self, target: &ServicePort) {
        let users = self.backend_users.entry(target.clone()).or_default();
        *users += 1;
        self.stale.extend((*users == 1).then(|| Input::Endpoints(target.clone())));
    }

    fn release_backend(&mut self, target: &ServicePort) {
        let Some(users) = self.backend_users.get_mut(target) else { return };
        *users -= 1;
        if *users == 0 {
            self.backend_users.remove(target);
            self.stale.insert(Input::Endpoints(target.clone()));
        }
    }

    fn decide_ownership(&mut self, view: &View<'_>, engine: &dyn Engine) {
        let claimants = Claimants {
            frontends: &self.frontends,
            routes: self.assembly.routes().values().map(|resolved| &*resolved.effective).collect(),
            port_map: self.assembly.draft.port_map(),
            capabilities: engine.capabilities(),
        };
        let (decisions, frontends, owners) = ownership::decide(&claimants, &self.owners, view);
        self.assembly.set_decisions(decisions, frontends);
        self.is_record_stale |= std::mem::replace(&mut self.owners, owners) != self.owners;
    }
}

/// The rejections of certificates, consumers and plugins. Those of routes lead to their last good rules instead.
pub fn other_rejections(config: &Config, rejected: &Rejected) -> BTreeMap<Key, Rejection> {
    let others = rejected.iter().filter(|(id, _)| config.routes.get(id).is_none());
    others
        .map(|(id, problem)| (id.clone(), Rejection { generation: 0, problem: problem.clone(), serving: None }))
        .collect()
}
