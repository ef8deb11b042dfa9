//! When a Gateway gets a proxy, and when it loses it.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{CLASS, Ref, Scenario, Stage, chart, condition, until};

use super::Tenant;
use crate::{binary, configure, elements, launch, own_cluster};

fn of_class(name: &str) -> Value {
    json!({"gatewayClassName": name, "infrastructure": null})
}

#[test]
fn the_charts_class_starts_proxies_and_holds_up_no_uninstall_and_other_classes_start_none() -> Result<()> {
    let cluster = own_cluster()?;
    let (_collector, tenant) = (cluster.collect_garbage()?, Tenant::new(&cluster)?);
    cluster.run("helm", &["install", "edge", chart::PATH, "--set=modules.guard=false"])?;
    let troupe = launch(&cluster).args(&["--modules=gateway"]).lead()?;
    let class = Ref::new("GatewayClass", "", "edge");

    tenant.gateway(of_class(CLASS))?;
    tenant.says("Accepted", "False Pending", "No proxy is named")?;
    troupe.wait_until_idle()?;
    assert_eq!([tenant.api.list("Deployment", "")?.len(), tenant.api.list("Secret", &tenant.namespace)?.len()], [1, 0]);

    tenant.gateway(of_class("edge"))?;
    tenant.object("Deployment")?;
    let service = tenant.object("Service")?;
    troupe.wait_until_idle()?;
    let features = tenant.api.get(&class)?["status"]["supportedFeatures"].take();
    assert!(elements(&features).contains(&json!({"name": "GatewayStaticAddresses"})), "{features}");

    // None of these is the Gateway's owner giving its address up.
    for settings in [json!({"controllerName": "example.com/typo"}), json!({"disableManagedProxies": true}), json!({})] {
        configure(&cluster, json!({"gateway": settings}))?;
        troupe.wait_until_idle()?;
    }
    let renamed =
        cluster.run("helm", &["upgrade", "edge", chart::PATH, "--set=settings.gateway.controllerName=a.test/b"]);
    assert!(renamed.is_err_and(|error| error.to_string().contains("cannot change its controller")));
    cluster.run("helm", &["uninstall", "edge", "--wait"])?;
    assert!(!tenant.api.exists(&class)?);
    troupe.wait_until_idle()?;
    assert_eq!(tenant.object("Service")?, service);

    tenant.gateway(of_class("theirs"))?;
    troupe.wait_until_idle()?;
    assert_eq!(tenant.object("Service")?, service);
    tenant.api.create(
        &Ref::new("GatewayClass", "", "theirs").manifest(json!({"spec": {"controllerName": "example.com/other"}})),
    )?;
    tenant.lacks("Service")?;
    tenant.lacks("Deployment")?;
    tenant.plane("APISIX", json!({"autoscaling": {"maxReplicas": 2}, "disruptionBudget": {"minAvailable": 1}}))?;
    tenant.gateway(json!({}))?;
    let kinds = ["Deployment", "Service", "Secret", "HorizontalPodAutoscaler", "PodDisruptionBudget"];
    kinds.iter().try_for_each(|kind| tenant.object(kind).map(drop))?;
    tenant.api.delete(&tenant.at("Gateway", "edge"))?;
    kinds.iter().try_for_each(|kind| tenant.lacks(kind))?;

    // A class of the release's name that was there before is not the chart's to take.
    cluster.run(
        "helm",
        &["install", CLASS, chart::PATH, "--namespace=other", "--create-namespace", "--set=modules.guard=false"],
    )?;
    assert!(tenant.api.get(&Ref::new("GatewayClass", "", CLASS))?["metadata"]["annotations"].is_null());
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

    let (cluster, scratch) = (own_cluster()?, testbed::Scratch::new()?);
    cluster.grant_roles(&[OFF])?;
    let settings = json!({"apiVersion": "troupe.dev/v1", "kind": "OperatorConfig", "spec": {"gateway": {"disableManagedProxies": true}}});
    let file = scratch.write("config.yaml", settings.to_string())?.display().to_string();
    configure(&cluster, json!({"gateway": {"disableManagedProxies": false}}))?;
    let (_troupe, tenant) = (launch(&cluster).args(&["--config", &file]).lead()?, Tenant::new(&cluster)?);
    tenant.plane("Traefik", json!({}))?;
    tenant.gateway(json!({}))?;
    tenant.says("Accepted", "False InvalidParameters", "disableManagedProxies")?;
    until("the DataPlane", "False InvalidParameters", || {
        Ok(condition(&tenant.api.get(&tenant.at("DataPlane", "edge"))?["status"], "Accepted"))
    })
}

#[test]
fn a_managed_proxy_survives_faults() -> Result<()> {
    let tenant = |stage: &Stage| Tenant { api: stage.api.clone(), namespace: stage.namespace.clone() };
    let with_address = |address| json!({"addresses": [{"type": "IPAddress", "value": address}]});
    let observe = |stage: &Stage| {
        let mut objects = Vec::new();
        for kind in ["Deployment", "Secret", "PodDisruptionBudget"] {
            for mut object in stage.api.list(kind, &stage.namespace)? {
                // Without what is random, or counts the edits that a fault may merge.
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
        .elsewhere(|_| Ok(()), observe)
        .step(|stage| {
            tenant(stage)
                .plane("Traefik", json!({"service": {"type": "ClusterIP"}, "disruptionBudget": {"minAvailable": 1}}))?;
            tenant(stage).gateway(with_address("127.96.0.31"))
        })
        .step(|stage| {
            tenant(stage).plane("Traefik", json!({"service": {"type": "ClusterIP"}}))?;
            tenant(stage).gateway(with_address("127.96.0.32"))
        })
        .survives_faults(&own_cluster()?)
}
