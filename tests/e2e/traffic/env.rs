//! A namespace with its own proxy and a DataPlane called `env`, and the objects that tests put there.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use testbed::{Api, Authority, Backend, CLASS, CONTROLLER, Cluster, Protocol, Proxy, Ref, eventually};

use super::manifests::{listener, merged};
use crate::shared_cluster;

pub struct TrafficEnv {
    pub api: Api,
    pub namespace: String,
    /// The namespace of the DataPlane. The classes for it have that name too.
    proxy_namespace: String,
    pub proxy: Rc<Proxy>,
    pub authority: Authority,
    backends: RefCell<Vec<Rc<Backend>>>,
}

impl TrafficEnv {
    pub fn start(ports: &[(u16, Protocol)]) -> Result<Self> {
        Self::with_proxy(Proxy::start(ports)?)
    }

    pub fn with_proxy(proxy: Proxy) -> Result<Self> {
        Self::in_cluster(shared_cluster()?, proxy)
    }

    pub fn in_cluster(cluster: &Cluster, proxy: Proxy) -> Result<Self> {
        let namespace = cluster.namespace("traffic")?;
        let env = Self {
            api: cluster.api.clone(),
            proxy_namespace: namespace.clone(),
            namespace,
            proxy: proxy.into(),
            authority: Authority::new("servers")?,
            backends: RefCell::default(),
        };
        env.proxy.manifests(&env.namespace, "edge").iter().try_for_each(|object| env.api.apply(object).map(drop))?;
        Ok(env)
    }

    /// Another namespace, whose Ingresses and Gateways use this one's proxy.
    pub fn neighbour(&self) -> Result<Self> {
        let (proxy_namespace, namespace) =
            (self.proxy_namespace.clone(), format!("{}-{:x}", self.proxy_namespace, fastrand::u16(..)));
        self.api.create(&Ref::new("Namespace", "", &namespace).manifest(json!({})))?;
        let plane = json!({"group": "troupe.dev", "kind": "DataPlane", "name": "edge", "namespace": proxy_namespace});
        let class = json!({"spec": {"controllerName": CONTROLLER, "parametersRef": plane}});
        self.api.apply(&Ref::new("GatewayClass", "", &proxy_namespace).manifest(class))?;
        let (api, proxy, authority) = (self.api.clone(), self.proxy.clone(), Authority::new("neighbours")?);
        Ok(Self { api, namespace, proxy_namespace, proxy, authority, backends: RefCell::default() })
    }

    /// With a Gateway that listens for HTTP on port 80, and these Services.
    pub fn http(services: &[&str]) -> Result<Self> {
        let env = Self::start(&[(80, Protocol::Http)])?;
        env.gateway(&[listener("http", "HTTP", 80, "")])?;
        env.services(services)?;
        Ok(env)
    }

    /// With ports 80 and 443, an IngressClass, and these Services.
    pub fn for_ingresses(services: &[&str]) -> Result<Self> {
        let env = Self::start(&[(80, Protocol::Http), (443, Protocol::Https)])?;
        env.ingress_class()?;
        env.services(services)?;
        Ok(env)
    }

    pub fn at(&self, kind: &str, name: &str) -> Ref {
        Ref::new(kind, &self.namespace, name)
    }

    pub fn apply(&self, kind: &str, name: &str, body: Value) -> Result<()> {
        self.api.apply(&self.at(kind, name).manifest(body)).map(drop)
    }

    pub fn delete(&self, kind: &str, name: &str) -> Result<()> {
        self.api.delete(&self.at(kind, name))
    }

    /// The Gateway `env`, which routes attach to unless they name another.
    pub fn gateway(&self, listeners: &[Value]) -> Result<()> {
        self.gateway_with("edge", json!({"listeners": listeners}))
    }

    pub fn gateway_with(&self, name: &str, spec: Value) -> Result<()> {
        let plane = json!({"parametersRef": {"group": "troupe.dev", "kind": "DataPlane", "name": "edge"}});
        let class = match self.namespace == self.proxy_namespace {
            true => json!({"gatewayClassName": CLASS, "infrastructure": plane}),
            false => json!({"gatewayClassName": self.proxy_namespace}),
        };
        self.apply("Gateway", name, json!({"spec": merged(class, spec)}))
    }

    pub fn route(&self, name: &str, rules: &[Value]) -> Result<()> {
        self.route_with("HTTPRoute", name, json!({"rules": rules}))
    }

    pub fn route_with(&self, kind: &str, name: &str, spec: Value) -> Result<()> {
        self.apply(kind, name, json!({"spec": merged(json!({"parentRefs": [{"name": "edge"}]}), spec)}))
    }

    /// An IngressClass for this proxy. Being cluster-wide, it takes the namespace's name.
    pub fn ingress_class(&self) -> Result<Ref> {
        let (class, namespace) = (Ref::new("IngressClass", "", &self.namespace), &self.namespace);
        let plane = json!({"apiGroup": "troupe.dev", "kind": "DataPlane", "name": "edge"});
        let parameters = merged(plane, json!({"namespace": namespace, "scope": "Namespace"}));
        self.api.apply(&class.manifest(json!({"spec": {"controller": CONTROLLER, "parameters": parameters}})))?;
        Ok(class)
    }

    pub fn ingress(&self, name: &str, annotations: Value, spec: Value) -> Result<()> {
        let spec = merged(json!({"ingressClassName": self.proxy_namespace}), spec);
        self.apply("Ingress", name, json!({"metadata": {"annotations": annotations}, "spec": spec}))
    }

    /// One of APISIX's kinds that name an IngressClass.
    pub fn apply_with_class(&self, kind: &str, name: &str, spec: Value) -> Result<()> {
        self.apply(kind, name, json!({"spec": merged(json!({"ingressClassName": self.proxy_namespace}), spec)}))
    }

    /// Fills a Secret with a new certificate, which clients will know as `name`.
    pub fn certificate(&self, secret: &str, name: &str, hostnames: &[&str]) -> Result<()> {
        self.api.apply(&self.authority.issue(name, hostnames)?.secret(&self.namespace, secret)).map(drop)
    }

    /// Services whose web backends answer with the Service's name.
    pub fn services(&self, names: &[&str]) -> Result<()> {
        names.iter().try_for_each(|name| self.service(name, Backend::web(name, None)?, json!({})).map(drop))
    }

    pub fn service(&self, name: &str, backend: Backend, port: Value) -> Result<Rc<Backend>> {
        self.service_in(&self.namespace, name, backend, port)
    }

    /// A Service with one port, 80, and any other fields of that port. It is headless, since nothing here would carry
    /// traffic for a cluster IP.
    pub fn service_in(&self, namespace: &str, name: &str, backend: Backend, port: Value) -> Result<Rc<Backend>> {
        let (backend, port) = (Rc::new(backend), merged(json!({"name": "main", "port": 80}), port));
        let target = merged(port.clone(), json!({"port": backend.port}));
        self.api.apply(&Ref::new("EndpointSlice", namespace, name).manifest(slice(name, &[target], json!({}))))?;
        let spec = json!({"clusterIP": "None", "ports": [port]});
        self.api.apply(&Ref::new("Service", namespace, name).manifest(json!({"spec": spec})))?;
        self.backends.borrow_mut().push(backend.clone());
        Ok(backend)
    }

    /// Returns once anything new would be younger than this object. Ages are kept in whole seconds.
    pub fn wait_until_older(&self, kind: &str, name: &str) -> Result<()> {
        let object = self.api.get(&self.at(kind, name))?;
        let created: Timestamp = object["metadata"]["creationTimestamp"].as_str().context("no age")?.parse()?;
        eventually("the next second", || {
            ensure!(Timestamp::now().as_second() > created.as_second(), "the clock stands still");
            Ok(())
        })
    }
}

impl Drop for TrafficEnv {
    /// Or the shared troupe would go on calling a port that is no longer this proxy's.
    fn drop(&mut self) {
        let _ = self.api.force_delete(&self.at("DataPlane", "edge"));
    }
}

/// An EndpointSlice with one endpoint, on loopback, which the API server takes only in an FQDN slice.
pub fn slice(service: &str, ports: &[Value], conditions: Value) -> Value {
    json!({
        "metadata": {"labels": {"kubernetes.io/service-name": service}},
        "addressType": "FQDN",
        "ports": ports,
        "endpoints": [{"addresses": ["127.0.0.1"], "conditions": conditions}],
    })
}
