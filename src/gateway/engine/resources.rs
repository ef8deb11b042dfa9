//! A proxy's translated resources, kept so that a change replaces only those that it affects.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::gateway::ir::{Config, ServicePort};

/// Named resources, grouped by the unit of IR that each was translated from, such as a virtual host.
///
/// A resource that holds endpoints is kept as a template. When the endpoints change, only that resource is built again.
pub struct Resources<Unit, Name, Resource> {
    units: BTreeMap<Unit, UnitResources<Name, Resource>>,
    /// Every unit's template for each shared name. The unit is never `None`, which only starts a range.
    templates: BTreeMap<(Name, Option<Unit>), Template<Resource>>,
    /// Each shared resource, as the first of the units that ask for it defines it.
    shared: BTreeMap<Name, Built<Unit, Resource>>,
    /// The shared resources that hold each Service port's endpoints. `None` only starts a range.
    by_backend: BTreeSet<(ServicePort, Option<Name>)>,
    translated: usize,
    /// The shared resources that have been built or removed since they were last asked for.
    built: Vec<Name>,
}

struct UnitResources<Name, Resource> {
    exclusive: Box<[(Name, Resource)]>,
    shared: Box<[Name]>,
}

struct Template<Resource> {
    backends: Box<[ServicePort]>,
    build: Box<dyn Fn(&Config) -> Resource + Send>,
}

struct Built<Unit, Resource> {
    unit: Unit,
    backends: Box<[ServicePort]>,
    resource: Resource,
}

/// The resources that one unit translates to.
pub struct Batch<Name, Resource> {
    exclusive: Vec<(Name, Resource)>,
    shared: BTreeMap<Name, Template<Resource>>,
}

impl<Name: Ord, Resource> Batch<Name, Resource> {
    /// Adds a resource that no other unit has, and that holds no endpoints.
    pub fn add(&mut self, name: Name, resource: Resource) {
        self.exclusive.push((name, resource));
    }

    /// Adds a resource that other units may ask for too. `build` may read the endpoints of `backends`, and nothing else
    /// of the configuration, since it runs again only when those change.
    pub fn add_shared(
        &mut self,
        name: Name,
        backends: &[ServicePort],
        build: impl Fn(&Config) -> Resource + Send + 'static,
    ) {
        self.shared.entry(name).or_insert_with(|| Template { backends: backends.into(), build: Box::new(build) });
    }

    pub fn has_shared(&self, name: &Name) -> bool {
        self.shared.contains_key(name)
    }
}

impl<Unit, Name, Resource> Default for Resources<Unit, Name, Resource> {
    fn default() -> Self {
        let (units, templates, shared, by_backend) = Default::default();
        Self { units, templates, shared, by_backend, translated: 0, built: Vec::new() }
    }
}

impl<Unit: Ord + Clone, Name: Ord + Clone, Resource> Resources<Unit, Name, Resource> {
    /// Replaces the resources of `unit` with those that `translate` adds.
    pub fn replace<T>(
        &mut self,
        unit: Unit,
        config: &Config,
        translate: impl FnOnce(&mut Batch<Name, Resource>) -> T,
    ) -> T {
        let dropped = self.units.remove(&unit).map(|old| old.shared).unwrap_or_default();
        for name in &dropped {
            self.templates.remove(&(name.clone(), Some(unit.clone())));
        }
        let mut batch = Batch { exclusive: Vec::new(), shared: BTreeMap::new() };
        let result = translate(&mut batch);
        self.translated += batch.exclusive.len();

        let mut names = Vec::with_capacity(batch.shared.len());
        for (name, template) in batch.shared {
            // Thousands of units can share one name, so they share its allocation too.
            let name = self.shared.get_key_value(&name).map_or(name, |(known, _)| known.clone());
            self.templates.insert((name.clone(), Some(unit.clone())), template);
            names.push(name);
        }
        for name in names.iter().chain(dropped.iter().filter(|name| names.binary_search(name).is_err())) {
            if self.shared.get(name).is_none_or(|built| built.unit >= unit) {
                self.build(name, config);
            }
        }
        if !batch.exclusive.is_empty() || !names.is_empty() {
            self.units.insert(unit, UnitResources { exclusive: batch.exclusive.into(), shared: names.into() });
        }
        result
    }

    /// Builds again the resources that hold the endpoints of `backends`.
    pub fn update_endpoints(&mut self, backends: &[ServicePort], config: &Config) {
        let holders = backends.iter().flat_map(|backend| {
            self.by_backend.range((backend.clone(), None)..).take_while(move |(found, _)| found == backend)
        });
        let names: BTreeSet<_> = holders.filter_map(|(_, name)| name.clone()).collect();
        names.iter().for_each(|name| self.build(name, config));
    }

    /// All resources, in an order that depends only on their units and names.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Resource)> {
        let exclusive = self.units.values().flat_map(|unit| &unit.exclusive).map(|(name, resource)| (name, resource));
        exclusive.chain(self.shared.iter().map(|(name, built)| (name, &built.resource)))
    }

    pub fn shared(&self, name: &Name) -> Option<&Resource> {
        self.shared.get(name).map(|built| &built.resource)
    }

    /// The names of the shared resources that have been built or removed in this update.
    pub fn take_built(&mut self) -> Vec<Name> {
        std::mem::take(&mut self.built)
    }

    /// Ends an update, and returns how many resources it has translated.
    pub fn take_translated(&mut self) -> usize {
        self.built = Vec::new();
        std::mem::take(&mut self.translated)
    }

    /// Builds a shared resource from the first template for it, or removes it if no unit asks for it any more.
    fn build(&mut self, name: &Name, config: &Config) {
        self.built.push(name.clone());
        for backend in self.shared.remove(name).map(|old| old.backends).unwrap_or_default() {
            self.by_backend.remove(&(backend, Some(name.clone())));
        }
        let first = self.templates.range((name.clone(), None)..).next().filter(|((found, _), _)| found == name);
        let Some(((_, Some(unit)), Template { backends, build })) = first else { return };
        self.by_backend.extend(backends.iter().map(|backend| (backend.clone(), Some(name.clone()))));
        let built = Built { unit: unit.clone(), backends: backends.clone(), resource: build(config) };
        self.shared.insert(name.clone(), built);
        self.translated += 1;
    }
}

/// Resources are kept as JSON text: with thousands of routes, trees of values would be most of troupe's memory.
pub fn to_json(resource: &impl Serialize) -> Box<RawValue> {
    to_raw_value(resource).expect("a resource has only string keys")
}
