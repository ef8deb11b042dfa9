//! A namespace with workloads and AuthProxyWorkloads.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Api, Cluster, Ref, condition, eventually, until, until_mentions};

use super::{FINALIZER, KIND};
use crate::{elements, merged};

pub struct CloudSqlEnv {
    pub api: Api,
    pub namespace: String,
}

/// A pod template that meets the `restricted` Pod Security level.
pub fn template(name: &str) -> Value {
    let confined = json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    });
    let app = json!({"name": "app", "image": "app", "ports": [{"containerPort": 8000}], "securityContext": confined});
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [app]}})
}

pub fn named(kind: &str, name: &str) -> Value {
    json!({"workloadSelector": {"kind": kind, "name": name}})
}

impl CloudSqlEnv {
    pub fn new(cluster: &Cluster) -> Result<Self> {
        Ok(Self { api: cluster.api.clone(), namespace: cluster.namespace("sql")? })
    }

    pub fn at(&self, kind: &str, name: &str) -> Ref {
        Ref::new(kind, &self.namespace, name)
    }

    /// An AuthProxyWorkload, with `more` merged into its spec.
    pub fn proxy(&self, name: &str, more: Value) -> Value {
        let instances = json!([{"connectionString": "p:r:i", "portEnvName": format!("PORT_{name}")}]);
        self.at(KIND, name).manifest(json!({"spec": merged(json!({"instances": instances}), more)}))
    }

    /// Applies an AuthProxyWorkload, and waits for its status and its finalizer, which come in either order.
    pub fn put(&self, name: &str, more: Value) -> Result<()> {
        self.api.apply(&self.proxy(name, more))?;
        self.wait_for_status(name, "")?;
        until_mentions("the finalizer", FINALIZER, || {
            Ok(self.api.get(&self.at(KIND, name))?["metadata"]["finalizers"].to_string())
        })
    }

    /// A workload whose rollouts do not wait for ready pods, because no kubelet runs.
    pub fn workload(&self, kind: &str, name: &str) -> Value {
        let (selector, template) = (json!({"matchLabels": {"app": name}}), template(name));
        let job = json!({"template": merged(template.clone(), json!({"spec": {"restartPolicy": "Never"}}))});
        let at_once = json!({"rollingUpdate": {"maxUnavailable": "100%", "maxSurge": 0}});
        let more = match kind {
            "Pod" => return self.at(kind, name).manifest(template),
            "Job" => return self.at(kind, name).manifest(json!({"spec": job})),
            "CronJob" => {
                return self
                    .at(kind, name)
                    .manifest(json!({"spec": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job}}}));
            }
            "Deployment" => json!({"strategy": at_once}),
            "DaemonSet" => json!({"updateStrategy": at_once}),
            "StatefulSet" => json!({"podManagementPolicy": "Parallel"}),
            _ => json!({}),
        };
        self.at(kind, name).manifest(json!({"spec": merged(json!({"selector": selector, "template": template}), more)}))
    }

    pub fn run(&self, kind: &str, name: &str) -> Result<()> {
        self.api.apply(&self.workload(kind, name)).map(drop)
    }

    pub fn pods(&self, app: &str) -> Result<Vec<Value>> {
        let mut pods = self.api.list("Pod", &self.namespace)?;
        pods.retain(|pod| pod["metadata"]["labels"]["app"] == app);
        Ok(pods)
    }

    /// Waits until `app` has exactly one pod, and returns it. `expected` lists each proxy and its stamp, as `db
    /// 1,image`.
    pub fn wait_for_pod(&self, app: &str, expected: &str) -> Result<Value> {
        eventually(&format!("the pod of {app}"), || {
            let mut pods = self.pods(app)?;
            let seen: Vec<_> = pods.iter().map(|pod| self.proxies(pod)).collect();
            ensure!(seen == [expected], "expected {expected:?}, and last saw {seen:?}");
            Ok(pods.remove(0))
        })
    }

    pub fn proxies(&self, pod: &Value) -> String {
        let prefix = format!("csql-{}-", self.namespace);
        let names = elements(&pod["spec"]["initContainers"])
            .iter()
            .filter_map(|container| container["name"].as_str()?.strip_prefix(&prefix));
        let stamp = |name| {
            pod["metadata"]["annotations"][format!("cloudsql.cloud.google.com/{name}")].as_str().unwrap_or("none")
        };
        names.map(|name| format!("{name} {}", stamp(name))).collect::<Vec<_>>().join("; ")
    }

    /// Waits until an AuthProxyWorkload's current status contains `mention`, in its JSON or as `True Reason`.
    pub fn wait_for_status(&self, name: &str, mention: &str) -> Result<()> {
        until_mentions(&format!("the status of {name}"), mention, || {
            let object = self.api.get(&self.at(KIND, name))?;
            let status = &object["status"];
            ensure!(
                status["conditions"][0]["observedGeneration"] == object["metadata"]["generation"],
                "it is {status}"
            );
            Ok(format!("{} {status}", condition(status, "UpToDate")))
        })
    }

    pub fn generation(&self, kind: &str, name: &str) -> Result<Value> {
        Ok(self.api.get(&self.at(kind, name))?["metadata"]["generation"].take())
    }

    /// The name, UID and generation of every object that a takeover must not change.
    pub fn snapshot(&self) -> Result<BTreeSet<String>> {
        let mut all = BTreeSet::new();
        for kind in [KIND, "Deployment", "ReplicaSet", "StatefulSet", "Pod"] {
            let objects = self.api.list(kind, &self.namespace)?;
            all.extend(objects.iter().map(|object| {
                ["name", "uid", "generation"].map(|part| object["metadata"][part].to_string()).join(" ")
            }));
        }
        Ok(all)
    }

    /// Reports a container in CrashLoopBackOff, as a kubelet would. `statuses` names the list in the pod's status.
    pub fn fail(&self, pod: &Value, statuses: &str) -> Result<()> {
        let state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
        let name = if statuses == "containerStatuses" { "app" } else { "migrate" };
        let status =
            json!([{"name": name, "image": "app", "imageID": "", "ready": false, "restartCount": 3, "state": state}]);
        self.api.patch_status(
            &self.at("Pod", pod["metadata"]["name"].as_str().unwrap_or_default()),
            &json!([{"op": "add", "path": format!("/status/{statuses}"), "value": status}]),
        )
    }

    pub fn wait_for_webhooks(&self) -> Result<()> {
        until_mentions("validation", "spec.workload.kind", || {
            Ok(self.api.try_create(&self.proxy("probe", named("Widget", "a"))))
        })?;
        eventually("defaulting", || self.put("probe", named("Pod", "probe")))?;
        until("injection", true, || Ok(!self.proxies(&self.api.admitted(&self.workload("Pod", "probe"))?).is_empty()))
    }
}
