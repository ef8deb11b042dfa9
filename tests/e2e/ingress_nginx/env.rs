//! A cluster whose class `nginx` is served by troupe, and the backends that the recorded cases assume.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::{Backend, Call, Engine, PooledCluster, Protocol, Proxy, Received, Ref, Reply, Scripted, Troupe, until};

use crate::traffic::manifests::{ingress_rule, listener};
use crate::traffic::{TrafficEnv, slice};
use crate::{CommandOutput, command, configure, exclusive_cluster, launch, merged};

pub const PREFIX: &str = "nginx.ingress.kubernetes.io";

pub struct NginxEnv {
    pub traffic: TrafficEnv,
    /// The pods of `a`, `b`, `c` and `auth`. Only `a` has two.
    pub pods: Vec<(&'static str, Backend)>,
    /// The requests that the pods have had, each with the pod's position.
    seen: Arc<Mutex<Vec<(usize, Received)>>>,
    _troupe: Troupe,
    pub cluster: PooledCluster,
}

impl NginxEnv {
    pub fn start(flags: Value) -> Result<Self> {
        Self::on(Engine::Envoy, &[], flags)
    }

    /// `flags` are laid over the class's settings. The proxy has ports 80 and 443, and `more_ports`.
    pub fn on(engine: Engine, more_ports: &[(u16, Protocol)], flags: Value) -> Result<Self> {
        let cluster = exclusive_cluster()?;
        let troupe = launch(&cluster).long_lease().lead()?;
        let ports = [&[(80, Protocol::Http), (443, Protocol::Https)], more_ports].concat();
        let traffic = TrafficEnv::in_cluster(&cluster, Proxy::start_engine(engine, &ports)?)?;
        traffic.gateway(&[listener("http", "HTTP", 80, "")])?;

        let seen = Arc::<Mutex<Vec<_>>>::default();
        let pods = ["a", "a", "b", "c", "auth"].into_iter().enumerate().map(|(position, name)| {
            let seen = seen.clone();
            let script = move |received: Received| {
                seen.lock().push((position, received.clone()));
                answer(&received)
            };
            Ok((name, Backend::scripted(name, script)?))
        });
        let env = Self { traffic, pods: pods.collect::<Result<_>>()?, seen, _troupe: troupe, cluster };
        for namespace in ["other", "ingress-nginx"] {
            env.apply(&Ref::new("Namespace", "", namespace).manifest(json!({})))?;
        }
        for namespace in ["default", "other"] {
            for (position, (name, pod)) in env.pods.iter().enumerate() {
                // No kube-proxy routes cluster IPs here.
                let spec = json!({"clusterIP": "None", "ports": [{"name": "http", "port": 80, "targetPort": 8000}]});
                env.apply(&Ref::new("Service", namespace, name).manifest(json!({"spec": spec})))?;
                env.apply(&endpoint(namespace, name, position, pod.port))?;
            }
        }
        env.set_config_map(json!({}))?;
        env.set_flags(flags)?;
        Ok(env)
    }

    pub fn apply(&self, object: &Value) -> Result<()> {
        self.cluster.api.apply(object).map(drop)
    }

    pub fn set_flags(&self, flags: Value) -> Result<()> {
        let class = json!({
            "className": "nginx",
            "gateway": {"namespace": self.traffic.namespace, "name": "edge"},
            "configMap": {"namespace": "ingress-nginx", "name": "ingress-nginx-controller"},
        });
        let gateway = json!({"ingressNginx": [merged(class, flags)], "sharedHostnames": ["*.example.test", "_"]});
        configure(&self.cluster, json!({"gateway": gateway}))
    }

    pub fn set_config_map(&self, data: Value) -> Result<()> {
        self.apply(&config_map(data))
    }

    /// Waits until the proxy has every Ingress that has been applied or deleted so far.
    pub fn wait_for_ingresses(&self) -> Result<()> {
        let url = format!("https://{}.test/", fastrand::u64(..));
        self.apply(&ingress("default/marker", "marker.test", &[("/", "a")], json!({"permanent-redirect": url})))?;
        let location = || Ok(self.traffic.proxy.send(&"http://marker.test/".into())?.headers.remove("location"));
        until("the last Ingress", Some(url), location).with_context(|| self.traffic.diagnosis())
    }

    /// Runs a troupe command as the cluster's administrator.
    pub fn command(&self, arguments: &[&str]) -> Result<CommandOutput> {
        command(&self.cluster.kubeconfig("admin", None)?, &[arguments, &["--namespace=default"]].concat())
    }

    /// Returns the reply, and the requests that pods have had because of the call.
    pub fn send(&self, call: &Call) -> Result<(Reply, Vec<(usize, Received)>)> {
        self.seen.lock().clear();
        let reply = self.traffic.proxy.send(call)?;
        Ok((reply, self.seen()))
    }

    pub fn seen(&self) -> Vec<(usize, Received)> {
        self.seen.lock().clone()
    }
}

pub fn config_map(data: Value) -> Value {
    Ref::new("ConfigMap", "ingress-nginx", "ingress-nginx-controller").manifest(json!({"data": data}))
}

/// An Ingress of the class `nginx`, from `NAMESPACE/NAME`, pairs of a prefix and a Service, and annotations without
/// their prefix.
pub fn ingress(key: &str, host: &str, paths: &[(&str, &str)], annotations: Value) -> Value {
    let (namespace, name) = key.split_once('/').unwrap_or(("default", key));
    let paths = Vec::from_iter(paths.iter().map(|(path, service)| ("ImplementationSpecific", *path, *service)));
    let annotations = annotations.as_object().into_iter().flatten();
    let annotations = Value::from_iter(annotations.map(|(name, value)| (format!("{PREFIX}/{name}"), value.clone())));
    let spec = json!({"ingressClassName": "nginx", "rules": [ingress_rule(host, &paths)]});
    Ref::new("Ingress", namespace, name).manifest(json!({"metadata": {"annotations": annotations}, "spec": spec}))
}

/// An EndpointSlice for one pod, since each has a port of its own.
pub fn endpoint(namespace: &str, service: &str, position: usize, port: u16) -> Value {
    let slice = slice(service, &[json!({"name": "http", "port": port})], json!({}));
    Ref::new("EndpointSlice", namespace, &format!("{service}-{position}")).manifest(slice)
}

fn answer(request: &Received) -> Scripted {
    let header = |name| request.headers.get(name).map(String::as_str);
    let number = |name| header(name).and_then(|text| text.parse().ok());
    let (status, headers) = match (&*request.backend, header("authorization")) {
        ("auth", Some("Bearer good")) => {
            (200, vec!["X-User: alice".into(), "X-Private: kept".into(), "Set-Cookie: session=fresh".into()])
        }
        ("auth", Some("Bearer banned")) => (403, Vec::new()),
        ("auth", Some("Bearer moved")) => (302, vec!["Location: https://elsewhere.test/".into()]),
        ("auth", Some("Bearer broken")) => (503, Vec::new()),
        ("auth", _) => (401, vec!["WWW-Authenticate: Bearer".into()]),
        ("a", _) if header("upgrade").is_some() => {
            (101, vec!["Connection: upgrade".into(), "Upgrade: websocket".into()])
        }
        ("a", _) => {
            let padding = number("x-echo-padding").map(|count: u16| format!("X-Padding: {}", "x".repeat(count.into())));
            let headers = header("x-echo-header").map(String::from).into_iter().chain(padding);
            (number("x-echo-status").unwrap_or(200), headers.collect())
        }
        _ => (number("x-code").unwrap_or(200), Vec::new()),
    };
    let headers = headers.iter().filter_map(|line: &String| line.split_once(": "));
    let delay = header("x-echo-delay").filter(|_| request.backend == "a").and_then(|text| text.parse().ok());
    Scripted {
        status,
        headers: headers.map(|(name, value)| (name.into(), value.into())).collect(),
        body: if status == 101 { String::new() } else { request.backend.clone() },
        delay: Duration::from_secs_f64(delay.unwrap_or_default()),
    }
}

/// The controller's Deployment, as its chart writes it.
pub fn controller(name: &str, version: &str, flags: &[&str]) -> Value {
    let arguments =
        [&["/nginx-ingress-controller", "--configmap=$(POD_NAMESPACE)/ingress-nginx-controller"], flags].concat();
    let namespace = json!({"name": "POD_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}});
    let container =
        json!({"name": "controller", "image": format!("controller:{version}"), "args": arguments, "env": [namespace]});
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": pod});
    Ref::new("Deployment", "ingress-nginx", name).manifest(json!({"spec": spec}))
}

/// Runs a troupe command that reads `objects` from a file.
pub fn with_file(arguments: &[&str], objects: &[Value]) -> Result<CommandOutput> {
    let scratch = testbed::Scratch::new()?;
    let file =
        scratch.write("input.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())?;
    command(&scratch.path("no-cluster"), &[arguments, &["-f", &file.display().to_string()]].concat())
}
