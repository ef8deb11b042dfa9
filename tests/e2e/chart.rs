//! The chart and the plain manifests, on an API server with no kubelet. `cargo pods` runs the pods.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{PooledCluster, Ref, Scratch, assert_current, chart, documents, eventually, stand_in_crd, until};

use crate::guard::{OPERATOR_CONFIG_CRD, binding};
use crate::{crd, exclusive_cluster, launch, singleton, wait_for_config, writes};

fn in_repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

fn of_kind(rendered: &str, kind: &str) -> Result<Vec<Value>> {
    Ok(documents(rendered)?.into_iter().filter(|object| object["kind"] == kind).collect())
}

#[test]
fn the_plain_manifests_are_current() -> Result<()> {
    let rendered = chart::render("troupe", "troupe-system", &[])?;
    let lines = rendered.lines().filter(|line| !line.starts_with("# Source:")).map(|line| line.to_owned() + "\n");
    let text: String = lines.collect();
    // The CRDs get a separate file, so that deleting the other manifests deletes no user's objects.
    let (crds, rest): (Vec<_>, Vec<_>) = text
        .split("---\n")
        .filter(|part| !part.trim().is_empty())
        .partition(|part| part.contains("kind: CustomResourceDefinition"));
    for (path, parts) in [("deploy/crds.yaml", crds), ("deploy/troupe.yaml", rest)] {
        let header = "# Generated from the chart, with its default values, for the namespace troupe-system.\n";
        assert_current(Path::new(&in_repository(path)), &(header.to_owned() + &parts.join("---\n")))?;
    }

    // Helm reads no file outside the chart.
    for name in ["alerts.yaml", "dashboard.json", "traffic.json"] {
        let text = std::fs::read_to_string(in_repository(&format!("observability/{name}")))?;
        assert_current(Path::new(&in_repository(&format!("deploy/chart/generated/{name}"))), &text)?;
    }

    let version = env!("CARGO_PKG_VERSION");
    let chart = documents(&std::fs::read_to_string(in_repository("deploy/chart/Chart.yaml"))?)?;
    assert_eq!([&chart[0]["version"], &chart[0]["appVersion"]], [version, version]);
    Ok(())
}

#[test]
fn a_module_that_is_off_brings_nothing_and_a_mistaken_value_is_refused() -> Result<()> {
    for (off, unwanted) in [
        ("guard", &["validatingadmissionpolicies", "- operatorconfigs.troupe.dev\n", "name: operatorconfigs"][..]),
        ("gateway", &["gateway.networking", "dataplanes", "endpointslices"]),
    ] {
        let (with, without) =
            (chart::render("a", "b", &[])?, chart::render("a", "b", &[&format!("--set=modules.{off}=false")])?);
        for text in unwanted {
            assert!(with.contains(text) && !without.contains(text), "{text} without {off}");
        }
    }
    let guard_alone = of_kind(&chart::render("a", "b", &["--set=modules.gateway=false"])?, "ClusterRole")?;
    assert!(!json!(guard_alone).to_string().contains("secrets"));

    for (value, cause) in [
        ("replica=3", "replica"),
        ("webhooks.ca=vault", "/webhooks/ca"),
        ("settings.gateway.controlerName=a", "controlerName"),
        ("modules.gateway=false,modules.guard=false", "at least one of `modules`"),
    ] {
        let error = chart::render("a", "b", &["--set", value]).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(error.contains(cause), "{value}: {error}");
    }
    Ok(())
}

#[test]
fn the_chart_works_as_a_dependency_with_another_name_a_digest_and_no_crds_of_apisix() -> Result<()> {
    let (scratch, digest) = (Scratch::new()?, format!("sha256:{}", "0".repeat(64)));
    let dependency = json!({"name": "troupe", "version": env!("CARGO_PKG_VERSION"), "condition": "troupe.enabled"});
    scratch.write(
        "Chart.yaml",
        json!({"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]}).to_string(),
    )?;
    let values =
        json!({"enabled": true, "fullnameOverride": "edge", "image": {"digest": digest}, "crds": {"apisix": false}});
    scratch.write("values.yaml", json!({"troupe": values}).to_string())?;
    std::fs::create_dir(scratch.path("charts"))?;
    std::os::unix::fs::symlink(in_repository("deploy/chart"), scratch.path("charts/troupe"))?;
    let mut helm = std::process::Command::new(testbed::program("helm")?);
    let rendered = testbed::output(helm.args(["template", "parent", "--namespace=ops"]).arg(scratch.path("")))?;

    // The release's name is left only in the label that selects its pods.
    assert_eq!(rendered.lines().find(|line| line.contains("parent\"") && !line.contains("/instance")), None);
    let container = &of_kind(&rendered, "Deployment")?[0]["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["image"], format!("troupe:{}@{digest}", env!("CARGO_PKG_VERSION")));
    assert!(crate::elements(&container["env"]).contains(&json!({"name": "TROUPE_LEASE_NAME", "value": "edge"})));
    assert!(of_kind(&rendered, "ClusterRole")?.iter().any(|role| role["metadata"]["name"] == "edge.ops"));
    let crds = of_kind(&rendered, "CustomResourceDefinition")?;
    assert!(!crds.is_empty() && crds.iter().all(|crd| crd["spec"]["group"] == "troupe.dev"));
    Ok(())
}

#[test]
fn every_option_and_example_gives_objects_that_the_api_server_takes() -> Result<()> {
    let (cluster, scratch) = (PooledCluster::without_crds()?, Scratch::new()?);
    let others = [
        ("cert-manager.io", "Issuer"),
        ("cert-manager.io", "Certificate"),
        ("monitoring.coreos.com", "ServiceMonitor"),
        ("monitoring.coreos.com", "PodMonitor"),
        ("monitoring.coreos.com", "PrometheusRule"),
    ];
    cluster.install_crds(&others.map(|(group, kind)| stand_in_crd(group, "v1", kind)))?;
    // The chart must quote this namespace's name, which YAML would read as a number.
    let labels = json!({"pod-security.kubernetes.io/warn": "restricted"});
    cluster.api.create(&Ref::new("Namespace", "", "123").manifest(json!({"metadata": {"labels": labels}})))?;

    let example = |name: &str| -> Result<Vec<Value>> {
        documents(&std::fs::read_to_string(in_repository(&format!("deploy/examples/{name}.yaml")))?)
    };
    let everything = json!({
        "settings": {"guard": {"crds": [{"name": "widgets.example.com", "namespace": "123", "conversion": {"service": "hooks"}}]}},
        "webhooks": {"ca": "cert-manager"},
        "tracing": {"endpoint": "http://jaeger:4318"},
        "serviceMonitor": {"enabled": true, "labels": {"release": "monitoring"}},
        "monitoring": {"podMonitor": true, "rules": true, "dashboards": true, "labels": {"release": "monitoring"}},
        "imagePullSecrets": [{"name": "pull"}],
        "priorityClassName": "high",
        "nodeSelector": {"pool": "edge"},
        "tolerations": [{"operator": "Exists"}],
        "podLabels": {"team": "edge"},
        "podAnnotations": {"team": "edge"},
        "env": [{"name": "TROUPE_LEASE_DURATION", "value": "30s"}],
    });
    let mut files = vec![in_repository("observability/jaeger.yaml")];
    for values in [
        &everything,
        &json!({"webhooks": {"ca": "openshift"}, "replicas": 1}),
        &json!({"webhooks": {"ca": "cert-manager", "issuerRef": {"name": "internal"}}}),
        &example("argocd")?[0]["spec"]["source"]["helm"]["valuesObject"],
        &example("flux")?[1]["spec"]["values"],
    ] {
        let values = scratch.write("values.json", values.to_string())?.display().to_string();
        let rendered = chart::render("edge", "123", &["--values", &values])?;
        assert_eq!(rendered, chart::render("edge", "123", &["--values", &values])?);
        files.push(scratch.write(&format!("{}.yaml", files.len()), rendered)?.display().to_string());
    }
    for file in files {
        cluster.run(
            "kubectl",
            &["create", "--namespace=123", "--dry-run=server", "--warnings-as-errors", "--filename", &file],
        )?;
    }
    Ok(())
}

#[test]
fn applying_the_manifests_again_changes_nothing_that_troupe_changes_back() -> Result<()> {
    let (cluster, manifests) = (
        PooledCluster::without_crds()?,
        ["crds", "troupe"].map(|name| in_repository(&format!("deploy/{name}.yaml"))).join(","),
    );
    cluster.run("kubectl", &["create", "namespace", "troupe-system"])?;
    cluster.run("kubectl", &["apply", "--filename", &manifests])?;
    // This apply must succeed while the webhook is registered and nothing serves it yet.
    let example = in_repository("deploy/examples/operator-config.yaml");
    eventually("the CRD", || cluster.run("kubectl", &["apply", "--filename", &example]))?;
    let token = cluster.api.token("troupe-system", "troupe", None)?;
    let troupe = launch(&cluster).token(&token).args(&["--namespace=troupe-system"]).lead()?;
    wait_for_config(&cluster, "troupe-system", "GuardReady", "True Running")?;
    troupe.wait_until_idle()?;

    let before = writes(&cluster)?;
    for how in ["--server-side=false", "--server-side=true", "--server-side=true"] {
        cluster.run("kubectl", &["apply", how, "--filename", &manifests])?;
        troupe.wait_until_idle()?;
        assert_eq!(writes(&cluster)?[before.len()..], [""; 0], "{how}");
    }
    Ok(())
}

#[test]
fn modules_run_as_separate_releases_beside_existing_crds_and_uninstall_cleanly() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let api = &cluster.api;
    // Delete one CRD, so that the release installs it. The uninstall must then keep it.
    api.delete(&crd("dataplanes.troupe.dev"))?;
    until("the CRD to go", false, || api.exists(&crd("dataplanes.troupe.dev")))?;
    let _collector = cluster.collect_garbage()?;
    let mut releases = Vec::new();
    for (module, other) in [("gateway", "guard"), ("guard", "gateway")] {
        let off = format!("--set=modules.{other}=false");
        cluster.run("helm", &["install", module, chart::PATH, "--namespace=edge", "--create-namespace", &off])?;
        let flags = ["--namespace=edge", "--lease-name", module, "--modules", module];
        releases.push(launch(&cluster).token(&api.token("edge", module, None)?).args(&flags).lead()?);
    }
    api.create(&singleton("edge").manifest(json!({})))?;
    wait_for_config(&cluster, "edge", "GatewayReady", "True Running")?;
    wait_for_config(&cluster, "edge", "GuardReady", "True Running")?;
    let service = || {
        Ok(api.get(&crd(OPERATOR_CONFIG_CRD))?["spec"]["conversion"]["webhook"]["clientConfig"]["service"]["name"]
            .clone())
    };
    until("the existing CRD to be wired", "guard", service)?;
    releases.iter().try_for_each(|troupe| troupe.wait_until_idle())?;

    // troupe keeps running during the uninstall, and recreates whatever it still can.
    for module in ["gateway", "guard"] {
        cluster.run("helm", &["uninstall", module, "--namespace=edge"])?;
    }
    let left = [
        binding("operatorconfig"),
        Ref::new("ValidatingWebhookConfiguration", "", "guard.edge"),
        Ref::new("Secret", "edge", "guard-cert"),
    ];
    left.iter().try_for_each(|object| until(&format!("{object:?} to go"), false, || api.exists(object)))?;
    assert!(api.exists(&crd("dataplanes.troupe.dev"))? && api.exists(&singleton("edge"))?);
    until("the policy to lapse", "ok", || Ok(api.try_create(&singleton("default").manifest(json!({})))))?;
    api.delete(&Ref::new("Namespace", "", "edge"))?;
    until("the namespace to go", false, || api.exists(&Ref::new("Namespace", "", "edge")))
}
