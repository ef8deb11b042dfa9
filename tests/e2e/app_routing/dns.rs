//! The external-dns Deployments, from the settings and from both ExternalDNS kinds.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Ref;

use super::{AppRoutingEnv, CLIENT, at, cluster_scoped, in_system_namespace, zone};
use crate::{elements, merged, wait_for_config};

const KINDS: [&str; 5] = ["Deployment", "ConfigMap", "ServiceAccount", "ClusterRole", "ClusterRoleBinding"];

impl AppRoutingEnv {
    /// Waits for a Deployment's arguments, ignoring the first four, which every external-dns has.
    fn wait_for_args(&self, deployment: &Ref, expected: &str) -> Result<()> {
        testbed::until("the arguments", expected, || {
            let arguments = self.api.get(deployment)?["spec"]["template"]["spec"]["containers"][0]["args"].take();
            Ok(elements(&arguments).iter().skip(4).filter_map(Value::as_str).collect::<Vec<_>>().join(" "))
        })
    }
}

fn spec(more: Value) -> Value {
    let identity = json!({"type": "managedIdentity", "clientID": CLIENT});
    json!({"spec": merged(json!({"resourceName": "shop", "dnsZoneResourceIDs": [zone("dnszones", "a.com")], "resourceTypes": ["ingress"], "identity": identity}), more)})
}

#[test]
fn the_settings_zones_have_an_instance_for_each_type_while_there_are_any() -> Result<()> {
    let zones = [
        zone("dnszones", "B.com"),
        zone("dnszones", "a.com"),
        zone("DNSZONES", "b.com"),
        zone("privatednszones", "in.a.com"),
    ];
    let (env, settings) = (
        AppRoutingEnv::new()?,
        json!({"defaultController": "off", "dnsZoneIds": zones, "dnsPublicExcludedDomains": ["in.a.com"], "location": null}),
    );
    let troupe = env.run(settings.clone())?;
    env.configure(json!({}))?;
    wait_for_config(&env.cluster, "default", "AppRoutingReady", "False MissingSetting")?;
    env.configure(json!({"location": "<here>"}))?;
    env.wait_for_args(
        &in_system_namespace("Deployment", "external-dns"),
        "--source=ingress --domain-filter=a.com --domain-filter=b.com --exclude-domains=in.a.com",
    )?;
    env.wait_for_args(
        &in_system_namespace("Deployment", "external-dns-private"),
        "--source=ingress --domain-filter=in.a.com",
    )?;
    let config = r#"{"cloud":"AzurePublicCloud","location":"\u003chere\u003e","resourceGroup":"g","subscriptionId":"s","tenantId":"tenant","useManagedIdentityExtension":true,"userAssignedIdentityID":"msi"}"#;
    env.api.delete(&in_system_namespace("ConfigMap", "external-dns"))?;
    env.wait_for_field(&in_system_namespace("ConfigMap", "external-dns"), "/data/azure.json", json!(config))?;
    wait_for_config(&env.cluster, "default", "AppRoutingReady", "True Running")?;
    let _troupe = env.restart_without_writes(troupe, settings)?;

    env.configure(json!({"location": "here", "dnsZoneIds": [zones[3]]}))?;
    KINDS.iter().try_for_each(|kind| env.wait_for_managed(kind, &["external-dns-private"]))
}

#[test]
fn a_cluster_external_dns_reports_its_status_and_follows_its_resource_name() -> Result<()> {
    let (env, settings, dns) =
        (AppRoutingEnv::new()?, json!({"defaultController": "off"}), cluster_scoped("ClusterExternalDNS", "shop"));
    let troupe = env.run(settings.clone())?;
    let put = |more| env.put(&dns, spec(merged(json!({"resourceNamespace": "dns"}), more)));
    put(json!({"filters": {"routeAndIngressLabels": "a=$(B)", "ingressClasses": ["public"]}}))?;
    env.wait_for_condition(&dns, "Accepted", "False Disabled")?;
    env.configure(json!({"enableWorkloadIdentity": true}))?;
    let deployment = Ref::new("Deployment", "dns", "shop-external-dns");
    env.wait_for_args(
        &deployment,
        "--label-filter=a==$$(B) --source=ingress --domain-filter=a.com --ingress-class=public",
    )?;
    env.make_available(&deployment, 1)?;
    env.wait_for_condition(&dns, "Available", "True DeploymentAvailable")?;
    env.wait_for_field(&dns, "/status/externalDNSReadyReplicas", json!(1))?;
    env.wait_for_field(
        &cluster_scoped("Namespace", "dns"),
        "/metadata/labels",
        json!({"kubernetes.io/metadata.name": "dns"}),
    )?;
    let _troupe = env.restart_without_writes(troupe, settings)?;

    env.put(&Ref::new("ConfigMap", "dns", "taken-external-dns"), json!({}))?;
    for (more, reason) in [
        (json!({"dnsZoneResourceIDs": [zone("vaults", "a.com")]}), "InvalidSpec"),
        (json!({"resourceNamespace": "n".repeat(64)}), "InvalidSpec"),
        (json!({"resourceTypes": ["ingresses"]}), "InvalidSpec"),
        (json!({"identity": {"type": "workloadIdentity", "serviceAccount": "absent"}}), "InvalidIdentity"),
        (json!({"resourceName": "taken"}), "NameCollision"),
    ] {
        put(more)?;
        env.wait_for_condition(&dns, "Accepted", &format!("False {reason}"))?;
    }
    env.wait_for_event("shop", "FailedUpdateOrCreateExternalDNSResources")?;
    env.wait_for_managed("Deployment", &["shop-external-dns"])?;

    let long = "a".repeat(60);
    put(json!({"resourceName": long}))?;
    KINDS.iter().try_for_each(|kind| env.wait_for_managed(kind, &[&format!("{long}-external-dns")]))?;
    env.put(&cluster_scoped("ClusterExternalDNS", "second"), spec(json!({})))?;
    env.wait_for_condition(&dns, "Accepted", "True ZoneOverlap")
}

#[test]
fn namespaced_external_dnses_of_one_name_get_separate_cluster_roles_which_are_cleaned_up() -> Result<()> {
    let (env, settings) = (AppRoutingEnv::new()?, json!({"defaultController": "off", "enableWorkloadIdentity": true}));
    let troupe = env.run(settings.clone())?;
    let manifest =
        spec(json!({"resourceTypes": ["gateway"], "identity": {"type": "workloadIdentity", "serviceAccount": "dns"}}));
    let (plain, other) = ("shop-external-dns-list-ns", "shop-external-dns-list-ns.kube-public");
    for (namespace, roles) in [("default", &[plain][..]), ("kube-public", &[plain, other])] {
        env.account(namespace, "dns", "client")?;
        env.put(&Ref::new("ExternalDNS", namespace, "shop"), manifest.clone())?;
        env.wait_for_managed("ClusterRoleBinding", roles)?;
    }
    env.wait_for_args(
        &at("Deployment", "shop-external-dns"),
        "--source=gateway-grpcroute --source=gateway-httproute --domain-filter=a.com --namespace=default --gateway-namespace=default",
    )?;
    env.wait_for_field(
        &cluster_scoped("Namespace", "default"),
        "/metadata/labels",
        json!({"kubernetes.io/metadata.name": "default"}),
    )?;
    env.account("kube-public", "dns", "")?;
    env.wait_for_condition(&Ref::new("ExternalDNS", "kube-public", "shop"), "Accepted", "False InvalidIdentity")?;
    let _troupe = env.restart_without_writes(troupe, settings)?;

    env.api.delete(&at("ExternalDNS", "shop"))?;
    env.wait_for_managed("ClusterRole", &[other])?;
    env.account("kube-public", "dns", "client")?;
    env.put(&Ref::new("ExternalDNS", "kube-public", "shop"), spec(json!({})))?;
    ["ClusterRole", "ClusterRoleBinding"].iter().try_for_each(|kind| env.wait_for_managed(kind, &[]))
}
