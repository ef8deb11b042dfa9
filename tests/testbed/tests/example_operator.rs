//! The runtime's example operator under the fault harness.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use testbed::{FaultEnv, FaultGroup, PooledCluster, Scenario};

#[test]
fn applying_and_pruning_survive_crashes() -> Result<()> {
    run_scenario(FaultGroup::Crashes)
}

#[test]
fn applying_and_pruning_survive_bad_connections() -> Result<()> {
    run_scenario(FaultGroup::BadConnections)
}

#[test]
fn applying_and_pruning_survive_outages() -> Result<()> {
    run_scenario(FaultGroup::Outages)
}

fn run_scenario(group: FaultGroup) -> Result<()> {
    let cluster = PooledCluster::without_crds()?;
    cluster.grant_everything()?;
    let original = |env: &FaultEnv, name, copy, value| {
        let body = json!({"metadata": {"labels": {"example.com/mirror": copy}}, "data": {"value": value}});
        env.api.apply(&env.at("ConfigMap", name).manifest(body))
    };
    Scenario::new(Path::new(env!("CARGO_BIN_EXE_example-operator")), &["ConfigMap"])
        .step(|env| original(env, "a", "a-1", "1").and_then(|_| original(env, "b", "b-1", "1")))
        .step(|env| original(env, "a", "a-2", "2"))
        .step(|env| env.api.delete(&env.at("ConfigMap", "b")).and_then(|()| original(env, "b", "b-1", "3")))
        .only(group)
        .survives_faults(&cluster)
}
