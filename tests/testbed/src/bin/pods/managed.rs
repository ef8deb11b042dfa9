//! A Gateway's managed proxy in real pods, under load from another pod.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::{Api, Ref, condition, eventually, http, runtime, until};

use crate::fixtures;
use crate::target::{Target, pod_port};

pub const NAMESPACE: &str = "troupe-tenant";
const CLASS: &str = "managed";
const COUNTS_PORT: u16 = 8080;

/// Sends requests to `address`, each on a new connection and some of them slow, and serves the successes and failures.
pub fn load(address: &str) -> Result<()> {
    static ANSWERED: AtomicU64 = AtomicU64::new(0);
    static FAILURES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    for path in ["hello", "hello", "hello", "slow", "slow"] {
        let (url, began) = (format!("http://{address}/{path}"), Instant::now());
        std::thread::spawn(move || {
            while began.elapsed() < Duration::from_secs(300) && FAILURES.lock().len() < 100 {
                let answer = http().get(&url).header("connection", "close").timeout(Duration::from_secs(20)).send();
                match answer.and_then(|answer| answer.error_for_status()?.bytes()) {
                    Ok(_) => _ = ANSWERED.fetch_add(1, Relaxed),
                    Err(error) => FAILURES.lock().push(format!("{:#}", anyhow::Error::from(error))),
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        });
    }
    let routes = axum::Router::new().fallback(async || json!([ANSWERED.load(Relaxed), *FAILURES.lock()]).to_string());
    runtime().block_on(async {
        Ok(axum::serve(tokio::net::TcpListener::bind(("0.0.0.0", COUNTS_PORT)).await?, routes).await?)
    })
}

pub struct Managed<'a> {
    pub target: &'a Target,
    /// The image that holds this program.
    pub fixtures: String,
    /// APISIX's image, if the checks are to run on APISIX in place of Envoy.
    pub apisix: Option<String>,
}

pub fn gateway(name: &str, ports: &[u16]) -> Value {
    let listeners = ports.iter().map(|port| {
        json!({"name": format!("http-{port}"), "protocol": "HTTP", "port": port, "allowedRoutes": {"namespaces": {"from": "All"}}})
    });
    Ref::new("Gateway", NAMESPACE, name)
        .manifest(json!({"spec": {"gatewayClassName": CLASS, "listeners": listeners.collect::<Value>()}}))
}

impl Managed<'_> {
    fn api(&self) -> &Api {
        &self.target.api
    }

    pub fn values(&self) -> Value {
        let defaults = json!({
            "replicas": 2,
            "service": {"type": "ClusterIP"},
            "resources": {"requests": {"cpu": "10m"}},
            "disruptionBudget": {"maxUnavailable": 1},
            "drainSeconds": 5,
            "metrics": true,
            "accessLogs": true,
        });
        let mut values = json!({"gatewayClass": {"name": CLASS}, "settings": {"gateway": {"proxyDefaults": defaults}}});
        if let Some(image) = &self.apisix {
            values["gatewayClass"]["engine"] = "APISIX".into();
            values["settings"]["gateway"]["proxyImages"] = json!({"apisix": image});
        }
        values
    }

    /// The names of the proxy's pods, including terminating ones.
    pub fn pods(&self) -> Result<BTreeSet<String>> {
        Ok(self
            .api()
            .list("Pod", NAMESPACE)?
            .iter()
            .filter_map(|pod| Some(pod["metadata"]["name"].as_str()?.into()))
            .collect())
    }

    /// Applies a Gateway, waits until it is programmed, and returns its address.
    pub fn apply_gateway(&self, gateway: &Value) -> Result<String> {
        let generation = self.api().apply(gateway)?["metadata"]["generation"].take();
        eventually("the Gateway", || {
            let status = self.api().get(&Ref::of(gateway))?["status"].take();
            let is_current = status["conditions"][0]["observedGeneration"] == generation;
            ensure!(is_current && condition(&status, "Programmed") == "True Programmed", "its status is {status}");
            Ok(status["addresses"][0]["value"].as_str().context("it has no address")?.into())
        })
    }

    fn greeting(&self, port: u16) -> Result<String> {
        Ok(self
            .api()
            .read(&format!("/api/v1/namespaces/{NAMESPACE}/services/shop-proxy:tcp-{port}/proxy/hello"))?
            .text()?)
    }

    fn shop(&self) -> Result<String> {
        self.apply_gateway(&gateway("shop", &[80]))
    }

    /// Creates the Gateway `shop` after its route, and returns its address.
    pub fn create_shop(&self) -> Result<String> {
        self.target.restricted_namespace(NAMESPACE)?;
        let spec = json!({"parentRefs": [{"name": "shop", "namespace": NAMESPACE}], "rules": [{"backendRefs": [{"name": "hello", "port": 80}]}]});
        self.api().apply(&Ref::new("HTTPRoute", fixtures::NAMESPACE, "shop").manifest(json!({"spec": spec})))?;
        self.shop()
    }

    pub fn serve(&self) -> Result<()> {
        let address = self.create_shop()?;
        ensure!(
            self.api().get(&Ref::new("Service", NAMESPACE, "shop-proxy"))?["spec"]["clusterIP"] == address,
            "{address} is not its Service's"
        );
        // There is no retry, because the route existed before the pod, so a ready pod must already serve it.
        ensure!(self.greeting(80)? == fixtures::GREETING, "a ready pod lacks the route");

        let pod = self.api().list("Pod", NAMESPACE)?.pop().context("there is no pod")?;
        ensure!(!pod["spec"]["volumes"].to_string().contains("serviceAccountToken"), "the pod has a token");
        let counted = if self.apisix.is_some() { r#"code="200""# } else { "HTTPRoute/troupe-fixtures/shop" };
        eventually("its metrics and its access log", || {
            self.greeting(80)?;
            let pod = pod["metadata"]["name"].as_str().unwrap_or_default();
            let metrics = self.api().read(&format!("{}/metrics", pod_port(NAMESPACE, pod, 61003)))?.text()?;
            ensure!(metrics.contains(counted), "no request is counted");
            let log = self.api().read(&format!("{}/log", Ref::new("Pod", NAMESPACE, pod).path()))?.text()?;
            ensure!(log.contains("/hello"), "no request is logged");
            Ok(())
        })
    }

    pub fn restart(&self) -> Result<()> {
        self.under_load(|| {
            let replace = |cause: &dyn Fn() -> Result<String>| {
                let before = self.pods()?;
                cause()?;
                until("the old pods to go", 0, || Ok(self.pods()?.intersection(&before).count()))
            };
            replace(&|| {
                self.target.run("kubectl", &["rollout", "restart", "--namespace", NAMESPACE, "deployment/shop-proxy"])
            })?;
            replace(&|| self.apply_gateway(&gateway("shop", &[80, 8080])))?;
            ensure!(self.greeting(8080)? == fixtures::GREETING, "the new port is not served");
            if self.apisix.is_none() {
                for engine in ["Traefik", "Envoy"] {
                    replace(&|| self.choose_engine(engine))?;
                }
            }

            Ok(())
        })
    }

    /// Fails if any request to the Gateway `shop` does while `change` runs.
    pub fn under_load(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let (address, client) = (self.shop()?, Ref::new("Pod", fixtures::NAMESPACE, "load"));
        let container = fixtures::container(&self.fixtures, &["/pods", "load", &address], COUNTS_PORT);
        self.api().create(
            &client.manifest(json!({"spec": {"containers": [container], "terminationGracePeriodSeconds": 0}})),
        )?;
        let counts = || {
            anyhow::Ok(
                self.api().read(&pod_port(fixtures::NAMESPACE, "load", COUNTS_PORT))?.json::<(u64, Vec<String>)>()?,
            )
        };
        until("the load", true, || Ok(counts()?.0 > 100))?;

        change()?;
        let (answered, failures) = counts()?;
        ensure!(
            failures.is_empty(),
            "{} requests failed beside {answered}; the first: {}",
            failures.len(),
            failures[0]
        );
        eprintln!("  {answered} requests, and none failed");
        self.api().delete(&client)
    }

    /// Names a DataPlane with this engine in the Gateway, and returns the Gateway's address.
    fn choose_engine(&self, engine: &str) -> Result<String> {
        let plane = Ref::new("DataPlane", NAMESPACE, "shop");
        self.api().apply(&plane.manifest(json!({"spec": {"engine": engine, "managed": {}}})))?;
        let mut gateway = gateway("shop", &[80, 8080]);
        gateway["spec"]["infrastructure"]["parametersRef"] =
            json!({"group": "troupe.dev", "kind": "DataPlane", "name": "shop"});
        self.apply_gateway(&gateway)
    }

    /// Serves an Ingress of the chart's class, and removes the class's proxy again.
    pub fn serve_ingress(&self) -> Result<()> {
        let backend = json!({"service": {"name": "hello", "port": {"number": 80}}});
        let (ingress, spec) = (
            Ref::new("Ingress", fixtures::NAMESPACE, "hello"),
            json!({"ingressClassName": "troupe", "defaultBackend": backend}),
        );
        self.api().apply(&ingress.manifest(json!({"spec": spec})))?;
        let service = format!("/api/v1/namespaces/{}/services/troupe-ingress", crate::target::NAMESPACE);
        until("the Ingress", fixtures::GREETING, || {
            Ok(self.api().read(&format!("{service}:tcp-80/proxy/hello"))?.text()?)
        })?;
        let address = self.api().read(&service)?.json::<Value>()?["spec"]["clusterIP"].take();
        until("its address", address, || {
            Ok(self.api().get(&ingress)?["status"]["loadBalancer"]["ingress"][0]["ip"].clone())
        })?;
        self.api().delete(&ingress)?;
        self.api().delete(&Ref::new("IngressClass", "", "troupe"))?;
        until("only troupe's pods", 2, || Ok(self.api().list("Pod", crate::target::NAMESPACE)?.len()))
    }

    pub fn remove_another(&self) -> Result<()> {
        let left = || {
            let lists = ["Deployment", "Pod", "Service", "Secret", "PodDisruptionBudget"]
                .map(|kind| self.api().list(kind, NAMESPACE));
            let all = lists.into_iter().collect::<Result<Vec<_>>>()?.concat();
            Ok(all
                .iter()
                .filter(|object| object["metadata"]["labels"]["gateway.networking.k8s.io/gateway-name"] == "blog")
                .count())
        };
        self.apply_gateway(&gateway("blog", &[80]))?;
        until("its objects", 6, left)?;
        self.api().delete(&Ref::new("Gateway", NAMESPACE, "blog"))?;
        until("them to go", 0, left)
    }

    /// Checks that the proxy still serves after troupe has been uninstalled.
    pub fn outlives_troupe(&self) -> Result<()> {
        ensure!(!self.api().exists(&Ref::new("GatewayClass", "", CLASS))?, "the chart's class is still there");
        ensure!(self.greeting(80)? == fixtures::GREETING, "the managed proxy has stopped serving");
        Ok(())
    }
}
