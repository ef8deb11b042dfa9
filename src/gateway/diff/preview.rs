//! Follows every data plane of a simulation through a change, as a running operator would.
//!
//! The state machines carry on from where they were. So hostnames stay with their owners, and a broken edit keeps its last
//! good rules.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use troupe_actors::{Key, Simulation};

use super::compare::Comparer;
use super::difference::Difference;
use super::exposure::Ways;
use super::hosts::Hosts;
use super::proxy::Sides;
use super::service::ProxyService;
use crate::gateway::deliver::{Records, SimulatedDataPlane};
use crate::gateway::engine::{Engine, Rejected};
use crate::gateway::ir::{Config, ProxyFeatures};
use crate::gateway::routing::Router;
use crate::module::Installation;

pub struct Preview {
    data_planes: Vec<SimulatedDataPlane>,
    before: BTreeMap<Key, Side>,
    /// The names of details that are not compared.
    pub ignored: &'static [&'static str],
}

struct Side {
    config: Arc<Config>,
    engine: &'static dyn Engine,
    /// Tells which proxy an external data plane names. It is empty if nothing does.
    proxy: String,
    service: ProxyService,
}

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// For each data plane with a difference on a wildcard, the hostnames that are classed on their own.
    pub hostnames: BTreeMap<String, Vec<String>>,
    /// How many data planes there are, on either side.
    pub data_planes: usize,
    /// The objects that have a rule on some data plane, on either side, by the name of their kind.
    pub routes: HashSet<(&'static str, Key)>,
}

impl Preview {
    /// Notes what the proxies of a settled simulation serve.
    pub fn begin(simulation: &mut Simulation, installation: &Installation) -> Self {
        let mut data_planes = SimulatedDataPlane::all(simulation, Some(&Records::of(installation)));
        let mut services = simulation.read(ProxyService::all);
        let before = data_planes.iter_mut().map(|it| (it.key.clone(), Side::of(it, &mut services, simulation)));
        Self { before: before.collect(), data_planes, ignored: &[] }
    }

    /// Compares that with what they would serve now. The simulation must be settled again.
    pub fn compare(&mut self, simulation: &mut Simulation) -> Comparison {
        let mut services = simulation.read(ProxyService::all);
        let mut earlier = BTreeMap::from_iter(self.data_planes.drain(..).map(|it| (it.key.clone(), it)));
        let mut after = BTreeMap::new();
        for new in SimulatedDataPlane::all(simulation, None) {
            let mut data_plane = match earlier.remove(&new.key) {
                Some(earlier) => earlier.with_target(new.target),
                None => new,
            };
            after.insert(data_plane.key.clone(), Side::of(&mut data_plane, &mut services, simulation));
            self.data_planes.push(data_plane);
        }
        let mut before = BTreeMap::from_iter(&self.before);
        let mut pairs = Vec::new();
        for (key, side) in &after {
            // A data plane that has only been renamed still has the same clients.
            let mut gone = before.iter().filter(|(key, _)| !side.proxy.is_empty() && !after.contains_key(key));
            let renamed = gone.find(|(_, it)| it.proxy == side.proxy).map(|(key, _)| *key);
            pairs.push((key, [before.remove(key).or_else(|| before.remove(renamed?)), Some(side)]));
        }
        pairs.extend(before.into_iter().map(|(key, side)| (key, [Some(side), None])));
        Comparison::of(&pairs, self.ignored)
    }

    /// Has the reconcilers report what they would once every proxy held its configuration.
    pub fn report(&self, simulation: &mut Simulation) {
        self.data_planes
            .iter()
            .for_each(|it| it.publish_in_sync(simulation, &Rejected::new(), ProxyFeatures::default()));
        simulation.settle_reconcilers();
    }
}

impl Side {
    fn of(
        data_plane: &mut SimulatedDataPlane,
        services: &mut BTreeMap<Key, ProxyService>,
        simulation: &mut Simulation,
    ) -> Self {
        let (config, service) = (data_plane.config(simulation), services.remove(&data_plane.key).unwrap_or_default());
        data_plane.state.applied(&config, &Rejected::new());
        let proxy = data_plane.target.instances.keys().cloned().chain(data_plane.addresses(simulation));
        Self { config, engine: data_plane.target.engine, proxy: Vec::from_iter(proxy).join(" "), service }
    }
}

impl Comparison {
    /// A side that is `None` serves nothing.
    fn of(pairs: &[(&Key, [Option<&Side>; 2])], ignored: &'static [&'static str]) -> Self {
        let empty = Config::empty(Key::global(""), "".into());
        let all = Vec::from_iter(pairs.iter().filter_map(|&(key, sides)| {
            let any = sides[0].or(sides[1])?;
            let routers = sides.map(|side| {
                let mut router = Router::new(side.map_or(&empty, |it| &it.config), side.unwrap_or(any).engine);
                router.is_internal = side.is_some_and(|it| it.service.is_internal);
                router
            });
            let hosts = Hosts::new(routers.each_ref().map(|router| router.config));
            Some(Sides {
                key,
                routers,
                hosts,
                services: sides.map(|side| side.map_or(&[][..], |it| &it.service.details)),
            })
        }));
        let mut ways = Ways::new(all.iter().map(|sides| (&sides.routers[0], &sides.hosts)).collect());
        let mut comparison = Self { data_planes: all.len(), ..Self::default() };
        for sides @ Sides { key, routers, hosts, .. } in &all {
            let found = Comparer::run(sides, &mut ways, ignored);
            if found.iter().any(|difference| difference.class.host.starts_with('*')) {
                comparison.hostnames.insert(key.to_string(), hosts.names.iter().map(|name| name.to_string()).collect());
            }
            comparison.differences.extend(found);
            let origins = routers.iter().flat_map(|router| router.config.routes.iter()).map(|it| &it.route.origin);
            comparison.routes.extend(origins.map(|origin| (origin.kind.name(), origin.key.clone())));
        }
        comparison
    }
}
