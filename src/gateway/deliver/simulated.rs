//! Drives a data plane's state machine in a simulation, for `troupe render`, `plan` and `diff`.

use std::collections::BTreeSet;
use std::sync::Arc;

use troupe_actors::{Key, KeyedReads, Simulation};

use super::record::Records;
use super::state::{DataPlaneState, Input, other_rejections};
use crate::gateway::engine::Rejected;
use crate::gateway::ir::{AppliedPolicies, Config, InitialSyncDone, ProxyFeatures, SyncStatus};
use crate::gateway::resolve::data_plane::{Addresses, DataPlaneTarget};

pub struct SimulatedDataPlane {
    pub key: Key,
    pub target: DataPlaneTarget,
    pub state: DataPlaneState,
    reads: KeyedReads<Input>,
}

impl SimulatedDataPlane {
    /// Every data plane of a settled simulation. With `records`, each starts from what is stored in the cluster.
    pub fn all(simulation: &mut Simulation, records: Option<&Records>) -> Vec<Self> {
        let each = simulation.read(DataPlaneTarget::all).into_iter().map(|(key, target)| {
            let record = records.map(|records| simulation.read(|view| records.read(view, &key))).unwrap_or_default();
            let (state, reads) = (DataPlaneState::new(key.clone(), record), simulation.subscribe_by_key());
            Self { key, target, state, reads }
        });
        each.collect()
    }

    /// Carries on after the data plane's object has changed.
    pub fn with_target(self, target: DataPlaneTarget) -> Self {
        Self { target, ..self }
    }

    /// The addresses that an external data plane lists.
    pub fn addresses(&self, simulation: &mut Simulation) -> BTreeSet<String> {
        simulation.read(|view| view.derived::<Addresses>(&self.key).map(|it| it.listed.clone()).unwrap_or_default())
    }

    pub fn config(&mut self, simulation: &mut Simulation) -> Arc<Config> {
        simulation.read_by_key(&mut self.reads, |view| self.state.update(view));
        self.state.config().clone()
    }

    /// Publishes what a running operator would, once every proxy holds the configuration, apart from what is `rejected`.
    pub fn publish_in_sync(&self, simulation: &mut Simulation, rejected: &Rejected, features: ProxyFeatures) {
        let is_assumed = self.target.engine.xds().is_some() && self.target.external.is_some();
        let names = self.target.instances.keys().cloned().chain(is_assumed.then(|| "assumed".into()));
        let instances = names.map(|name| (name, None)).collect();
        simulation.publish(&self.key, SyncStatus { instances, features: features.clone(), conflict: None });
        self.publish_outcomes(simulation, rejected, features);
    }

    /// Publishes what becomes of the routes and certificates, and nothing about the proxies.
    pub fn publish_outcomes(&self, simulation: &mut Simulation, rejected: &Rejected, features: ProxyFeatures) {
        let rejections =
            self.state.rejections().clone().into_iter().chain(other_rejections(self.state.config(), rejected));
        rejections.for_each(|(id, rejection)| simulation.publish(&id, rejection));
        self.state.unserved().iter().for_each(|(id, unserved)| simulation.publish(id, unserved.clone()));
        simulation.publish(&self.key, AppliedPolicies(vec![self.state.config().policies.clone()]));
        simulation.publish(&self.key, InitialSyncDone(features));
    }
}
