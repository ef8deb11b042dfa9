//! The checks of `cargo pods`, in order. Each starts from the state that the last one left.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{
    Api, GatewayEnv, Ref, Scratch, Traces, chart, condition, documents, eventually, sum, until, until_mentions,
    without_failure,
};

use crate::images::Images;
use crate::managed::{self, Managed};
use crate::target::{NAMESPACE, Target, pod_port};
use crate::{cloud_sql, fixtures, nginx};

const POLICY: &str = "operatorconfig-namespace-policy";
const EXAMPLE: &str = include_str!("../../../../../deploy/examples/hello.yaml");

pub type Check = fn(&Checks<'_>) -> Result<()>;

pub const ALL: [(&str, Check); 17] = [
    ("both replicas are ready, under restricted Pod Security", |checks| checks.install()),
    ("a route is served", |checks| checks.serve()),
    ("a Gateway gets its own proxy, under restricted Pod Security", |checks| checks.managed.serve()),
    ("restarting that proxy, giving it another port and changing its engine lose no request", |checks| {
        checks.managed.restart()
    }),
    ("an Ingress of the chart's class starts a proxy, and is served", |checks| checks.managed.serve_ingress()),
    ("deleting a Gateway removes all of its proxy", |checks| checks.managed.remove_another()),
    ("a Cloud SQL sidecar starts first, and its Job completes", |checks| {
        cloud_sql::run_job(checks.api(), &checks.images.name("fixtures"))
    }),
    ("conversion, validation and the policy are at work", |checks| checks.guard()),
    ("the watchdog evicts an overloaded nginx, and none while every scrape fails", |checks| {
        nginx::overload(checks.api(), &checks.images.name("fixtures"))
    }),
    ("Jaeger has the route's trace, a repair's write and a review", |checks| checks.traces()),
    ("a plan in troupe's pod is empty, and the leader explains a route", |checks| checks.plan_and_explain()),
    ("the fence refuses the standby's token, and takes the leader's", |checks| checks.fence()),
    ("another replica takes over when the leader's pod is deleted", |checks| checks.fail_over()),
    ("a rolling upgrade fails no review and no request, and restarts no proxy", |checks| checks.upgrade()),
    ("a rotation of the certificate fails no review and no request", |checks| checks.rotate()),
    ("troupe's pods start again when none is running", |checks| checks.restart()),
    ("uninstalling keeps CRDs and users' objects, and leaves nothing in the way", |checks| {
        cloud_sql::remove(checks.api())?;
        checks.uninstall()
    }),
];

pub struct Checks<'a> {
    pub target: &'a Target,
    pub scratch: &'a Scratch,
    pub images: &'a Images<'a>,
    pub managed: Managed<'a>,
}

pub fn config(version: &str, namespace: &str) -> Ref {
    Ref::new(&format!("troupe.dev/{version}/OperatorConfig"), namespace, "troupe")
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// Makes the API server call each kind of webhook, and sends a request through the proxy.
fn probe(api: &Api) -> Result<()> {
    api.get(&config("v1beta1", NAMESPACE))?;
    let outcome =
        api.try_create(&config("v1", NAMESPACE).manifest(json!({"spec": {"gateway": {"controllerName": "x"}}})));
    ensure!(outcome.contains("expected DOMAIN/PATH"), "an invalid spec was not refused by the webhook: {outcome}");
    cloud_sql::probe(api)?;
    request(api, "first").map(drop)
}

/// Sends a request to a route. A query parameter selects it, because the API server's proxy drops the Host header.
fn request(api: &Api, route: &str) -> Result<String> {
    Ok(api.read(&format!("{}/hello?route={route}", pod_port(fixtures::NAMESPACE, "proxy", 8000)))?.text()?)
}

impl Checks<'_> {
    pub fn api(&self) -> &Api {
        &self.target.api
    }

    /// The names of troupe's pods, including terminating ones.
    fn pods(&self) -> Result<Vec<String>> {
        Ok(self.api().list("Pod", NAMESPACE)?.iter().map(|pod| text(&pod["metadata"]["name"])).collect())
    }

    fn metric(&self, pod: &str, name: &str) -> Result<f64> {
        Ok(sum(&self.api().read(&format!("{}/metrics", pod_port(NAMESPACE, pod, 8080)))?.text()?, name, ""))
    }

    /// Waits until there are exactly two ready pods, and returns the leader's name and the standby's.
    pub fn replicas(&self) -> Result<[String; 2]> {
        eventually("a leader and a standby", || {
            let pods = self.api().list("Pod", NAMESPACE)?;
            for pod in &pods {
                ensure!(
                    condition(&pod["status"], "Ready").starts_with("True")
                        && pod["metadata"]["deletionTimestamp"].is_null(),
                    "a pod is not ready"
                );
                ensure!(pod["status"]["containerStatuses"][0]["restartCount"] == 0, "a pod has restarted");
            }
            let [first, second] = <[String; 2]>::try_from(self.pods()?).ok().context("there are not two")?;
            match [self.metric(&first, "troupe_leader")?, self.metric(&second, "troupe_leader")?] {
                [1.0, 0.0] => Ok([first, second]),
                [0.0, 1.0] => Ok([second, first]),
                other => anyhow::bail!("troupe_leader is {other:?}"),
            }
        })
    }

    pub fn add_route(&self, name: &str) -> Result<()> {
        let route = Ref::new("HTTPRoute", fixtures::NAMESPACE, name);
        let rule = GatewayEnv::rule(json!({"queryParams": [{"name": "route", "value": name}]}), "hello");
        self.api().apply(&route.manifest(json!({"spec": {"parentRefs": [{"name": "edge"}], "rules": [rule]}})))?;
        until("the route", fixtures::GREETING, || request(self.api(), name))?;
        until("its status", "True Accepted", || {
            Ok(condition(&self.api().get(&route)?["status"]["parents"][0], "Accepted"))
        })
    }

    fn install(&self) -> Result<()> {
        let collector = self.api().get(&Ref::new("Service", fixtures::NAMESPACE, "hello"))?;
        let values = json!({
            "modules": {"cloud-sql": true, "app-routing": true},
            "settings": {"appRouting": {"namespace": fixtures::NAMESPACE, "defaultController": "off", "concurrencyWatchdogInterval": "1s"}, "cloudSql": {"image": self.images.name("fixtures"), "resources": {"requests": {"cpu": "10m"}}}},
            "tracing": {"endpoint": format!("http://{}", text(&collector["spec"]["clusterIP"]))},
            "env": [{"name": "OTEL_BSP_SCHEDULE_DELAY", "value": "200"}],
        });
        self.target.install(self.scratch, &[self.images.values(), values, self.managed.values()])?;
        self.replicas().map(drop)
    }

    pub fn serve(&self) -> Result<()> {
        let mut objects =
            documents(&EXAMPLE.replace("namespace: default", &format!("namespace: {}", fixtures::NAMESPACE)))?;
        objects[0]["spec"]["external"] = json!({"service": {"name": "proxy", "port": 8080}});
        objects[..4].iter().try_for_each(|object| self.api().apply(object).map(drop))?;
        let gateway = Ref::new("Gateway", fixtures::NAMESPACE, "edge");
        until("the Gateway", "True Programmed", || Ok(condition(&self.api().get(&gateway)?["status"], "Programmed")))?;
        self.add_route("first")
    }

    fn guard(&self) -> Result<()> {
        let api = self.api();
        eventually("conversion", || {
            api.apply(&config("v1beta1", NAMESPACE).manifest(json!({"spec": {"guard_fence": true}})))
        })?;
        until("the guard", "True Running", || {
            Ok(condition(&api.get(&config("v1", NAMESPACE))?["status"], "GuardReady"))
        })?;
        ensure!(
            api.get(&config("v1", NAMESPACE))?["spec"] == json!({"guard": {"fence": true}}),
            "it was not converted"
        );
        let misplaced = config("v1", fixtures::NAMESPACE).manifest(json!({}));
        until_mentions("the policy", "may only be created in the namespace troupe-system", || {
            Ok(api.try_create(&misplaced))
        })?;
        eventually("the webhooks", || probe(api))
    }

    fn traces(&self) -> Result<()> {
        let (api, jaeger) = (self.api().clone(), pod_port(fixtures::NAMESPACE, "hello", 16686));
        let traces = Traces(Box::new(move |path| Ok(api.read(&format!("{jaeger}{path}"))?.json()?)));
        self.add_route("traced")?;
        traces.trace_of_route(&format!("{}/traced", fixtures::NAMESPACE))?;

        self.api()
            .patch(&Ref::new("ValidatingAdmissionPolicy", "", POLICY), &json!({"spec": {"failurePolicy": "Ignore"}}))?;
        until("the repair's trace", true, || {
            let repairs =
                traces.with_span("write ValidatingAdmissionPolicy", &json!({"key": POLICY, "verb": "patch"}))?;
            Ok(repairs.iter().any(|trace| trace.paths().contains(&"watch > dispatch > reconcile > write".into())))
        })?;
        until("a review", false, || {
            probe(self.api())?;
            Ok(traces.with_span("review", &json!({"result": "denied"}))?.is_empty())
        })
    }

    fn plan_and_explain(&self) -> Result<()> {
        let in_pod = |arguments: &[&str]| {
            self.target.run(
                "kubectl",
                &[&["exec", "--namespace", NAMESPACE, "deployment/troupe", "--", "/troupe"], arguments].concat(),
            )
        };
        until("the plan", "No changes.\n", || in_pod(&["plan"]))?;
        let subject = json!({"kind": "HTTPRoute", "namespace": fixtures::NAMESPACE, "name": "first"});
        let question = Ref::new("Explanation", NAMESPACE, "first");
        self.api().create(&question.manifest(json!({"spec": {"object": subject}})))?;
        until_mentions("the answer", "Woken by", || Ok(self.api().get(&question)?["status"].to_string()))
    }

    fn fence(&self) -> Result<()> {
        let [leader, standby] = self.replicas()?;
        let mut kubeconfig: Value = serde_json::from_str(
            &self.target.run("kubectl", &["config", "view", "--minify", "--flatten", "--output=json"])?,
        )?;
        let mut write_as = |pod: &str| {
            kubeconfig["users"][0]["user"] = json!({"token": self.api().token(NAMESPACE, "troupe", Some(pod))?});
            let file = self.scratch.write("pod.kubeconfig", kubeconfig.to_string())?.display().to_string();
            let create = [
                "--kubeconfig",
                &file,
                "--namespace",
                NAMESPACE,
                "create",
                "secret",
                "generic",
                "probe",
                "--dry-run=server",
            ];
            Ok(self.target.run("kubectl", &create).unwrap_or_else(|refusal| refusal.to_string()))
        };
        until_mentions("the standby's write", "does not hold the operator's Lease", || write_as(&standby))?;
        until_mentions("the leader's write", "secret/probe created", || write_as(&leader))
    }

    fn fail_over(&self) -> Result<()> {
        let [leader, _] = self.replicas()?;
        without_failure(
            || probe(self.api()),
            || {
                self.api().delete(&Ref::new("Pod", NAMESPACE, &leader))?;
                // The standby or the replacement pod may win, because the kubelet can start that pod before it stops
                // the leader.
                ensure!(self.replicas()?[0] != leader, "the deleted pod still leads");
                self.add_route("after-failover")
            },
        )?;
        self.fence()
    }

    fn upgrade(&self) -> Result<()> {
        let (before, proxies) = (self.replicas()?, self.managed.pods()?);
        without_failure(
            || probe(self.api()),
            || {
                self.target.helm(&["upgrade", "troupe", chart::PATH, "--reuse-values", "--set=logs.level=debug"])?;
                ensure!(self.replicas()?.iter().all(|pod| !before.contains(pod)), "a pod was not replaced");
                Ok(())
            },
        )?;
        let [leader, _] = self.replicas()?;
        ensure!(
            self.metric(&leader, "troupe_repairs_total")? == 0.0,
            "the upgrade changed something that troupe changed back"
        );
        self.add_route("after-upgrade")?;
        ensure!(self.managed.pods()? == proxies, "the upgrade restarted a proxy");
        Ok(())
    }

    fn rotate(&self) -> Result<()> {
        const EXPIRY: &str = "troupe_certificate_expiry_timestamp_seconds";
        let replicas = self.replicas()?;
        let before = self.metric(&replicas[0], EXPIRY)?;
        without_failure(
            || probe(self.api()),
            || {
                let ask = json!({"metadata": {"annotations": {"troupe.dev/rotate": "true"}}});
                self.api().patch(&Ref::new("Secret", NAMESPACE, "troupe-cert"), &ask)?;
                replicas.iter().try_for_each(|pod| {
                    until("the new certificate", true, || Ok(self.metric(pod, EXPIRY)? > before))
                })?;
                // The API server reuses its connections, so it sees the new certificate only once a replica is
                // replaced.
                for pod in &replicas {
                    self.api().delete(&Ref::new("Pod", NAMESPACE, pod))?;
                    self.replicas()?;
                }
                Ok(())
            },
        )
    }

    fn restart(&self) -> Result<()> {
        let scale = |replicas: u8| {
            self.api().patch(&Ref::new("Deployment", NAMESPACE, "troupe"), &json!({"spec": {"replicas": replicas}}))
        };
        scale(0)?;
        until("the pods to go", 0, || Ok(self.pods()?.len()))?;
        self.api().patch(&config("v1", NAMESPACE), &json!({"spec": {"guard": {"paused": false}}}))?;
        scale(2)?;
        self.replicas()?;
        self.add_route("after-restart")
    }

    pub fn uninstall(&self) -> Result<()> {
        let api = self.api();
        self.target.helm(&["uninstall", "troupe"])?;
        for kind in [
            "ValidatingWebhookConfiguration",
            "MutatingWebhookConfiguration",
            "ValidatingAdmissionPolicyBinding",
            "ClusterRole",
            "ClusterRoleBinding",
        ] {
            until(&format!("every {kind} of troupe's to go"), [""; 0], || {
                let remaining = api
                    .list(kind, "")?
                    .into_iter()
                    .filter(|object| object["metadata"]["labels"].to_string().contains("troupe"));
                Ok(remaining.map(|object| text(&object["metadata"]["name"])).collect::<Vec<_>>())
            })?;
        }
        until("the pods and the certificate to go", 0, || {
            let secrets = api.list("Secret", NAMESPACE)?;
            Ok(self.pods()?.len() + secrets.iter().filter(|secret| secret["metadata"]["name"] != "troupe-xds").count())
        })?;
        for kept in [
            config("v1", NAMESPACE),
            Ref::new("DataPlane", fixtures::NAMESPACE, "edge"),
            Ref::new("HTTPRoute", fixtures::NAMESPACE, "first"),
        ] {
            api.get(&kept)?;
        }
        ensure!(request(api, "first")? == fixtures::GREETING, "the proxy has stopped serving");

        self.managed.outlives_troupe()?;
        let last = [
            Ref::new("Namespace", "", managed::NAMESPACE),
            Ref::new("Namespace", "", NAMESPACE),
            Ref::new("Namespace", "", fixtures::NAMESPACE),
            Ref::new("GatewayClass", "", "hello"),
        ];
        // The manual's step for objects that were in use: troupe is uninstalled, so nothing else removes their finalizers.
        let data_planes = api.list("DataPlane", "")?;
        for in_use in data_planes.iter().map(Ref::of).chain([last[3].clone()]).collect::<Vec<_>>().iter() {
            api.patch(in_use, &json!({"metadata": {"finalizers": null}}))?;
        }
        last.iter().try_for_each(|object| api.delete(object))?;
        last.iter().try_for_each(|object| until(&format!("{object:?} to go"), false, || api.exists(object)))
    }
}
