//! `troupe as apisix-ingress-controller`, under a role like the Go controller's.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{
    AdminMode, Authority, CLASS, Cluster, Port, Ref, Scratch, Troupe, eventually, sum, until, until_mentions,
};

use super::env::{ApisixEnv, apisix_rule};
use crate::{binary, exclusive_cluster, launch, rule, writes};

const LEASE: &str = "apisix-ingress-controller-leader";
const PATH: &str = "/validate-apisix-apache-org-v2-apisixroute";

/// Returns the token of a service account that cannot patch statuses, or read CRDs or troupe.dev kinds.
fn account(cluster: &Cluster) -> Result<String> {
    let groups = ["apisix.apache.org", "gateway.networking.k8s.io", "networking.k8s.io", "discovery.k8s.io"];
    let mut rules =
        groups.map(|group| [rule(group, "*", "get list watch"), rule(group, "*/status", "update")]).concat();
    rules.extend([
        rule("", "configmaps namespaces pods secrets services", "get list watch"),
        rule("", "events", "create patch"),
        rule("gateway.networking.k8s.io", "gatewayclasses", "update"),
        // The Go controller's leader election Role grants Leases and ConfigMaps.
        rule("coordination.k8s.io", "leases", "*"),
        rule("", "configmaps", "*"),
        rule("authentication.k8s.io", "tokenreviews", "create"),
        rule("authorization.k8s.io", "subjectaccessreviews", "create"),
    ]);
    cluster.account("default", "apisix", json!(rules))
}

/// Starts troupe with the Go controller's config file plus `settings`, in which `WEBHOOKS` stands for a free port.
fn start(cluster: &Cluster, token: &str, scratch: &Scratch, settings: &str) -> Result<Troupe> {
    let mut troupe = launch(cluster).token(token).env("POD_NAMESPACE", "kube-public").env("LEASE", LEASE).spawn_as(|port, webhooks| {
        let settings = settings.replace("WEBHOOKS", &webhooks.number.to_string());
        let metrics = if settings.contains("metrics_addr") { String::new() } else { format!("metrics_addr: {port}\n") };
        let text = format!("leader_election_id: \"{{{{.LEASE}}}}\"\nprobe_addr: {port}\nprovider: {{type: apisix, sync_period: 1h}}\n{metrics}{settings}");
        let path = scratch.write(&format!("{}.yaml", port.number), text)?;
        Ok(vec!["apisix-ingress-controller".into(), "-c".into(), path.display().to_string(), "--log-level=ignored".into()])
    })?;
    troupe.wait_until_ready().map(|()| troupe)
}

#[test]
fn troupe_takes_the_go_controllers_lease_and_works_under_its_role() -> Result<()> {
    let (cluster, scratch) = (exclusive_cluster()?, Scratch::new()?);
    let (env, token) = (ApisixEnv::start(&cluster, AdminMode::Standalone)?, account(&cluster)?);
    env.gateway_proxy(json!({}), json!({}))?;
    env.classes("GatewayProxy")?;
    env.one_of_each()?;
    let lease = Ref::new("Lease", "kube-public", LEASE);
    cluster.api.apply(
        &lease.manifest(json!({"spec": {"holderIdentity": "the-go-controller", "leaseDurationSeconds": 3600}})),
    )?;
    let mut troupe = start(&cluster, &token, &scratch, "")?;
    troupe.wait_until_idle()?;
    assert_eq!((writes(&cluster)?, env.admin.writes().len()), (Vec::new(), 0));

    cluster.api.patch(&lease, &json!({"spec": {"holderIdentity": ""}}))?;
    env.wait_for_one_of_each()?;
    env.wait_for("Gateway", "edge", "Programmed", "True")?;
    assert_eq!(cluster.api.get(&lease)?["spec"]["leaseDurationSeconds"], 30);
    let finalizers = || Ok(cluster.api.get(&Ref::new("GatewayClass", "", CLASS))?["metadata"]["finalizers"].take());
    until("the finalizer", json!(["apisix.apache.org/gc-protection"]), finalizers)?;
    troupe.wait_until_idle()?;

    let (metrics, plane) = (
        troupe.metrics()?,
        format!(r#"config_name="GatewayProxy/{}/edge",resource_type="all",status="success""#, env.namespace),
    );
    let pushes = sum(&metrics, "troupe_pushes_total", r#"result="ok""#);
    assert!(pushes > 0.0);
    for (name, labels, expected) in [
        ("apisix_ingress_adc_sync_total", &*plane, pushes),
        ("apisix_ingress_adc_sync_duration_seconds_bucket", &format!(r#"{plane},le="+Inf""#), pushes),
        ("leader_election_master_status", LEASE, 1.0),
        ("controller_runtime_reconcile_total", "apisixroute", sum(&metrics, "troupe_reconciles_total", "apisixroute")),
    ] {
        assert_eq!(sum(&metrics, name, labels), expected, "{name} in {metrics}");
    }
    assert!(metrics.contains("\napisix_ingress_status_update_queue_length 0\n") && metrics.ends_with("# EOF\n"));

    troupe.stop()?;
    let statuses = || anyhow::Ok(writes(&cluster)?.iter().filter(|path| !path.ends_with("/events")).count());
    let before = (statuses()?, env.admin.writes().len());
    let successor = start(&cluster, &token, &scratch, "")?;
    successor.wait_to_lead()?;
    successor.wait_until_idle()?;
    assert_eq!((statuses()?, env.admin.writes().len()), before);
    env.delete("Gateway", "edge")?;
    until("no finalizer", Value::Null, finalizers)
}

#[test]
fn troupe_serves_the_go_controllers_webhooks_and_secure_metrics_without_a_lease_or_gateways() -> Result<()> {
    let (cluster, scratch, metrics) = (exclusive_cluster()?, Scratch::new()?, Port::reserve()?);
    let (env, token) = (ApisixEnv::start(&cluster, AdminMode::Etcd)?, account(&cluster)?);
    let mount = |authority: &Authority| {
        let pair = &authority.issue("webhooks", &["127.0.0.1"])?.secret("", "")["stringData"];
        ["tls.crt", "tls.key"]
            .iter()
            .try_for_each(|name| scratch.write(name, pair[name].as_str().unwrap_or_default()).map(drop))
    };
    let [first, rotated] = [Authority::new("first")?, Authority::new("rotated")?];
    mount(&first)?;
    let settings = format!(
        "webhook: {{enable: true, port: WEBHOOKS, tls_cert_dir: {}}}\nleader_election: {{disable: true}}\ndisable_gateway_api: true\nmetrics_addr: {metrics}\nsecure_metrics: true\n",
        scratch.path("").display(),
    );
    let troupe = start(&cluster, &token, &scratch, &settings)?;
    env.gateway_proxy(json!({}), json!({}))?;
    env.classes("GatewayProxy")?;
    env.route("ignored")?;
    env.apply_apisix_route("shop", &[apisix_rule("a", json!({}))])?;
    env.wait_for("ApisixRoute", "shop", "Accepted", "True")?;
    env.wait_until_idle()?;
    env.wait_for_owners("routes", &["ApisixRoute/shop"])?;
    assert!(cluster.api.list("Lease", "kube-public")?.is_empty());

    let wrong = env.with_class(
        "ApisixRoute",
        "wrong",
        json!({"http": [apisix_rule("a", json!({"match": {"methods": ["FETCH"]}}))]}),
    );
    for authority in [&first, &rotated] {
        mount(authority)?;
        let client = json!({"url": format!("https://{}{PATH}", troupe.webhooks), "caBundle": k8s_openapi::ByteString(authority.pem().into())});
        let rule = json!({"apiGroups": ["apisix.apache.org"], "apiVersions": ["v2"], "resources": ["apisixroutes"], "operations": ["CREATE"]});
        // Each webhook has a unique name, so that the denial shows which configuration was in force.
        let name = format!("v{}.kb.io", fastrand::u32(..));
        let webhook = json!({"name": name, "clientConfig": client, "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]});
        cluster.api.apply(
            &Ref::new("ValidatingWebhookConfiguration", "", "third-party").manifest(json!({"webhooks": [webhook]})),
        )?;
        env.expect_denial(&wrong, &name)?;
    }
    assert_eq!(cluster.api.list("ValidatingWebhookConfiguration", "")?.len(), 1);

    let client = reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .tls_danger_accept_invalid_certs(true)
        .build()?;
    let scrape = |token: &str| {
        let response = client.get(format!("https://{metrics}/metrics")).bearer_auth(token).send()?;
        Ok(format!("{} {}", response.status().as_u16(), response.text()?))
    };
    let reader =
        cluster.account("default", "prometheus", json!([{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]))?;
    until_mentions("the metrics", "apisix_ingress_adc_sync_total", || scrape(&reader))?;
    eventually("the refusals", || {
        ensure!([scrape("forged")?, scrape(&token)?] == ["401 401 Unauthorized\n", "403 403 Forbidden\n"]);
        Ok(())
    })
}

#[test]
fn a_mistake_in_the_file_or_flags_gives_one_line() -> Result<()> {
    let scratch = Scratch::new()?;
    let fail = |argument: String| {
        let output =
            Command::new(binary()).args(["as", "apisix-ingress-controller", &argument]).env_clear().output()?;
        let text = String::from_utf8(output.stderr)?;
        ensure!(!output.status.success() && text.lines().count() == 1, "{text}");
        Ok(text)
    };
    for (text, cause) in [
        ("log_level: info\ncontroller_name: \"\"", "line 2: controller_name: expected DOMAIN/PATH"),
        ("log_level: loud", "line 1: log_level: expected debug"),
        ("\nleader_election:\n  retry_period: soon", "line 3: leader_election.retry_period: expected a duration"),
        ("leader_election: {renew_deadline: 1h30m}", "must be shorter than the lease duration (30s)"),
        ("{\"webhook\": {\"enable\": true, \"port\": 70000}}", "webhook.port: invalid value"),
        ("probe_addr: 8081", "probe_addr: expected HOST:PORT"),
        ("a: 1\nb: {{.UNSET}}", "line 2: the variable UNSET is not set"),
        ("- a list", "expected a map"),
    ] {
        let stderr = fail(format!("--config-path={}", scratch.write("config.yaml", text)?.display()))?;
        assert!(stderr.contains(cause), "{stderr}");
    }
    assert!(fail("--controller-name=edge".into())?.contains("DOMAIN/PATH"));
    Ok(())
}
