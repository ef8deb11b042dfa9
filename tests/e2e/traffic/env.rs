//! A namespace with a proxy and a DataPlane called `edge`, and helpers for its objects.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use testbed::{Api, Authority, Backend, CLASS, CONTROLLER, Cluster, Protocol, Proxy, Ref, eventually};

use super::manifests::{listener, merged};
use crate::{binary, shared_cluster};

pub struct TrafficEnv {
    pub api: Api,
    pub namespace: String,
    /// The namespace of the DataPlane. Its GatewayClass and IngressClass have this name too.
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

    pub fn in_cluster(cluster: &Cluster, mut proxy: Proxy) -> Result<Self> {
        let namespace = cluster.namespace("traffic")?;
        proxy.manifests(&namespace, "edge").iter().try_for_each(|object| cluster.api.apply(object).map(drop))?;
        proxy.connect(binary(), cluster, [&namespace, "edge"])?;
        Ok(Self {
            api: cluster.api.clone(),
            proxy_namespace: namespace.clone(),
            namespace,
            proxy: proxy.into(),
            authority: Authority::new("servers")?,
            backends: RefCell::default(),
        })
    }

    /// Creates another namespace, whose Ingresses and Gateways use the same proxy.
    pub fn neighbour(&self) -> Result<Self> {
        let (proxy_namespace, namespace) =
            (self.proxy_namespace.clone(), format!("{}-{:x}", self.proxy_namespace, fastrand::u16(..)));
        self.api.create(&Ref::new("Namespace", "", &namespace).manifest(json!({})))?;
        self.gateway_class()?;
        let (api, proxy, authority) = (self.api.clone(), self.proxy.clone(), Authority::new("neighbours")?);
        Ok(Self { api, namespace, proxy_namespace, proxy, authority, backends: RefCell::default() })
    }

    /// Starts a proxy with a Gateway that listens for HTTP on port 80, and creates these Services.
    pub fn http(services: &[&str]) -> Result<Self> {
        let env = Self::start(&[(80, Protocol::Http)])?;
        env.gateway(&[listener("http", "HTTP", 80, "")])?;
        env.services(services)?;
        Ok(env)
    }

    /// Starts a proxy with ports 80 and 443 and an IngressClass, and creates these Services.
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

    /// Applies the Gateway `edge`, which routes attach to unless they name another.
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

    /// Applies a GatewayClass for this proxy, named after its namespace.
    pub fn gateway_class(&self) -> Result<()> {
        let plane =
            json!({"group": "troupe.dev", "kind": "DataPlane", "name": "edge", "namespace": self.proxy_namespace});
        let class = json!({"spec": {"controllerName": CONTROLLER, "parametersRef": plane}});
        self.api.apply(&Ref::new("GatewayClass", "", &self.proxy_namespace).manifest(class)).map(drop)
    }

    /// Applies an IngressClass for this proxy. It is named after the namespace, because tests share the cluster.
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

    /// Applies one of APISIX's kinds, with this proxy's `ingressClassName`.
    pub fn apply_with_class(&self, kind: &str, name: &str, spec: Value) -> Result<()> {
        self.apply(kind, name, json!({"spec": merged(json!({"ingressClassName": self.proxy_namespace}), spec)}))
    }

    /// Puts a new certificate in a Secret. Replies identify the certificate by `name`.
    pub fn certificate(&self, secret: &str, name: &str, hostnames: &[&str]) -> Result<()> {
        self.api.apply(&self.authority.issue(name, hostnames)?.secret(&self.namespace, secret)).map(drop)
    }

    /// Creates Services whose web backends respond with the Service's name.
    pub fn services(&self, names: &[&str]) -> Result<()> {
        names.iter().try_for_each(|name| self.service(name, Backend::web(name, None)?, json!({})).map(drop))
    }

    pub fn service(&self, name: &str, backend: Backend, port: Value) -> Result<Rc<Backend>> {
        self.service_in(&self.namespace, name, backend, port)
    }

    /// Creates a Service with one port, 80, merged with `port`. It is headless, because no kube-proxy routes cluster
    /// IPs here.
    pub fn service_in(&self, namespace: &str, name: &str, backend: Backend, port: Value) -> Result<Rc<Backend>> {
        let backend = Rc::new(backend);
        self.expose(namespace, name, backend.port, port)?;
        self.backends.borrow_mut().push(backend.clone());
        Ok(backend)
    }

    /// Creates a Service for a server that listens on loopback.
    pub fn service_at(&self, name: &str, target_port: u16) -> Result<()> {
        self.expose(&self.namespace, name, target_port, json!({}))
    }

    fn expose(&self, namespace: &str, name: &str, target_port: u16, port: Value) -> Result<()> {
        let port = merged(json!({"name": "main", "port": 80}), port);
        let target = merged(port.clone(), json!({"port": target_port}));
        self.api.apply(&Ref::new("EndpointSlice", namespace, name).manifest(slice(name, &[target], json!({}))))?;
        let spec = json!({"clusterIP": "None", "ports": [port]});
        self.api.apply(&Ref::new("Service", namespace, name).manifest(json!({"spec": spec}))).map(drop)
    }

    /// Waits until a new object would be younger than this one. Creation timestamps have whole seconds.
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
    /// Deletes the DataPlane, so that the shared troupe stops polling the stopped proxy.
    fn drop(&mut self) {
        let _ = self.api.force_delete(&self.at("DataPlane", "edge"));
    }
}

/// An EndpointSlice with one loopback endpoint. Its type is FQDN, because the API server refuses loopback in other
/// types.
pub fn slice(service: &str, ports: &[Value], conditions: Value) -> Value {
    json!({
        "metadata": {"labels": {"kubernetes.io/service-name": service}},
        "addressType": "FQDN",
        "ports": ports,
        "endpoints": [{"addresses": ["127.0.0.1"], "conditions": conditions}],
    })
}
