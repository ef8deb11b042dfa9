//! Routes. Each kind translates its own rules; attachment and status are the same for all.

mod attach;
mod http;
mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use troupe_actors::{Event, Fact, Index, Key, Kind, Meta, Needs, Plan, View};

pub use http::HttpRoutes;

use super::model::{Binding, Fragment, Hold, Route, Rule};
use super::proxy::{Inspected, Refusal};
use super::site::Site;
use super::{Problem, backend};
use crate::api::core::Namespace;
use crate::api::gateway::ParentRef;
use crate::config::{GatewaySettings, Section};
use attach::Parent;
use status::Standing;

/// The listeners that have accepted a route.
#[derive(PartialEq)]
pub struct Attached(Vec<Key>);

impl Fact for Attached {}

impl Attached {
    pub const BY_LISTENER: Index<Self> = Index::new("listener", |attached| attached.0.clone());
}

/// The parts of a route that every kind has.
struct Source<'a> {
    kind: Kind,
    key: &'a Key,
    meta: &'a Meta,
    parent_refs: &'a [ParentRef],
    hostnames: &'a [Box<str>],
}

/// A route's rules in the routing model, and what was wrong with them.
#[derive(Default)]
struct Translation {
    rules: Arc<[Rule]>,
    /// Why the rules cannot be served at all.
    fault: Option<String>,
    /// For each rule that only refuses requests, why.
    refused: Vec<String>,
    unresolved: Vec<Problem>,
    /// Fields that have no effect, and whose absence is safe.
    ignored: Vec<String>,
}

fn needs(needs: &mut Needs<'_>) {
    backend::needs_services(needs);
    needs.read::<GatewaySettings>().watch::<Namespace>().read::<Site>().read::<Inspected>().read::<Refusal>();
    needs.publish::<Fragment>().publish::<Attached>().status();
}

/// `translate` is called only for a route that has a parent of ours.
fn plan(source: &Source<'_>, view: &View<'_>, translate: impl FnOnce() -> Translation) -> Plan {
    let mut plan = Plan::new();
    let controller = GatewaySettings::of(view).controller_name.shared();
    let parents: Vec<_> =
        source.parent_refs.iter().filter_map(|reference| Parent::find(source, reference, view)).collect();
    let translation = if parents.is_empty() { Translation::default() } else { translate() };

    let mut bindings: BTreeMap<&Key, (_, BTreeSet<Binding>)> = BTreeMap::new();
    for parent in &parents {
        if let Ok((plane, engine)) = &parent.site.plane {
            bindings.entry(plane).or_insert((engine, BTreeSet::new())).1.extend(parent.bindings());
        }
    }
    let hold = source.meta.paused.then(|| Hold { was_served: status::has_entry(view, controller) });
    let mut standings = BTreeMap::new();
    for (plane, (engine, bindings)) in bindings.into_iter().filter(|(_, (_, bindings))| !bindings.is_empty()) {
        let (bindings, rules) = (bindings.into_iter().collect(), translation.rules.clone());
        let fault = translation.fault.clone().or_else(|| engine.check(&rules).err());
        let route =
            Route { fault, hold, ..Route::new(plane.clone(), source.kind, source.key, source.meta, bindings, rules) };
        let id = route.id();
        // The status waits for the proxy, which may be down.
        route.fault.iter().for_each(|fault| _ = plan.event(Event::warning("UnsupportedValue", fault.clone())));
        standings.insert(plane, Standing::of(&route, &id, view));
        plan.publish(id, Fragment(route.into()));
    }

    let verdicts = parents.iter().map(|parent| {
        let standing = parent.site.plane.as_ref().ok().and_then(|(plane, _)| standings.get(plane));
        (parent, status::Verdict::new(parent, &translation, standing))
    });
    let verdicts: Vec<_> = verdicts.collect();
    let accepted = verdicts.iter().filter(|(_, verdict)| verdict.is_accepted());
    let listeners: Vec<_> = accepted.flat_map(|(parent, _)| parent.listener_ids()).collect();
    if !listeners.is_empty() {
        plan.publish(source.key.sibling(&format!("{}/{}", source.key.name(), source.kind)), Attached(listeners));
    }
    // Writing now could undo what the last leader had learnt from the proxy, only to write it again.
    if !standings.values().any(|standing| matches!(standing, Standing::Unknown)) {
        plan.status(status::of_route(controller, &verdicts, &translation));
    }
    for field in &translation.ignored {
        plan.event(Event::warning("UnsupportedField", format!("{field} is not supported, and has no effect")));
    }
    plan
}
