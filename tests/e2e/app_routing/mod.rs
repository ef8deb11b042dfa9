//! The `app-routing` module, under the chart's roles. Other projects' CRDs are stand-ins, and no pod runs.

mod compat;
mod crds;
mod dns;
mod domain;
mod faults;
mod key_vault;
mod mesh;
mod nginx;
mod takeover;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{
    Api, Cluster, GatewayCrds, PooledCluster, Process, Ref, Scratch, Troupe, condition, eventually, printed_crds,
    stand_in_crd, until, until_mentions,
};

use crate::{binary, configure, launch, merged, singleton, wait_for_config, writes};

const MANAGER: &str = "aks-app-routing-operator";
const SYSTEM_NAMESPACE: &str = "app-routing-system";
const CLASS: &str = "webapprouting.kubernetes.azure.com";
const NIC: &str = "NginxIngressController";
const CLIENT: &str = "11111111-1111-1111-1111-111111111111";
const URI: &str = "kubernetes.azure.com/tls-cert-keyvault-uri";

fn azure() -> Value {
    json!({"msi": "msi", "tenantId": "tenant", "location": "here", "clusterUid": "cluster"})
}

fn zone(kind: &str, name: &str) -> String {
    format!("/subscriptions/s/resourceGroups/G/providers/Microsoft.Network/{kind}/{name}")
}

fn foreign_crds() -> Result<Vec<Value>> {
    let others = [
        stand_in_crd("secrets-store.csi.x-k8s.io", "v1", "SecretProviderClass"),
        stand_in_crd("policy.openservicemesh.io", "v1alpha1", "IngressBackend"),
        stand_in_crd("config.openservicemesh.io", "v1alpha2", "MeshConfig"),
    ];
    Ok([GatewayCrds::Best.manifests()?, others.into()].concat())
}

fn install_roles(cluster: &Cluster) -> Result<()> {
    cluster.grant_roles(&["--set=modules.app-routing=true,modules.gateway=false"])?;
    cluster.install_crds(&printed_crds(binary(), "guard")?)
}

/// A cluster for one test. Objects are in the namespace `default` unless a helper takes another.
struct AppRoutingEnv {
    cluster: PooledCluster,
    api: Api,
    scratch: Scratch,
    _collector: Option<Process>,
}

impl AppRoutingEnv {
    /// Borrows a cluster with the module's roles, and no CRD but OperatorConfig's.
    fn bare() -> Result<Self> {
        let cluster = PooledCluster::with_setup("app-routing's roles", install_roles)?;
        Ok(Self { api: cluster.api.clone(), cluster, scratch: Scratch::new()?, _collector: None })
    }

    /// Borrows a cluster with every CRD, and starts the garbage collector.
    fn new() -> Result<Self> {
        let cluster = PooledCluster::with_setup("app-routing", |cluster| {
            install_roles(cluster)?;
            cluster.install_crds(&[foreign_crds()?, printed_crds(binary(), "app-routing")?].concat())
        })?;
        let _collector = Some(cluster.collect_garbage()?);
        Ok(Self { api: cluster.api.clone(), cluster, scratch: Scratch::new()?, _collector })
    }

    fn config_flag(&self, settings: Value) -> Result<String> {
        let config = singleton("default").manifest(json!({"spec": {"appRouting": settings}}));
        Ok(format!("--config={}", self.scratch.write("config.json", config.to_string())?.display()))
    }

    /// Starts troupe with `settings` merged over the Azure identity settings.
    fn run(&self, settings: Value) -> Result<Troupe> {
        launch(&self.cluster).args(&["--modules=app-routing", &self.config_flag(merged(azure(), settings))?]).lead()
    }

    fn configure(&self, settings: Value) -> Result<()> {
        configure(&self.cluster, json!({"appRouting": settings}))?;
        wait_for_config(&self.cluster, "default", "Accepted", "True Accepted")
    }

    fn put(&self, object: &Ref, body: Value) -> Result<Value> {
        self.api.apply(&object.manifest(body))
    }

    /// Waits until a field has a value. Every field of a missing object counts as null.
    fn wait_for_field(&self, object: &Ref, pointer: &str, expected: Value) -> Result<()> {
        until(&format!("{pointer} of {object:?}"), expected, || {
            Ok(if self.api.exists(object)? {
                self.api.get(object)?.pointer(pointer).cloned().unwrap_or_default()
            } else {
                Value::Null
            })
        })
    }

    fn wait_for_object(&self, object: &Ref) -> Result<Value> {
        eventually(&format!("{object:?}"), || self.api.get(object))
    }

    fn wait_for_deletion(&self, object: &Ref) -> Result<()> {
        until(&format!("{object:?} to go"), false, || self.api.exists(object))
    }

    fn wait_for_condition(&self, object: &Ref, kind: &str, expected: &str) -> Result<()> {
        eventually(&format!("{kind} of {object:?}"), || {
            let Value::Object(mut live) = self.api.get(object)? else { anyhow::bail!("it is no object") };
            let (status, generation) = (live.remove("status").unwrap_or_default(), &live["metadata"]["generation"]);
            ensure!(
                condition(&status, kind) == expected && status["conditions"][0]["observedGeneration"] == *generation,
                "its status is {status}"
            );
            Ok(())
        })
    }

    fn wait_for_event(&self, name: &str, mention: &str) -> Result<()> {
        until_mentions(&format!("an Event on {name}"), mention, || Ok(self.api.events("default", name)?.join("\n")))
    }

    fn account(&self, namespace: &str, name: &str, client: &str) -> Result<()> {
        let body = json!({"metadata": {"annotations": {"azure.workload.identity/client-id": client}}});
        self.put(&Ref::new("ServiceAccount", namespace, name), body).map(drop)
    }

    /// Marks a Deployment as available, as its controller would.
    fn make_available(&self, deployment: &Ref, replicas: u8) -> Result<()> {
        self.wait_for_object(deployment)?;
        let conditions = ["Available", "Progressing"].map(|kind| json!({"type": kind, "status": "True"}));
        let status = json!({"replicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas, "conditions": conditions});
        self.api.patch_status(deployment, &json!([{"op": "add", "path": "/status", "value": status}]))
    }

    /// The names of the module's objects of a kind.
    fn managed_names(&self, kind: &str) -> Result<BTreeSet<String>> {
        let managed = self
            .api
            .list(kind, "")?
            .into_iter()
            .filter(|object| object["metadata"]["labels"]["kubernetes.azure.com/managedby"] == "aks");
        Ok(managed.filter_map(|object| object["metadata"]["name"].as_str().map(String::from)).collect())
    }

    fn wait_for_managed(&self, kind: &str, names: &[&str]) -> Result<()> {
        until(&format!("the {kind}s"), names.iter().map(|name| name.to_string()).collect::<BTreeSet<_>>(), || {
            self.managed_names(kind)
        })
    }

    /// Restarts troupe once it is idle, checks that the new process writes nothing, and returns that process.
    fn restart_without_writes(&self, mut troupe: Troupe, settings: Value) -> Result<Troupe> {
        troupe.wait_until_idle()?;
        let before = writes(&self.cluster)?.len();
        troupe.stop()?;
        let successor = self.run(settings)?;
        successor.wait_until_idle()?;
        assert_eq!(writes(&self.cluster)?[before..], [""; 0]);
        Ok(successor)
    }
}

fn cluster_scoped(kind: &str, name: &str) -> Ref {
    Ref::new(kind, "", name)
}

fn at(kind: &str, name: &str) -> Ref {
    Ref::new(kind, "default", name)
}

fn in_system_namespace(kind: &str, name: &str) -> Ref {
    Ref::new(kind, SYSTEM_NAMESPACE, name)
}

fn ingress(class: &str, annotations: Value) -> Value {
    let path =
        json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "app", "port": {"number": 80}}}});
    let rules = json!([{"host": "a.example.com", "http": {"paths": [path]}}, {"http": {"paths": [path]}}, {"host": "b.example.com"}]);
    json!({"metadata": {"annotations": annotations}, "spec": {"ingressClassName": class, "rules": rules}})
}

fn vault(name: &str, certificate: &str) -> String {
    format!("https://{name}.vault.azure.net/certificates/{certificate}")
}
