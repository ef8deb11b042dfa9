//! When a Gateway gets a managed proxy, and when the proxy is deleted.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{CLASS, FaultEnv, FaultGroup, Ref, Scenario, chart, condition, until};

use super::ManagedEnv;
use crate::{binary, configure, elements, exclusive_cluster, launch};

fn of_class(name: &str) -> Value {
    json!({"gatewayClassName": name, "infrastructure": null})
}

#[test]
fn the_charts_class_starts_proxies_and_holds_up_no_uninstall_and_other_classes_start_none() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (_collector, env) = (cluster.collect_garbage()?, ManagedEnv::new(&cluster)?);
    cluster.run("helm", &["install", "edge", chart::PATH, "--set=modules.guard=false"])?;
    let troupe = launch(&cluster).args(&["--modules=gateway"]).lead()?;
    let class = Ref::new("GatewayClass", "", "edge");

    env.gateway(of_class(CLASS))?;
    env.wait_for_condition("Accepted", "False Pending", "No proxy is named")?;
    troupe.wait_until_idle()?;
    assert_eq!([env.api.list("Deployment", "")?.len(), env.api.list("Secret", &env.namespace)?.len()], [1, 0]);

    env.gateway(of_class("edge"))?;
    env.object("Deployment")?;
    let service = env.object("Service")?;
    troupe.wait_until_idle()?;
    let features = env.api.get(&class)?["status"]["supportedFeatures"].take();
    assert!(elements(&features).contains(&json!({"name": "GatewayStaticAddresses"})), "{features}");

    // None of these changes comes from the Gateway's owner, so the Service and its address must stay.
    for settings in [json!({"controllerName": "example.com/typo"}), json!({"disableManagedProxies": true}), json!({})] {
        configure(&cluster, json!({"gateway": settings}))?;
        troupe.wait_until_idle()?;
    }
    let renamed =
        cluster.run("helm", &["upgrade", "edge", chart::PATH, "--set=settings.gateway.controllerName=a.test/b"]);
    assert!(renamed.is_err_and(|error| error.to_string().contains("cannot change its controller")));
    cluster.run("helm", &["uninstall", "edge", "--wait"])?;
    assert!(!env.api.exists(&class)?);
    troupe.wait_until_idle()?;
    assert_eq!(env.object("Service")?, service);

    env.gateway(of_class("third-party"))?;
    troupe.wait_until_idle()?;
    assert_eq!(env.object("Service")?, service);
    env.api.create(
        &Ref::new("GatewayClass", "", "third-party").manifest(json!({"spec": {"controllerName": "example.com/other"}})),
    )?;
    env.wait_for_deletion("Service")?;
    env.wait_for_deletion("Deployment")?;
    env.apply_data_plane(
        "APISIX",
        json!({"autoscaling": {"maxReplicas": 2}, "disruptionBudget": {"minAvailable": 1}}),
    )?;
    env.gateway(json!({}))?;
    let kinds = ["Deployment", "Service", "Secret", "HorizontalPodAutoscaler", "PodDisruptionBudget"];
    kinds.iter().try_for_each(|kind| env.object(kind).map(drop))?;
    env.api.delete(&env.at("Gateway", "edge"))?;
    kinds.iter().try_for_each(|kind| env.wait_for_deletion(kind))?;

    // The chart must not adopt an existing GatewayClass that has the release's name.
    cluster.run(
        "helm",
        &["install", CLASS, chart::PATH, "--namespace=other", "--create-namespace", "--set=modules.guard=false"],
    )?;
    assert!(env.api.get(&Ref::new("GatewayClass", "", CLASS))?["metadata"]["annotations"].is_null());
    Ok(())
}

#[test]
fn with_managed_proxies_off_troupe_needs_no_permission_to_run_one() -> Result<()> {
    const OFF: &str = "--set=settings.gateway.disableManagedProxies=true";
    let api_versions = "--api-versions=gateway.networking.k8s.io/v1";
    let (with, without) = (chart::render("a", "b", &[api_versions])?, chart::render("a", "b", &[api_versions, OFF])?);
    for text in ["- deployments", "kind: GatewayClass\n"] {
        assert!(with.contains(text) && !without.contains(text), "{text}");
    }

    let (cluster, scratch) = (exclusive_cluster()?, testbed::Scratch::new()?);
    cluster.grant_roles(&[OFF])?;
    let settings = json!({"apiVersion": "troupe.dev/v1", "kind": "OperatorConfig", "spec": {"gateway": {"disableManagedProxies": true}}});
    let file = scratch.write("config.yaml", settings.to_string())?.display().to_string();
    configure(&cluster, json!({"gateway": {"disableManagedProxies": false}}))?;
    let (_troupe, env) = (launch(&cluster).args(&["--config", &file]).lead()?, ManagedEnv::new(&cluster)?);
    env.apply_data_plane("Traefik", json!({}))?;
    env.gateway(json!({}))?;
    env.wait_for_condition("Accepted", "False InvalidParameters", "disableManagedProxies")?;
    until("the DataPlane", "False InvalidParameters", || {
        Ok(condition(&env.api.get(&env.at("DataPlane", "edge"))?["status"], "Accepted"))
    })
}

#[test]
fn a_managed_proxy_survives_crashes() -> Result<()> {
    run_fault_scenario(FaultGroup::Crashes)
}

#[test]
fn a_managed_proxy_survives_bad_connections() -> Result<()> {
    run_fault_scenario(FaultGroup::BadConnections)
}

#[test]
fn a_managed_proxy_survives_outages() -> Result<()> {
    run_fault_scenario(FaultGroup::Outages)
}

fn run_fault_scenario(group: FaultGroup) -> Result<()> {
    let env = |fault_env: &FaultEnv| ManagedEnv { api: fault_env.api.clone(), namespace: fault_env.namespace.clone() };
    let with_address = |address| json!({"addresses": [{"type": "IPAddress", "value": address}]});
    let observe = |fault_env: &FaultEnv| {
        let mut objects = Vec::new();
        for kind in ["Deployment", "Secret", "PodDisruptionBudget"] {
            for mut object in fault_env.api.list(kind, &fault_env.namespace)? {
                // Drop the random keys, and the generation, which varies when a fault merges edits.
                (object["kind"], object["metadata"]["generation"], object["data"]) =
                    (kind.into(), 0.into(), Value::Null);
                object.pointer_mut("/spec/template/metadata/annotations/troupe.dev~1keys").map(Value::take);
                objects.push(object);
            }
        }
        Ok(objects)
    };
    Scenario::new(binary(), &["DataPlane", "Gateway", "Deployment", "Service", "Secret", "PodDisruptionBudget"])
        .args(&["--modules=gateway"])
        .without_delays()
        .with_extra_state(|_| Ok(()), observe)
        .step(|fault_env| {
            env(fault_env).apply_data_plane(
                "Traefik",
                json!({"service": {"type": "ClusterIP"}, "disruptionBudget": {"minAvailable": 1}}),
            )?;
            env(fault_env).gateway(with_address("127.96.0.31"))
        })
        .step(|fault_env| {
            env(fault_env).apply_data_plane("Traefik", json!({"service": {"type": "ClusterIP"}}))?;
            env(fault_env).gateway(with_address("127.96.0.32"))
        })
        .only(group)
        .survives_faults(&exclusive_cluster()?)
}
