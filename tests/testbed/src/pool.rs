//! A pool of running clusters, each lent to one test at a time.
//!
//! Before a cluster is lent, its etcd keys are rewritten to match a template. That bypasses finalizers, webhooks and
//! namespace deletion, so it works whatever the last test left. The API server sees the writes through its watches.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::cluster::ServerOptions;
use crate::etcd::Etcd;
use crate::shared::Cache;
use crate::{Cluster, GatewayCrds, Ref, condition, eventually, until_mentions};

/// The keys that each API server maintains for itself. A reset leaves them alone.
const SERVER_KEYS: [&str; 4] = [
    "/registry/apiregistration.k8s.io/",
    "/registry/leases/kube-system/apiserver-",
    "/registry/masterleases/",
    "/registry/peerserverleases/",
];

/// The clusters that are not lent out, each with the name of the template that it last had.
static IDLE: Mutex<Vec<(String, Cluster)>> = Mutex::new(Vec::new());
static TEMPLATES: Cache<Arc<Template>> = Cache::new();

/// A cluster that no other test uses until this value is dropped.
pub struct PooledCluster {
    template: String,
    /// `None` only during the drop.
    cluster: Option<Cluster>,
}

/// The contents of a cluster that has been set up.
struct Template {
    /// etcd's keys, with their values in base64.
    objects: BTreeMap<String, String>,
    crds: Vec<Value>,
}

impl PooledCluster {
    /// Borrows a cluster with troupe's roles and no CRDs.
    pub fn without_crds() -> Result<Self> {
        Self::borrow_or_build("roles", || {
            let cluster = Self { template: String::new(), cluster: Some(start_server(Etcd::start()?)?) };
            cluster.grant_roles(&[])?;
            // The API server creates these after it is ready, and a reset would delete them if the template lacked them.
            let namespaces =
                ["kube-system", "kube-public", "kube-node-lease"].map(|name| Ref::new("Namespace", "", name));
            for object in namespaces.iter().chain([&Ref::new("Service", "default", "kubernetes")]) {
                eventually(&object.path(), || cluster.api.get(object))?;
            }
            Ok(cluster)
        })
    }

    /// Borrows a cluster with troupe's CRDs and roles, Gateway API's CRDs and a GatewayClass.
    pub fn for_troupe(binary: &Path, crds: GatewayCrds) -> Result<Self> {
        Self::with_setup(&format!("{binary:?} {crds:?}"), |cluster| cluster.install_gateway(binary, crds))
    }

    /// Borrows a cluster with troupe's roles and whatever `set_up` creates. `set_up` runs once for each template name.
    pub fn with_setup(template: &str, set_up: impl FnOnce(&Cluster) -> Result<()>) -> Result<Self> {
        Self::borrow_or_build(template, || {
            let cluster = Self::without_crds()?;
            set_up(&cluster)?;
            Ok(cluster)
        })
    }

    fn borrow_or_build(name: &str, build: impl FnOnce() -> Result<Self>) -> Result<Self> {
        let mut built = None;
        let template = TEMPLATES.get_or_make(name.into(), || Template::read(built.insert(build()?)).map(Arc::new))?;
        if let Some(mut cluster) = built {
            cluster.template = name.into();
            return Ok(cluster);
        }
        let cluster = match take_idle(name) {
            Some(cluster) => template.reset(cluster).context("cannot reset a pooled cluster")?,
            None => template.start()?,
        };
        Ok(Self { template: name.into(), cluster: Some(cluster) })
    }
}

impl Deref for PooledCluster {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        self.cluster.as_ref().expect("the cluster is taken only in the drop")
    }
}

impl Drop for PooledCluster {
    fn drop(&mut self) {
        if let Some(cluster) = self.cluster.take().filter(Cluster::is_running) {
            IDLE.lock().push((std::mem::take(&mut self.template), cluster));
        }
    }
}

/// Prefers a cluster that last had this template, because its API server has already compiled the same CRDs.
fn take_idle(template: &str) -> Option<Cluster> {
    let mut idle = IDLE.lock();
    let unused = idle.iter().enumerate().filter(|(_, (_, cluster))| !cluster.has_clients());
    let (position, _) = unused.max_by_key(|(_, (last_template, _))| last_template == template)?;
    Some(idle.remove(position).1)
}

/// Starts an API server that trades memory, and features that no test uses, for CPU time.
fn start_server(etcd: Etcd) -> Result<Cluster> {
    let options = ServerOptions {
        flags: vec!["--enable-priority-and-fairness=false".into(), "--profiling=false".into()],
        environment: vec![("GOGC", "400"), ("GOMEMLIMIT", "700MiB")],
    };
    Cluster::start_on(etcd, options)
}

impl Template {
    fn read(cluster: &Cluster) -> Result<Self> {
        // A CRD is served before it is established, and an API server that starts with one in between leaves it so.
        let crds = eventually("every CRD to be established", || {
            let crds = cluster.api.list("CustomResourceDefinition", "")?;
            for crd in &crds {
                let established = condition(&crd["status"], "Established");
                ensure!(established.starts_with("True"), "{}: {established}", crd["metadata"]["name"]);
            }
            Ok(crds)
        })?;
        Ok(Self { objects: read_objects(&cluster.etcd.lock())?, crds })
    }

    fn start(&self) -> Result<Cluster> {
        let etcd = Etcd::start()?;
        self.write_to(&etcd)?;
        let cluster = start_server(etcd)?;
        self.wait_for_crds(&cluster, &BTreeSet::new())?;
        Ok(cluster)
    }

    fn reset(&self, mut cluster: Cluster) -> Result<Cluster> {
        let deleted = self.write_to(&cluster.etcd.lock())?;
        let crd_name = |key: &String| key.split_once("/customresourcedefinitions/").map(|(_, name)| name.to_owned());
        let deleted_crds = deleted.iter().filter_map(crd_name).collect();
        wait_for_admission_reload(&cluster)?;
        // The second pass removes the marker policy, and any write of the last test that was still in flight.
        self.write_to(&cluster.etcd.lock())?;
        self.wait_for_crds(&cluster, &deleted_crds)?;
        cluster.forget_history()?;
        Ok(cluster)
    }

    /// Makes etcd hold this template's objects and no others. Returns the keys that it deleted.
    fn write_to(&self, etcd: &Etcd) -> Result<Vec<String>> {
        let current = read_objects(etcd)?;
        // In reverse order, custom objects go before their CRDs, and Services before their IPAddresses.
        let extra: Vec<_> = current.keys().rev().filter(|key| !self.objects.contains_key(*key)).cloned().collect();
        extra.iter().try_for_each(|key| etcd.delete(key))?;
        let mut changed = self.objects.iter().filter(|(key, value)| current.get(*key) != Some(value));
        changed.try_for_each(|(key, value)| etcd.put(key, value))?;
        Ok(extra)
    }

    fn wait_for_crds(&self, cluster: &Cluster, deleted: &BTreeSet<String>) -> Result<()> {
        eventually("discovery to list the template's CRDs", || {
            let discovered = cluster.api.discovered_resources()?;
            let mut names = self.crds.iter().filter_map(|crd| crd["metadata"]["name"].as_str());
            ensure!(names.all(|name| discovered.contains(name)) && discovered.is_disjoint(deleted), "{discovered:?}");
            Ok(())
        })?;
        cluster.wait_until_served(&self.crds)
    }
}

fn read_objects(etcd: &Etcd) -> Result<BTreeMap<String, String>> {
    let mut objects = etcd.read_prefix("/registry/")?;
    objects.retain(|key, _| !SERVER_KEYS.iter().any(|prefix| key.starts_with(prefix)));
    Ok(objects)
}

/// Waits until deleted admission policies have stopped applying. The API server reloads all policies together, once a
/// second, so the deleted ones are gone once a newer marker policy applies.
fn wait_for_admission_reload(cluster: &Cluster) -> Result<()> {
    let name = format!("reset-{:x}", fastrand::u64(..));
    let rule = json!({
        "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"], "resourceNames": [name],
    });
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        cluster.api.create(&Ref::new(kind, "", &name).manifest(json!({"spec": spec})))?;
    }
    let probe = Ref::new("ConfigMap", "default", &name).manifest(json!({}));
    until_mentions("the marker policy", &format!("ValidatingAdmissionPolicy '{name}'"), || {
        Ok(cluster.api.try_create(&probe))
    })
}
