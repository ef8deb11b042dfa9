//! Taking over a cluster from the Go operator.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Cluster, Scratch, Troupe, printed_crds, until};

use super::env::{CloudSqlEnv, named};
use super::{FINALIZER, KIND, cluster_with_controllers, module, serve};
use crate::{binary, configure, merged, singleton, wait_for_config, writes};

const OLD: &str = "proxy:2.20.0";

impl CloudSqlEnv {
    pub fn inherited_proxy(&self, name: &str, spec: Value) -> Value {
        merged(self.proxy(name, spec), json!({"metadata": {"finalizers": [FINALIZER]}}))
    }

    /// Creates four Deployments as the Go operator leaves them. Three have a proxy at an older image: `stamped` has a
    /// stamp in its template, `late` has none, and `classic` has a classic sidecar. `missed` has a failing pod with no
    /// proxy.
    pub fn create_go_operator_state(&self) -> Result<()> {
        for name in ["stamped", "late", "classic", "missed"] {
            self.api.apply(&self.inherited_proxy(name, named("Deployment", name)))?;
            let stamp =
                json!({"metadata": {"annotations": {format!("cloudsql.cloud.google.com/{name}"): format!("1,{OLD}")}}});
            let mut deployment = self.workload("Deployment", name);
            let template = &mut deployment["spec"]["template"];
            let proxy = json!({"name": format!("csql-{}-{name}", self.namespace), "image": OLD});
            match name {
                "missed" => {}
                "classic" => template["spec"]["containers"] = json!([template["spec"]["containers"][0], proxy]),
                _ => template["spec"]["initContainers"] = json!([merged(proxy, json!({"restartPolicy": "Always"}))]),
            }
            if name != "late" {
                json_patch::merge(template, &stamp);
            }
            self.api.apply(&deployment)?;
        }
        let late = self.wait_for_pod("late", "late none")?;
        let stamp = json!({"metadata": {"annotations": {"cloudsql.cloud.google.com/late": format!("1,{OLD}")}}});
        self.api.patch(&self.at("Pod", late["metadata"]["name"].as_str().unwrap_or_default()), &stamp)?;
        self.wait_for_pod("stamped", &format!("stamped 1,{OLD}"))?;
        self.wait_for_pod("classic", "")?;
        self.fail(&self.wait_for_pod("missed", "")?, "containerStatuses")
    }

    pub fn wait_for_takeover(&self, troupe: &Troupe) -> Result<()> {
        ["stamped", "late", "classic"]
            .iter()
            .try_for_each(|name| self.wait_for_status(name, "True FinishedReconcile"))?;
        self.wait_for_status("missed", "Pods with no proxy: 1; with an outdated one: 0. They stay")?;
        troupe.wait_until_idle()
    }
}

fn writes_here(cluster: &Cluster, env: &CloudSqlEnv) -> Result<usize> {
    Ok(writes(cluster)?.iter().filter(|path| path.contains(&env.namespace)).count())
}

#[test]
fn nothing_restarts_until_an_image_is_chosen() -> Result<()> {
    let ((cluster, _controllers), scratch) = (cluster_with_controllers()?, Scratch::new()?);
    let env = CloudSqlEnv::new(&cluster)?;
    env.create_go_operator_state()?;
    env.run("StatefulSet", "own")?;
    let before = env.wait_for_pod("own", "").and_then(|_| env.snapshot())?;

    let mut troupe = serve(&cluster, module(&cluster))?;
    env.wait_for_takeover(&troupe)?;
    assert_eq!(env.snapshot()?, before);

    troupe.stop()?;
    let written = writes_here(&cluster, &env)?;
    let mut troupe = serve(&cluster, module(&cluster))?;
    env.wait_for_takeover(&troupe)?;
    assert_eq!((env.snapshot()?, writes_here(&cluster, &env)?), (before, written));

    let first = env.wait_for_pod("stamped", &format!("stamped 1,{OLD}"))?;
    env.api.delete(&env.at("Pod", first["metadata"]["name"].as_str().unwrap_or_default()))?;
    let sibling = env.wait_for_pod("stamped", &format!("stamped 1,{OLD}"))?;
    assert_eq!(
        json!([sibling["spec"]["initContainers"][0]["image"], sibling["spec"]["initContainers"][0]["args"]]),
        json!([OLD, ["p:r:i?port=5000"]])
    );
    env.put("own", merged(named("StatefulSet", "own"), json!({"authProxyContainer": {"image": "own"}})))?;
    let pinned_pod = env.wait_for_pod("own", "own 1,")?;

    troupe.stop()?;
    let settings =
        json!({"apiVersion": "troupe.dev/v1", "kind": "OperatorConfig", "spec": {"cloudSql": {"image": "proxy:3"}}});
    let config = format!("--config={}", scratch.write("config.json", settings.to_string())?.display());

    // Each replica has a different webhook URL here, so the module is paused until the new URL is registered.
    cluster.install_crds(&printed_crds(binary(), "guard")?)?;
    configure(&cluster, json!({"cloudSql": {"paused": true}}))?;
    let _troupe = module(&cluster).args(&[&config]).with_webhooks().lead()?;
    until("injection", "own 1,", || {
        Ok(env.proxies(&env.api.admitted(&merged(
            env.workload("Pod", "probe"),
            json!({"metadata": {"ownerReferences": pinned_pod["metadata"]["ownerReferences"]}}),
        ))?))
    })?;
    wait_for_config(&cluster, "default", "CloudSqlReady", "False Paused")?;
    assert_eq!(env.generation("Deployment", "stamped")?, 1);
    cluster.api.delete(&singleton("default"))?;
    for name in ["stamped", "late", "classic", "missed"] {
        assert_eq!(
            env.wait_for_pod(name, &format!("{name} 1,proxy:3"))?["spec"]["initContainers"][0]["image"],
            "proxy:3"
        );
        env.wait_for_status(name, "True FinishedReconcile")?;
        assert_eq!([env.generation("Deployment", name)?, env.generation(KIND, name)?], [2, 1]);
    }
    assert_eq!(env.wait_for_pod("own", "own 1,")?["metadata"]["uid"], pinned_pod["metadata"]["uid"]);
    Ok(())
}

#[test]
fn a_plan_names_the_workloads_whose_new_pods_would_be_refused() -> Result<()> {
    let cluster = super::bare_cluster()?;
    let env = CloudSqlEnv::new(&cluster)?;
    let telemetry = json!({"authProxyContainer": {"telemetry": {"httpPort": 8080}}});
    env.api.apply(&env.inherited_proxy("shop", merged(named("Deployment", "shop"), telemetry)))?;
    let mut deployment = env.workload("Deployment", "shop");
    deployment["spec"]["template"]["spec"]["containers"][0]["ports"] = json!([{"containerPort": 8080}]);
    env.api.apply(&deployment)?;

    let impacts = crate::plan::changes(&cluster, &["--modules=cloud-sql"])?["impacts"].to_string();
    assert!(impacts.contains("are refused") && impacts.contains("8080"), "{impacts}");
    Ok(())
}
