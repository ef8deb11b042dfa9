//! Grants and settings that objects need, and that the cluster lacks. `troupe plan` prints them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::LazyLock;

use parking_lot::Mutex;
use troupe_actors::{Derived, Key, Kind, Needs, Simulation, View};

static COLLECTOR: LazyLock<Key> = LazyLock::new(|| Key::global("requirements"));

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Requirement {
    /// An entry in a list of the OperatorConfig, such as `gateway.externalNames`.
    Setting { section: &'static str, field: &'static str, entry: String },
    /// A ReferenceGrant in the namespace of `target`. Kinds are given as group and name.
    Grant { target: Key, to: (&'static str, &'static str), from: (&'static str, &'static str), namespace: String },
}

/// Each requirement, with what needs it.
pub type Requirements = BTreeMap<Requirement, BTreeSet<String>>;

/// Exists only in the simulation that collects requirements, so a running operator records and assumes nothing.
#[derive(Default)]
struct Collector(Mutex<Requirements>);

impl PartialEq for Collector {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Derived for Collector {}

impl Requirement {
    pub fn setting(section: &'static str, field: &'static str, entry: &str) -> Self {
        Self::Setting { section, field, entry: entry.into() }
    }

    pub fn grant((from, namespace): (Kind, &str), (to, target): (Kind, &Key)) -> Self {
        let [from, to] = [from, to].map(|kind| (kind.group(), kind.name()));
        Self::Grant { target: target.clone(), to, from, namespace: namespace.into() }
    }

    /// Declares what [`record`](Self::record) reads.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<Collector>();
    }

    /// Records the requirement if a plan is collecting them, and returns whether one is. The caller should then
    /// continue as if the requirement were met, so that one plan also lists those that it hides.
    pub fn record(self, view: &View<'_>, needed_by: impl Display) -> bool {
        let Some(Collector(all)) = view.derived(&COLLECTOR) else { return false };
        all.lock().entry(self).or_default().insert(needed_by.to_string());
        true
    }

    /// Runs `simulate` on a simulation that has not run yet, and returns what it recorded.
    pub fn collect(mut simulation: Simulation, simulate: impl FnOnce(&mut Simulation)) -> Requirements {
        simulation.publish(&COLLECTOR, Collector::default());
        simulate(&mut simulation);
        simulation.read(|view| view.derived(&COLLECTOR).map(|Collector(all)| all.lock().clone()).unwrap_or_default())
    }
}
