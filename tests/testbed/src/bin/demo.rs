//! `cargo demo`: troupe serving a route through a real proxy, with the trace to show for it.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use testbed::{
    Backend, Cluster, GatewayCrds, Jaeger, Launch, Ref, Traefik, build_troupe, condition, documents, oracles, program,
    until,
};
use tokio::signal::unix::{SignalKind, signal};

const EXAMPLE: &str = include_str!("../../../../deploy/examples/hello.yaml");
const GREETING: &str = "Hello from behind troupe";

/// Starts a cluster, a proxy, Jaeger and two troupe replicas on loopback, and serves a route through them
#[derive(Parser)]
#[command(name = "cargo demo")]
struct Arguments {
    /// Check that it all works, and exit
    #[arg(long)]
    once: bool,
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
    let kubectl = step("Finding etcd, Kubernetes, Jaeger and Traefik", || program("kubectl"))?;
    let crds = if oracles().is_some() { "official" } else { "stand-in" };
    let cluster = step(&format!("Starting etcd and kube-apiserver, with {crds} Gateway API CRDs"), || {
        Cluster::for_troupe(&binary, GatewayCrds::Best)
    })?;
    let jaeger = step("Starting Jaeger", Jaeger::start)?;
    let (proxy, backend) =
        step("Starting Traefik and a backend", || Ok((Traefik::start()?, Backend::start(GREETING)?)))?;
    let launch = || Launch::new(&binary, &cluster).traced(&jaeger.collector, "grpc");
    let (leader, standby) =
        step("Starting two troupe replicas", || Ok((launch().with_webhooks().lead()?, launch().start()?)))?;

    step("Applying deploy/examples/hello.yaml", || {
        let example = EXAMPLE.replace("http://127.0.0.1:8080", &proxy.admin.url());
        let mut objects = documents(&example.replace("port: 8000", &format!("port: {}", proxy.web.number)))?;
        let route = objects.pop().context("the example is empty")?;
        objects.extend([Backend::service("default", "hello"), backend.slice("default", "hello")]);
        objects.iter().try_for_each(|object| cluster.api.apply(object).map(drop))?;
        // The route goes last and alone, so that its trace shows one change.
        let gateway = Ref::new("Gateway", "default", "edge");
        until("the Gateway", "True Programmed", || Ok(condition(&cluster.api.get(&gateway)?["status"], "Programmed")))?;
        leader.wait_until_idle()?;
        cluster.api.apply(&route)
    })?;
    let answer = step("Sending a request", || proxy.wait_for("/hello", GREETING).and_then(|()| proxy.get("/hello")))?;
    let trace = step("Finding its trace", || jaeger.trace_of_route("default/hello"))?;

    // Before the summary, so that Ctrl-C is handled from the moment that it is offered.
    let stop = (!arguments.once).then(interruption).transpose()?;
    println!();
    println!("Request     curl {}/hello", proxy.web.url());
    println!("Answer      {answer}");
    println!("Trace       {}", jaeger.link(&trace));
    println!("Metrics     {}/metrics (leader), {}/metrics (standby)", leader.port.url(), standby.port.url());
    println!("Kubeconfig  export KUBECONFIG={}", cluster.kubeconfig("admin", None)?.display());
    println!("Try         {} get dataplanes,gateways,httproutes", kubectl.display());
    if let Some(stop) = stop {
        println!("\nPress Ctrl-C to stop everything.");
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
