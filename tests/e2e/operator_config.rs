//! The OperatorConfig: how it overrides the file, its two versions, and invalid edits.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Cluster, GatewayEnv, Ref, Scratch, condition, eventually, until, until_mentions};

use crate::guard::OPERATOR_CONFIG_CRD;
use crate::{configure, crd, exclusive_cluster, launch, singleton, wait_for_config, writes};

fn flat() -> Ref {
    Ref::new("troupe.dev/v1beta1/OperatorConfig", "default", "troupe")
}

/// Makes a GatewayClass for a controller, and waits until troupe has accepted it.
fn wait_until_serves(cluster: &Cluster, controller: &str) -> Result<()> {
    let class = Ref::new("GatewayClass", "", &format!("class-{:x}", fastrand::u32(..)));
    cluster.api.create(&class.manifest(json!({"spec": {"controllerName": controller}})))?;
    until(controller, "True Accepted", || Ok(condition(&cluster.api.get(&class)?["status"], "Accepted")))
}

#[test]
fn the_object_overrides_the_file_and_the_last_valid_one_outlives_a_restart() -> Result<()> {
    let (cluster, scratch) = (exclusive_cluster()?, Scratch::new()?);
    let file = "apiVersion: troupe.dev/v1beta1\nkind: OperatorConfig\nspec:\n  controller_name: example.com/file\n";
    let flag = format!("--config={}", scratch.write("config.yaml", file)?.display());
    let mut troupe = launch(&cluster).args(&[&flag]).lead()?;
    configure(&cluster, json!({"guard": {"fence": false}}))?;
    wait_for_config(&cluster, "default", "GatewayReady", "True Running")?;
    wait_until_serves(&cluster, "example.com/file")?;

    configure(&cluster, json!({"gateway": {"controllerName": "example.com/object"}}))?;
    wait_until_serves(&cluster, "example.com/object")?;
    wait_for_config(&cluster, "default", "Accepted", "True Accepted")?;

    // No webhook is registered, so this invalid edit is stored. troupe must apply none of it, not even its valid part.
    configure(&cluster, json!({"gateway": {"controllerName": "no path", "paused": true}}))?;
    wait_for_config(&cluster, "default", "Accepted", "False Invalid")?;
    until_mentions("the Event", "spec.gateway.controllerName: expected DOMAIN/PATH", || {
        Ok(cluster.api.events("default", "troupe")?.join("\n"))
    })?;
    wait_until_serves(&cluster, "example.com/object")?;
    troupe.stop()?;
    let _troupe = launch(&cluster).args(&[&flag]).lead()?;
    wait_until_serves(&cluster, "example.com/object")?;

    cluster.api.delete(&singleton("default"))?;
    wait_until_serves(&cluster, "example.com/file")
}

#[test]
fn either_version_can_be_read_and_written_and_an_invalid_edit_is_refused() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (api, troupe) = (&cluster.api, launch(&cluster).with_webhooks().lead()?);
    let spec = json!({"controller_name": "example.com/flat", "guard_fence": false, "guard_crds": []});
    eventually("conversion", || api.apply(&flat().manifest(json!({"spec": spec}))))?;
    wait_for_config(&cluster, "default", "GuardReady", "True Running")?;
    let (structured, flattened) = (api.get(&singleton("default"))?, api.get(&flat())?);
    assert_eq!(
        structured["spec"],
        json!({"gateway": {"controllerName": "example.com/flat"}, "guard": {"fence": false, "crds": []}})
    );
    assert_eq!((&flattened["spec"], &flattened["status"]["lastValid"]), (&spec, &structured["spec"]));
    wait_until_serves(&cluster, "example.com/flat")?;

    // An empty section cannot be written in v1beta1, and must still survive an edit through that version.
    api.patch(&singleton("default"), &json!({"spec": {"guard": {"fence": null, "crds": null}}}))?;
    api.patch(&flat(), &json!({"spec": {"controller_name": "example.com/edited"}}))?;
    let stored = api.get(&singleton("default"))?;
    assert_eq!(stored["spec"], json!({"gateway": {"controllerName": "example.com/edited"}, "guard": {}}));
    assert_eq!(stored["metadata"]["annotations"], Value::Null);

    api.delete(&flat())?;
    for (object, spec, refusal) in [
        (flat(), json!({"controller_name": "edge"}), "spec.controller_name: expected DOMAIN/PATH"),
        (singleton("default"), json!({"gateway": {"controllerName": "edge"}}), "spec.gateway.controllerName: expected"),
        (
            singleton("default"),
            json!({"guard": {"crds": [{"name": OPERATOR_CONFIG_CRD, "namespace": "a"}]}}),
            "spec.guard.crds[0].name: expected",
        ),
        (
            singleton("default"),
            json!({"guard": {"crds": [{"name": "a.io", "namespace": "a' || true"}]}}),
            "spec.guard.crds[0].namespace: expected",
        ),
    ] {
        until_mentions("the webhook", refusal, || Ok(api.try_create(&object.manifest(json!({"spec": spec})))))?;
    }
    assert!(troupe.metric("troupe_webhook_reviews_total", "denied")? >= 4.0);
    Ok(())
}

/// Reading the object needs the conversion webhook, which troupe must first repair without having read the object.
#[test]
fn an_object_stored_in_the_other_version_deadlocks_nothing_and_is_migrated() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (api, env) = (&cluster.api, GatewayEnv::start(&cluster)?);
    env.service("app")?;
    let mut first = launch(&cluster).with_webhooks().lead()?;
    env.serve("shop", "app")?;

    let store_as = |version: &str| {
        let mut versions = api.get(&crd(OPERATOR_CONFIG_CRD))?["spec"]["versions"].clone();
        versions
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(|each| each["storage"] = (each["name"] == version).into());
        api.patch(&crd(OPERATOR_CONFIG_CRD), &json!({"spec": {"versions": versions}}))
    };
    first.wait_until_idle()?;
    first.stop()?;
    store_as("v1beta1")?;
    // The flag below names another controller, and only this object overrides it. A troupe that acted before reading
    // the object would empty the proxy.
    let spec = json!({"controller_name": testbed::CONTROLLER});
    eventually("the new storage version", || api.create(&flat().manifest(json!({"spec": spec}))))?;
    store_as("v1")?;
    until("the object to be unreadable", true, || Ok(api.get(&singleton("default")).is_err()))?;

    let (traffic, before) = (env.proxy.traffic("/shop"), writes(&cluster)?.len());
    let second = launch(&cluster).with_webhooks().args(&["--controller-name=example.com/outranked"]).lead()?;
    until("the migration", json!(["v1"]), || {
        Ok(api.get(&crd(OPERATOR_CONFIG_CRD))?["status"]["storedVersions"].clone())
    })?;
    wait_for_config(&cluster, "default", "GatewayReady", "True Running")?;
    assert!(!writes(&cluster)?[before..].iter().any(|path| path.contains("gateway")));
    env.serve("after", "app")?;
    assert_eq!(traffic.finish()?.1, [""; 0]);

    drop(second);
    assert_eq!(api.get(&singleton("default"))?["spec"], json!({"gateway": {"controllerName": testbed::CONTROLLER}}));
    Ok(())
}
