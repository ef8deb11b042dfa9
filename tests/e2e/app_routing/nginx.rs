//! NginxIngressControllers, and the objects that troupe manages for them.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Ref, until};

use super::{AppRoutingEnv, CLASS, NIC, at, cluster_scoped, in_system_namespace, ingress};
use crate::{elements, merged};

const INTERNAL: &str = "/metadata/annotations/service.beta.kubernetes.io~1azure-load-balancer-internal";

impl AppRoutingEnv {
    pub(super) fn controller(&self, name: &str, more: Value) -> Result<Ref> {
        let spec = merged(json!({"ingressClassName": name, "controllerNamePrefix": "web"}), more);
        self.put(&cluster_scoped(NIC, name), json!({"spec": spec})).map(|_| cluster_scoped(NIC, name))
    }

    fn objects_of(&self, controller: &Ref) -> Result<Vec<Ref>> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let references = self.api.get(controller)?["status"]["managedResourceRefs"].take();
        Ok(elements(&references)
            .iter()
            .map(|reference| {
                Ref::new(&text(&reference["kind"]), &text(&reference["namespace"]), &text(&reference["name"]))
            })
            .collect())
    }
}

#[test]
fn a_controllers_twelve_objects_are_created_repaired_and_deleted() -> Result<()> {
    let (env, settings) = (
        AppRoutingEnv::new()?,
        json!({"defaultController": "off", "msi": null, "tenantId": null, "location": null, "clusterUid": null}),
    );
    let (troupe, controller, deployment) =
        (env.run(settings.clone())?, env.controller("shop", json!({}))?, in_system_namespace("Deployment", "web-0"));
    env.wait_for_condition(&controller, "IngressClassReady", "True IngressClassIsReady")?;
    env.wait_for_condition(&controller, "Available", "False ControllerIsNotAvailable")?;
    env.make_available(&deployment, 2)?;
    env.wait_for_condition(&controller, "Available", "True ControllerIsAvailable")?;
    env.wait_for_condition(&controller, "Progressing", "True ControllerDeploymentProgressing")?;
    env.wait_for_field(&controller, "/status/controllerReadyReplicas", json!(2))?;
    env.wait_for_field(
        &cluster_scoped("IngressClass", "shop"),
        "/spec/controller",
        json!("approuting.kubernetes.azure.com/shop"),
    )?;
    let objects = env.objects_of(&controller)?;
    assert_eq!(objects.len(), 12);

    for object in &objects {
        let before = env.wait_for_object(object)?;
        assert_eq!(before["metadata"]["ownerReferences"][0]["name"], "shop");
        env.api.patch(object, &json!({"metadata": {"labels": null}}))?;
        env.wait_for_field(object, "/metadata/labels", before["metadata"]["labels"].clone())?;
        env.api.delete(object)?;
        until(&format!("another {object:?}"), true, || {
            Ok(env.api.get(object)?["metadata"]["uid"] != before["metadata"]["uid"])
        })?;
    }
    env.api
        .patch(&deployment, &json!({"spec": {"replicas": 7, "template": {"spec": {"serviceAccountName": "other"}}}}))?;
    env.wait_for_field(&deployment, "/spec/template/spec/serviceAccountName", json!("web-0"))?;
    env.wait_for_field(&deployment, "/spec/replicas", json!(7))?;

    let extras = json!({
        "image": "own", "resources": {"requests": {"cpu": "1000m", "memory": "0.5Gi"}}, "nodeSelector": {"pool": "edge"},
        "tolerations": [{"key": "edge", "operator": "Exists", "value": ""}], "config": {"annotation-value-word-blocklist": "secret"},
        "streams": [{"port": 53, "protocol": "UDP", "service": {"namespace": "dns", "name": "dns"}, "servicePort": 5353}],
        "enableSSLPassthrough": true, "scaling": {"maxReplicas": 1, "threshold": "rapid"},
    });
    env.controller("shop", extras)?;
    env.wait_for_field(&in_system_namespace("ConfigMap", "web-0-udp"), "/data", json!({"53": "dns/dns:5353"}))?;
    env.wait_for_field(
        &in_system_namespace("HorizontalPodAutoscaler", "web-0"),
        "/spec/targetCPUUtilizationPercentage",
        json!(55),
    )?;
    let pod = env.api.get(&deployment)?["spec"]["template"]["spec"].take();
    let container = &pod["containers"][0];
    assert_eq!(
        json!([
            container["image"],
            container["resources"]["requests"],
            pod["nodeSelector"],
            pod["tolerations"][1],
            elements(&container["args"])[9..]
        ]),
        json!(["own", {"cpu": "1", "memory": "512Mi"}, {"pool": "edge"}, {"key": "edge", "operator": "Exists"},
            ["--enable-ssl-passthrough=true", "--udp-services-configmap=$(POD_NAMESPACE)/web-0-udp"]])
    );
    env.put(
        &at("Ingress", "dropped"),
        ingress("shop", json!({"nginx.ingress.kubernetes.io/server-snippet": "a secret"})),
    )?;
    env.wait_for_event("dropped", "server-snippet holds \"secret\"")?;
    let _troupe = env.restart_without_writes(troupe, settings)?;

    env.controller("shop", json!({}))?;
    env.wait_for_deletion(&in_system_namespace("ConfigMap", "web-0-udp"))?;
    env.api.delete(&controller)?;
    objects.iter().try_for_each(|object| env.wait_for_deletion(object))
}

#[test]
fn names_avoid_foreign_objects_and_never_change_for_a_running_controller() -> Result<()> {
    let (env, settings) = (AppRoutingEnv::new()?, json!({"defaultController": "off"}));
    let foreign = env.put(&cluster_scoped("ClusterRole", "web-0"), json!({}))?;
    env.put(&cluster_scoped("IngressClass", "taken"), json!({"spec": {"controller": "example.com/other"}}))?;
    let [first, second] = [env.controller("first", json!({}))?, env.controller("second", json!({}))?];
    let mut troupe = env.run(settings.clone())?;
    env.wait_for_managed("Deployment", &["web-1", "web-2"])?;
    env.wait_for_field(
        &in_system_namespace("Deployment", "web-1"),
        "/metadata/ownerReferences/0/name",
        json!("first"),
    )?;
    env.wait_for_field(&second, "/status/collisionCount", json!(2))?;
    assert_eq!(env.api.get(&cluster_scoped("ClusterRole", "web-0"))?, foreign);

    for (name, class) in [("unrelated", "taken"), ("twin", "first")] {
        env.wait_for_condition(
            &env.controller(name, json!({"ingressClassName": class}))?,
            "Progressing",
            "False IngressClassCollision",
        )?;
        env.wait_for_event(name, "IngressClassCollision")?;
    }
    ["web-3", "web-4"].iter().try_for_each(|name| {
        env.put(&in_system_namespace("Service", name), json!({"spec": {"ports": [{"port": 80}]}})).map(drop)
    })?;
    env.wait_for_condition(&env.controller("third", json!({}))?, "Progressing", "False TooManyCollisions")?;
    env.wait_for_managed("Deployment", &["web-1", "web-2"])?;

    // Simulate a restore from backup, which drops the status and ownerReferences. The name `web-0` is free by now.
    troupe.stop()?;
    env.api.delete(&cluster_scoped(NIC, "third"))?;
    env.api.delete(&cluster_scoped("ClusterRole", "web-0"))?;
    for object in env.objects_of(&first)? {
        env.api.patch(&object, &json!({"metadata": {"ownerReferences": null}}))?;
    }
    env.api.patch_status(&first, &json!([{"op": "remove", "path": "/status"}]))?;
    let troupe = env.run(settings.clone())?;
    env.wait_for_field(&in_system_namespace("Service", "web-1"), "/metadata/ownerReferences/0/name", json!("first"))?;
    env.wait_for_field(&first, "/status/collisionCount", json!(1))?;
    env.restart_without_writes(troupe, settings)?;
    env.wait_for_managed("Deployment", &["web-1", "web-2"])
}

#[test]
fn a_mistake_is_named_and_takes_nothing_down() -> Result<()> {
    let env = AppRoutingEnv::new()?;
    let (_troupe, controller) = (env.run(json!({"defaultController": "off"}))?, env.controller("shop", json!({}))?);
    env.make_available(&in_system_namespace("Deployment", "web-0"), 2)?;
    for (more, mention) in [
        (json!({"customHTTPErrors": [404, 42]}), "has 42"),
        (json!({"resources": {"limits": {"memory": "1GB"}}}), "spec.resources.limits.memory: expected a quantity"),
        (json!({"defaultSSLCertificate": {"keyVaultURI": "https://v.vault.azure.net/"}}), "is not https://VAULT"),
        (json!({"config": {"c d": ""}}), "c d"),
        (json!({"loadBalancerSourceRanges": ["127.1.000.1"]}), "127.1.000.1"),
        (json!({"loadBalancerAnnotations": {"a b": ""}}), "a b"),
        (
            json!({"streams": [{"port": 443, "service": {"namespace": "ab", "name": "ab"}, "servicePort": 1}]}),
            "port 443",
        ),
    ] {
        env.controller("shop", more)?;
        env.wait_for_condition(&controller, "Progressing", "False InvalidSpec")?;
        env.wait_for_event("shop", mention)?;
    }
    env.controller("shop", json!({"nodeSelector": {"a b": ""}}))?;
    env.wait_for_condition(&controller, "Progressing", "False EnsuringManagedResourcesFailed")?;
    env.wait_for_condition(&controller, "Available", "True ControllerIsAvailable")?;
    env.wait_for_field(&controller, "/status/controllerReplicas", json!(2))?;

    env.configure(json!({"namespace": "elsewhere"}))?;
    env.wait_for_condition(&controller, "Progressing", "False NamespaceChanged")?;
    assert!(env.api.exists(&in_system_namespace("Service", "web-0"))?);

    for (name, prefix) in [("digit", "9lives".into()), ("long", "a".repeat(54))] {
        env.wait_for_condition(
            &env.controller(name, json!({"controllerNamePrefix": prefix}))?,
            "Progressing",
            "False InvalidSpec",
        )?;
    }
    env.wait_for_managed("IngressClass", &["shop"])
}

#[test]
fn the_default_controller_has_four_modes_keeps_an_existing_class_and_adopts_nothing() -> Result<()> {
    let (env, default, service) =
        (AppRoutingEnv::new()?, cluster_scoped(NIC, "default"), in_system_namespace("Service", "nginx"));
    let class =
        env.put(&cluster_scoped("IngressClass", CLASS), json!({"spec": {"controller": "example.com/early"}}))?;
    let foreign = env.put(&cluster_scoped("ClusterRole", "nginx"), json!({}))?;
    let mut troupe = env.run(json!({}))?;
    env.wait_for_object(&default)?;
    env.wait_for_condition(&default, "Progressing", "False NameCollision")?;
    assert_eq!(
        (env.api.get(&cluster_scoped("ClusterRole", "nginx"))?, env.managed_names("Service")?.len()),
        (foreign, 0)
    );
    troupe.stop()?;
    env.api.delete(&cluster_scoped("ClusterRole", "nginx"))?;

    let troupe = env.run(json!({}))?;
    env.wait_for_field(
        &in_system_namespace("Deployment", "nginx"),
        "/spec/template/spec/containers/0/args/2",
        json!("--controller-class=example.com/early"),
    )?;
    env.wait_for_condition(&default, "IngressClassReady", "True IngressClassIsReady")?;
    env.api.patch(&default, &json!({"spec": {"httpDisabled": true, "loadBalancerAnnotations": {"mine": "1"}}}))?;
    for (mode, expected) in [("private", json!("true")), ("public", json!("false")), ("standard", Value::Null)] {
        env.configure(json!({"defaultController": mode}))?;
        env.wait_for_field(&service, INTERNAL, expected)?;
    }
    env.wait_for_field(&service, "/metadata/annotations", json!({"mine": "1"}))?;
    env.wait_for_field(&service, "/spec/ports/0/name", json!("https"))?;
    assert_eq!(
        (env.api.get(&cluster_scoped("IngressClass", CLASS))?, &env.api.get(&default)?["metadata"]["labels"]),
        (class, &Value::Null)
    );
    let troupe = env.restart_without_writes(troupe, json!({}))?;

    env.api.delete(&default)?;
    env.wait_for_field(&service, "/spec/ports/0/name", json!("http"))?;
    env.configure(json!({"defaultController": "off"}))?;
    env.api.patch(&default, &json!({"spec": {"httpDisabled": true}}))?;
    env.wait_for_field(&service, "/spec/ports/0/name", json!("https"))?;
    env.api.delete(&default)?;
    env.wait_for_deletion(&service)?;
    troupe.wait_until_idle()?;
    assert!(!env.api.exists(&default)?);
    Ok(())
}
