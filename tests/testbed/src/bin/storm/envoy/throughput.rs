//! Requests a second through troupe's configuration, beside the least that Envoy needs for the same route.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use testbed::{Port, eventually, http, output};

use super::bench::EnvoyBench;
use super::fixed;
use crate::report::{Report, median};

/// One round can differ from the next by a tenth, which is as much as the targets allow.
pub const ROUNDS: usize = 25;

pub fn measure(report: &mut Report, bench: &EnvoyBench, small: bool) -> Result<()> {
    if small || !has_wrk() {
        eprintln!("• Leaving out requests a second, which needs wrk and a full run");
        return Ok(());
    }
    eprintln!("• Requests a second");
    let port = Port::reserve()?;
    let _by_hand = fixed::proxy(port.to_string().parse()?, bench.backends[0])?;
    eventually("the other Envoy", || Ok(http().get(port.url()).send()?.error_for_status()?))?;
    // The two take turns, so that a change in the machine's speed hits both.
    let rounds = (0..ROUNDS).map(|_| Ok((wrk(&bench.web)?, wrk(&port)?)));
    let (ours, by_hand) = rounds.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let [ours, by_hand] = [ours, by_hand].map(|rates| 1e6 / median(rates));
    report.add("Time for each request, under wrk", ours, "µs").against("static Envoy", by_hand).at_most(1.0 / 0.9);
    Ok(())
}

pub fn has_wrk() -> bool {
    Command::new("wrk").arg("--version").output().is_ok()
}

pub fn wrk(port: &Port) -> Result<f64> {
    let printed = output(Command::new("wrk").args(["-t1", "-c32", "-d1s", "-H", "Host: r0.example.com", &port.url()]))?;
    ensure!(!printed.contains("Non-2xx") && !printed.contains("Socket errors"), "requests failed: {printed}");
    let rate = printed.lines().find_map(|line| line.strip_prefix("Requests/sec:"));
    Ok(rate.context("wrk printed no rate")?.trim().parse()?)
}
