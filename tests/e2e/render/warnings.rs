//! Conditions and warnings that need no cluster.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Authority, CONTROLLER, Ref, condition};

use super::{render, stream};

fn class() -> Value {
    let metadata = json!({"annotations": {"troupe.dev/managed": "Traefik"}});
    Ref::new("GatewayClass", "", "edge").manifest(json!({"metadata": metadata, "spec": {"controllerName": CONTROLLER}}))
}

#[test]
fn tls_listeners_whose_hostnames_overlap_say_so() -> Result<()> {
    let listeners = [("wide", "*.w.test"), ("narrow", "x.w.test"), ("apart", "y.test")].map(|(name, hostname)| {
        let tls = json!({"certificateRefs": [{"name": "cert"}]});
        json!({"name": name, "hostname": hostname, "protocol": "HTTPS", "port": 443, "tls": tls})
    });
    let spec = json!({"spec": {"gatewayClassName": "edge", "listeners": listeners}});
    let secret = Authority::new("ca")?.issue("cert", &["*.w.test", "y.test"])?.secret("default", "cert");
    let objects = [class(), secret, Ref::new("Gateway", "default", "edge").manifest(spec)];

    let rendered = render(&["-f", "-"], stream(&objects))?;
    let listeners = &rendered.object("changed", "Gateway", "edge")?["status"]["listeners"];
    let overlapping =
        crate::elements(listeners).iter().filter(|entry| condition(entry, "OverlappingTLSConfig").starts_with("True"));
    let mut names: Vec<_> = overlapping.filter_map(|entry| entry["name"].as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["narrow", "wide"]);
    Ok(())
}

#[test]
fn a_gateway_class_says_whether_the_crds_version_is_supported() -> Result<()> {
    for (version, expected) in [("v1.4.1", "True SupportedVersion"), ("v2.0.0", "False UnsupportedVersion")] {
        let metadata = json!({"annotations": {"gateway.networking.k8s.io/bundle-version": version}});
        let crd = Ref::new("CustomResourceDefinition", "", "gatewayclasses.gateway.networking.k8s.io");
        let rendered = render(&["-f", "-"], stream(&[class(), crd.manifest(json!({"metadata": metadata}))]))?;
        let status = &rendered.object("changed", "GatewayClass", "edge")?["status"];
        assert_eq!(condition(status, "SupportedVersion"), expected);
    }
    Ok(())
}

/// The warnings that `render` prints for the app routing example plus these objects.
fn app_routing_warnings(objects: &[Value]) -> Result<String> {
    let settings = Ref::new("OperatorConfig", "troupe-system", "troupe")
        .manifest(json!({"spec": {"appRouting": {"msi": "msi", "tenantId": "tenant"}}}));
    let input = stream(&[&[settings], objects].concat());
    Ok(render(&["-f", "app-routing.yaml", "-", "--modules=app-routing"], input)?.stderr)
}

#[test]
fn a_key_vault_certificate_that_its_ingress_does_not_use_is_reported() -> Result<()> {
    let uri = "https://example.vault.azure.net/certificates/blog";
    for (secret, is_reported) in [("keyvault-blog", false), ("other", true)] {
        let backend = json!({"service": {"name": "blog", "port": {"number": 80}}});
        let stderr = app_routing_warnings(&[Ref::new("Ingress", "default", "blog").manifest(json!({
            "metadata": {"annotations": {"kubernetes.azure.com/tls-cert-keyvault-uri": uri}},
            "spec": {"ingressClassName": "internal", "defaultBackend": backend, "tls": [{"secretName": secret}]},
        }))])?;
        assert_eq!(stderr.contains("keyvault-blog, which spec.tls does not name"), is_reported, "{stderr}");
    }
    Ok(())
}

#[test]
fn a_key_vault_certificate_that_was_not_renewed_is_reported() -> Result<()> {
    let (authority, hostnames) = (Authority::new("ca")?, ["shop.internal.example.com"]);
    let certificates =
        [(authority.issue("new", &hostnames)?, false), (authority.issue_expired("old", &hostnames)?, true)];
    for (certificate, is_reported) in certificates {
        let stderr = app_routing_warnings(&[certificate.secret("default", "keyvault-shop")])?;
        assert_eq!(stderr.contains("Renew it in Key Vault"), is_reported, "{stderr}");
    }
    Ok(())
}

#[test]
fn a_prefix_that_the_default_nginx_controller_ignores_is_reported() -> Result<()> {
    let spec = json!({"ingressClassName": "webapprouting.kubernetes.azure.com", "controllerNamePrefix": "mine"});
    let controller = Ref::new("NginxIngressController", "", "default").manifest(json!({"spec": spec}));
    let stderr = app_routing_warnings(&[controller])?;
    assert!(stderr.contains("controllerNamePrefix has no effect"), "{stderr}");
    Ok(())
}
