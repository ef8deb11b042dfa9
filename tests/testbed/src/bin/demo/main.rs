//! `cargo demo`: each of troupe's modules at work on a real API server, with things to try.

mod app_routing;
mod cloud_sql;
mod explain;
mod gateway;
mod guard;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use testbed::{Backend, Cluster, GatewayCrds, Jaeger, Launch, Port, build_troupe, oracles, printed_crds, program};
use tokio::signal::unix::{SignalKind, signal};

const MODULES: &str = "--modules=gateway,guard,cloud-sql,app-routing";

/// Starts a cluster, a proxy, Jaeger and two troupe replicas on loopback, and shows each module at work
#[derive(Parser)]
#[command(name = "cargo demo")]
struct Arguments {
    /// Check that it all works, and exit
    #[arg(long)]
    once: bool,
}

/// What the demo prints about one module.
struct Summary {
    outcome: String,
    /// Commands for the user's shell. The demo has checked what they show.
    to_try: Vec<String>,
}

fn main() -> ExitCode {
    match demo(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn step<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    eprintln!("• {what}");
    work()
}

fn demo(arguments: &Arguments) -> Result<()> {
    let binary = step("Building troupe", build_troupe)?;
    let kubectl = step("Finding etcd, Kubernetes, Jaeger and Envoy", || program("envoy").and(program("kubectl")))?;
    let crds = if oracles().is_some() { "official" } else { "stand-in" };
    let (cluster, _controllers) = step(&format!("Starting Kubernetes, with {crds} Gateway API CRDs"), || {
        let cluster = Cluster::for_troupe(&binary, GatewayCrds::Best)?;
        cluster.grant_roles(&["--set=modules.cloud-sql=true,modules.app-routing=true"])?;
        cluster.install_crds(&printed_crds(&binary, "cloud-sql,app-routing")?)?;
        let controllers = cluster.run_controllers(&["deployment", "replicaset", "garbage-collector"])?;
        Ok((cluster, controllers))
    })?;
    let (jaeger, backend) =
        step("Starting Jaeger and a backend", || Ok((Jaeger::start()?, Backend::text(gateway::GREETING)?)))?;
    let launch = || Launch::new(&binary, &cluster).args(&[MODULES]).traced(&jaeger.collector, "grpc");
    let (web, standby_xds) = (Port::reserve()?, Port::reserve()?);
    let (leader, standby) = step("Starting two troupe replicas", || {
        Ok((launch().with_webhooks().lead()?, launch().args(&[&format!("--xds-addr={standby_xds}")]).start()?))
    })?;
    let _envoy = step("Starting Envoy", || gateway::start_envoy(&binary, &cluster, &web, &backend))?;

    let api = &cluster.api;
    let kubeconfig = cluster.kubeconfig("admin", None)?;
    let summaries = [
        ("gateway", step("Serving a route", || gateway::run(&cluster, &leader, &web, &jaeger))?),
        ("guard", step("Deleting an admission policy", || guard::run(api))?),
        ("cloud-sql", step("Giving a Deployment its databases", || cloud_sql::run(api))?),
        ("app-routing", step("Asking for an nginx", || app_routing::run(api))?),
        (
            "troupe",
            step("Asking troupe", || {
                explain::run(
                    &binary,
                    &kubeconfig,
                    &[
                        MODULES,
                        &format!("--webhook-url=https://{}", leader.webhooks),
                        &format!("--xds-url=https://{}", cluster.xds),
                    ],
                    &web,
                )
            })?,
        ),
    ];

    // The signal handler is installed before the summary tells the user to press Ctrl-C.
    let stop = (!arguments.once).then(interruption).transpose()?;
    let [programs, binaries] = [&kubectl, &binary].map(|program| program.parent().unwrap_or(program).display());
    println!("\nIn another shell:");
    println!("    export KUBECONFIG='{}' PATH='{binaries}:{programs}':\"$PATH\"", kubeconfig.display());
    println!("    export TROUPE_CONFIG='{}'", testbed::SETTINGS);
    for (module, Summary { outcome, to_try }) in summaries {
        println!("\n{module}: {outcome}");
        to_try.iter().for_each(|command| println!("    {command}"));
    }
    println!("\nThere is no node, so pods stay Pending.");
    println!("Metrics: {}/metrics (leader), {}/metrics (standby)", leader.port.url(), standby.port.url());
    if let Some(stop) = stop {
        println!("Press Ctrl-C to stop everything.");
        testbed::runtime().block_on(stop);
    }
    Ok(())
}

fn interruption() -> Result<impl Future<Output = ()>> {
    let _signals_need_a_runtime = testbed::runtime().enter();
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
