//! The `cloud-sql` module's webhooks, called by a real API server.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Ref, Relay, RelayAction, documents, oracles, until, until_mentions};

use super::env::{CloudSqlEnv, named};
use super::{IMAGE, KIND, cluster_with_controllers, module, serve, shared_env};
use crate::merged;

#[test]
fn mistakes_are_refused_together_and_a_conflict_refuses_only_its_pod() -> Result<()> {
    let (env, _) = shared_env()?;
    let wrong = json!({"instances": [{"connectionString": "p:r:i", "port": 70000, "hostEnvName": "1"}]});
    let refusal = env.api.try_create(&env.proxy("db", merged(named("Widget", "a"), wrong)));
    for mention in [
        "422",
        r#""field":"spec.workload.kind""#,
        r#""field":"spec.instances.0.port""#,
        r#""field":"spec.instances.0.hostEnvName""#,
    ] {
        assert!(refusal.contains(mention), "{refusal}");
    }
    env.put("db", merged(named("Pod", "web"), json!({"instances": [{"connectionString": "p:r:i", "port": 8000}]})))?;
    assert!(
        env.api.try_apply(&env.proxy("db", named("Pod", "other"))).contains("spec.workload.name: cannot be changed")
    );
    assert!(
        env.api
            .try_create(&env.workload("Pod", "web"))
            .contains("both container app and spec.instances.0.port of AuthProxyWorkload db")
    );
    assert_eq!(env.api.try_create(&env.workload("Pod", "other")), "ok");

    let stored = |more| {
        anyhow::Ok(
            env.api.admitted(&env.proxy("new", merged(named("Pod", "a"), more)))?["spec"]["authProxyContainer"].take(),
        )
    };
    assert_eq!(stored(json!({}))?, Value::Null);
    assert_eq!(
        stored(json!({"authProxyContainer": {}}))?,
        json!({"rolloutStrategy": "Workload", "refreshStrategy": "background"})
    );
    Ok(())
}

#[test]
fn the_examples_are_valid_and_the_go_operators_two_bad_ones_are_not() -> Result<()> {
    let (env, _) = shared_env()?;
    let mut files = vec![concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/examples/cloud-sql.yaml").into()];
    for file in
        oracles().map(|folder| std::fs::read_dir(folder.join("cloud-sql/examples"))).transpose()?.into_iter().flatten()
    {
        files.push(file?.path());
    }
    for (position, file) in files.iter().enumerate() {
        let is_bad = ["deployment-postgres-unix.yaml", "cloudsql_v1alpha1_authproxyworkload.yaml"]
            .iter()
            .any(|name| file.ends_with(name));
        let mut objects = documents(&std::fs::read_to_string(file)?)?;
        objects.retain(|object| object["kind"] == KIND || position == 0);
        assert!(!objects.is_empty());
        for object in objects {
            let outcome = env.api.try_create(&merged(object, json!({"metadata": {"namespace": env.namespace}})));
            assert_eq!(outcome == "ok", !is_bad, "{}: {outcome}", file.display());
        }
    }
    Ok(())
}

#[test]
fn a_lagging_cache_misses_no_pod_and_an_unreadable_owner_blocks_none() -> Result<()> {
    let (cluster, _controllers) = cluster_with_controllers()?;
    let (env, relay) = (CloudSqlEnv::new(&cluster)?, Relay::to_cluster(&cluster)?);
    let troupe = serve(&cluster, module(&cluster).through(relay.url()))?;
    env.put("db", json!({"workloadSelector": {"kind": "Deployment", "selector": {}}}))?;
    for resource in ["deployments", "replicasets", "authproxyworkloads"] {
        relay.hold(resource);
    }
    env.run("Deployment", "web")?;
    env.wait_for_pod("web", &format!("db 1,{IMAGE}"))?;

    // Stamp the Deployment as a leader would whose cache is ahead of this replica's.
    env.api.patch(&env.at(KIND, "db"), &json!({"spec": {"authProxyContainer": {"image": "newer"}}}))?;
    let stamp = json!({"metadata": {"annotations": {"cloudsql.cloud.google.com/db": "2,"}}});
    env.api.patch(&env.at("Deployment", "web"), &json!({"spec": {"template": stamp}}))?;
    assert_eq!(env.wait_for_pod("web", "db 2,")?["spec"]["initContainers"][0]["image"], "newer");

    relay.set_policy(|request| {
        if request.path.contains("/replicasets/") { RelayAction::Refuse(500) } else { RelayAction::Forward }
    });
    env.run("Deployment", "missed")?;
    env.wait_for_pod("missed", "")?;
    until("the metric", true, || Ok(troupe.metric("troupe_webhook_reviews_total", "skipped")? > 0.0))?;
    relay.set_policy(|_| RelayAction::Forward);
    relay.release();
    env.wait_for_pod("missed", "db 2,")?;

    env.wait_for_status("db", "True FinishedReconcile")?;
    relay.hold("authproxyworkloads");
    env.api.patch(&env.at(KIND, "db"), &json!({"metadata": {"finalizers": null}}))?;
    env.api.delete(&env.at(KIND, "db"))?;
    let stamp =
        json!({"metadata": {"annotations": {"cloudsql.cloud.google.com/db": "3-deleted-2020-01-01T00:00:00Z,"}}});
    let owners = env.wait_for_pod("web", "db 2,")?["metadata"]["ownerReferences"].take();
    let pod = merged(merged(env.workload("Pod", "next"), stamp), json!({"metadata": {"ownerReferences": owners}}));
    assert_eq!(env.proxies(&env.api.admitted(&pod)?), "");
    Ok(())
}

#[test]
fn while_troupe_is_down_pods_and_finalizer_edits_are_admitted_and_spec_edits_are_not() -> Result<()> {
    let (cluster, _controllers) = cluster_with_controllers()?;
    let (env, mut troupe) = (CloudSqlEnv::new(&cluster)?, serve(&cluster, module(&cluster))?);
    let operator_namespace = CloudSqlEnv { api: cluster.api.clone(), namespace: "default".into() };
    operator_namespace.put("db", named("Pod", "web"))?;
    operator_namespace.wait_for_status("db", "False NamespaceExcluded")?;
    assert_eq!(
        operator_namespace.proxies(&operator_namespace.api.admitted(&operator_namespace.workload("Pod", "web"))?),
        ""
    );

    let configuration = Ref::new("MutatingWebhookConfiguration", "", "troupe.default");
    cluster.api.delete(&configuration)?;
    until("it to be made again", true, || cluster.api.exists(&configuration))?;
    assert_eq!(cluster.api.get(&configuration)?["metadata"]["ownerReferences"][0]["name"], "troupe.default.mutating");
    env.put("db", named("Pod", "web"))?;
    troupe.wait_until_idle()?;
    troupe.stop()?;

    assert_eq!(env.api.try_create(&env.workload("Pod", "web")), "ok");
    until_mentions("an edit", "failed calling webhook", || {
        Ok(env.api.try_apply(&env.proxy("db", named("Pod", "other"))))
    })?;
    env.api.patch(&env.at(KIND, "db"), &json!({"metadata": {"finalizers": null}})).map(drop)
}
