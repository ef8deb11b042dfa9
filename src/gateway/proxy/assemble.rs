//! Gathers one data plane's routes, resolves their backends, and takes out what must not be served.

use std::collections::BTreeMap;
use std::sync::Arc;

use troupe_actors::{Key, View};

use super::ledger::Ledger;
use super::{Refusal, protection, shadowing};
use crate::config::{GatewaySettings, Section};
use crate::gateway::backend;
use crate::gateway::data_plane::Target;
use crate::gateway::external::{self, External, Source};
use crate::gateway::model::{Config, Fragment, Offered, Route, Rule, Served};
use crate::gateway::ownership::{self, Owners};
use crate::gateway::policy::Court;

pub struct Assembly {
    pub config: Config,
    /// By id, the routes that are not served with their own rules.
    pub refusals: BTreeMap<Key, Refusal>,
    pub owners: Owners,
}

pub fn assemble(plane: &Key, target: &Target, ledger: &Ledger, view: &View<'_>) -> Assembly {
    let mut config = Config {
        controller: GatewaySettings::of(view).controller_name.shared().clone(),
        port_map: target.port_map.clone(),
        globals: target.globals.clone(),
        placeholder: target.placeholder.clone(),
        verifies_backends: target.engine.verifies_backends(),
        proxy_digest: target.external.as_ref().map(|external| external.digest.clone()).unwrap_or_default(),
        ..Config::empty(plane.clone())
    };
    config.include(view.find(&Offered::BY_PLANE, plane).map(|(_, offered)| &offered.part));
    let mut refusals = BTreeMap::new();
    for (id, Fragment(route)) in view.find(&Fragment::BY_PLANE, plane) {
        let (rules, refusal) = ledger.choose(id, route, target.engine);
        refusals.extend(refusal.map(|refusal| (id.clone(), refusal)));
        add_route(&mut config, id, route, rules, view);
    }
    let owners = ownership::enforce(&mut config, target.engine, &ledger.owners, view);
    // These were there only for their claims.
    config.routes.retain(|served| !served.route.bindings.is_empty() || served.route.listeners.is_empty());
    protection::enforce(&mut config, target.engine, view);
    shadowing::report(&mut config);
    config.memo = ledger.memo(needed(&config, &refusals));
    // A managed proxy has one Gateway, whose users all share, so nothing need be stored.
    Assembly { config, refusals, owners: if target.external.is_some() { owners } else { Owners::default() } }
}

/// The routes whose last good rules a later leader could not work out for itself.
pub fn needed<'a>(config: &'a Config, refusals: &'a BTreeMap<Key, Refusal>) -> impl Iterator<Item = &'a Key> {
    let held = config.routes.iter().filter(|served| served.route.hold.is_some()).map(|served| &served.id);
    refusals.keys().chain(held)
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
    let (id, route, (denied, excluded)) = (id.clone(), route.clone(), Default::default());
    config.routes.push(Served { id, route, rules, forbidden, forbidden_upstreams, denied, excluded });
}
