//! troupe against a real API server, Envoy, Traefik and Jaeger.

mod api_server;
mod apisix;
mod app_routing;
mod bad_input;
mod certificates;
mod chart;
mod classes;
mod cloud_sql;
mod command_line;
mod dashboards;
mod data_planes;
mod diff;
mod envoy;
mod explain;
mod faults;
mod fence;
mod guard;
mod handover;
mod ingress_nginx;
mod leadership;
mod managed;
mod manual;
mod migrating;
mod operator_config;
mod outages;
mod pausing;
mod plan;
mod render;
mod route_policy;
mod routing;
mod runtime;
mod schemas;
mod statuses;
mod telemetry;
mod traffic;
mod upgrade;
mod webhooks;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use testbed::{Cluster, GatewayCrds, GatewayEnv, Launch, PooledCluster, Ref, Troupe, condition, until};

fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_troupe"))
}

fn launch(cluster: &Cluster) -> Launch<'_> {
    Launch::new(binary(), cluster)
}

/// The exit code and output of a troupe command.
#[derive(Debug)]
struct CommandOutput {
    code: Option<i32>,
    out: String,
    err: String,
}

fn command(kubeconfig: &Path, arguments: &[&str]) -> Result<CommandOutput> {
    let mut troupe = Command::new(binary());
    troupe.env_clear().env("KUBECONFIG", kubeconfig).env("TROUPE_CONFIG", testbed::SETTINGS);
    let output = troupe.args(arguments).output()?;
    Ok(CommandOutput {
        code: output.status.code(),
        out: String::from_utf8(output.stdout)?,
        err: String::from_utf8(output.stderr)?,
    })
}

/// Borrows a cluster that no other test uses meanwhile, for a test that runs its own troupe or counts writes.
fn exclusive_cluster() -> Result<PooledCluster> {
    PooledCluster::for_troupe(binary(), GatewayCrds::Best)
}

/// One cluster and one troupe, for all the tests that need only a namespace.
fn shared_cluster() -> Result<&'static Cluster> {
    static SHARED: LazyLock<Result<(PooledCluster, Troupe)>> = LazyLock::new(|| {
        let cluster = exclusive_cluster()?;
        let troupe = launch(&cluster).long_lease().lead()?;
        Ok((cluster, troupe))
    });
    SHARED.as_ref().map(|(cluster, _)| &**cluster).map_err(|error| anyhow!("{error:#}"))
}

/// A namespace on the shared cluster, with a Traefik, a Gateway and these Services.
fn gateway_env(services: &[&str]) -> Result<GatewayEnv> {
    let env = GatewayEnv::start(shared_cluster()?)?;
    services.iter().try_for_each(|name| env.service(name))?;
    Ok(env)
}

/// The OperatorConfig that a troupe in `namespace` reads.
fn singleton(namespace: &str) -> Ref {
    Ref::new("OperatorConfig", namespace, "troupe")
}

fn configure(cluster: &Cluster, spec: Value) -> Result<()> {
    cluster.api.apply(&singleton("default").manifest(json!({"spec": spec}))).map(drop)
}

/// Waits until the OperatorConfig has a condition, given as `True Reason`, for its current generation.
fn wait_for_config(cluster: &Cluster, namespace: &str, kind: &str, expected: &str) -> Result<()> {
    until(&format!("{kind} on the OperatorConfig"), expected, || {
        let mut config = cluster.api.get(&singleton(namespace))?;
        let generation = config["metadata"]["generation"].clone();
        if let Some(conditions) = config["status"]["conditions"].as_array_mut() {
            conditions.retain(|condition| condition["observedGeneration"] == generation);
        }
        let found = condition(&config["status"], kind);
        anyhow::ensure!(found == expected, "its status is {}", config["status"]);
        Ok(found)
    })
}

fn crd(name: &str) -> Ref {
    Ref::new("CustomResourceDefinition", "", name)
}

/// The path of every write by an operator, except those to Leases.
fn writes(cluster: &Cluster) -> Result<Vec<String>> {
    Ok(cluster.audit()?.into_iter().filter(|write| !write.is_lease()).map(|write| write.path).collect())
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn merged(mut base: Value, more: Value) -> Value {
    json_patch::merge(&mut base, &more);
    base
}

/// An RBAC rule. Resources and verbs are separated by spaces.
fn rule(group: &str, resources: &str, verbs: &str) -> Value {
    let [resources, verbs] = [resources, verbs].map(|words| words.split(' ').collect::<Vec<_>>());
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}
