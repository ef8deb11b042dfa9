//! Routes. Each kind translates its own rules; attachment and status are the same for all.

mod attach;
mod filter;
mod grpc;
mod http;
mod status;
mod stream;
mod translation;

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use troupe_actors::{Derived, Event, Index, Key, Kind, Meta, Needs, Plan, Reconciler, Resource, View};

pub use attach::misplaced;
pub use status::Standing;
pub use translation::{Translation, Translator};

use super::annotations::Unhonoured;
use super::model::{Binding, Fragment, Hold, ListenerBinding, Route, Rule, Unserved, heeds_backend_tls};
use super::policy::{Rulings, Venue};
use super::proxy::{Inspected, Refusal};
use super::site::{Claim, Site};
use super::{backend, id_of, plugin, policy, report_ignored};
use crate::api::annotations::Annotated;
use crate::api::core::Namespace;
use crate::api::gateway::Gateway;
use crate::api::http_route::RouteSpec;
use crate::api::listener_set::ListenerSet;
use crate::config::{GatewaySettings, Section};
use attach::Parent;
use status::Entry;

/// The listeners that have accepted a route.
#[derive(PartialEq)]
pub struct Attached(Vec<Key>);

impl Derived for Attached {}

impl Attached {
    pub const BY_LISTENER: Index<Self> = Index::new("listener", |attached| attached.0.clone());
}

/// A kind of route.
pub trait Translate: Resource {
    const NAME: &str;
    type Rule: Default;

    fn spec(&self) -> &RouteSpec<Self::Rule>;
    fn metadata(&self) -> &Annotated;
    fn translate(rules: &[Self::Rule], translator: &mut Translator<'_>) -> Vec<Rule>;
}

/// The parts of a route that every kind has.
struct Source<'a> {
    kind: Kind,
    key: &'a Key,
    meta: &'a Meta,
    hostnames: &'a [Box<str>],
}

pub struct Routes<R>(pub PhantomData<R>);

impl<R: Translate> Reconciler for Routes<R> {
    type Object = R;
    const NAME: &str = R::NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        needs_to_translate(needs.watch::<Namespace>().watch::<ListenerSet>().read::<Site>());
        needs_for_parents(needs);
        needs_to_offer(needs.publish::<Attached>().publish::<Rulings>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let Some(route) = view.get::<R>(key) else { return Plan::new() };
        let RouteSpec { parent_refs, hostnames, rules, other } = route.spec();
        let source = Source { kind: R::KIND, key, meta: &route.meta, hostnames };
        let parents: Vec<_> =
            parent_refs.iter().filter_map(|reference| Parent::find(&source, reference, view)).collect();

        let mut translator = Translator::new(view, R::KIND, key);
        let mut rules = if parents.is_empty() { Vec::new() } else { R::translate(rules, &mut translator) };
        let annotations = Unhonoured::among(&route.metadata().annotations);
        translator.heed(&annotations, &mut rules);
        let bindings: Vec<_> = parents.iter().flat_map(Parent::bindings).collect();
        if heeds_backend_tls(R::KIND, bindings.iter()) {
            translator.weigh_backend_tls(&rules);
        }
        let mut plan = plan(&source, &parents, &translator.finish(rules), view);
        report_ignored(&mut plan, other.names().filter(|_| !parents.is_empty()));
        let orphaned = parent_refs.iter().filter(|_| parents.len() < parent_refs.len());
        let problems = orphaned.filter_map(|reference| misplaced(view, reference, key.namespace()));
        problems
            .chain(annotations.problem().filter(|_| !parents.is_empty()))
            .for_each(|problem| _ = plan.event(problem.event()));
        plan
    }
}

/// Declares what [`misplaced`] reads.
pub fn needs_for_parents(needs: &mut Needs<'_>) {
    needs.watch::<Gateway>().read::<Claim>().index(&Claim::BY_NAME);
}

/// Declares what a [`Translator`] reads.
pub fn needs_to_translate(needs: &mut Needs<'_>) {
    plugin::needs(needs);
    policy::needs(needs);
    backend::needs_services(needs);
}

/// Declares what [`offer`] uses.
pub fn needs_to_offer(needs: &mut Needs<'_>) {
    needs.read::<Inspected>().read::<Refusal>().read::<Unserved>().publish::<Fragment>().status();
}

/// Hands a route to its data plane, and says how it fares there.
pub fn offer<'a>(plan: &mut Plan, view: &View<'a>, route: Route) -> Standing<'a> {
    // The status waits for the proxy, which may be down.
    route.fault.iter().for_each(|fault| _ = plan.event(Event::warning("UnsupportedValue", fault.clone())));
    let id = route.id();
    let standing = Standing::of(&route, &id, view);
    plan.publish(id, Fragment(route.into()));
    standing
}

fn plan(source: &Source<'_>, parents: &[Parent<'_>], translation: &Translation, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let controller = GatewaySettings::of(view).controller_name.shared();
    let hold = source.meta.paused.then(|| Hold { was_served: status::has_entry(view, controller) });

    let mut planes: BTreeMap<&Key, (_, BTreeSet<Binding>, Vec<ListenerBinding>)> = BTreeMap::new();
    for parent in parents {
        if let Ok(plane) = &parent.site.plane {
            let (_, bindings, listeners) =
                planes.entry(&plane.key).or_insert((plane.engine, BTreeSet::new(), Vec::new()));
            bindings.extend(parent.bindings());
            listeners.extend(parent.listeners());
        }
    }
    let mut outcomes = BTreeMap::new();
    for (plane, (engine, bindings, listeners)) in planes {
        let fitted = translation.fitted_to(engine);
        let (bindings, rules) = (bindings.into_iter().collect(), fitted.rules.clone());
        let route = Route::new(plane.clone(), source.kind, source.key, source.meta, bindings, rules);
        let route = Route { listeners: listeners.into(), fault: fitted.fault.clone(), hold, ..route };
        let unserved = view.derived::<Unserved>(&route.id());
        let standing = match (route.bindings.is_empty(), route.listeners.is_empty()) {
            (false, _) => Some(offer(&mut plan, view, route)),
            // It is served nowhere, and still keeps its hostnames.
            (true, false) => {
                plan.publish(route.id(), Fragment(route.into()));
                None
            }
            (true, true) => None,
        };
        outcomes.insert(plane, (fitted, standing, unserved));
    }

    let entries =
        parents.iter().map(|parent| match parent.site.plane.as_ref().ok().and_then(|plane| outcomes.get(&plane.key)) {
            Some((fitted, standing, unserved)) => Entry::new(view, parent, fitted, standing.as_ref(), *unserved),
            None => Entry::new(view, parent, translation, None, None),
        });
    let entries: Vec<_> = entries.collect();
    entries.iter().filter_map(Entry::warning).for_each(|problem| _ = plan.event(problem.event()));
    let accepted = entries.iter().filter(|entry| entry.is_accepted());
    let listeners: Vec<_> = accepted.flat_map(|entry| entry.parent.listener_ids()).collect();
    if !listeners.is_empty() {
        plan.publish(id_of(source.kind, source.key), Attached(listeners));
    }
    if !translation.rulings.is_empty() {
        let venues = parents.iter().filter(|parent| parent.attachments.is_ok()).filter_map(|parent| {
            let plane = parent.site.plane.as_ref().ok()?;
            let is_rejected = outcomes.get(&plane.key)?.1.as_ref().map_or(Some(false), Standing::is_refused);
            Some(Venue { ancestor: parent.ancestor(source.key.namespace()), engine: plane.engine, is_rejected })
        });
        plan.publish(
            id_of(source.kind, source.key),
            Rulings { rulings: translation.rulings.clone(), venues: venues.collect() },
        );
    }
    // Writing now could undo what the last leader had learnt from the proxy, only to write it again.
    if !outcomes.values().any(|(_, standing, _)| matches!(standing, Some(Standing::Unknown))) {
        plan.status(status::of_route(controller, &entries));
    }
    plan
}
