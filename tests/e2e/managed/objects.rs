//! The objects that troupe creates for a managed proxy, and the settings that shape them.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Ref, assert_current, condition, until};

use super::ManagedEnv;
use crate::{configure, exclusive_cluster, launch, merged, shared_cluster, writes};

fn every_listener() -> Value {
    let tls = json!({"mode": "Terminate", "certificateRefs": [{"name": "absent"}]});
    json!([
        {"name": "http", "protocol": "HTTP", "port": 80},
        {"name": "https", "protocol": "HTTPS", "port": 443, "tls": tls},
        {"name": "tls", "protocol": "TLS", "port": 853, "tls": tls},
        {"name": "tcp", "protocol": "TCP", "port": 22},
        {"name": "udp", "protocol": "UDP", "port": 53},
    ])
}

fn every_setting() -> Value {
    let apart =
        json!({"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "db"}}, "namespaceSelector": {}});
    json!({
        "autoscaling": {"minReplicas": 2, "maxReplicas": 9},
        "disruptionBudget": {"maxUnavailable": "25%"},
        "resources": {"requests": {"cpu": "0.5"}, "limits": {"memory": "1024Mi"}},
        "placement": {
            "nodeSelector": {"pool": "edge"},
            "tolerations": [{"key": "edge", "operator": "Exists", "value": ""}],
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
            "topologySpreadConstraints": [{"topologyKey": "rack", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}],
            "priorityClassName": "high",
        },
        "service": {"externalTrafficPolicy": "Local", "loadBalancerClass": "example.com/own", "annotations": {"scheme": "internal"}},
        "trustedProxies": ["10.0.0.0/8"],
        "proxyProtocol": true,
        "accessLogs": true,
        "metrics": true,
        "drainSeconds": 20,
    })
}

/// The pod templates are golden files, because any change to them restarts every managed proxy when troupe is upgraded.
#[test]
fn pod_templates_are_current_and_restricted_and_a_restart_of_troupe_writes_nothing() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut troupe = launch(&cluster).lead()?;
    let class = Ref::new("scheduling.k8s.io/v1/PriorityClass", "", "high");
    cluster.api.create(&class.manifest(json!({"value": 1})))?;
    for engine in ["Traefik", "APISIX"] {
        let mut templates = Vec::new();
        for managed in [json!({}), every_setting()] {
            let env = ManagedEnv::new(&cluster)?;
            let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
            env.api.patch(&Ref::new("Namespace", "", &env.namespace), &json!({"metadata": {"labels": labels}}))?;
            env.apply_data_plane(engine, managed)?;
            env.gateway(json!({"listeners": every_listener()}))?;
            let mut template = env.object("Deployment")?["spec"]["template"].take();
            assert_eq!(env.api.try_create(&env.at("Pod", "trial").manifest(template.clone())), "ok");
            template["metadata"]["annotations"]["troupe.dev/keys"].take();
            templates.push(serde_saphyr::to_string(&template)?);
            env.object("Service")?;
        }
        let path = format!("{}/tests/e2e/managed/{}.yaml", env!("CARGO_MANIFEST_DIR"), engine.to_lowercase());
        assert_current(Path::new(&path), &templates.join("---\n"))?;
    }
    troupe.wait_until_idle()?;
    troupe.stop()?;
    let before = writes(&cluster)?.len();
    launch(&cluster).lead()?.wait_until_idle()?;
    assert_eq!(writes(&cluster)?[before..], [""; 0]);
    Ok(())
}

#[test]
fn the_objects_follow_the_listeners_and_the_settings() -> Result<()> {
    let env = ManagedEnv::new(shared_cluster()?)?;
    env.apply_data_plane("Traefik", json!({"replicas": 3}))?;
    let labels = json!({"team": "shop", "app.kubernetes.io/name": "third-party"});
    let annotations = json!({"scheme": "public", "note": "hello", "troupe.dev/config": "{}", "troupe.dev/paused": "true", "deployment.kubernetes.io/revision": "0"});
    let spec = json!({"infrastructure": {"labels": labels, "annotations": annotations}});
    env.gateway(spec.clone())?;
    let service = env.object("Service")?;
    assert_eq!(service["spec"]["type"], "LoadBalancer");
    let deployment = env.object("Deployment")?;
    for metadata in [&service, &deployment, &deployment["spec"]["template"], &env.object("Secret")?]
        .map(|object| &object["metadata"])
    {
        assert_eq!(
            [&metadata["labels"]["team"], &metadata["labels"]["app.kubernetes.io/name"]],
            ["shop", "troupe-proxy"]
        );
        assert_eq!(metadata["annotations"]["note"], "hello");
        assert!(metadata["annotations"]["deployment.kubernetes.io/revision"].is_null());
        assert!(
            metadata["annotations"]["troupe.dev/paused"].is_null()
                && metadata["annotations"]["troupe.dev/config"] != "{}"
        );
    }
    assert_eq!(deployment["spec"]["replicas"], 3);

    env.api.delete(&env.at("Service", "edge-proxy"))?;
    env.apply_data_plane("Traefik", merged(every_setting(), json!({"service": {"loadBalancerClass": null}})))?;
    env.gateway(merged(spec, json!({"listeners": every_listener()})))?;
    until("the ports", ["tcp-22", "udp-53", "tcp-80", "tcp-443", "tcp-853"], || {
        let ports = env.object("Service")?["spec"]["ports"].take();
        Ok(crate::elements(&ports).iter().map(|port| port["targetPort"].clone()).collect::<Vec<_>>())
    })?;
    env.wait_for_field("Service", "/spec/externalTrafficPolicy", "Local".into())?;
    env.wait_for_field("Service", "/metadata/annotations/scheme", "internal".into())?;
    env.wait_for_field("HorizontalPodAutoscaler", "/spec/maxReplicas", 9.into())?;
    env.wait_for_field("PodDisruptionBudget", "/spec/maxUnavailable", "25%".into())?;
    // The replica count stays until the autoscaler changes it, and troupe does not revert that change.
    assert_eq!(env.object("Deployment")?["spec"]["replicas"], 3);
    env.api.patch(&env.at("Deployment", "edge-proxy"), &json!({"spec": {"replicas": 7, "revisionHistoryLimit": 5}}))?;
    env.wait_for_field("Deployment", "/spec/revisionHistoryLimit", 2.into())?;
    assert_eq!(env.object("Deployment")?["spec"]["replicas"], 7);

    env.apply_data_plane("Traefik", json!({"service": {"type": "ClusterIP"}}))?;
    env.wait_for_deletion("HorizontalPodAutoscaler")?;
    env.wait_for_field("PodDisruptionBudget", "/spec/maxUnavailable", 1.into())?;
    env.wait_for_field("Service", "/spec/type", "ClusterIP".into())?;

    // An autoscaler ignores a Deployment with no replicas, so troupe has to scale it up to one.
    for (managed, replicas) in [(json!({"replicas": 0}), 0), (json!({"autoscaling": {"maxReplicas": 2}}), 1)] {
        env.apply_data_plane("Traefik", managed)?;
        env.wait_for_field("Deployment", "/spec/replicas", replicas.into())?;
    }
    Ok(())
}

#[test]
fn a_pinned_image_stays_and_is_said_to_be_behind_and_any_other_follows_the_default() -> Result<()> {
    const IMAGE: &str = "/spec/template/spec/containers/0/image";
    let cluster = exclusive_cluster()?;
    let (env, troupe) = (ManagedEnv::new(&cluster)?, launch(&cluster).lead()?);
    configure(&cluster, json!({"gateway": {"proxyImages": {"traefik": "example/traefik:v3.7.1"}}}))?;
    env.apply_data_plane("Traefik", json!({}))?;
    env.gateway(json!({}))?;
    env.wait_for_field("Deployment", IMAGE, "example/traefik:v3.7.1".into())?;
    env.wait_for_condition("troupe.dev/ImageBehind", "True Pinned", "behind the default traefik:v3.7.23")?;

    // With the image setting removed, the proxy looks like one that runs an earlier release's default image.
    configure(&cluster, json!({"gateway": {}}))?;
    env.wait_for_field("Deployment", IMAGE, "traefik:v3.7.23".into())?;
    until("the condition to go", false, || Ok(env.status()?.to_string().contains("ImageBehind")))?;
    troupe.wait_until_idle()?;

    cluster.run(
        "kubectl",
        &["set", "image", "--namespace", &env.namespace, "deployment/edge-proxy", "traefik=third-party:1"],
    )?;
    env.wait_for_field("Deployment", IMAGE, "traefik:v3.7.23".into())
}

#[test]
fn a_mistake_or_a_foreign_object_is_named_and_removes_nothing() -> Result<()> {
    let env = ManagedEnv::new(shared_cluster()?)?;
    let foreign = |kind: &str, body: Value| {
        let made = env.api.create(&env.at(kind, "edge-proxy").manifest(body))?;
        anyhow::Ok(made["metadata"]["resourceVersion"].clone())
    };
    let version = foreign("Secret", json!({"stringData": {"token": "third-party"}}))?;
    env.apply_data_plane("Traefik", json!({}))?;
    env.gateway(json!({}))?;
    env.wait_for_condition("Programmed", "False NoResources", "belongs to somebody else")?;
    assert_eq!(env.object("Secret")?["metadata"]["resourceVersion"], version);

    let version = foreign("Service", json!({"spec": {"ports": [{"port": 80}]}}))?;
    env.api.delete(&env.at("Secret", "edge-proxy"))?;
    env.wait_for_condition(
        "Programmed",
        "False NoResources",
        &format!("Service {}/edge-proxy already exists", env.namespace),
    )?;
    assert_eq!(env.object("Service")?["metadata"]["resourceVersion"], version);
    assert!(env.status()?["addresses"].is_null());

    env.api.delete(&env.at("Service", "edge-proxy"))?;
    let before = [env.object("Deployment")?, env.object("Service")?];
    env.apply_data_plane("Traefik", json!({"trustedProxies": ["10.0.0.0/33"]}))?;
    env.wait_for_condition("Programmed", "False Invalid", "10.0.0.0/33")?;
    until("the DataPlane", "False InvalidSpec", || {
        Ok(condition(&env.api.get(&env.at("DataPlane", "edge"))?["status"], "Accepted"))
    })?;
    env.apply_data_plane("Traefik", json!({"placement": {"nodeSelector": {"not a label": "1"}}}))?;
    env.wait_for_condition("Programmed", "False NoResources", "not a label")?;
    assert_eq!([env.object("Deployment")?, env.object("Service")?], before);

    let both = json!({"spec": {"engine": "Traefik", "managed": {}, "external": {"endpoints": ["http://a"]}}});
    assert!(env.api.try_create(&env.at("DataPlane", "both").manifest(both)).contains("set either external or managed"));
    Ok(())
}

#[test]
fn a_pod_that_is_not_connected_and_a_proxy_that_has_lost_its_class_are_counted() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (env, troupe) = (ManagedEnv::new(&cluster)?, launch(&cluster).lead()?);
    env.apply_data_plane("Envoy", json!({}))?;
    env.gateway(json!({}))?;
    env.object("Service")?;
    env.api.apply(&env.at("EndpointSlice", "edge-proxy").manifest(json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "edge-proxy"}},
        "addressType": "IPv4",
        "ports": [{"name": "tcp-80", "port": 80}],
        "endpoints": [{"addresses": ["192.0.2.1"]}],
    })))?;
    let expect = |data_plane: &str, state: &str, count: u8| {
        let series = format!(r#"troupe_proxies{{dataplane="{}/{data_plane}",state="{state}"}} {count}"#, env.namespace);
        testbed::until_mentions("the gauge", &series, || troupe.metrics())
    };
    expect("gateway/edge", "missing", 1)?;
    cluster.api.force_delete(&testbed::Ref::new("GatewayClass", "", testbed::CLASS))?;
    expect("edge-proxy", "in_sync", 0)
}
