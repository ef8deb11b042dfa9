//! Gathers one data plane's routes, and resolves their backends.

use std::collections::BTreeMap;

use troupe_actors::{Key, View};

use super::Refusal;
use super::ledger::Ledger;
use crate::config::{GatewaySettings, Section};
use crate::gateway::backend;
use crate::gateway::data_plane::Target;
use crate::gateway::model::{Config, Contributed, Enrolled, Fragment, Offered, Rule, Served};

/// The configuration, and by route id what is not served as asked.
pub fn assemble(plane: &Key, ledger: &Ledger, view: &View<'_>) -> (Config, BTreeMap<Key, Refusal>) {
    let mut config = Config::empty(plane.clone());
    config.controller = GatewaySettings::of(view).controller_name.shared().clone();
    if let Some(target) = view.fact::<Target>(plane) {
        (config.port_map, config.globals) = (target.port_map.clone(), target.globals.clone());
    }
    config.frontages = view.find(&Offered::BY_PLANE, plane).map(|(_, Offered(frontage))| frontage.clone()).collect();
    config.frontages.sort_by_key(|frontage| (frontage.created, frontage.key.clone()));
    config.global_rules = view.find(&Contributed::BY_PLANE, plane).map(|(_, Contributed(rule))| rule.clone()).collect();
    config.global_rules.sort_by_key(|rule| (rule.created, rule.id.clone()));
    config.consumers = view.find(&Enrolled::BY_PLANE, plane).map(|(_, Enrolled(consumer))| consumer.clone()).collect();
    config.consumers.sort_by_key(|consumer| (consumer.created, consumer.key.clone()));
    config.checks = config.frontages.iter().flat_map(|frontage| frontage.checks.clone()).collect();

    let mut refusals = BTreeMap::new();
    for (id, Fragment(route)) in view.find(&Fragment::BY_PLANE, plane) {
        let (rules, refusal) = ledger.choose(id, route);
        refusals.extend(refusal.map(|refusal| (id.clone(), refusal)));

        let mut forbidden = Vec::new();
        for target in rules.iter().flat_map(Rule::targets) {
            if backend::permit(view, route.kind, route.key.namespace(), &target.service).is_err() {
                forbidden.push(target.service.clone());
            } else if !config.upstreams.contains_key(target)
                && let Ok(found) = backend::find(view, target)
            {
                config.upstreams.insert(target.clone(), found.upstream(view));
            }
        }
        config.routes.push(Served { id: id.clone(), route: route.clone(), rules, forbidden });
    }
    let held = config.routes.iter().filter(|served| served.route.hold.is_some()).map(|served| &served.id);
    config.memo = ledger.memo(refusals.keys().chain(held));
    (config, refusals)
}
