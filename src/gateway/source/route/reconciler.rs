//! The reconciler for every route kind. It publishes one IR route for each data plane that the route is attached to.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use troupe_actors::{Derived, Index, Key, Needs, Plan, Reconciler, View};

use super::attach::{Parent, RouteObject, needs_wrong_namespace_hint, wrong_namespace_hint};
use super::kind::Translate;
use super::status::{self, ParentStatus};
use crate::api::core::Namespace;
use crate::api::http_route::RouteSpec;
use crate::api::listener_set::ListenerSet;
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{
    Binding, ListenerBinding, Ports, PublishedRoute, Route, RoutePause, RouteProtocol, Semantics, Transport, Unserved,
    Wildcard, id_of,
};
use crate::gateway::resolve::policy::{AttachedPolicies, PolicyAncestor};
use crate::gateway::source::annotations::UnsupportedAnnotations;
use crate::gateway::source::gateway::ResolvedGateway;
use crate::gateway::source::ignored::report_ignored;
use crate::gateway::source::publish::{self, ProgrammedState, publish_route};
use crate::gateway::source::translation::TranslatedRules;
use crate::gateway::source::translator::RouteTranslator;

/// The ids of the listeners that have accepted a route, from which `attachedRoutes` is counted.
#[derive(PartialEq)]
pub struct Attached(Vec<Key>);

impl Derived for Attached {}

impl Attached {
    pub const BY_LISTENER: Index<Self> = Index::new("listener", |attached| attached.0.clone());
}

pub struct RouteReconciler<R>(pub PhantomData<R>);

impl<R: Translate> Reconciler for RouteReconciler<R> {
    type Object = R;
    const NAME: &str = R::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        RouteTranslator::needs(needs.watch::<Namespace>().watch::<ListenerSet>().read::<ResolvedGateway>());
        needs_wrong_namespace_hint(needs);
        publish::needs(needs.publish::<Attached>().publish::<AttachedPolicies>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let Some(route) = view.get::<R>(key) else { return Plan::new() };
        let RouteSpec { parent_refs, hostnames, rules, other } = route.spec();
        let source = RouteObject { kind: R::KIND, protocol: R::PROTOCOL, key, meta: &route.meta, hostnames };
        let parents: Vec<_> =
            parent_refs.iter().filter_map(|reference| Parent::find(&source, reference, view)).collect();

        let mut translator = RouteTranslator::new(view, R::KIND, key);
        let mut rules = if parents.is_empty() { Vec::new() } else { R::translate(rules, &mut translator) };
        let annotations = UnsupportedAnnotations::among(&route.metadata().annotations);
        translator.apply_unsupported_annotations(&annotations, &mut rules);
        if semantics(R::PROTOCOL, parents.iter().flat_map(Parent::bindings)).uses_backend_tls {
            translator.attach_backend_tls(&rules);
        }
        let mut translation = translator.finish(rules);
        translation.required_policies = route.metadata().required_policies(key.namespace());
        let mut plan = plan(&source, &parents, &translation, view);
        report_ignored(&mut plan, other.names().filter(|_| !parents.is_empty()));
        if parents.len() < parent_refs.len() {
            for problem in
                parent_refs.iter().filter_map(|reference| wrong_namespace_hint(view, reference, key.namespace()))
            {
                plan.event(problem.event());
            }
        }
        if let Some(problem) = annotations.problem().filter(|_| !parents.is_empty()) {
            plan.event(problem.event());
        }
        plan
    }
}

fn semantics(protocol: RouteProtocol, mut bindings: impl Iterator<Item = Binding>) -> Semantics {
    // A BackendTLSPolicy does not apply where the proxy only passes bytes on.
    let uses_backend_tls =
        protocol != RouteProtocol::Stream || bindings.any(|binding| binding.transport == Transport::Tls);
    Semantics {
        protocol,
        wildcard: Wildcard::AnyDepth,
        ports: Ports::Listeners,
        uses_backend_tls,
        is_native: false,
        follows_nginx: false,
    }
}

fn plan(source: &RouteObject<'_>, parents: &[Parent<'_>], translation: &TranslatedRules, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let controller = GatewaySettings::of(view).controller_name.shared();
    let pause = source.meta.paused.then(|| RoutePause { was_served: status::has_entry(view, controller) });

    let mut data_planes: BTreeMap<&Key, (_, BTreeSet<Binding>, Vec<ListenerBinding>)> = BTreeMap::new();
    for parent in parents {
        if let Ok(data_plane) = &parent.resolved.data_plane {
            let (_, bindings, listeners) =
                data_planes.entry(&data_plane.key).or_insert((data_plane.engine, BTreeSet::new(), Vec::new()));
            bindings.extend(parent.bindings());
            listeners.extend(parent.listeners());
        }
    }
    let mut outcomes = BTreeMap::new();
    for (data_plane, (engine, bindings, listeners)) in data_planes {
        let restricted = translation.restrict_to(engine);
        let semantics = semantics(source.protocol, bindings.iter().cloned());
        let route = restricted.to_route(data_plane, (source.kind, source.key), source.meta, semantics);
        let route = Route { bindings: bindings.into_iter().collect(), listeners: listeners.into(), pause, ..route };
        let unserved = view.derived::<Unserved>(&route.id());
        let programmed = match (route.bindings.is_empty(), route.listeners.is_empty()) {
            (false, _) => Some(publish_route(&mut plan, view, route)),
            // None of the route's listeners is served. It is published anyway, so that it keeps its hostnames.
            (true, false) => {
                plan.publish(route.id(), PublishedRoute(route.into()));
                None
            }
            (true, true) => None,
        };
        outcomes.insert(data_plane, (restricted, programmed, unserved));
    }

    let entries = parents.iter().map(|parent| {
        match parent.resolved.data_plane.as_ref().ok().and_then(|data_plane| outcomes.get(&data_plane.key)) {
            Some((restricted, programmed, unserved)) => {
                ParentStatus::new(view, parent, restricted, programmed.as_ref(), *unserved)
            }
            None => ParentStatus::new(view, parent, translation, None, None),
        }
    });
    let entries: Vec<_> = entries.collect();
    for problem in entries.iter().filter_map(ParentStatus::warning) {
        plan.event(problem.event());
    }
    let accepted = entries.iter().filter(|entry| entry.is_accepted());
    let listeners: Vec<_> = accepted.flat_map(|entry| entry.parent.listener_ids()).collect();
    if !listeners.is_empty() {
        plan.publish(id_of(source.kind, source.key), Attached(listeners));
    }
    let ancestors = || {
        let ancestors = parents.iter().filter(|parent| parent.attachments.is_ok()).filter_map(|parent| {
            let data_plane = parent.resolved.data_plane.as_ref().ok()?;
            let (_, programmed, _) = outcomes.get(&data_plane.key)?;
            let is_rejected = programmed.as_ref().map_or(Some(false), ProgrammedState::is_rejected);
            Some(PolicyAncestor {
                ancestor: parent.ancestor(source.key.namespace()),
                data_plane: programmed.as_ref().map(|_| data_plane.key.clone()),
                engine: data_plane.engine,
                is_rejected,
            })
        });
        ancestors.collect()
    };
    if let Some(attached) = translation.attached_policies(ancestors) {
        plan.publish(id_of(source.kind, source.key), attached);
    }
    // The status waits until every proxy has answered. Writing sooner could erase a rejection that the previous leader
    // reported, only to write it again.
    if !outcomes.values().any(|(_, programmed, _)| matches!(programmed, Some(ProgrammedState::Unknown))) {
        plan.status(status::of_route(controller, &entries));
    }
    plan
}
