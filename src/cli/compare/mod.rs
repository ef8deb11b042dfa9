//! `troupe compare`: sends the same requests to two proxies, and reports where their answers differ.

mod answer;
mod client;
mod log;
mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use http::Method;

use super::args::Compare;
use super::ingress_nginx::Setup;
use super::output::print;
use crate::gateway::HostRequests;
use crate::util::counted;
use answer::Difference;
use client::{Proxy, Request};

/// How many requests may wait for their answers.
const IN_PROGRESS: usize = 16;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub fn run(arguments: &Compare) -> Result<ExitCode> {
    let Compare { old, new, rate, timeout, .. } = arguments;
    ensure!(old.https.is_some() == new.https.is_some(), "give both addresses a port for HTTPS, or neither");
    let schemes = [false, true].into_iter().filter(|is_https| !is_https || old.https.is_some());
    let requests = requests(arguments, &Vec::from_iter(schemes))?;
    let time = Duration::from_secs((requests.len() / rate.get() as usize) as u64 + 1);
    eprintln!(
        "Sending {} to each proxy, which takes about {}.",
        counted(requests.len(), "request"),
        humantime::format_duration(time)
    );

    let differences = crate::util::tokio::new()?.block_on(async {
        let old = Proxy::connect(old, *rate, *timeout).await.context("cannot reach --old")?;
        let new = Proxy::connect(new, *rate, *timeout).await.context("cannot reach --new")?;
        anyhow::Ok(compare_all(&requests, [&old, &new]).await)
    })?;
    print(report::of(requests.len(), &differences, arguments.output)?.as_bytes())?;
    Ok(if differences.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn requests(arguments: &Compare, schemes: &[bool]) -> Result<BTreeSet<Request>> {
    let derive = || {
        let setup = Setup::read(&arguments.input)?;
        if let Some(class) = &arguments.class {
            ensure!(setup.controllers.iter().any(|it| it.name() == class), "ingress-nginx has no class {class}");
        }
        let mut simulation = setup.settled()?;
        anyhow::Ok(simulation.read(|view| HostRequests::all(view, arguments.class.as_deref(), &arguments.host)))
    };
    let mut requests = match &arguments.access_log {
        Some(path) => log::requests(path, schemes, &arguments.host, derive)?,
        None => derived(&derive()?, schemes),
    };
    let unsafe_ones =
        requests.extract_if(.., |it| !arguments.methods.iter().any(|method| *method == *it.method)).count();
    if unsafe_ones > 0 && arguments.access_log.is_some() {
        eprintln!("Skipping {} whose method is not in --methods.", counted(unsafe_ones, "request"));
    }
    requests.retain(|request| arguments.host.is_empty() || arguments.host.contains(&request.host));
    ensure!(!requests.is_empty(), "there is no request to send");
    Ok(requests)
}

fn derived(hosts: &BTreeMap<String, HostRequests>, schemes: &[bool]) -> BTreeSet<Request> {
    let mut requests = BTreeSet::new();
    for (host, HostRequests { targets, preflights, .. }) in hosts {
        let gets = targets.iter().map(|target| (Method::GET, target, None));
        let preflights = preflights.iter().map(|(target, origin)| (Method::OPTIONS, target, Some(origin)));
        for (method, target, origin) in gets.chain(preflights) {
            requests.extend(schemes.iter().map(|&is_https| Request {
                host: host.clone(),
                target: target.clone(),
                is_https,
                method: method.to_string(),
                origin: origin.cloned(),
            }));
        }
    }
    requests
}

async fn compare_all<'a>(
    requests: &'a BTreeSet<Request>,
    proxies: [&Proxy; 2],
) -> BTreeMap<&'a Request, Vec<Difference>> {
    let each = futures::stream::iter(requests).map(async |request| (request, compare(request, proxies).await));
    let (mut outcomes, mut found, mut shown) =
        (each.buffer_unordered(IN_PROGRESS).enumerate(), BTreeMap::new(), Instant::now());
    while let Some((position, (request, differences))) = outcomes.next().await {
        found.extend((!differences.is_empty()).then_some((request, differences)));
        if shown.elapsed() >= PROGRESS_INTERVAL || position + 1 == requests.len() {
            eprintln!("Compared {} of {}, and {} differ.", position + 1, requests.len(), found.len());
            shown = Instant::now();
        }
    }
    found
}

/// A difference counts only if it is there again in a second round, and the old proxy has agreed with itself.
async fn compare(request: &Request, [old, new]: [&Proxy; 2]) -> Vec<Difference> {
    let (first, answer) = tokio::join!(old.send(request), new.send(request));
    let mut differences = first.differences(&answer);
    // A request that is not safe must not take effect twice in one proxy.
    if !differences.is_empty() && request.is_safe() {
        let (second, answer) = tokio::join!(old.send(request), new.send(request));
        let (varying, lasting) = (first.differences(&second), second.differences(&answer));
        let has = |all: &[Difference], field: &str| all.iter().any(|it| it.field == field);
        differences.retain(|it| !has(&varying, "status") && !has(&varying, &it.field) && has(&lasting, &it.field));
    }
    differences
}
