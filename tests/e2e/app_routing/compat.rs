//! `troupe as aks-app-routing-operator`.

use std::process::Command;

use anyhow::Result;
use serde_json::json;
use testbed::{Ref, sum};

use super::{AppRoutingEnv, MANAGER, URI, at, in_system_namespace, zone};
use crate::{binary, launch, rule};

const REQUIRED: &str = "aks-app-routing-operator -msi m --tenant-id=t -location=l --cluster-uid u";

#[test]
fn troupe_has_the_go_operators_flags_lease_and_metrics() -> Result<()> {
    let env = AppRoutingEnv::new()?;
    let token =
        env.scratch.write("token", env.cluster.account("default", "everything", json!([rule("*", "*", "*")]))?)?;
    let mut troupe = launch(&env.cluster).user("nobody").spawn_as(|port, _| {
        let line = format!(
            "{REQUIRED} -probe-addr {port} -metrics-addr {port} -service-account-token-path {} -default-controller= -enable-gateway \
             -disable-osm=false -dns-zone-ids {} -dns-sync-interval -1s -concurrency-watchdog-threshold 150.5 -crd /absent \
             -disable-expensive-cache -operator-deployment a -enable-dalec-nginx",
            token.display(),
            zone("dnszones", "a.com"),
        );
        Ok(line.split(' ').map(String::from).collect())
    })?;
    troupe.wait_until_ready()?;
    env.wait_for_field(
        &in_system_namespace("Deployment", "nginx"),
        "/spec/template/spec/containers/0/securityContext/runAsUser",
        json!(1000),
    )?;
    env.wait_for_field(
        &in_system_namespace("Deployment", "external-dns"),
        "/spec/template/spec/containers/0/args/1",
        json!("--interval=3m0s"),
    )?;
    env.wait_for_field(
        &in_system_namespace("Deployment", "nginx"),
        "/metadata/managedFields/0/manager",
        json!(MANAGER),
    )?;
    env.wait_for_field(
        &Ref::new("Lease", "kube-system", "aks-app-routing-operator-leader"),
        "/spec/leaseDurationSeconds",
        json!(15),
    )?;
    let listener = json!({"name": "a", "port": 443, "protocol": "HTTPS", "tls": {"options": {URI: "wrong"}}});
    env.put(&at("Gateway", "edge"), json!({"spec": {"gatewayClassName": "istio", "listeners": [listener]}}))?;
    env.wait_for_event("edge", "InvalidInput")?;
    assert_eq!(env.api.list("Event", "default")?[0]["source"]["component"], MANAGER);

    let metrics = troupe.metrics()?;
    assert!(
        sum(
            &metrics,
            "app_routing_reconcile_total",
            r#"controller="nginx_ingress_controller_reconciler",result="success""#
        ) > 0.0
    );
    assert_eq!(metrics.lines().filter(|line| line.starts_with("app_routing_reconcile_errors_total{")).count(), 16);
    for line in
        ["app_routing_default_domain_cert_expiry_seconds NaN", "app_routing_default_domain_client_errors_total 0"]
    {
        assert!(metrics.lines().any(|served| served == line), "{line} in {metrics}");
    }
    assert_eq!([troupe.probe("/readyz/readyz")?, troupe.probe("/healthz/healthz")?], ["200 ok"; 2]);
    assert!(troupe.process.log().starts_with('{'));
    troupe.stop()
}

#[test]
fn a_mistake_in_the_flags_gives_one_line() -> Result<()> {
    let apart =
        format!("-dns-zone-ids={},{}", zone("dnszones", "a.com"), zone("dnszones", "b.com").replace("/G/", "/H/"));
    for (more, code, cause) in [
        ("-later", 2, "unexpected argument"),
        ("-dns-sync-interval=3", 2, "expected a duration"),
        ("-msi=", 1, "--msi: expected text"),
        ("-namespace=", 1, "--namespace: expected a name"),
        ("-default-controller=Public", 1, "--default-controller: unknown variant"),
        ("-concurrency-watchdog-threshold=100", 1, "must be above 100"),
        ("-concurrency-watchdog-votes=0", 1, "--concurrency-watchdog-votes"),
        ("-dns-zone-ids=a.com", 1, "\"a.com\" is not /subscriptions"),
        (&apart, 1, "must share their subscription"),
        ("-enable-default-domain", 1, "needs either a server's address or"),
        ("-enable-default-domain -default-domain-cert-path=a", 1, "--default-domain-key-path"),
        ("-default-domain-cert-path=a -default-domain-key-path=a", 1, "--enable-default-domain: must be true"),
        ("-enable-default-domain -default-domain-server-address=http://a", 1, "--default-domain-zone-id is required"),
    ] {
        let output =
            Command::new(binary()).arg("as").args(format!("{REQUIRED} {more}").split(' ')).env_clear().output()?;
        let stderr = String::from_utf8(output.stderr)?;
        assert!(
            output.status.code() == Some(code) && stderr.lines().count() == 1 && stderr.contains(cause),
            "{more}: {stderr}"
        );
    }
    Ok(())
}
