//! The `app-routing` module under the fault harness. No garbage collector runs, so only troupe deletes objects.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{FaultEnv, Ref, Scenario, printed_crds};

use super::{AppRoutingEnv, CLASS, NIC, SYSTEM_NAMESPACE, URI, azure, cluster_scoped, foreign_crds, ingress, vault};
use crate::{binary, merged};

/// Returns a cluster and troupe's `--config` flag. The CRDs are labelled as Helm's, so troupe does not write to them.
fn start_env() -> Result<(AppRoutingEnv, String)> {
    let env = AppRoutingEnv::bare()?;
    let helm_crds = printed_crds(binary(), "app-routing")?
        .into_iter()
        .map(|crd| merged(crd, json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": "Helm"}}})));
    env.cluster.install_crds(&[foreign_crds()?, helm_crds.collect()].concat())?;
    env.put(&cluster_scoped("Namespace", SYSTEM_NAMESPACE), json!({}))?;
    let flag = env.config_flag(merged(azure(), json!({"defaultController": "off", "disableOsm": true})))?;
    Ok((env, flag))
}

/// Lists the managed objects without generations, which vary when a fault merges edits, and without random node ports.
fn normalized_objects(fault_env: &FaultEnv, kinds: &[&str], namespace: &str) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for kind in kinds {
        for mut object in fault_env
            .api
            .list(kind, namespace)?
            .into_iter()
            .filter(|object| object["metadata"]["ownerReferences"].is_array() || *kind == NIC)
        {
            (object["kind"], object["metadata"]["generation"]) = ((*kind).into(), 0.into());
            for pointer in [
                "/spec/template/metadata/annotations/kubernetes.azure.com~1observed-generation",
                "/spec/healthCheckNodePort",
                "/spec/ports/0/nodePort",
                "/spec/ports/1/nodePort",
            ] {
                object.pointer_mut(pointer).map(Value::take);
            }
            all.push(object);
        }
    }
    Ok(all)
}

#[test]
fn a_controller_survives_faults() -> Result<()> {
    let kinds = [
        NIC,
        "IngressClass",
        "ServiceAccount",
        "ClusterRole",
        "Role",
        "ClusterRoleBinding",
        "RoleBinding",
        "Service",
        "Deployment",
        "ConfigMap",
        "HorizontalPodAutoscaler",
        "PodDisruptionBudget",
    ];
    let (env, flag) = start_env()?;
    env.put(&cluster_scoped("ClusterRole", "web-0"), json!({}))?;
    let stream = json!([{"port": 22, "service": {"namespace": "git", "name": "git"}, "servicePort": 22}]);
    let reset = |fault_env: &FaultEnv| {
        normalized_objects(fault_env, &kinds, "")?.iter().try_for_each(|object| {
            let text = |part: &str| object["metadata"][part].as_str().unwrap_or_default();
            fault_env.api.delete(&Ref::new(
                object["kind"].as_str().unwrap_or_default(),
                text("namespace"),
                text("name"),
            ))
        })
    };
    Scenario::new(binary(), &[])
        .args(&["--modules=app-routing", &flag])
        .without_delays()
        .with_extra_state(reset, |fault_env| normalized_objects(fault_env, &kinds, ""))
        .step(|_| env.controller("shop", json!({"streams": stream})))
        .step(|_| env.controller("shop", json!({"logFormat": "$request"})))
        .survives_faults(&env.cluster)
}

#[test]
fn key_vault_survives_faults() -> Result<()> {
    let (env, flag) = start_env()?;
    let apply = |fault_env: &FaultEnv, name, certificate| {
        let annotations =
            json!({URI: vault("main", certificate), "kubernetes.azure.com/tls-cert-keyvault-managed": "true"});
        fault_env.api.apply(&fault_env.at("Ingress", name).manifest(ingress(CLASS, annotations)))
    };
    let kinds = ["Ingress", "SecretProviderClass", "Deployment"];
    Scenario::new(binary(), &kinds)
        .args(&["--modules=app-routing", &flag])
        .without_delays()
        .with_extra_state(|_| Ok(()), |fault_env| normalized_objects(fault_env, &kinds[1..], &fault_env.namespace))
        .step(|fault_env| apply(fault_env, "shop", "first"))
        .step(|fault_env| apply(fault_env, "shop", "second").and_then(|_| apply(fault_env, "blog", "blog")))
        .survives_faults(&env.cluster)
}
