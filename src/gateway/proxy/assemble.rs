//! Gathers one data plane's routes, and resolves their backends.

use std::collections::BTreeMap;
use std::sync::Arc;

use troupe_actors::{Key, Simulation, View};

use super::Refusal;
use super::ledger::Ledger;
use crate::config::{GatewaySettings, Section};
use crate::gateway::backend;
use crate::gateway::data_plane::Target;
use crate::gateway::external::{self, External, Source};
use crate::gateway::model::{Config, Fragment, Offered, Route, Rule, Served};
use crate::gateway::policy::Court;

/// The configuration, and by route id what is not served as asked.
pub fn assemble(plane: &Key, ledger: &Ledger, view: &View<'_>) -> (Config, BTreeMap<Key, Refusal>) {
    let mut config = Config::empty(plane.clone());
    config.controller = GatewaySettings::of(view).controller_name.shared().clone();
    if let Some(target) = view.fact::<Target>(plane) {
        (config.port_map, config.globals) = (target.port_map.clone(), target.globals.clone());
        (config.placeholder, config.verifies_backends) =
            (target.placeholder.clone(), target.engine.verifies_backends());
    }
    config.include(view.find(&Offered::BY_PLANE, plane).map(|(_, offered)| &offered.part));
    let mut refusals = BTreeMap::new();
    for (id, Fragment(route)) in view.find(&Fragment::BY_PLANE, plane) {
        let (rules, refusal) = ledger.choose(id, route);
        refusals.extend(refusal.map(|refusal| (id.clone(), refusal)));

        add_route(&mut config, id, route, rules, view);
    }
    let held = config.routes.iter().filter(|served| served.route.hold.is_some()).map(|served| &served.id);
    config.memo = ledger.memo(refusals.keys().chain(held));
    (config, refusals)
}

/// Adds `route`, to be served with `rules`, and their backends.
pub fn add_route(config: &mut Config, id: &Key, route: &Arc<Route>, rules: Arc<[Rule]>, view: &View<'_>) {
    let (mut forbidden, mut forbidden_upstreams) = (Vec::new(), Vec::new());
    let is_permitted = |service: &Key| backend::permit(view, route.kind, route.key.namespace(), service).is_ok();
    for external in rules.iter().flat_map(|rule| External::of(view, rule, is_permitted)) {
        match external.source {
            _ if external.is_allowed(view, route, config.verifies_backends) => {}
            Source::Service(key) => forbidden.push(key.clone()),
            Source::ApisixUpstream(name) => forbidden_upstreams.push(name.into()),
        }
    }
    for target in rules.iter().flat_map(Rule::targets) {
        if forbidden.contains(&target.service) || !is_permitted(&target.service) {
            forbidden.push(target.service.clone());
        } else if !config.upstreams.contains_key(target)
            && let Ok(found) = backend::find(view, target)
        {
            let verifies_names = found.external_names(view).iter().any(|name| external::must_verify(view, name));
            let upstream = found.upstream(view, Court::new(view).trust(target), verifies_names);
            config.upstreams.insert(target.clone(), upstream);
        }
    }
    config.routes.push(Served { id: id.clone(), route: route.clone(), rules, forbidden, forbidden_upstreams });
}

/// Assembles every data plane of a settled simulation, for the requirements that this records.
pub fn assemble_all(simulation: &mut Simulation) {
    for plane in simulation.read(Target::all).keys() {
        simulation.read(|view| drop(assemble(plane, &Ledger::default(), view)));
    }
}
