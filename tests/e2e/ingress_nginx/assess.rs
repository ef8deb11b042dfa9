//! `troupe migrate ingress-nginx`.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Ref, documents};

use super::env::{config_map, controller, ingress, with_file};
use crate::{CommandOutput, command, elements, exclusive_cluster, merged, rule};

const MIGRATE: [&str; 2] = ["migrate", "ingress-nginx"];

fn values(objects: &[Value]) -> Result<Value> {
    Ok(documents(&with_file(&[&MIGRATE[..], &["-o", "values"]].concat(), objects)?.out)?.remove(0))
}

#[test]
fn each_host_gets_a_verdict_as_the_manual_shows() -> Result<()> {
    let objects = [
        controller("ingress-nginx-controller", "v1.15.1", &[]),
        config_map(json!({})),
        ingress(
            "shop/web",
            "shop.example.com",
            &[("/", "web")],
            json!({"proxy-body-size": "8m", "secure-backends": "true"}),
        ),
        ingress("shop/api", "api.example.com", &[("/", "api")], json!({"load-balance": "ewma"})),
        ingress(
            "shop/legacy",
            "legacy.example.com",
            &[("/", "old")],
            json!({"auth-type": "digest", "auth-secret": "users"}),
        ),
        merged(
            ingress("shop/foreign", "other.example.com", &[("/", "web")], json!({})),
            json!({"spec": {"ingressClassName": "alb"}}),
        ),
    ];
    let CommandOutput { code, out, err } = with_file(&MIGRATE, &objects)?;
    let shown = super::manual::PAGE.fenced("text")[0];
    assert!(out.starts_with(shown) && out.contains("ingressNginx:\n- className: nginx\n"), "{out}{err}");
    assert_eq!(code, Some(3));
    assert_eq!(with_file(&MIGRATE, &objects[..4])?.code, Some(0));

    let report: Value = serde_json::from_str(&with_file(&[&MIGRATE[..], &["-o", "json"]].concat(), &objects)?.out)?;
    let verdicts = Value::from_iter(elements(&report["hosts"]).iter().map(|host| host["verdict"].clone()));
    assert_eq!(verdicts, json!(["needsAPerson", "differs", "same"]));
    Ok(())
}

#[test]
fn the_values_have_each_controllers_flags_and_what_its_ingresses_need() -> Result<()> {
    let flags = [
        "--controller-class=example.com/inner",
        "--ingress-class",
        "private",
        "--enable-ssl-passthrough",
        "--watch-namespace-selector=team=a",
    ];
    let annotations = json!({
        "service.beta.kubernetes.io/azure-load-balancer-internal": "true",
        "service.beta.kubernetes.io/azure-load-balancer-ipv4": "10.0.0.9",
    });
    let spec = json!({
        "type": "LoadBalancer",
        "externalTrafficPolicy": "Local",
        "loadBalancerSourceRanges": ["10.0.0.0/8"],
        "selector": {"app": "inner"},
        "ports": [{"port": 443}],
    });
    let objects = [
        controller("outer", "v1.15.1", &["--default-ssl-certificate=$(POD_NAMESPACE)/wildcard"]),
        controller("inner", "v1.11.2@sha256:00", &flags),
        Ref::new("IngressClass", "", "internal").manifest(json!({"spec": {"controller": "example.com/inner"}})),
        Ref::new("Service", "ingress-nginx", "inner")
            .manifest(json!({"metadata": {"annotations": annotations}, "spec": spec})),
        Ref::new("Service", "a", "bucket")
            .manifest(json!({"spec": {"type": "ExternalName", "externalName": "bucket.test"}})),
        config_map(json!({"annotations-risk-level": "High"})),
        ingress("a/web", "shop.test", &[("/", "bucket")], json!({})),
        ingress(
            "b/api",
            "shop.test",
            &[("/api", "api")],
            json!({"auth-url": "https://sso.test/check", "auth-secret": "a/users"}),
        ),
    ];
    let config_map = json!({"namespace": "ingress-nginx", "name": "ingress-nginx-controller"});
    let inner = json!({
        "className": "internal",
        "ingressClass": "private",
        "configMap": config_map,
        "enableAnnotationValidation": false,
        "enableSSLPassthrough": true,
        "watchNamespaceSelector": {"matchExpressions": [{"key": "team", "operator": "In", "values": ["a"]}]},
        "serviceAnnotations": {
            "service.beta.kubernetes.io/azure-load-balancer-internal": "true",
            "service.beta.kubernetes.io/load-balancer-source-ranges": "10.0.0.0/8",
        },
    });
    let outer = json!({"className": "nginx", "configMap": config_map, "defaultSSLCertificate": {"namespace": "ingress-nginx", "name": "wildcard"}});
    let mut printed = values(&objects)?;
    testbed::chart::render(
        "troupe",
        "troupe-system",
        &["--set-json", &format!("ingressNginx={}", printed["ingressNginx"])],
    )?;
    assert_eq!(printed["ingressNginx"], json!([inner, outer]));
    let printed = printed["settings"]["gateway"].take();
    assert_eq!(printed["sharedHostnames"], json!(["shop.test"]));
    assert_eq!(printed["proxyDefaults"], json!({"service": {"externalTrafficPolicy": "Local"}}));
    // The testbed's own settings have the other three.
    assert_eq!(printed["externalNames"], json!(["*.1", "*.example.org", "bucket.test", "localhost", "sso.test"]));

    let out = with_file(&MIGRATE, &objects)?.out;
    assert!(
        out.contains("Version 1.11 has allow-cross-namespace-resources") && !out.contains("has annotations-risk"),
        "{out}"
    );
    Ok(())
}

#[test]
fn input_that_cannot_be_judged_is_an_error_that_says_why() -> Result<()> {
    let web = ingress("web", "a.test", &[("/", "web")], json!({}));
    let inputs = [
        (merged(web.clone(), json!({"spec": {"ingressClassName": "alb"}})), "no Ingress has the class nginx"),
        (merged(web.clone(), json!({"apiVersion": "extensions/v1beta1"})), "networking.k8s.io/v1"),
        (merged(web, json!({"spec": {"rules": "all"}})), "input.json:1"),
        (controller("nginx", "v1.15.1", &["--watch-namespace=Not_Valid"]), "watchNamespace"),
    ];
    for (object, expected) in inputs {
        let CommandOutput { code, out, err } = with_file(&MIGRATE, &[object])?;
        assert!(code == Some(1) && out.is_empty() && err.contains(expected), "{code:?} {out} {err}");
    }
    Ok(())
}

#[test]
fn a_user_who_may_read_no_secret_can_assess_a_cluster() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let rules = [
        rule("", "services configmaps namespaces", "list"),
        rule("apps", "deployments daemonsets", "list"),
        rule("networking.k8s.io", "ingresses ingressclasses", "list"),
    ];
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "viewer"});
    let objects = [
        Ref::new("ClusterRole", "", "viewer").manifest(json!({"rules": rules})),
        Ref::new("ClusterRoleBinding", "", "viewer")
            .manifest(json!({"roleRef": role, "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "viewer"}]})),
        Ref::new("ServiceAccount", "default", "viewer").manifest(json!({})),
        Ref::new("Secret", "default", "users").manifest(json!({"stringData": {"auth": "carol:$6$salt$hash\nbob:{PLAIN}two"}})),
        ingress("web", "a.test", &[("/", "web")], json!({"auth-type": "basic", "auth-secret": "users"})),
    ];
    objects.iter().try_for_each(|object| cluster.api.apply(object).map(drop))?;

    let viewer = cluster.kubeconfig_with("viewer", &cluster.api.token("default", "viewer", None)?, None)?;
    testbed::until_mentions("the verdict", "the same        a.test\n\nAssumed to be in the cluster: 1 Secret", || {
        command(&viewer, &MIGRATE).map(|it| it.out + &it.err)
    })?;
    let CommandOutput { code, out, .. } = command(&cluster.kubeconfig("admin", None)?, &MIGRATE)?;
    assert!(code == Some(3) && out.contains("htpasswd -B") && !out.contains("salt"), "{out}");
    Ok(())
}
