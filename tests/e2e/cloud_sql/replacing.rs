//! Replacing failing pods that lack their proxy. The webhooks are not registered here, so every pod lacks it.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Scratch, eventually, until_mentions};

use super::env::{CloudSqlEnv, named};
use super::{IMAGE, KIND, cluster_with_controllers, module};
use crate::merged;

impl CloudSqlEnv {
    fn wait_for_replacement(&self, app: &str, pod: &Value) -> Result<Value> {
        eventually("another pod", || {
            let next = self.wait_for_pod(app, "")?;
            ensure!(next["metadata"]["uid"] != pod["metadata"]["uid"], "it is the same");
            Ok(next)
        })
    }
}

#[test]
fn a_failing_pod_is_deleted_only_if_a_controller_will_replace_it_and_with_backoff() -> Result<()> {
    let ((cluster, _controllers), scratch) = (cluster_with_controllers()?, Scratch::new()?);
    let env = CloudSqlEnv::new(&cluster)?;
    let cases = [
        ("ReplicaSet", "web", json!({})),
        ("ReplicaSet", "init", json!({})),
        ("ReplicaSet", "healthy", json!({})),
        ("ReplicaSet", "manual", json!({"authProxyContainer": {"rolloutStrategy": "None"}})),
        ("Job", "ended", json!({})),
        ("Pod", "bare", json!({})),
    ];
    let mut pods = Vec::new();
    for (kind, name, more) in &cases {
        let mut workload = env.workload(kind, name);
        match *name {
            "init" => {
                workload["spec"]["template"]["spec"]["initContainers"] = json!([{"name": "migrate", "image": "app"}])
            }
            "ended" => workload["spec"]["backoffLimit"] = 0.into(),
            _ => {}
        }
        env.api.apply(&workload)?;
        env.api.apply(&env.proxy(name, merged(named(kind, name), more.clone())))?;
        let pod = env.wait_for_pod(name, "")?;
        match *name {
            "healthy" => {}
            "init" => env.fail(&pod, "initContainerStatuses")?,
            _ => env.fail(&pod, "containerStatuses")?,
        }
        pods.push(pod);
    }
    let ended = env.at("Pod", pods[4]["metadata"]["name"].as_str().unwrap_or_default());
    env.api.patch_status(&ended, &json!([{"op": "add", "path": "/status/phase", "value": "Failed"}]))?;
    let expect_not_replaced = |from: usize| {
        cases.iter().zip(&pods).skip(from).try_for_each(|((_, name, _), pod)| {
            ensure!(env.wait_for_pod(name, "")?["metadata"]["uid"] == pod["metadata"]["uid"], "{name} was replaced");
            Ok(())
        })
    };

    let settings = json!({"apiVersion": "troupe.dev/v1", "kind": "OperatorConfig", "spec": {"cloudSql": {"replaceFailingPods": false}}});
    let config = format!("--config={}", scratch.write("config.json", settings.to_string())?.display());
    let mut troupe = module(&cluster).args(&[&config]).lead()?;
    env.wait_for_status("web", "Pods with no proxy: 1")?;
    troupe.wait_until_idle()?;
    expect_not_replaced(0)?;
    troupe.stop()?;

    let mut troupe = module(&cluster).lead()?;
    env.wait_for_replacement("init", &pods[1])?;
    let second = env.wait_for_replacement("web", &pods[0])?;
    assert_eq!(second["metadata"]["annotations"]["cloudsql.cloud.google.com/web"], format!("1,{IMAGE}"));
    until_mentions("an Event", "ReplacingPod", || Ok(env.api.events(&env.namespace, "web")?.join("\n")))?;

    // The backoff is stored in an annotation, so it survives a restart of troupe.
    troupe.stop()?;
    env.fail(&second, "containerStatuses")?;
    let backoff = || -> Result<Value> {
        let annotation =
            env.api.get(&env.at(KIND, "web"))?["metadata"]["annotations"]["troupe.dev/replacements"].take();
        Ok(serde_json::from_str::<Value>(annotation.as_str().unwrap_or_default())?["ReplicaSet/web"].take())
    };
    let (first, troupe) = (backoff()?, module(&cluster).lead()?);
    env.wait_for_replacement("web", &second)?;
    let time = |backoff: &Value| backoff["at"].as_str().unwrap_or_default().parse::<jiff::Timestamp>();
    assert!(time(&backoff()?)?.duration_since(time(&first)?).as_secs() >= 10 && backoff()?["count"] == 2);
    troupe.wait_until_idle()?;
    expect_not_replaced(2)
}
