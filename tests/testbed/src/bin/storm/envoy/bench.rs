//! A cluster with many routes, and what a controller spends on them. Nothing here knows which controller that is.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{CLASS, Cluster, Envoy, GatewayCrds, Launch, Port, Process, Ref, Usage, condition, http};

use super::{envoy_gateway, fixed};
use crate::clients::in_parallel;
use crate::report::median;
use crate::waiting::{wait, wait_until_idle};

/// What the two backends answer.
pub const ANSWERS: [&str; 2] = ["blue", "green"];

pub struct EnvoyBench {
    pub cluster: Cluster,
    pub namespace: String,
    pub routes: usize,
    pub web: Port,
    pub backends: [SocketAddr; 2],
    /// How many changes of each kind are measured. It is odd, so that there is a median.
    changes: usize,
    _backends: (Envoy, [Port; 2]),
}

pub struct Costs {
    pub start_cpu_seconds: f64,
    pub endpoint_change: Cost,
    pub new_route: Cost,
    pub peak_mib: f64,
}

pub struct Cost {
    /// From the start of the API request until a request gets the new answer.
    pub millis: f64,
    pub cpu_millis: f64,
}

impl EnvoyBench {
    /// Creates the objects. No controller is running yet.
    pub fn start(troupe: &Path, routes: usize, changes: usize) -> Result<Self> {
        let crds = if testbed::oracles().is_some() { GatewayCrds::AllOfficial } else { GatewayCrds::StandIns };
        let (cluster, ports) = (Cluster::for_troupe(troupe, crds)?, [Port::reserve()?, Port::reserve()?]);
        let address = envoy_gateway::local_address().unwrap_or(Ipv4Addr::LOCALHOST);
        let backends = [0, 1].map(|which| SocketAddr::from((address, ports[which].number)));
        let (namespace, web) = (cluster.namespace("edge")?, Port::reserve()?);
        let bench =
            Self { cluster, namespace, routes, web, backends, changes, _backends: (fixed::backends(backends)?, ports) };

        bench.apply(
            "DataPlane",
            "edge",
            json!({"spec": {"engine": "Envoy", "external": {"addresses": ["127.0.0.1"]}}}),
        )?;
        bench.apply("Gateway", "edge", bench.gateway(&[]))?;
        in_parallel(routes + changes, |number| bench.add_service(&format!("r{number}")))?;
        in_parallel(routes, |number| bench.add_route(&format!("r{number}")))?;
        Ok(bench)
    }

    pub fn launch(&self, troupe: &Path) -> Launch<'_> {
        Launch::new(troupe, &self.cluster)
    }

    pub fn at(&self, kind: &str, name: &str) -> Ref {
        Ref::new(kind, &self.namespace, name)
    }

    pub fn apply(&self, kind: &str, name: &str, body: Value) -> Result<()> {
        self.cluster.api.apply(&self.at(kind, name).manifest(body)).map(drop)
    }

    /// The Gateway, with `more` listeners than the one for HTTP.
    pub fn gateway(&self, more: &[Value]) -> Value {
        let listeners = [&[json!({"name": "http", "protocol": "HTTP", "port": self.web.number})], more].concat();
        let plane = json!({"parametersRef": {"group": "troupe.dev", "kind": "DataPlane", "name": "edge"}});
        json!({"spec": {"gatewayClassName": CLASS, "infrastructure": plane, "listeners": listeners}})
    }

    /// A route for the hostname `name.example.com`.
    pub fn route(name: &str, service: &str) -> Value {
        let rules = json!([{"backendRefs": [{"name": service, "port": 80}]}]);
        json!({"spec": {"parentRefs": [{"name": "edge"}], "hostnames": [format!("{name}.example.com")], "rules": rules}})
    }

    fn add_route(&self, name: &str) -> Result<()> {
        self.cluster.api.create(&self.at("HTTPRoute", name).manifest(Self::route(name, name))).map(drop)
    }

    /// The Service is headless, because the cluster's range has too few addresses.
    fn add_service(&self, name: &str) -> Result<()> {
        let service = json!({"spec": {"clusterIP": "None", "ports": [{"name": "http", "port": 80}]}});
        self.cluster.api.create(&self.at("Service", name).manifest(service))?;
        let slice = self.at("EndpointSlice", name).manifest(self.slice(name, 0));
        self.cluster.api.create(&slice).map(drop)
    }

    /// The API server takes a loopback address only as a name.
    fn slice(&self, service: &str, backend: usize) -> Value {
        let backend = self.backends[backend];
        json!({
            "metadata": {"labels": {"kubernetes.io/service-name": service}},
            "addressType": if backend.ip().is_loopback() { "FQDN" } else { "IPv4" },
            "ports": [{"name": "http", "port": backend.port()}],
            "endpoints": [{"addresses": [backend.ip()], "conditions": {"ready": true}}],
        })
    }

    pub fn move_service(&self, name: &str, backend: usize) -> Result<()> {
        self.cluster.api.patch(&self.at("EndpointSlice", name), &self.slice(name, backend)).map(drop)
    }

    pub fn wait_until_served(&self, route: &str, backend: usize) -> Result<()> {
        wait(&format!("{route} to be served"), || {
            let answer = http().get(self.web.url()).header("host", format!("{route}.example.com")).send();
            Ok(answer.and_then(|answer| answer.text()).is_ok_and(|text| text == ANSWERS[backend]))
        })
    }

    /// Measures a controller that has just been started, with its Envoy. The objects end as they began.
    pub fn measure(&self, controller: &Process) -> Result<Costs> {
        self.wait_until_served(&format!("r{}", self.routes - 1), 0)?;
        wait("every route's status", || wait_until_idle(controller).and_then(|_| self.is_every_route_accepted()))?;
        let start_cpu_seconds = wait_until_idle(controller)?.as_secs_f64();

        let move_to = |backend| self.move_service("r0", backend).and_then(|()| self.wait_until_served("r0", backend));
        let endpoint_change = self.median(controller, |round| move_to((round + 1) % 2))?;
        move_to(0)?;
        let name = |round| format!("r{}", self.routes + round);
        let new_route = self.median(controller, |round| {
            self.add_route(&name(round)).and_then(|()| self.wait_until_served(&name(round), 0))
        })?;
        let peak_mib = mebibytes(Usage::of(controller.id())?.peak_bytes);
        (0..self.changes).try_for_each(|round| self.cluster.api.delete(&self.at("HTTPRoute", &name(round))))?;
        wait_until_idle(controller)?;
        Ok(Costs { start_cpu_seconds, endpoint_change, new_route, peak_mib })
    }

    pub fn cost(&self, controller: &Process, change: impl FnOnce() -> Result<()>) -> Result<Cost> {
        let (before, began) = (wait_until_idle(controller)?, Instant::now());
        change()?;
        let millis = began.elapsed().as_secs_f64() * 1e3;
        Ok(Cost { millis, cpu_millis: (wait_until_idle(controller)? - before).as_secs_f64() * 1e3 })
    }

    fn median(&self, controller: &Process, change: impl Fn(usize) -> Result<()>) -> Result<Cost> {
        let costs =
            (0..self.changes).map(|round| self.cost(controller, || change(round))).collect::<Result<Vec<_>>>()?;
        let of = |value: fn(&Cost) -> f64| median(costs.iter().map(value).collect());
        Ok(Cost { millis: of(|cost| cost.millis), cpu_millis: of(|cost| cost.cpu_millis) })
    }

    fn is_every_route_accepted(&self) -> Result<bool> {
        let (path, mut next) = (self.at("HTTPRoute", "").path(), String::new());
        loop {
            let page: Value = self.cluster.api.read(&format!("{path}?limit=1000&continue={next}"))?.json()?;
            let mut routes = page["items"].as_array().into_iter().flatten();
            let are_accepted =
                routes.all(|route| condition(&route["status"]["parents"][0], "Accepted") == "True Accepted");
            next = page["metadata"]["continue"].as_str().unwrap_or_default().into();
            if !are_accepted || next.is_empty() {
                return Ok(are_accepted);
            }
        }
    }
}

pub fn mebibytes(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
