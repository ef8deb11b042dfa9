//! troupe with Envoy, at several sizes and beside Envoy Gateway. Each route has a hostname, a Service and an
//! EndpointSlice of its own.

mod bench;
mod disruption;
mod envoy_gateway;
mod fixed;
mod policy;
mod throughput;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use testbed::{Envoy, Troupe, Usage, XdsClient, until};

pub use envoy_gateway::enter_namespaces;

use crate::report::Report;
use crate::waiting::wait;
use bench::{Costs, EnvoyBench, mebibytes};
use envoy_gateway::EnvoyGateway;

/// The size at which a policy is measured, and troupe is compared with Envoy Gateway.
const PEER_ROUTES: usize = 5_000;
const CLIENTS: usize = 100;

pub struct Options {
    pub troupe: PathBuf,
    /// Each size is compared with the one before it.
    pub routes: Vec<usize>,
    pub small: bool,
    /// Envoy Gateway's program, and the folder with its CRDs.
    pub peer: Option<(PathBuf, PathBuf)>,
}

/// What one size is compared with the next by.
struct Scale {
    routes: usize,
    costs: Costs,
    restart_seconds: f64,
}

pub fn measure(report: &mut Report, options: &Options) -> Result<()> {
    let (sizes, mut smaller) = (if options.small { &[20][..] } else { &options.routes }, None);
    for &routes in sizes {
        eprintln!("• {routes} routes on Envoy");
        let bench = EnvoyBench::start(&options.troupe, routes, if options.small { 1 } else { 11 })?;
        let (mut troupe, envoy) = start_troupe(&bench, &options.troupe)?;
        let costs = bench.measure(&troupe.process)?;
        report.add(
            format!("Envoy's memory, {routes} routes"),
            mebibytes(Usage::of(envoy.process.id())?.peak_bytes),
            "MiB",
        );
        if routes == PEER_ROUTES || options.small {
            policy::measure(report, &bench, &troupe, options.small)?;
        }
        if smaller.is_none() {
            many_proxies(report, &bench, &troupe, &envoy)?;
            throughput::measure(report, &bench, options.small)?;
            disruption::measure(report, &bench, &options.troupe, &mut troupe, options.small)?;
        }
        drop(troupe);
        let scale = Scale { routes, costs, restart_seconds: restart(&bench, &options.troupe, envoy)? };
        compare_sizes(report, &scale, smaller.as_ref());
        if let Some((program, crds)) = options.peer.as_ref().filter(|_| routes == PEER_ROUTES) {
            eprintln!("• The same routes, with Envoy Gateway");
            let peer = EnvoyGateway::start(&bench, program, crds)?;
            compare_with_peer(report, &scale.costs, &bench.measure(&peer.process).context("with Envoy Gateway")?);
        }
        smaller = Some(scale);
    }
    Ok(())
}

fn start_troupe(bench: &EnvoyBench, binary: &Path) -> Result<(Troupe, Envoy)> {
    let troupe = bench.launch(binary).spawn()?;
    Ok((troupe, Envoy::start(binary, &bench.cluster, [&bench.namespace, "edge"], &[])?))
}

/// The seconds until a new troupe has made a new Envoy ready, when every status has been written already.
fn restart(bench: &EnvoyBench, binary: &Path, mut envoy: Envoy) -> Result<f64> {
    envoy.restart()?;
    let (began, _troupe) = (Instant::now(), bench.launch(binary).spawn()?);
    wait("Envoy to be ready", || Ok(envoy.is_ready()))?;
    Ok(began.elapsed().as_secs_f64())
}

fn compare_sizes(report: &mut Report, scale: &Scale, smaller: Option<&Scale>) {
    let routes = scale.routes;
    let mut add = |what: &str, unit, limit: fn(f64) -> Option<f64>, value: fn(&Scale) -> f64| {
        let figure = report.add(format!("{what}, {routes} routes on Envoy"), value(scale), unit);
        if let Some(smaller) = smaller {
            figure.against(&format!("{} routes", smaller.routes), value(smaller));
            figure.limit = limit(routes as f64 / smaller.routes as f64);
        }
    };
    let linear = |growth| Some(growth * 1.2);
    add("CPU for an endpoint change", "ms", |_| Some(1.5), |it| it.costs.endpoint_change.cpu_millis);
    add("Until an endpoint change is served", "ms", |_| None, |it| it.costs.endpoint_change.millis);
    add("CPU for a new route", "ms", |_| None, |it| it.costs.new_route.cpu_millis);
    add("Until a new route is served", "ms", |_| None, |it| it.costs.new_route.millis);
    add("CPU to start and write status", "s", linear, |it| it.costs.start_cpu_seconds);
    add("Until served after a restart", "s", linear, |it| it.restart_seconds);
    add("Peak memory", "MiB", linear, |it| it.costs.peak_mib);
    if routes == 50_000 {
        report.add("Peak memory at 50000 routes", scale.costs.peak_mib, "MiB").at_most(400.0);
    }
}

fn compare_with_peer(report: &mut Report, ours: &Costs, peer: &Costs) {
    let mut add = |what: &str, unit, divisor: f64, value: fn(&Costs) -> f64| {
        let figure = report.add(format!("{what}, {PEER_ROUTES} routes"), value(ours), unit);
        figure.against("Envoy Gateway", value(peer)).at_most(1.0 / divisor);
    };
    add("Until an endpoint change is served", "ms", 50.0, |it| it.endpoint_change.millis);
    add("Until a new route is served", "ms", 10.0, |it| it.new_route.millis);
    add("CPU for an endpoint change", "ms", 100.0, |it| it.endpoint_change.cpu_millis);
    add("CPU for a new route", "ms", 100.0, |it| it.new_route.cpu_millis);
    add("Peak memory", "MiB", 6.0, |it| it.peak_mib);
    add("CPU to start and write status", "s", 4.0, |it| it.start_cpu_seconds);
}

fn many_proxies(report: &mut Report, bench: &EnvoyBench, troupe: &Troupe, envoy: &Envoy) -> Result<()> {
    eprintln!("• {CLIENTS} simulated proxies");
    let clients = (0..CLIENTS).map(|_| XdsClient::connect(&envoy.bootstrap)).collect::<Result<Vec<_>>>()?;
    let (clusters, translated) =
        (envoy.holds("dynamic_active_clusters")?.len(), || troupe.metric("troupe_xds_translations_total", ""));
    let have =
        |count: usize| until("every proxy", true, || Ok(clients.iter().all(|it| it.endpoints_received() == count)));
    have(clusters)?;
    let before = translated()?;
    let cost = bench.cost(&troupe.process, || bench.move_service("r1", 1).and_then(|()| have(clusters + 1)))?;
    report.add(format!("Translations for one change, {CLIENTS} proxies"), translated()? - before, "").at_most(1.0);
    report.add(format!("CPU for an endpoint change, {CLIENTS} proxies"), cost.cpu_millis, "ms");
    Ok(())
}
