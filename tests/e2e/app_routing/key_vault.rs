//! Certificates from Key Vault.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{CONTROLLER, Ref, until_mentions};

use super::{
    AppRoutingEnv, CLASS, MANAGER, NIC, SYSTEM_NAMESPACE, URI, at, cluster_scoped, in_system_namespace, ingress, vault,
};
use crate::{elements, merged};

const SPC: &str = "SecretProviderClass";
const ACCOUNT: &str = "kubernetes.azure.com/tls-cert-service-account";
const OBSERVED: &str = "/spec/template/metadata/annotations/kubernetes.azure.com~1observed-generation";

fn settings() -> Value {
    json!({"defaultController": "off", "enableGatewayTls": true})
}

#[test]
fn an_ingress_has_a_class_and_a_placeholder_for_as_long_as_it_wants_them() -> Result<()> {
    let (env, class, placeholder) =
        (AppRoutingEnv::new()?, at(SPC, "keyvault-shop"), at("Deployment", "keyvault-shop"));
    let troupe = env.run(settings())?;
    let annotate = |annotations| env.put(&at("Ingress", "shop"), ingress(CLASS, annotations));
    annotate(json!({URI: vault("main", "shop"), "kubernetes.azure.com/tls-cert-keyvault-managed": "True"}))?;
    let data = ["tls.key", "tls.crt"].map(|key| json!({"key": key, "objectName": "shop"}));
    let spec = json!({
        "provider": "azure", "secretObjects": [{"secretName": "keyvault-shop", "type": "kubernetes.io/tls", "data": data}],
        "parameters": {
            "keyvaultName": "main", "tenantId": "tenant", "cloudName": "AzurePublicCloud", "userAssignedIdentityID": "msi",
            "useVMManagedIdentity": "true", "objects": r#"{"array":["{\"objectName\":\"shop\",\"objectType\":\"secret\"}"]}"#,
        },
    });
    env.wait_for_field(&class, "/spec", spec.clone())?;
    env.wait_for_field(
        &at("Ingress", "shop"),
        "/spec/tls",
        json!([{"hosts": ["a.example.com", "b.example.com"], "secretName": "keyvault-shop"}]),
    )?;
    let template = env.wait_for_object(&placeholder)?["spec"]["template"].take();
    assert_eq!(
        json!([
            template["metadata"]["labels"]["app"],
            template["metadata"]["annotations"]["kubernetes.azure.com/ingress-owner"],
            template["spec"]["automountServiceAccountToken"]
        ]),
        json!(["keyvault-shop", "shop", false])
    );
    env.put(&at("Ingress", &"long".repeat(20)), ingress(CLASS, json!({URI: vault("main", "long")})))?;
    env.wait_for_object(&at("Deployment", &format!("keyvault-{}", "long".repeat(20))))?;
    let _troupe = env.restart_without_writes(troupe, settings())?;

    env.api.patch(&class, &json!({"spec": {"provider": "other"}}))?;
    env.wait_for_field(&class, "/spec", spec.clone())?;
    env.wait_for_field(&placeholder, OBSERVED, json!("3"))?;
    env.api.delete(&placeholder)?;
    env.wait_for_field(&placeholder, OBSERVED, json!("3"))?;

    for (annotations, mention) in [
        (json!({URI: "main/shop"}), "is not https://VAULT"),
        (json!({URI: vault("main", "shop"), ACCOUNT: "reader"}), "enableWorkloadIdentity"),
    ] {
        annotate(annotations)?;
        env.wait_for_event("shop", mention)?;
    }
    env.api.delete(&placeholder)?;
    env.wait_for_field(&placeholder, OBSERVED, json!("3"))?;
    env.configure(json!({"enableWorkloadIdentity": true}))?;
    env.wait_for_event("shop", "ServiceAccount default/reader does not exist")?;
    assert_eq!((env.api.get(&class)?["spec"].take(), env.api.exists(&placeholder)?), (spec, true));
    for client in ["first", "rotated"] {
        env.account("default", "reader", client)?;
        env.wait_for_field(&class, "/spec/parameters/clientID", json!(client))?;
    }
    env.wait_for_field(&class, "/spec/parameters/useVMManagedIdentity", Value::Null)?;
    env.wait_for_field(&placeholder, "/spec/template/spec/serviceAccountName", json!("reader"))?;

    env.configure(json!({"allowedVaults": ["MAIN"]}))?;
    annotate(json!({URI: vault("other", "shop")}))?;
    env.wait_for_event("shop", "The vault other is not among")?;
    env.wait_for_field(&class, "/spec/parameters/keyvaultName", json!("main"))?;
    env.configure(json!({"allowedVaults": ["third"]}))?;
    env.wait_for_managed(SPC, &[])?;
    env.configure(json!({"allowedVaults": []}))?;
    env.wait_for_object(&placeholder)?;
    annotate(json!({}))?;
    [class, placeholder].iter().try_for_each(|object| env.wait_for_deletion(object))
}

#[test]
fn a_class_counts_only_while_its_controller_owns_it_and_objects_of_the_same_name_are_left_alone() -> Result<()> {
    let env = AppRoutingEnv::new()?;
    let _troupe = env.run(settings())?;
    env.put(&cluster_scoped("IngressClass", "taken"), json!({"spec": {"controller": "example.com/other"}}))?;
    for class in ["own", "taken"] {
        env.put(&at("Ingress", class), ingress(class, json!({URI: vault("main", class)})))?;
    }
    env.wait_for_condition(&env.controller("taken", json!({}))?, "Progressing", "False IngressClassCollision")?;
    env.controller("own", json!({"defaultSSLCertificate": {"keyVaultURI": vault("main", "default/7")}}))?;
    env.wait_for_managed(SPC, &["keyvault-own", "keyvault-nginx-own"])?;
    env.wait_for_field(
        &in_system_namespace("Deployment", "web-0"),
        "/spec/template/spec/containers/0/args/9",
        json!(format!("--default-ssl-certificate={SYSTEM_NAMESPACE}/keyvault-nginx-own")),
    )?;
    env.wait_for_field(
        &in_system_namespace("Deployment", "keyvault-nginx-own"),
        "/spec/template/metadata/annotations/kubernetes.azure.com~1nginx-ingress-controller-owner",
        json!("own"),
    )?;

    env.put(&in_system_namespace("Ingress", "nginx-own"), ingress(CLASS, json!({URI: vault("main", "second")})))?;
    until_mentions("an Event", "belongs to somebody else", || {
        Ok(env.api.events(SYSTEM_NAMESPACE, "nginx-own")?.join("\n"))
    })?;
    env.wait_for_field(
        &in_system_namespace(SPC, "keyvault-nginx-own"),
        "/metadata/ownerReferences/0/kind",
        json!(NIC),
    )?;
    env.api.delete(&in_system_namespace("Ingress", "nginx-own"))?;

    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let foreign = env.put(
        &at("Deployment", "keyvault-clash"),
        json!({"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template}}),
    )?;
    env.put(&at("Ingress", "clash"), ingress(CLASS, json!({URI: vault("main", "clash")})))?;
    env.wait_for_event("clash", "FailedUpdateOrCreatePlaceholderPodDeployment")?;
    env.put(&at("Ingress", "clash"), ingress(CLASS, json!({})))?;
    env.api.delete(&cluster_scoped(NIC, "own"))?;
    env.wait_for_managed(SPC, &[])?;
    assert_eq!(env.api.get(&at("Deployment", "keyvault-clash"))?, foreign);
    Ok(())
}

fn listener(name: &str, port: u16, options: Value) -> Value {
    json!({"name": name, "port": port, "protocol": "HTTPS", "hostname": "a.example.com", "tls": {"options": options}})
}

#[test]
fn each_listener_is_handled_separately_under_istios_classes_and_troupes() -> Result<()> {
    let env = AppRoutingEnv::new()?;
    let troupe = env.run(settings())?;
    env.put(&cluster_scoped("GatewayClass", "own"), json!({"spec": {"controllerName": CONTROLLER}}))?;
    env.account("default", "reader", "client")?;
    let good = json!({URI: vault("main", "a"), ACCOUNT: "reader"});
    let gateway = |name: &str, class, listeners: &[Value]| {
        env.put(&at("Gateway", name), json!({"spec": {"gatewayClassName": class, "listeners": listeners}}))
    };
    let both = [listener("bad", 1, json!({URI: vault("main", "a")})), listener("good", 2, good.clone())];
    for (name, class) in [("a", "istio"), ("b", "approuting-istio"), ("c", "own"), ("d", "other")] {
        gateway(name, class, &both)?;
    }
    env.wait_for_managed("Deployment", &["kv-gw-cert-a-good", "kv-gw-cert-b-good", "kv-gw-cert-c-good"])?;
    env.wait_for_event("a", "Listener bad lacks the option")?;
    let long = "g".repeat(245);
    gateway(
        &long,
        "istio",
        &[listener("one", 1, good.clone()), listener("two", 2, merged(good.clone(), json!({URI: vault("main", "b")})))],
    )?;
    env.wait_for_event(&long, "Listener two has no Secret")?;
    let reference = json!([{"group": "", "kind": "Secret", "name": "kv-gw-cert-c-good", "namespace": "default"}]);
    env.wait_for_field(&at("Gateway", "c"), "/spec/listeners/1/tls/certificateRefs", reference)?;
    env.wait_for_field(&at("Gateway", "c"), "/spec/listeners/1/hostname", json!("a.example.com"))?;
    let _troupe = env.restart_without_writes(troupe, settings())?;

    env.api.delete(&at("Gateway", &long))?;
    env.account("default", "reader", "rotated")?;
    env.wait_for_field(&at(SPC, "kv-gw-cert-a-good"), "/spec/parameters/clientID", json!("rotated"))?;
    let edit = |name, spec: Value| env.api.patch(&at("Gateway", name), &json!({"spec": spec}));
    edit("a", json!({"listeners": [both[0]]}))?;
    edit("b", json!({"gatewayClassName": "other"}))?;
    edit(
        "c",
        json!({"listeners": [listener("good", 2, merged(good.clone(), json!({URI: "wrong"}))), listener("x-y", 3, good.clone())]}),
    )?;
    env.wait_for_managed("Deployment", &["kv-gw-cert-c-good", "kv-gw-cert-c-x-y"])?;
    gateway("c-x", "istio", &[listener("y", 1, good)])?;
    env.wait_for_event("c-x", "kv-gw-cert-c-x-y already exists")?;
    env.wait_for_field(&at("Gateway", "c-x"), "/spec/listeners/0/tls/certificateRefs", Value::Null)
}

#[test]
fn each_failure_event_of_a_placeholder_pod_is_copied_to_its_owner_once() -> Result<()> {
    let env = AppRoutingEnv::new()?;
    let troupe = env.run(settings())?;
    let annotations = json!({"kubernetes.azure.com/ingress-host": "a.example.com", URI: vault("main", "shop")});
    env.put(
        &at("Service", "shop"),
        json!({"metadata": {"annotations": annotations}, "spec": {"ports": [{"port": 80}]}}),
    )?;
    env.controller("edge", json!({"defaultSSLCertificate": {"keyVaultURI": vault("main", "default")}}))?;
    env.account("default", "reader", "client")?;
    let listeners = [listener("l", 1, json!({URI: vault("main", "a"), ACCOUNT: "reader"}))];
    env.put(&at("Gateway", "gate"), json!({"spec": {"gatewayClassName": "istio", "listeners": listeners}}))?;
    let fail = |namespace, name: &str, reason, count| {
        let pod = env.wait_for_object(&Ref::new("Deployment", namespace, name))?["spec"]["template"].take();
        env.put(&Ref::new("Pod", namespace, &format!("{name}-1")), pod)?;
        let about = json!({"kind": "Pod", "namespace": namespace, "name": format!("{name}-1")});
        let event = json!({"involvedObject": about, "reason": reason, "message": "keyvault says no", "count": count});
        env.put(&Ref::new("Event", namespace, &format!("{name}.{reason}").to_lowercase()), event)
    };
    fail("default", "keyvault-shop", "Scheduled", 1)?;
    fail(SYSTEM_NAMESPACE, "keyvault-nginx-edge", "SecretRotationFailed", 1)?;
    fail("default", "kv-gw-cert-gate-l", "FailedToCreateSecret", 1)?;
    env.wait_for_event("edge", "SecretRotationFailed x1: keyvault says no")?;
    env.wait_for_event("gate", "FailedToCreateSecret x1: keyvault says no")?;
    for count in [1, 2] {
        fail("default", "keyvault-shop", "FailedMount", count)?;
        // Two Events are expected: one on the Ingress, and one on its Service.
        testbed::until("the Events", vec![format!("FailedMount x{count}: keyvault says no"); 2], || {
            env.api.events("default", "shop")
        })?;
    }
    env.restart_without_writes(troupe, settings()).map(drop)
}

#[test]
fn a_missing_crd_or_setting_idles_only_what_needs_it_and_an_old_selector_stays() -> Result<()> {
    let env = AppRoutingEnv::bare()?;
    let selector = json!({"app": "keyvault-shop", "app.kubernetes.io/managed-by": MANAGER});
    let template =
        json!({"metadata": {"labels": selector}, "spec": {"containers": [{"name": "placeholder", "image": "old"}]}});
    let old = json!({"metadata": {"labels": selector}, "spec": {"selector": {"matchLabels": selector}, "template": template}});
    env.apply_as_go(&at("Deployment", "keyvault-shop").manifest(old))?;
    let _troupe = env.run(json!({"msi": null}))?;
    env.put(&at("Ingress", "shop"), ingress(CLASS, json!({URI: vault("main", "shop")})))?;
    env.wait_for_event("shop", "the operator's setting appRouting.msi")?;
    env.configure(json!({"msi": "late"}))?;
    env.wait_for_event("shop", "no CRD for SecretProviderClass")?;
    env.wait_for_object(&in_system_namespace("Deployment", "nginx"))?;

    env.cluster.install_crds(&super::foreign_crds()?)?;
    env.wait_for_field(&at("Deployment", "keyvault-shop"), OBSERVED, json!("1"))?;
    let live = env.api.get(&at("Deployment", "keyvault-shop"))?;
    assert_eq!(
        (&live["spec"]["selector"]["matchLabels"], elements(&live["metadata"]["ownerReferences"]).len()),
        (&selector, 1)
    );
    Ok(())
}
