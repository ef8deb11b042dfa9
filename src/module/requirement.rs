//! Grants and settings that objects need, and that the cluster lacks. `troupe plan` prints them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use troupe_actors::{Derived, Key, Kind, Needs, Resource, Simulation, View};

use crate::api::gateway::ReferenceGrant;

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

    /// The ReferenceGrants that meet those of `all` that ask for one.
    pub fn grants<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<Json> {
        /// Gateway API's limit on a ReferenceGrant's `to`.
        const MAX_TARGETS: usize = 16;
        let (mut targets, mut grants) = (BTreeMap::<_, Vec<Json>>::new(), Vec::new());
        for requirement in all {
            let Self::Grant { target, to: (group, kind), from, namespace } = requirement else { continue };
            let to = json!({"group": group, "kind": kind, "name": target.name()});
            targets.entry((target.namespace(), from, namespace)).or_default().push(to);
        }
        for ((target_namespace, (group, kind), namespace), targets) in targets {
            for to in targets.chunks(MAX_TARGETS) {
                // The name has a hash of the targets, so that a later grant does not replace this one.
                let digest = crc32fast::hash(json!(to).to_string().as_bytes());
                let name = format!("{}-from-{namespace}-{digest:08x}", kind.to_lowercase());
                grants.push(json!({
                    "apiVersion": ReferenceGrant::KIND.api_version(),
                    "kind": ReferenceGrant::KIND.name(),
                    "metadata": {"name": name, "namespace": target_namespace},
                    "spec": {"from": [{"group": group, "kind": kind, "namespace": namespace}], "to": to},
                }));
            }
        }
        grants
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
