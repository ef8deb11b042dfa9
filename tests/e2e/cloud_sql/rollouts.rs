//! Workloads roll when their AuthProxyWorkload is created, edited or deleted.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Ref, until, until_mentions};

use super::env::named;
use super::{FINALIZER, IMAGE, KIND, shared_env};
use crate::merged;

#[test]
fn each_kind_made_after_its_proxy_gets_it_and_is_never_written_to() -> Result<()> {
    let (env, _) = shared_env()?;
    env.api.apply(&Ref::new("Node", "", "only").manifest(json!({})))?;
    env.api.patch(&Ref::new("Node", "", "only"), &json!({"spec": {"taints": null}}))?;
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    env.api.patch(&Ref::new("Namespace", "", &env.namespace), &labels)?;
    let kinds = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod"];
    for (kind, by_name) in kinds.into_iter().zip([true, false].into_iter().cycle()) {
        let name = kind.to_lowercase();
        let selector =
            json!({"workloadSelector": {"kind": format!("{kind}.v1"), "selector": {"matchLabels": {"tier": name}}}});
        env.put(&name, if by_name { named(kind, &name) } else { selector })?;
        env.wait_for_status(&name, "True NoWorkloadsFound")?;
        env.api.apply(&merged(env.workload(kind, &name), json!({"metadata": {"labels": {"tier": name}}})))?;
    }
    let long_ago = json!([{"op": "add", "path": "/status/lastScheduleTime", "value": "2020-01-01T00:00:00Z"}]);
    env.api.patch_status(&env.at("CronJob", "cronjob"), &long_ago)?;
    for kind in kinds {
        let name = kind.to_lowercase();
        env.wait_for_pod(&name, &format!("{name} 1,{IMAGE}"))?;
        env.wait_for_status(&name, "True FinishedReconcile")?;
        env.wait_for_status(&name, &format!(r#""kind":"{kind}","name":"{name}""#))?;
        assert_eq!(env.generation(kind, &name)?, 1, "{kind}");
    }
    Ok(())
}

#[test]
fn a_new_proxy_an_edit_and_a_deletion_each_roll_once() -> Result<()> {
    let (env, _) = shared_env()?;
    for kind in ["Deployment", "StatefulSet"] {
        let name = &kind.to_lowercase();
        env.run(kind, name)?;
        env.wait_for_pod(name, "")?;
        for (generation, more) in [(1, json!({})), (2, json!({"authProxyContainer": {"quiet": true}}))] {
            env.put(name, merged(named(kind, name), more))?;
            env.wait_for_pod(name, &format!("{name} {generation},{IMAGE}"))?;
            env.wait_for_status(name, "True FinishedReconcile")?;
            assert_eq!([env.generation(kind, name)?, env.generation(KIND, name)?], [generation + 1, generation]);
        }
        assert_eq!(env.api.get(&env.at(KIND, name))?["metadata"]["finalizers"], json!([FINALIZER]));

        env.api.delete(&env.at(KIND, name))?;
        let pod = env.wait_for_pod(name, "")?;
        let stamp = pod["metadata"]["annotations"][format!("cloudsql.cloud.google.com/{name}")].to_string();
        assert!(stamp.starts_with("\"3-deleted-20") && stamp.ends_with(&format!("Z,{IMAGE}\"")), "{stamp}");
        until("it to go", false, || env.api.exists(&env.at(KIND, name)))?;
        assert_eq!(env.generation(kind, name)?, 4);
    }
    assert_eq!(env.api.list("ReplicaSet", &env.namespace)?.len(), 4);
    Ok(())
}

#[test]
fn what_cannot_or_must_not_roll_is_reported_and_its_next_pod_is_right() -> Result<()> {
    let (env, troupe) = shared_env()?;
    let by_hand = json!({"authProxyContainer": {"rolloutStrategy": "None"}});
    let cases = [("Deployment", "manual", by_hand), ("Pod", "bare", json!({})), ("Job", "job", json!({}))];
    for (kind, name, more) in &cases {
        env.run(kind, name)?;
        env.wait_for_pod(name, "")?;
        env.put(name, merged(named(kind, name), more.clone()))?;
        env.wait_for_status(name, "False WorkloadNeedsUpdate")?;
        env.wait_for_status(name, "NeedsRecreation")?;
    }
    env.put("sets", json!({"workloadSelector": {"kind": "ReplicaSet", "selector": {}}}))?;
    env.wait_for_status("sets", "NeedsRecreation")?;
    troupe.wait_until_idle()?;
    for (kind, name, _) in &cases {
        assert_eq!(env.generation(kind, name)?, 1);
    }
    assert_eq!(env.api.list("ReplicaSet", &env.namespace)?.len(), 1);

    env.api.delete(&env.at("Pod", env.wait_for_pod("manual", "")?["metadata"]["name"].as_str().unwrap_or_default()))?;
    env.wait_for_pod("manual", &format!("manual 1,{IMAGE}; sets 1,{IMAGE}"))?;
    env.wait_for_status("manual", "True FinishedReconcile")?;
    env.api.delete(&env.at("Pod", "bare"))?;
    env.wait_for_status("bare", r#"True NoWorkloadsFound {"WorkloadStatus":[]"#)?;
    env.api.delete(&env.at(KIND, "manual"))?;
    until("it to go", false, || env.api.exists(&env.at(KIND, "manual")))?;
    assert_eq!(env.generation("Deployment", "manual")?, 1);
    Ok(())
}

#[test]
fn a_conflict_rolls_nothing_and_is_reported_until_it_is_fixed() -> Result<()> {
    let (env, _) = shared_env()?;
    let at = |port: u16| -> Value {
        let more = json!({"instances": [{"connectionString": "p:r:i", "port": port}], "authProxyContainer": {"maxSigtermDelay": 31}});
        merged(named("Deployment", "web"), more)
    };
    env.run("Deployment", "web")?;
    env.wait_for_pod("web", "")?;
    let both = "port 8000 is used by both container app and spec.instances.0.port of AuthProxyWorkload db";
    until_mentions("a warning", both, || Ok(env.api.try_apply(&env.proxy("db", at(8000)))))?;
    env.put("db", at(8000))?;
    env.wait_for_status("db", "False Conflict")?;
    for mention in [both, "are killed after 30"] {
        until_mentions("an Event", mention, || Ok(env.api.events(&env.namespace, "db")?.join("\n")))?;
    }
    assert_eq!(env.generation("Deployment", "web")?, 1);

    env.put("db", at(5432))?;
    env.wait_for_pod("web", &format!("db 2,{IMAGE}"))?;
    env.wait_for_status("db", "True FinishedReconcile")
}

#[test]
fn a_recreated_object_rolls_its_predecessors_pods_and_stamps_a_workload_with_no_replicas() -> Result<()> {
    let (env, _) = shared_env()?;
    env.put("db", merged(named("Deployment", "web"), json!({"authProxyContainer": {"rolloutStrategy": "None"}})))?;
    env.run("Deployment", "web")?;
    env.api.apply(&merged(env.workload("Deployment", "idle"), json!({"spec": {"replicas": 0}})))?;
    let pod = env.wait_for_pod("web", &format!("db 1,{IMAGE}"))?;
    env.api.delete(&env.at(KIND, "db"))?;
    until("it to go", false, || env.api.exists(&env.at(KIND, "db")))?;
    let again = env.proxy("db", json!({"workloadSelector": {"kind": "Deployment", "selector": {}}}));
    until("a later second", true, || {
        Ok(env.api.admitted(&again)?["metadata"]["creationTimestamp"] != pod["metadata"]["creationTimestamp"])
    })?;
    env.api.apply(&again)?;
    until("both to be stamped", json!([2, 2]), || {
        Ok(json!([env.generation("Deployment", "web")?, env.generation("Deployment", "idle")?]))
    })?;
    env.api.patch(&env.at("Deployment", "idle"), &json!({"spec": {"replicas": 1}}))?;
    env.wait_for_pod("idle", &format!("db 1,{IMAGE}"))?;
    env.wait_for_status("db", "True FinishedReconcile")?;
    assert_eq!(env.generation("Deployment", "idle")?, 3);
    Ok(())
}
