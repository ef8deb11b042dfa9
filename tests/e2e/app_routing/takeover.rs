//! Taking over a cluster that holds the Go operator's manifests, under its field manager.

use std::collections::BTreeSet;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};
use testbed::{Ref, documents, required_oracles};

use super::{AppRoutingEnv, CLASS, MANAGER, NIC, cluster_scoped};
use crate::merged;

const NAMESPACE: &str = "test-namespace";

impl AppRoutingEnv {
    pub(super) fn apply_as_go(&self, manifest: &Value) -> Result<Value> {
        let path = format!("{}?fieldManager={MANAGER}&force=true", Ref::of(manifest).path());
        Ok(self.api.send(Method::PATCH, &path, "application/apply-patch+yaml", Some(manifest))?.json()?)
    }

    /// The identity and spec of each Deployment and Service, which a takeover must not change.
    fn snapshot(&self) -> Result<BTreeSet<String>> {
        let all = [self.api.list("Deployment", NAMESPACE)?, self.api.list("Service", NAMESPACE)?].concat();
        let line = |object: &Value| {
            json!([
                object["metadata"]["name"],
                object["metadata"]["uid"],
                object["metadata"]["generation"],
                object["spec"]
            ])
            .to_string()
        };
        Ok(all.iter().map(line).collect())
    }
}

/// Parses one of the Go operator's golden files. They leave the cloud, location and registry empty, which no flag can
/// do, so this fills them in and updates the checksum.
fn with_settings(text: String) -> Result<Vec<Value>> {
    let mut objects = documents(
        &text
            .replace(r#""cloud":"","location":"""#, r#""cloud":"AzurePublicCloud","location":"here""#)
            .replace("image: /oss", "image: test-registry/oss"),
    )?;
    objects.retain(Value::is_object);
    let mut checksum = None;
    for object in &mut objects {
        if let Some(config) = object["data"]["azure.json"].as_str() {
            let digest = ring::digest::digest(&ring::digest::SHA256, config.as_bytes());
            checksum = Some(digest.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        } else if let Some(checksum) = checksum.take() {
            object["spec"]["template"]["metadata"]["labels"]["checksum/configmap"] = checksum.into();
        }
    }
    Ok(objects)
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn no_deployment_rolls_and_no_service_is_made_again() -> Result<()> {
    let folder = required_oracles()?;
    let env = AppRoutingEnv::bare()?;
    let go_crds = super::crds::pairs()?.into_iter().map(|[go_crds, _]| go_crds);
    go_crds.map(|crd| env.apply_as_go(&crd)).collect::<Result<Vec<_>>>()?;
    let zones = |group, kind, names: [&str; 2]| {
        names.map(|name| format!("/subscriptions/test-subscription-id/resourcegroups/test-resource-group-{group}/providers/microsoft.network/{kind}/test-{name}.com"))
    };
    let (public, private) =
        (zones("public", "dnszones", ["one", "two"]), zones("private", "privatednszones", ["three", "four"]));
    let default = json!({
        "ingressClassName": CLASS, "controllerNamePrefix": "nginx",
        "loadBalancerAnnotations": {"service.beta.kubernetes.io/azure-load-balancer-internal": "true"},
    });
    testbed::eventually("the CRD", || {
        env.apply_as_go(&cluster_scoped(NIC, "default").manifest(json!({"spec": default})))
    })?;
    let controller =
        env.api.patch(&cluster_scoped(NIC, "default"), &json!({"spec": {"scaling": {"threshold": "steady"}}}))?;
    let spec = json!({
        "resourceName": "crd-test", "resourceNamespace": NAMESPACE, "dnsZoneResourceIDs": public, "resourceTypes": ["gateway"],
        "identity": {"serviceAccount": "test-service-account"}, "filters": {"gatewayLabels": "app=test", "routeAndIngressLabels": "app=test"},
    });
    let dns = testbed::eventually("the CRD", || {
        env.put(&cluster_scoped("ClusterExternalDNS", "crd"), json!({"spec": spec}))
    })?;
    for (file, owner) in [
        ("nginx/default_version/full-with-no-source-ranges", Some(&controller)),
        ("external_dns/full", None),
        ("external_dns/gateway-crd", Some(&dns)),
    ] {
        for object in with_settings(std::fs::read_to_string(folder.join(format!("app-routing/golden/{file}.yaml")))?)? {
            let owners = owner.filter(|_| object["kind"] != "Namespace").map(|owner| {
                json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true}])
            });
            env.apply_as_go(&merged(object, json!({"metadata": {"ownerReferences": owners}})))?;
        }
    }
    env.account(NAMESPACE, "test-service-account", "client")?;
    env.api.patch(&Ref::new("Deployment", NAMESPACE, "nginx"), &json!({"spec": {"replicas": 9}}))?;
    env.make_available(&Ref::new("Deployment", NAMESPACE, "nginx"), 9)?;
    let before = env.snapshot()?;
    assert_eq!(before.len(), 6);

    let settings = json!({
        "namespace": NAMESPACE, "registry": "test-registry", "msi": "test-client-id", "tenantId": "test-tenant-id", "clusterUid": "test-cluster-uid",
        "defaultController": "private", "enableWorkloadIdentity": true, "dnsZoneIds": ([public, private].concat()),
    });
    let troupe = env.run(settings.clone())?;
    env.wait_for_condition(&cluster_scoped(NIC, "default"), "Available", "True ControllerIsAvailable")?;
    env.wait_for_condition(&cluster_scoped(NIC, "default"), "Progressing", "True ControllerDeploymentProgressing")?;
    env.wait_for_condition(&cluster_scoped("ClusterExternalDNS", "crd"), "Accepted", "True ZoneOverlap")?;
    let _troupe = env.restart_without_writes(troupe, settings)?;
    assert_eq!(
        (env.snapshot()?, &env.api.get(&cluster_scoped(NIC, "default"))?["metadata"]["generation"]),
        (before, &controller["metadata"]["generation"])
    );

    // troupe can remove fields that the Go operator's field manager applied.
    env.configure(json!({"disableOsm": true}))?;
    env.wait_for_field(
        &Ref::new("Deployment", NAMESPACE, "nginx"),
        "/spec/template/metadata/annotations/openservicemesh.io~1sidecar-injection",
        Value::Null,
    )?;
    env.wait_for_field(
        &cluster_scoped("Namespace", NAMESPACE),
        "/metadata/labels/openservicemesh.io~1monitored-by",
        Value::Null,
    )
}
