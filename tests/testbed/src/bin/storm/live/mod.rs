//! Storms on a real API server and proxy. Each controller under test gets a new cluster.

mod bench;
mod floor;
mod one_more;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;
use testbed::{Backend, Collector, Troupe, Usage, until};

pub use floor::run_floor;

use crate::all_modules;
use crate::report::Report;
use bench::{ControllerUnderTest, Cost, GatewayBench};

pub struct Options {
    pub troupe: PathBuf,
    pub baseline: Option<PathBuf>,
    pub seed: u64,
    pub small: bool,
    pub traefik: bool,
    /// Another controller's shell command, and its controller name.
    pub peer: Option<(String, String)>,
}

pub fn measure(report: &mut Report, options: &Options) -> Result<()> {
    let (few, many) = if options.small { (40, 80) } else { (1000, 5000) };
    let run_bench = |name: &str, under_test, routes| -> Result<(GatewayBench, Cost)> {
        eprintln!("• {routes} routes: {name}");
        let bench = GatewayBench::start(&under_test, options)?;
        let cost = bench.measure_creation(routes).with_context(|| name.to_owned())?;
        Ok((bench, cost))
    };

    let floor = run_bench("the floor", ControllerUnderTest::Floor, few)?.1;
    let (bench, troupe_cost) = run_bench("troupe", ControllerUnderTest::Troupe, few)?;
    compare(report, few, &troupe_cost, ("floor", &floor), [Some(1.3), None, None]);
    count_writes(report, few, &troupe_cost);
    churn(report, bench, few, options)?;
    unrelated_secrets(report, few * 10, options)?;
    let accepted = format!("Until all accepted, {few} routes");
    if options.traefik && testbed::oracles().is_none() {
        eprintln!("• Leaving out Traefik's controller, which needs the official CRDs in TROUPE_ORACLES");
    } else if options.traefik {
        let peer_cost = run_bench("Traefik's controller", ControllerUnderTest::Traefik, few)?.1;
        report.add(&accepted, troupe_cost.seconds, "s").against("Traefik", peer_cost.seconds).at_most(1.0 / 15.0);
    }
    if let Some((command, controller)) = &options.peer {
        let peer_cost = run_bench("the peer", ControllerUnderTest::Other(command, controller), few)?.1;
        compare(report, few, &troupe_cost, ("peer", &peer_cost), [None; 3]);
    }
    if options.small {
        return Ok(());
    }

    let floor = run_bench("the floor", ControllerUnderTest::Floor, many)?.1;
    let (bench, troupe_cost) = run_bench("troupe", ControllerUnderTest::Troupe, many)?;
    compare(report, many, &troupe_cost, ("floor", &floor), [1.3, 2.5, 1.5].map(Some));
    count_writes(report, many, &troupe_cost);
    delete(report, &bench, many)?;
    drop(bench);
    if let Some(baseline) = &options.baseline {
        beside_baseline(report, baseline, many, options)?;
    }
    let tenth = run_bench("troupe", ControllerUnderTest::Troupe, many / 10)?.1;
    report
        .add(format!("CPU, {many} routes"), troupe_cost.cpu_seconds, "s")
        .against("a tenth as many", tenth.cpu_seconds)
        .at_most(12.0);

    let collector = Collector::start(None)?;
    let (bench, traced) = run_bench("troupe, traced", ControllerUnderTest::Traced(&collector), many)?;
    report
        .add(format!("CPU, {many} routes, traced"), traced.cpu_seconds, "s")
        .against("untraced", troupe_cost.cpu_seconds)
        .at_most(1.1);
    let troupe = bench.troupe.as_ref().context("troupe is not running")?;
    report.add("Spans exported", troupe.metric("troupe_spans_total", "exported")?, "");
    report.add("Spans dropped", troupe.metric("troupe_spans_total", "dropped")?, "");
    report.add("Changes left untraced", troupe.metric("troupe_traces_skipped_total", "")?, "");
    Ok(())
}

/// The two builds take turns, since one round can differ from the next by more than they differ from each other.
fn beside_baseline(report: &mut Report, baseline: &Path, routes: usize, options: &Options) -> Result<()> {
    let mut costs = [Vec::new(), Vec::new()];
    for round in 1..=3 {
        eprintln!("• {routes} routes: troupe and the baseline, round {round}");
        for (build, costs) in
            [ControllerUnderTest::Troupe, ControllerUnderTest::Baseline(baseline)].iter().zip(&mut costs)
        {
            costs.push(GatewayBench::start(build, options)?.measure_creation(routes)?);
        }
    }
    let [ours, baseline] = costs.map(|costs| Cost::median(&costs));
    compare(report, routes, &ours, ("baseline", &baseline), [None; 3]);
    Ok(())
}

/// `limits` are those of the time, the CPU and the memory.
fn compare(report: &mut Report, routes: usize, ours: &Cost, (name, other): (&str, &Cost), limits: [Option<f64>; 3]) {
    let figures = [
        ("Until all accepted", "s", ours.seconds, other.seconds),
        ("CPU", "s", ours.cpu_seconds, other.cpu_seconds),
        ("Peak memory", "MiB", ours.peak_mib, other.peak_mib),
    ];
    for ((what, unit, ours, other), limit) in figures.into_iter().zip(limits) {
        report.add(format!("{what}, {routes} routes"), ours, unit).against(name, other).limit = limit;
    }
}

fn count_writes(report: &mut Report, routes: usize, troupe_cost: &Cost) {
    report.add(format!("Route status writes, {routes} routes"), troupe_cost.route_writes as f64, "");
    report
        .add(format!("All writes per route, {routes} routes"), troupe_cost.writes as f64 / routes as f64, "")
        .at_most(1.1);
}

fn delete(report: &mut Report, bench: &GatewayBench, routes: usize) -> Result<()> {
    eprintln!("• Deleting them");
    let began = Instant::now();
    bench.delete(routes)?;
    let deleting = began.elapsed().as_secs_f64();
    bench.wait_until_serving(0)?;
    report
        .add(format!("Until all gone, {routes} routes"), began.elapsed().as_secs_f64(), "s")
        .against("the deletes alone", deleting);
    Ok(())
}

/// Measures adding one route. Then, under traffic, measures endpoint churn, deleting the routes, and a failover while
/// they are recreated.
fn churn(report: &mut Report, mut bench: GatewayBench, routes: usize, options: &Options) -> Result<()> {
    eprintln!("• One more route");
    let [troupe_cost, bare, creating] = one_more::measure(&bench, if options.small { 1 } else { 15 })?;
    report
        .add(format!("One more route at {routes}, until it serves"), troupe_cost, "ms")
        .against("bare push", bare)
        .at_most(1.3);
    report.add("Of that, the API server creating it", creating, "ms");
    bench.wait_until_serving(routes)?;
    bench.wait_until_idle()?;

    eprintln!("• Endpoint churn");
    let env = &bench.env;
    let (traffic, writes) = (env.proxy.traffic("/first"), bench.writes()?.len());
    let backends = (0..4).map(|_| Backend::text("app")).collect::<Result<Vec<_>>>()?;
    let mut random = fastrand::Rng::with_seed(options.seed);
    for _ in 0..routes {
        env.api.apply(&backends[random.usize(..backends.len())].slice(&env.namespace, "app"))?;
    }
    env.service_in(&env.namespace, "app", "last")?;
    env.proxy.wait_for("/r0", "last")?;
    bench.wait_until_idle()?;
    report.add("Writes for endpoint churn", (bench.writes()?.len() - writes) as f64, "").at_most(0.0);
    delete(report, &bench, routes)?;
    failures(report, "churn", traffic.finish()?);

    eprintln!("• Failover");
    let (standby, traffic) =
        (all_modules::troupe(&options.troupe, &bench.cluster).start()?, env.proxy.traffic("/first"));
    let mut leader = bench.troupe.replace(standby).context("troupe is not running")?;
    let took = bench::create(&bench.env, routes, || leader.process.terminate())?;
    leader.process.wait()?;
    bench.wait_until_serving(routes)?;
    report.add(format!("Until all accepted, {routes} routes, with a failover"), took.as_secs_f64(), "s");
    failures(report, "failover", traffic.finish()?);
    Ok(())
}

/// Measures the memory that unrelated Secrets cost: the larger of the peak's growth in a running replica and in a new
/// one.
fn unrelated_secrets(report: &mut Report, count: usize, options: &Options) -> Result<()> {
    eprintln!("• {count} Secrets that nothing names");
    let bench = GatewayBench::start(&ControllerUnderTest::Troupe, options)?;
    let running = bench.troupe.as_ref().context("troupe is not running")?;
    let peaks = |expected: usize| -> Result<[u64; 2]> {
        let fresh = all_modules::troupe(&options.troupe, &bench.cluster).start()?;
        let peak = |troupe: &Troupe| {
            until("the Secrets", expected as f64, || troupe.metric("troupe_cached_objects", "Secret"))?;
            Ok(Usage::of(troupe.process.id())?.peak_bytes)
        };
        peak(running).and_then(|running| Ok([running, peak(&fresh)?]))
    };

    let before = peaks(0)?;
    let body = json!({"stringData": {"filler": "x".repeat(10_000)}});
    crate::clients::in_parallel(count, |number| {
        bench.env.api.create(&bench.env.at("Secret", &format!("s{number}")).manifest(body.clone())).map(drop)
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
