//! Counts the requests that fail while routes, backends and certificates change, and while the leader is killed.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, anyhow};
use reqwest::blocking::Client;
use serde_json::json;
use testbed::{Authority, Port, Troupe, eventually};

use super::bench::EnvoyBench;
use crate::report::Report;

const MOST_REQUESTS: usize = 1_000_000;

/// Kills `leader`, and replaces it with its standby.
pub fn measure(report: &mut Report, bench: &EnvoyBench, binary: &Path, leader: &mut Troupe, small: bool) -> Result<()> {
    eprintln!("• Changes under load, and the leader killed");
    let (api, authority, port) = (&bench.cluster.api, Authority::new("storm")?, Port::reserve()?);
    let renew = || api.apply(&authority.issue("web", &["*.example.com"])?.secret(&bench.namespace, "web"));
    renew()?;
    let tls = json!({"certificateRefs": [{"name": "web"}]});
    bench.apply(
        "Gateway",
        "edge",
        bench.gateway(&[json!({"name": "https", "protocol": "HTTPS", "port": port.number, "tls": tls})]),
    )?;
    let standby = bench.launch(binary).start()?;

    // One client keeps its connection, and the other makes a handshake for each request.
    let client = || {
        Client::builder()
            .no_proxy()
            .resolve("r2.example.com", ([127, 0, 0, 1], 0).into())
            .tls_danger_accept_invalid_certs(true)
    };
    let loads = [
        (client().build()?, format!("http://r2.example.com:{}", bench.web.number)),
        (client().pool_max_idle_per_host(0).build()?, format!("https://r2.example.com:{}", port.number)),
    ];
    let send = |(client, url): &(Client, String)| client.get(url).send()?.error_for_status()?.bytes().map(drop);
    loads.iter().try_for_each(|load| eventually("the route", || Ok(send(load)?)))?;

    // Each round sends the route to a Service that no other route uses, so that its cluster is a new one.
    let change = |round: usize| {
        let (service, backend) = (format!("r{}", 3 + round), round % 2);
        api.delete(&bench.at("HTTPRoute", &service))?;
        bench.move_service(&service, backend)?;
        api.patch(&bench.at("HTTPRoute", "r2"), &EnvoyBench::route("r2", &service))?;
        renew()?;
        bench.wait_until_served("r2", backend)?;
        [1 - backend, backend]
            .into_iter()
            .try_for_each(|to| bench.move_service(&service, to).and_then(|()| bench.wait_until_served("r2", to)))
    };
    let (rounds, is_done) = (if small { 4 } else { 100 }, AtomicBool::new(false));
    let outcomes = std::thread::scope(|scope| {
        let each =
            |load| (0..MOST_REQUESTS).take_while(|_| !is_done.load(Relaxed)).map(|_| send(load)).collect::<Vec<_>>();
        let threads = loads.each_ref().map(|load| scope.spawn(move || each(load)));
        let changed = (0..rounds).try_for_each(|round| {
            if round == rounds / 2 {
                leader.process.kill();
            }
            change(round)
        });
        is_done.store(true, Relaxed);
        let outcomes = threads.into_iter().map(|thread| thread.join().map_err(|_| anyhow!("a client panicked")));
        changed.and(outcomes.collect::<Result<Vec<_>>>())
    })?;
    *leader = standby;
    let (sent, failed) = (outcomes.iter().flatten(), outcomes.iter().flatten().filter_map(|it| it.as_ref().err()));
    failed.clone().take(1).for_each(|error| eprintln!("  The first failure: {error:?}"));
    report.add("Requests during changes on Envoy", sent.count() as f64, "");
    report.add("Failed requests during changes on Envoy", failed.count() as f64, "").at_most(0.0);
    Ok(())
}
