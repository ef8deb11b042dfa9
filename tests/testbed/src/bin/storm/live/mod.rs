//! On a real API server and proxy. Every contestant gets a fresh cluster.

mod arena;
mod floor;
mod one_more;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;
use testbed::{Backend, Collector, Troupe, Usage, until};

pub use floor::run_floor;

use crate::report::Report;
use crate::whole;
use arena::{Arena, Contestant, Cost};

pub struct Options {
    pub troupe: PathBuf,
    pub seed: u64,
    pub small: bool,
    pub traefik: bool,
    /// A command, and its controller name.
    pub peer: Option<(String, String)>,
}

pub fn measure(report: &mut Report, options: &Options) -> Result<()> {
    let (few, many) = if options.small { (40, 80) } else { (1000, 5000) };
    let contest = |name: &str, contestant, routes| -> Result<(Arena, Cost)> {
        eprintln!("• {routes} routes: {name}");
        let arena = Arena::start(&contestant, options)?;
        let cost = arena.measure_creation(routes).with_context(|| name.to_owned())?;
        Ok((arena, cost))
    };

    let floor = contest("the floor", Contestant::Floor, few)?.1;
    let (arena, ours) = contest("troupe", Contestant::Troupe, few)?;
    compare_with_floor(report, few, &ours, &floor, None);
    churn(report, arena, few, options)?;
    unrelated_secrets(report, few * 10, options)?;
    let accepted = format!("Until all accepted, {few} routes");
    if options.traefik && testbed::oracles().is_none() {
        eprintln!("• Leaving out Traefik's controller, which needs the official CRDs in TROUPE_ORACLES");
    } else if options.traefik {
        let theirs = contest("Traefik's controller", Contestant::Traefik, few)?.1;
        report.add(&accepted, ours.seconds, "s").against("Traefik", theirs.seconds).at_most(1.0 / 15.0);
    }
    if let Some((command, controller)) = &options.peer {
        let theirs = contest("the peer", Contestant::Other(command, controller), few)?.1;
        report.add(&accepted, ours.seconds, "s").against("peer", theirs.seconds);
        report.add(format!("CPU, {few} routes"), ours.cpu_seconds, "s").against("peer", theirs.cpu_seconds);
        report.add(format!("Peak memory, {few} routes"), ours.peak_mib, "MiB").against("peer", theirs.peak_mib);
    }
    if options.small {
        return Ok(());
    }

    let floor = contest("the floor", Contestant::Floor, many)?.1;
    let (arena, ours) = contest("troupe", Contestant::Troupe, many)?;
    compare_with_floor(report, many, &ours, &floor, Some([2.5, 1.5]));
    delete(report, &arena, many)?;
    drop(arena);
    let tenth = contest("troupe", Contestant::Troupe, many / 10)?.1;
    report
        .add(format!("CPU, {many} routes"), ours.cpu_seconds, "s")
        .against("a tenth as many", tenth.cpu_seconds)
        .at_most(12.0);

    let collector = Collector::start(None)?;
    let (arena, traced) = contest("troupe, traced", Contestant::Traced(&collector), many)?;
    report
        .add(format!("CPU, {many} routes, traced"), traced.cpu_seconds, "s")
        .against("untraced", ours.cpu_seconds)
        .at_most(1.1);
    let troupe = arena.troupe.as_ref().context("troupe is not running")?;
    report.add("Spans exported", troupe.metric("troupe_spans_total", "exported")?, "");
    report.add("Spans dropped", troupe.metric("troupe_spans_total", "dropped")?, "");
    report.add("Changes left untraced", troupe.metric("troupe_traces_skipped_total", "")?, "");
    Ok(())
}

fn compare_with_floor(report: &mut Report, routes: usize, ours: &Cost, floor: &Cost, limits: Option<[f64; 2]>) {
    report
        .add(format!("Until all accepted, {routes} routes"), ours.seconds, "s")
        .against("floor", floor.seconds)
        .at_most(1.3);
    report.add(format!("CPU, {routes} routes"), ours.cpu_seconds, "s").against("floor", floor.cpu_seconds).limit =
        limits.map(|[cpu, _]| cpu);
    report.add(format!("Peak memory, {routes} routes"), ours.peak_mib, "MiB").against("floor", floor.peak_mib).limit =
        limits.map(|[_, memory]| memory);
    report.add(format!("Route status writes, {routes} routes"), ours.route_writes as f64, "");
    report.add(format!("All writes per route, {routes} routes"), ours.writes as f64 / routes as f64, "").at_most(1.1);
}

fn delete(report: &mut Report, arena: &Arena, routes: usize) -> Result<()> {
    eprintln!("• Deleting them");
    let began = Instant::now();
    arena.delete(routes)?;
    let deleting = began.elapsed().as_secs_f64();
    arena.wait_until_serving(0)?;
    report
        .add(format!("Until all gone, {routes} routes"), began.elapsed().as_secs_f64(), "s")
        .against("the deletes alone", deleting);
    Ok(())
}

/// One more route; then under traffic, endpoint churn, deletion, and a failover in the middle of creating them again.
fn churn(report: &mut Report, mut arena: Arena, routes: usize, options: &Options) -> Result<()> {
    eprintln!("• One more route");
    let [ours, bare, creating] = one_more::measure(&arena, if options.small { 1 } else { 15 })?;
    report
        .add(format!("One more route at {routes}, until it serves"), ours, "ms")
        .against("bare push", bare)
        .at_most(1.3);
    report.add("Of that, the API server creating it", creating, "ms");
    arena.wait_until_serving(routes)?;
    arena.rest()?;

    eprintln!("• Endpoint churn");
    let edge = &arena.edge;
    let (traffic, writes) = (edge.proxy.traffic("/first"), arena.writes()?.len());
    let backends = (0..4).map(|_| Backend::text("app")).collect::<Result<Vec<_>>>()?;
    let mut random = fastrand::Rng::with_seed(options.seed);
    for _ in 0..routes {
        edge.api.apply(&backends[random.usize(..backends.len())].slice(&edge.namespace, "app"))?;
    }
    edge.service_in(&edge.namespace, "app", "last")?;
    edge.proxy.wait_for("/r0", "last")?;
    arena.rest()?;
    report.add("Writes for endpoint churn", (arena.writes()?.len() - writes) as f64, "").at_most(0.0);
    delete(report, &arena, routes)?;
    failures(report, "churn", traffic.finish()?);

    eprintln!("• Failover");
    let (standby, traffic) = (whole::troupe(&options.troupe, &arena.cluster).start()?, edge.proxy.traffic("/first"));
    let mut leader = arena.troupe.replace(standby).context("troupe is not running")?;
    let took = arena::create(&arena.edge, routes, || leader.process.terminate())?;
    leader.process.wait()?;
    arena.wait_until_serving(routes)?;
    report.add(format!("Until all accepted, {routes} routes, with a failover"), took.as_secs_f64(), "s");
    failures(report, "failover", traffic.finish()?);
    Ok(())
}

/// The larger of what a running replica gains, and of what a new one needs more at its peak, while it lists them.
fn unrelated_secrets(report: &mut Report, count: usize, options: &Options) -> Result<()> {
    eprintln!("• {count} Secrets that nothing names");
    let arena = Arena::start(&Contestant::Troupe, options)?;
    let running = arena.troupe.as_ref().context("troupe is not running")?;
    let peaks = |expected: usize| -> Result<[u64; 2]> {
        let fresh = whole::troupe(&options.troupe, &arena.cluster).start()?;
        let peak = |troupe: &Troupe| {
            until("the Secrets", expected as f64, || troupe.metric("troupe_cached_objects", "Secret"))?;
            Ok(Usage::of(troupe.process.id())?.peak_bytes)
        };
        peak(running).and_then(|running| Ok([running, peak(&fresh)?]))
    };

    let before = peaks(0)?;
    let body = json!({"stringData": {"filler": "x".repeat(10_000)}});
    crate::clients::in_parallel(count, |number| {
        arena.edge.api.create(&arena.edge.at("Secret", &format!("s{number}")).manifest(body.clone())).map(drop)
    })?;
    let added = peaks(count)?.iter().zip(before).map(|(after, before)| after.saturating_sub(before)).max().unwrap_or(0);
    report
        .add(format!("Memory for {count} unrelated Secrets of 10 kB"), added as f64 / f64::from(1 << 20), "MiB")
        .at_most(10.0);
    Ok(())
}

fn failures(report: &mut Report, during: &str, (sent, failed): (usize, Vec<String>)) {
    eprintln!("  {} of {sent} requests failed {}", failed.len(), failed.first().map_or("", String::as_str));
    report.add(format!("Failed requests in {during}"), failed.len() as f64, "").at_most(0.0);
}
