//! A namespace with its own Traefik, DataPlane and Gateway, all called `edge`.

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Api, Backend, Cluster, Ref, Traefik, condition, until};

pub const CLASS: &str = "troupe";
pub const CONTROLLER: &str = "apisix.apache.org/apisix-ingress-controller";

pub struct GatewayEnv {
    pub api: Api,
    pub namespace: String,
    pub proxy: Traefik,
    backends: Mutex<Vec<Backend>>,
}

impl Drop for GatewayEnv {
    /// Deletes the DataPlane, so that a troupe that is shared between tests stops polling the stopped proxy.
    fn drop(&mut self) {
        let _ = self.api.force_delete(&self.at("DataPlane", "edge"));
    }
}

impl GatewayEnv {
    pub fn start(cluster: &Cluster) -> Result<Self> {
        let env = Self::bare(cluster, Traefik::start()?)?;
        env.api.apply(&env.data_plane())?;
        env.api.apply(&env.gateway())?;
        Ok(env)
    }

    /// Creates the namespace, with no DataPlane or Gateway yet.
    pub fn bare(cluster: &Cluster, proxy: Traefik) -> Result<Self> {
        Ok(Self { api: cluster.api.clone(), namespace: cluster.namespace("edge")?, proxy, backends: Mutex::default() })
    }

    pub fn at(&self, kind: &str, name: &str) -> Ref {
        Ref::new(kind, &self.namespace, name)
    }

    pub fn data_plane(&self) -> Value {
        let external = json!({"endpoints": [self.proxy.admin.url()], "addresses": ["127.0.0.1"]});
        self.at("DataPlane", "edge").manifest(json!({"spec": {"engine": "Traefik", "external": external}}))
    }

    pub fn gateway(&self) -> Value {
        self.at("Gateway", "edge").manifest(json!({"spec": {
            "gatewayClassName": CLASS,
            "infrastructure": {"parametersRef": {"group": "troupe.dev", "kind": "DataPlane", "name": "edge"}},
            "listeners": [{"name": "http", "protocol": "HTTP", "port": self.proxy.web.number}],
        }}))
    }

    /// Creates a Service whose backend responds with the Service's name.
    pub fn service(&self, name: &str) -> Result<()> {
        self.service_in(&self.namespace, name, name)
    }

    /// Creates a Service, or points it at a new backend, which responds with `answer`.
    pub fn service_in(&self, namespace: &str, name: &str, answer: &str) -> Result<()> {
        let backend = Backend::text(answer)?;
        self.api.apply(&backend.slice(namespace, name))?;
        self.api.apply(&Backend::service(namespace, name))?;
        self.backends.lock().push(backend);
        Ok(())
    }

    /// An HTTPRoute with this spec. It attaches to the Gateway `edge` unless the spec has `parentRefs`.
    pub fn route_with(&self, name: &str, mut spec: Value) -> Value {
        if spec["parentRefs"].is_null() {
            spec["parentRefs"] = json!([{"name": "edge"}]);
        }
        self.at("HTTPRoute", name).manifest(json!({"spec": spec}))
    }

    /// A route from the prefix `/name` to a Service.
    pub fn route(&self, name: &str, service: &str) -> Value {
        self.route_with(name, json!({"rules": [Self::rule(json!({"path": {"value": format!("/{name}")}}), service)]}))
    }

    pub fn rule(matcher: Value, service: &str) -> Value {
        json!({"matches": [matcher], "backendRefs": [{"name": service, "port": 80}]})
    }

    /// A ReferenceGrant that lets this namespace's HTTPRoutes use every Service in `namespace`.
    pub fn grant(&self, namespace: &str) -> Value {
        Ref::new("ReferenceGrant", namespace, "edge").manifest(json!({"spec": {
            "from": [{"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "namespace": self.namespace}],
            "to": [{"group": "", "kind": "Service"}],
        }}))
    }

    pub fn status(&self, kind: &str, name: &str) -> Result<Value> {
        Ok(self.api.get(&self.at(kind, name))?["status"].take())
    }

    /// troupe's entry in a route's status.
    pub fn route_status(&self, name: &str) -> Result<Value> {
        let status = self.status("HTTPRoute", name)?;
        let troupe_entry =
            status["parents"].as_array().into_iter().flatten().find(|entry| entry["controllerName"] == CONTROLLER);
        Ok(troupe_entry.cloned().unwrap_or_default())
    }

    /// Waits for a condition, given as `True Reason`.
    pub fn wait_for(&self, kind: &str, name: &str, condition_type: &str, expected: &str) -> Result<()> {
        until(&format!("{condition_type} on {kind} {name}"), expected, || {
            Ok(condition(
                &if kind == "HTTPRoute" { self.route_status(name)? } else { self.status(kind, name)? },
                condition_type,
            ))
        })
    }

    pub fn wait_for_attached(&self, routes: usize) -> Result<()> {
        until(
            "attachedRoutes",
            routes,
            || Ok(self.status("Gateway", "edge")?["listeners"][0]["attachedRoutes"].clone()),
        )
    }

    /// Applies [`route`](Self::route), and waits until the proxy serves it and its status is Accepted.
    pub fn serve(&self, name: &str, service: &str) -> Result<()> {
        self.api.apply(&self.route(name, service))?;
        self.proxy.wait_for(&format!("/{name}"), service)?;
        self.wait_for("HTTPRoute", name, "Accepted", "True Accepted")
    }
}
