//! The pool of clusters. This test is alone in its process, so it gets the same cluster back.

use anyhow::Result;
use serde_json::json;
use testbed::{Cluster, PooledCluster, Ref, stand_in_crd, until_mentions};

#[test]
fn a_reused_cluster_keeps_nothing_of_the_last_test() -> Result<()> {
    let (settings, stuck) = (Ref::new("ConfigMap", "default", "settings"), Ref::new("Secret", "default", "stuck"));
    let set_up = |cluster: &Cluster| cluster.api.create(&settings.manifest(json!({"data": {"a": "1"}}))).map(drop);
    let cluster = PooledCluster::with_setup("settings", set_up)?;
    let (api, port) = (cluster.api.clone(), cluster.port.number);

    api.patch(&settings, &json!({"data": {"a": "2"}}))?;
    cluster.install_crds(&[stand_in_crd("example.com", "v1", "Widget")])?;
    let token =
        cluster.account("default", "writer", json!([{"apiGroups": [""], "resources": ["*"], "verbs": ["*"]}]))?;
    let secret = stuck.manifest(json!({"metadata": {"finalizers": ["example.com/never"]}}));
    testbed::eventually("the role", || api.with_token(&token).create(&secret))?;
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["*"]});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
    let binding = json!({"policyName": "deny", "validationActions": ["Deny"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        api.create(&Ref::new(kind, "", "deny").manifest(json!({"spec": spec})))?;
    }
    until_mentions("the policy", "denied", || Ok(api.try_create(&secret)))?;
    assert!(!cluster.audit()?.is_empty());
    drop(cluster);

    let cluster = PooledCluster::with_setup("settings", set_up)?;
    assert_eq!(cluster.port.number, port);
    assert_eq!(api.try_create(&secret), "ok");
    assert_eq!(api.get(&settings)?["data"]["a"], "1");
    assert!(api.list("example.com/v1/Widget", "").is_err());
    assert!(api.list("ValidatingAdmissionPolicy", "")?.is_empty() && cluster.audit()?.is_empty());
    Ok(())
}
