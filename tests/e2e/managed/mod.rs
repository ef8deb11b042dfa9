//! The objects of managed proxies, on an API server with no kubelet.

mod addresses;
mod lifecycle;
mod objects;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Api, CLASS, Cluster, Ref, condition, eventually, until, until_mentions};

use crate::merged;

/// A namespace for a DataPlane and a Gateway called `edge`.
struct ManagedEnv {
    api: Api,
    namespace: String,
}

impl ManagedEnv {
    fn new(cluster: &Cluster) -> Result<Self> {
        Ok(Self { api: cluster.api.clone(), namespace: cluster.namespace("managed")? })
    }

    fn at(&self, kind: &str, name: &str) -> Ref {
        Ref::new(kind, &self.namespace, name)
    }

    fn apply_data_plane(&self, engine: &str, managed: Value) -> Result<()> {
        self.api
            .apply(&self.at("DataPlane", "edge").manifest(json!({"spec": {"engine": engine, "managed": managed}})))
            .map(drop)
    }

    fn gateway(&self, spec: Value) -> Result<()> {
        let base = json!({
            "gatewayClassName": CLASS,
            "infrastructure": {"parametersRef": {"group": "troupe.dev", "kind": "DataPlane", "name": "edge"}},
            "listeners": [{"name": "http", "protocol": "HTTP", "port": 80}],
        });
        self.api.apply(&self.at("Gateway", "edge").manifest(json!({"spec": merged(base, spec)}))).map(drop)
    }

    /// Waits for the proxy's object of this kind, and returns it.
    fn object(&self, kind: &str) -> Result<Value> {
        eventually(kind, || self.api.get(&self.at(kind, "edge-proxy")))
    }

    fn wait_for_field(&self, kind: &str, pointer: &str, expected: Value) -> Result<()> {
        until(&format!("{pointer} of the {kind}"), expected, || {
            Ok(self.object(kind)?.pointer(pointer).cloned().unwrap_or_default())
        })
    }

    fn wait_for_deletion(&self, kind: &str) -> Result<()> {
        until(&format!("no {kind}"), false, || self.api.exists(&self.at(kind, "edge-proxy")))
    }

    fn status(&self) -> Result<Value> {
        Ok(self.api.get(&self.at("Gateway", "edge"))?["status"].take())
    }

    /// Waits for a condition of the Gateway, and for some text in its status.
    fn wait_for_condition(&self, kind: &str, expected: &str, mention: &str) -> Result<()> {
        until_mentions("the Gateway", mention, || Ok(self.status()?["conditions"].to_string()))?;
        until(kind, expected, || Ok(condition(&self.status()?, kind)))
    }
}
