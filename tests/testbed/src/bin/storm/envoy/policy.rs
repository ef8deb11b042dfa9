//! What a RoutePolicy costs: when it is applied to a whole Gateway under load, and to the routes that have none.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use testbed::{Troupe, condition, http};

use super::bench::EnvoyBench;
use super::throughput::{ROUNDS, has_wrk, wrk};
use crate::report::{Report, median};
use crate::waiting::wait;

const MOST_REQUESTS: usize = 1_000_000;

pub fn measure(report: &mut Report, bench: &EnvoyBench, troupe: &Troupe, small: bool) -> Result<()> {
    eprintln!("• A policy on the Gateway, under load");
    bench.apply("Secret", "keys", json!({"stringData": {"storm": "key"}}))?;
    let (routes, is_done) = (bench.routes, AtomicBool::new(false));
    let send = |number: usize| {
        let request = http().get(bench.web.url()).header("host", format!("r{}.example.com", number * 7 % routes));
        request.header("x-api-key", "key").send()?.error_for_status()?.bytes().map(drop)
    };
    let (cost, outcomes) = std::thread::scope(|scope| {
        let load = scope.spawn(|| Vec::from_iter((0..MOST_REQUESTS).take_while(|_| !is_done.load(Relaxed)).map(send)));
        let cost = bench.cost(&troupe.process, || enforce(bench, "Gateway", "edge"));
        let lifted = lift(bench, "r0");
        is_done.store(true, Relaxed);
        (lifted.and(cost), load.join())
    });
    let (cost, outcomes) = (cost?, outcomes.map_err(|_| anyhow!("the client panicked"))?);
    let failed = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    failed.clone().take(1).for_each(|error| eprintln!("  The first failure: {error:?}"));
    report.add(format!("Until a Gateway's policy is Accepted, {routes} routes"), cost.millis, "ms");
    report.add(format!("CPU for a Gateway's policy, {routes} routes"), cost.cpu_millis, "ms");
    report.add("Requests while a policy is applied and lifted", outcomes.len() as f64, "");
    report.add("Failed requests while a policy is applied and lifted", failed.count() as f64, "").at_most(0.0);
    if small || !has_wrk() {
        return Ok(());
    }

    eprintln!("• Requests a second, beside a route with a policy");
    let idle_after =
        |change: &dyn Fn() -> Result<()>| bench.cost(&troupe.process, change).and_then(|_| wrk(&bench.web));
    let rounds = (0..ROUNDS)
        .map(|_| Ok((idle_after(&|| enforce(bench, "HTTPRoute", "r1"))?, idle_after(&|| lift(bench, "r1"))?)));
    let (beside, alone) = rounds.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let [beside, alone] = [beside, alone].map(|rates| 1e6 / median(rates));
    report.add("Time for each request beside a policy", beside, "µs").against("no policy", alone).at_most(1.0 / 0.95);
    Ok(())
}

/// Applies the policy, and waits until it is `Accepted`.
fn enforce(bench: &EnvoyBench, kind: &str, name: &str) -> Result<()> {
    let spec = json!({
        "targetRefs": [{"group": "gateway.networking.k8s.io", "kind": kind, "name": name}],
        "clients": {"deny": ["192.0.2.0/24"]},
        "apiKey": {"secretRefs": [{"name": "keys"}]},
        "rateLimit": {"requests": 1_000_000, "per": "1s"},
        "maxRequestBody": "1Mi",
    });
    bench.apply("RoutePolicy", "storm", json!({"spec": spec}))?;
    wait("the policy to be accepted", || {
        let policy: Value = bench.cluster.api.get(&bench.at("RoutePolicy", "storm"))?;
        Ok(condition(&policy["status"]["ancestors"][0], "Accepted") == "True Accepted")
    })
}

/// Deletes the policy, and waits until `route` is served without a key.
fn lift(bench: &EnvoyBench, route: &str) -> Result<()> {
    bench.cluster.api.delete(&bench.at("RoutePolicy", "storm"))?;
    wait("the policy to be lifted", || {
        Ok(http().get(bench.web.url()).header("host", format!("{route}.example.com")).send()?.status().is_success())
    })
}
