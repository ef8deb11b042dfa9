//! The tests that run this crate's own programs.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Cluster, Scenario, Scratch, Stage};

#[test]
fn applying_and_pruning_survive_faults() -> Result<()> {
    let cluster = Cluster::start()?;
    cluster.grant_everything()?;
    let original = |stage: &Stage, name, copy, value| {
        let body = json!({"metadata": {"labels": {"example.com/mirror": copy}}, "data": {"value": value}});
        stage.api.apply(&stage.at("ConfigMap", name).manifest(body))
    };
    Scenario::new(Path::new(env!("CARGO_BIN_EXE_specimen")), &["ConfigMap"])
        .step(|stage| original(stage, "a", "a-1", "1").and_then(|_| original(stage, "b", "b-1", "1")))
        .step(|stage| original(stage, "a", "a-2", "2"))
        .step(|stage| stage.api.delete(&stage.at("ConfigMap", "b")).and_then(|()| original(stage, "b", "b-1", "3")))
        .survives_faults(&cluster)
}

/// The storm itself fails on a wrong end state. Of its figures, only counts are checked here.
#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_small_storm_ends_in_the_right_state_with_no_wasted_write() -> Result<()> {
    let (storm, scratch) = (Path::new(env!("CARGO_BIN_EXE_storm")), Scratch::new()?);
    let mut command = Command::new(storm);
    command.args(["--small", "--troupe"]).arg(storm.with_file_name("troupe")).arg("--out").arg(scratch.path(""));
    command.arg(format!("--peer='{}' floor", storm.display())).args(["--peer-controller", testbed::CONTROLLER]);
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let report: Value = serde_json::from_slice(&std::fs::read(scratch.path("storm.json"))?)?;
    let ours =
        |name: &str| report["figures"].as_array()?.iter().find(|figure| figure["name"] == name)?["ours"].as_f64();
    for nothing in [
        "Writes for endpoint churn",
        "Failed requests in churn",
        "Failed requests in failover",
        "Pods missed",
        "Pods missed during a rolling restart",
    ] {
        assert_eq!(ours(nothing), Some(0.0), "{nothing}");
    }
    assert_eq!(ours("Route status writes, 40 routes"), Some(40.0));
    assert_eq!(ours("Writes per Key Vault Ingress"), Some(2.0));
    let chart = std::fs::read_to_string(scratch.path("storm.svg"))?;
    assert!(["(kube)", "(floor)", "(peer)"].iter().all(|peer| chart.contains(peer)), "{chart}");
    Ok(())
}
