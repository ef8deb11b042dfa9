//! `troupe as cloud-sql-proxy-operator`, with that operator's role, Lease, certificate and webhook configurations.

use std::process::Command;

use anyhow::Result;
use serde_json::json;
use testbed::{Authority, Ref, Scratch};

use super::cluster_with_controllers;
use super::env::CloudSqlEnv;
use crate::{binary, launch, rule, writes};

const LEASE: &str = "76941ffa.cloud.google.com";
const RESOURCE: &str = "cloudsql-cloud-google-com-v1-authproxyworkload";

#[test]
fn troupe_takes_over_once_it_has_the_go_operators_lease() -> Result<()> {
    let ((cluster, _controllers), scratch, authority) =
        (cluster_with_controllers()?, Scratch::new()?, Authority::new("cert-manager")?);
    let env = CloudSqlEnv::new(&cluster)?;
    env.create_go_operator_state()?;
    let before = env.snapshot()?;
    let group = "cloudsql.cloud.google.com";
    let mut rules = ["", "apps", "batch"].map(|group| rule(group, "*", "get list watch")).to_vec();
    rules.extend([
        rule("apps", "deployments statefulsets daemonsets replicasets", "update patch"),
        rule("", "pods", "*"),
        rule(group, "authproxyworkloads", "*"),
        rule(group, "authproxyworkloads/status", "get update patch"),
        rule("coordination.k8s.io", "leases", "*"),
    ]);
    let token = cluster.account("default", "controller-manager", json!(rules))?;
    let lease = Ref::new("Lease", "default", LEASE);
    cluster
        .api
        .apply(&lease.manifest(json!({"spec": {"holderIdentity": "the-go-operator", "leaseDurationSeconds": 3600}})))?;
    let (folder, identity) =
        (scratch.path("k8s-webhook-server/serving-certs"), authority.issue("webhooks", &["127.0.0.1"])?);
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("tls.crt"), identity.certificate)?;
    std::fs::write(folder.join("tls.key"), identity.key)?;

    let launch = launch(&cluster).token(&token).env("TMPDIR", &scratch.path("").display().to_string());
    let mut troupe = launch.spawn_as(|port, webhooks| {
        let line = format!(
            "cloud-sql-proxy-operator -leader-elect -metrics-bind-address {port} --health-probe-bind-address={port} \
             -zap-devel=false --zap-log-level 2 --zap-time-encoding=epoch --webhook-addr={webhooks}"
        );
        Ok(line.split(' ').map(String::from).collect())
    })?;
    troupe.wait_until_ready()?;
    for (kind, name, path, group, resource) in [
        ("Mutating", "core", "/mutate-pods".to_owned(), "", "pods"),
        ("Mutating", "own", format!("/mutate-{RESOURCE}"), group, "authproxyworkloads"),
        ("Validating", "own", format!("/validate-{RESOURCE}"), group, "authproxyworkloads"),
    ] {
        let client = json!({"url": format!("https://{}{path}", troupe.webhooks), "caBundle": k8s_openapi::ByteString(authority.pem().into())});
        let operations = if group.is_empty() { json!(["CREATE"]) } else { json!(["CREATE", "UPDATE"]) };
        let rule =
            json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": operations});
        let webhook = json!({"name": "third-party.kb.io", "clientConfig": client, "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]});
        cluster.api.apply(
            &Ref::new(&format!("{kind}WebhookConfiguration"), "", name).manifest(json!({"webhooks": [webhook]})),
        )?;
    }
    troupe.wait_until_idle()?;
    assert_eq!(writes(&cluster)?, [""; 0]);

    cluster.api.patch(&lease, &json!({"spec": {"holderIdentity": ""}}))?;
    env.wait_for_takeover(&troupe)?;
    assert_eq!(env.snapshot()?, before);
    CloudSqlEnv::new(&cluster)?.wait_for_webhooks()?;
    assert_eq!(
        (
            troupe.metric("leader_election_master_status", LEASE)?,
            cluster.api.get(&lease)?["spec"]["leaseDurationSeconds"].take()
        ),
        (1.0, json!(15))
    );
    assert!(troupe.process.log().starts_with('{'));
    troupe.stop()
}

#[test]
fn a_mistake_in_the_flags_gives_one_line() -> Result<()> {
    for (argument, cause) in [
        ("-leader-elect=maybe", "true or false"),
        ("-zap-log-level=loud", "loud"),
        ("--later", "--later"),
        ("-kubeconfig", "value"),
    ] {
        let output = Command::new(binary()).args(["as", "cloud-sql-proxy-operator", argument]).env_clear().output()?;
        let stderr = String::from_utf8(output.stderr)?;
        assert!(output.status.code() == Some(2) && stderr.lines().count() == 1 && stderr.contains(cause), "{stderr}");
    }
    Ok(())
}
