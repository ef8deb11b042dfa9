//! A cluster with one data plane and one Gateway, held in memory.

use std::sync::Arc;

use serde_json::{Value, json};
use troupe_actors::{Key, KeyedReads, Operator, Resource, TestHarness};

use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::http_route::HttpRoute;
use crate::api::ingress::IngressClass;
use crate::gateway::deliver::{DataPlaneState, Input, Record};
use crate::gateway::engine::Rejected;
use crate::gateway::ir::{Config, EffectiveRoute, InitialSyncDone, SyncStatus};
use crate::gateway::resolve::data_plane::DataPlane;
use crate::module::Installation;

pub struct GatewayHarness {
    pub cluster: TestHarness,
    /// The state machine of the data plane `edge`.
    pub state: DataPlaneState,
    reads: KeyedReads<Input>,
}

/// `name` is in the namespace `shop`, unless it is written as `namespace/name`.
pub fn key(name: &str) -> Key {
    name.split_once('/').map_or(Key::new("shop", name), |(namespace, name)| Key::new(namespace, name))
}

impl GatewayHarness {
    /// Gateway `edge`, on a proxy that has been inspected.
    pub fn new(listeners: Value) -> Self {
        let base = json!({"gateway": {"controllerName": "example.com/us"}});
        let operator = crate::operator_config::install(Operator::new("test"), "troupe", base, &[]);
        let operator = crate::gateway::install(operator, &Installation::named("troupe-system", "troupe"));
        let mut cluster = TestHarness::new(operator).unwrap();
        let (state, reads) = (DataPlaneState::new(key("edge"), Record::default()), cluster.subscribe_by_key());
        let mut harness = Self { cluster, state, reads };
        let parameters = json!({"group": "troupe.dev", "kind": "DataPlane", "namespace": "shop", "name": "edge"});
        harness.put::<GatewayClass>(
            "/ours",
            json!({"spec": {"controllerName": "example.com/us", "parametersRef": parameters}}),
        );
        harness.set_engine("Traefik");
        harness.cluster.publish(
            &key("edge"),
            Some(SyncStatus { instances: [("http://proxy".into(), None)].into(), ..SyncStatus::default() }),
        );
        harness.cluster.publish(&key("edge"), Some(InitialSyncDone(Default::default())));
        harness.put::<Gateway>("edge", json!({"spec": {"gatewayClassName": "ours", "listeners": listeners}}));
        harness
    }

    pub fn plain() -> Self {
        Self::new(json!([{"name": "http", "protocol": "HTTP", "port": 80}]))
    }

    pub fn put<R: Resource>(&mut self, name: &str, mut object: Value) -> Vec<String> {
        (object["apiVersion"], object["kind"]) = (R::KIND.api_version().into(), R::KIND.name().into());
        (object["metadata"]["namespace"], object["metadata"]["name"]) =
            (key(name).namespace().into(), key(name).name().into());
        self.cluster.put(&object).unwrap();
        self.cluster.settle()
    }

    pub fn route(&mut self, name: &str, mut spec: Value) {
        if spec["parentRefs"].is_null() {
            spec["parentRefs"] = json!([{"name": "edge"}]);
        }
        self.put::<HttpRoute>(name, json!({"spec": spec}));
    }

    pub fn serve_ingresses(&mut self) {
        let parameters = json!({"apiGroup": "troupe.dev", "kind": "DataPlane", "namespace": "shop", "name": "edge"});
        self.put::<IngressClass>("/ours", json!({"spec": {"controller": "example.com/us", "parameters": parameters}}));
    }

    pub fn set_engine(&mut self, engine: &str) {
        self.put::<DataPlane>("edge", json!({"spec": {"engine": engine, "external": {"endpoints": ["http://proxy"]}}}));
    }

    /// Brings the state machine up to date, and returns what the proxy should serve.
    pub fn config(&mut self) -> Arc<Config> {
        assert!(self.cluster.read_by_key(&mut self.reads, |view| self.state.update(view)));
        self.state.config().clone()
    }

    /// Reports that the proxy holds the current configuration, apart from what it has `rejected`.
    pub fn report(&mut self, rejected: Rejected) {
        let config = self.config();
        self.state.applied(&config, &rejected);
    }

    /// The state that a new leader would work out, from the stored `record`.
    pub fn new_state(&mut self, record: Record) -> DataPlaneState {
        let (mut state, mut reads) = (DataPlaneState::new(key("edge"), record), self.cluster.subscribe_by_key());
        assert!(self.cluster.read_by_key(&mut reads, |view| state.update(view)));
        state
    }

    /// The one route that is served.
    pub fn only_route(&mut self) -> EffectiveRoute {
        let config = self.config();
        assert_eq!(config.routes.by_id.len(), 1);
        config.routes.iter().next().unwrap().clone()
    }
}
