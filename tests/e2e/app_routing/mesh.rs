//! Ingresses for Services, and Open Service Mesh.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Ref;

use super::{AppRoutingEnv, CLASS, SYSTEM_NAMESPACE, URI, at, ingress, vault};
use crate::merged;

#[test]
fn a_service_gets_an_ingress_which_stays_once_it_no_longer_asks() -> Result<()> {
    let (env, settings, generated) =
        (AppRoutingEnv::new()?, json!({"defaultController": "off"}), at("Ingress", "shop"));
    let troupe = env.run(settings.clone())?;
    let apply = |name, more, target: Value| {
        let annotations =
            merged(json!({"kubernetes.azure.com/ingress-host": "a.example.com", URI: vault("main", "shop")}), more);
        env.put(
            &at("Service", name),
            json!({"metadata": {"annotations": annotations}, "spec": {"ports": [{"port": 80, "targetPort": target}]}}),
        )
    };
    let (port, snippet) = (
        "/spec/rules/0/http/paths/0/backend/service/port/number",
        "/metadata/annotations/nginx.ingress.kubernetes.io~1configuration-snippet",
    );
    apply("shop", json!({"kubernetes.azure.com/service-account-name": "cart"}), json!(8080))?;
    env.wait_for_field(&generated, port, json!(8080))?;
    env.wait_for_field(&generated, "/spec/tls", json!([{"hosts": ["a.example.com"], "secretName": "keyvault-shop"}]))?;
    env.wait_for_field(&generated, snippet, json!("\nproxy_ssl_name \"cart.default.cluster.local\";"))?;
    env.wait_for_object(&at("Deployment", "keyvault-shop"))?;
    env.wait_for_object(&at("IngressBackend", "shop"))?;
    let troupe = env.restart_without_writes(troupe, settings)?;
    env.api.delete(&generated)?;
    env.wait_for_field(&generated, port, json!(8080))?;

    for (name, value) in
        [("service-account-name", "a\"; root /;"), ("ingress-host", "a b"), ("tls-cert-keyvault-uri", "nowhere")]
    {
        apply("shop", json!({format!("kubernetes.azure.com/{name}"): value}), json!(1))?;
        env.wait_for_event("shop", &format!("{value:?}"))?;
    }
    env.wait_for_field(&generated, port, json!(8080))?;
    apply("shop", json!({"kubernetes.azure.com/insecure-disable-osm": "false"}), json!("http"))?;
    env.wait_for_field(&generated, port, json!(80))?;
    env.wait_for_field(&generated, snippet, Value::Null)?;
    env.wait_for_event("shop", "counts as true")?;
    env.wait_for_deletion(&at("IngressBackend", "shop"))?;

    let foreign = env.put(&at("Ingress", "own"), ingress("other", json!({})))?;
    apply("own", json!({}), json!(80))?;
    env.wait_for_event("own", "belongs to somebody else")?;
    apply("shop", json!({URI: null}), json!(80))?;
    troupe.wait_until_idle()?;
    assert_eq!((env.api.get(&at("Ingress", "own"))?, env.api.exists(&generated)?), (foreign, true));
    Ok(())
}

#[test]
fn the_mesh_gives_nginx_a_certificate_and_lets_it_reach_every_backend() -> Result<()> {
    let (env, config, backend) =
        (AppRoutingEnv::new()?, Ref::new("MeshConfig", "kube-system", "osm-mesh-config"), at("IngressBackend", "shop"));
    let troupe = env.run(json!({}))?;
    env.put(
        &config,
        json!({"spec": {"later": 1, "certificate": {"ingressGateway": {"later": 1, "subjectAltNames": ["old"]}}}}),
    )?;
    let gateway = json!({
        "later": 1, "validityDuration": "24h", "subjectAltNames": ["ingress-nginx.ingress.cluster.local"],
        "secret": {"name": "osm-ingress-client-cert", "namespace": "kube-system"},
    });
    env.wait_for_field(&config, "/spec", json!({"later": 1, "certificate": {"ingressGateway": gateway}}))?;

    let fallback = json!({"spec": {"defaultBackend": {"service": {"name": "rest", "port": {"name": "web"}}}}});
    let apply = |class| {
        env.put(
            &at("Ingress", "shop"),
            merged(ingress(class, json!({"kubernetes.azure.com/use-osm-mtls": "true"})), fallback.clone()),
        )
    };
    apply(CLASS)?;
    env.wait_for_event("shop", "Service rest has no port web")?;
    env.put(&at("Service", "rest"), json!({"spec": {"ports": [{"name": "web", "port": 8443}]}}))?;
    let to = |name, number| json!({"name": name, "port": {"number": number, "protocol": "https"}, "tls": {"skipClientCertValidation": false}});
    let sources = json!([{"kind": "Service", "name": "nginx", "namespace": SYSTEM_NAMESPACE}, {"kind": "AuthenticatedPrincipal", "name": "ingress-nginx.ingress.cluster.local"}]);
    env.wait_for_field(
        &backend,
        "/spec",
        json!({"sources": sources, "backends": [to("app", 80), to("app", 80), to("rest", 8443)]}),
    )?;
    let _troupe = env.restart_without_writes(troupe, json!({}))?;

    apply("later")?;
    env.wait_for_deletion(&backend)?;
    env.controller("later", json!({}))?;
    env.wait_for_field(&backend, "/spec/sources/0/name", json!("web-0"))
}
