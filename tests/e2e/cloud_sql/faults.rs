//! The `cloud-sql` module under the fault harness. No workload controller runs, so the steps create the pods.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{FaultEnv, Relay, Scenario, until};

use super::env::{CloudSqlEnv, named};
use super::{KIND, bare_cluster, module, serve};
use crate::{binary, merged};

const KINDS: [&str; 3] = [KIND, "StatefulSet", "Pod"];

fn cloud_sql_env(fault_env: &FaultEnv) -> CloudSqlEnv {
    CloudSqlEnv { api: fault_env.api.clone(), namespace: fault_env.namespace.clone() }
}

/// Removes timestamps, and the StatefulSet's generation, which varies when a fault merges two stamps.
fn without_timestamps(mut object: Value) -> Value {
    let annotations = &mut object["metadata"]["annotations"];
    *annotations = annotations.as_object().into_iter().flat_map(|all| all.keys().cloned()).collect();
    if object["kind"] == "StatefulSet" {
        object["metadata"]["generation"] = 0.into();
        let stamps = object["spec"]["template"]["metadata"]["annotations"].as_object_mut().into_iter();
        stamps
            .flat_map(|all| all.values_mut())
            .for_each(|stamp| *stamp = stamp.as_str().and_then(|text| text.split("-20").next()).into());
    }
    object
}

#[test]
fn the_cloud_sql_module_survives_faults() -> Result<()> {
    let objects = |fault_env: &FaultEnv| -> Result<Vec<Value>> {
        let of = |kind| {
            anyhow::Ok(
                fault_env
                    .api
                    .list(kind, &fault_env.namespace)?
                    .into_iter()
                    .map(move |object| merged(object, json!({"kind": kind}))),
            )
        };
        Ok(KINDS
            .into_iter()
            .map(of)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .map(without_timestamps)
            .collect())
    };
    Scenario::new(binary(), &KINDS)
        .args(&["--modules=cloud-sql"])
        // A deletion reads a workload's pods and latest stamp from the cache, so a lagging watch changes the outcome.
        .without_delays()
        .with_extra_state(|_| Ok(()), objects)
        .step(|fault_env| {
            let env = cloud_sql_env(fault_env);
            let stamp = json!({"spec": {"template": {"metadata": {"annotations": {"cloudsql.cloud.google.com/old": "1,image"}}}}});
            let uid = env.api.apply(&merged(env.workload("StatefulSet", "web"), stamp))?["metadata"]["uid"].take();
            let owners = json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "uid": uid, "controller": true}]);
            for name in ["web-0", "web-1"] {
                env.api.apply(&merged(env.workload("Pod", name), json!({"metadata": {"ownerReferences": owners}})))?;
            }
            env.api.apply(&env.inherited_proxy("old", named("StatefulSet", "web")))
        })
        .step(|fault_env| {
            fault_env.api.delete(&fault_env.at(KIND, "old"))?;
            fault_env.api.apply(&cloud_sql_env(fault_env).proxy("db", named("StatefulSet", "web")))
        })
        .step(|fault_env| cloud_sql_env(fault_env).fail(&json!({"metadata": {"name": "web-1"}}), "containerStatuses"))
        .step(|fault_env| fault_env.api.patch(&fault_env.at(KIND, "db"), &json!({"spec": {"authProxyContainer": {"quiet": true}}})))
        .survives_faults(&bare_cluster()?)
}

#[test]
fn a_deletion_waits_for_a_named_workload_that_the_cache_has_yet_to_see() -> Result<()> {
    let cluster = bare_cluster()?;
    let (env, relay) = (CloudSqlEnv::new(&cluster)?, Relay::to_cluster(&cluster)?);
    let _troupe = serve(&cluster, module(&cluster).through(relay.url()))?;
    env.put("db", named("StatefulSet", "web"))?;
    relay.hold("statefulsets");
    let stamp = json!({"metadata": {"annotations": {"cloudsql.cloud.google.com/db": "1,image"}}});
    env.api.apply(&merged(env.workload("StatefulSet", "web"), json!({"spec": {"template": stamp}})))?;
    env.api.delete(&env.at(KIND, "db"))?;
    until("a read of the workload", true, || {
        Ok(relay.requests().iter().any(|request| request.path.contains("/statefulsets/web")))
    })?;

    relay.release();
    until("the object", false, || env.api.exists(&env.at(KIND, "db")))?;
    let template = env.api.get(&env.at("StatefulSet", "web"))?["spec"]["template"].to_string();
    assert!(template.contains("-deleted-"), "{template}");
    Ok(())
}
