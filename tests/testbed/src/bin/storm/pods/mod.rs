//! Pods through the `cloud-sql` webhook. No controller or kubelet runs, so only admission and storage are timed.

mod bench;
mod service;

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Result, anyhow};
use testbed::{Launch, Troupe, Usage, eventually, until};

use crate::clients::in_parallel;
use crate::report::Report;
use bench::{PodBench, has_proxy};
use service::Service;

/// The sides alternate in rounds, so that changes in the machine's load affect all alike.
const ROUNDS: usize = 10;

pub fn measure(report: &mut Report, binary: &Path, small: bool) -> Result<()> {
    let (workloads, pods) = if small { (20, 100) } else { (1000, 10_000) };
    eprintln!("• {workloads} AuthProxyWorkloads, {pods} pods");
    let with_troupe = PodBench::start(binary, workloads)?;
    let launch = || crate::all_modules::troupe(binary, &with_troupe.cluster);
    let mut troupe = launch().with_webhooks().lead()?;
    until("injection", true, || Ok(has_proxy(&with_troupe.cluster.api.admitted(&with_troupe.pod(0))?)))?;
    troupe.wait_until_idle()?;
    let peaks = |running: &Troupe| -> Result<[u64; 2]> {
        let peak =
            |troupe: &Troupe| troupe.wait_until_idle().and_then(|()| Ok(Usage::of(troupe.process.id())?.peak_bytes));
        Ok([peak(running)?, peak(&launch().start()?)?])
    };
    let (before, injected) = (peaks(&troupe)?, with_troupe.cluster.api.admitted(&with_troupe.pod(0))?["spec"].take());

    let [allow_all, large_pods] =
        [PodBench::allowing_everything(binary, workloads)?, PodBench::allowing_everything(binary, workloads)?];
    let (mut seconds, missed, cpu) = ([0.0; 3], AtomicUsize::new(0), Usage::of(troupe.process.id())?.cpu);
    for round in 0..ROUNDS {
        for (position, bench) in [&with_troupe, &allow_all, &large_pods].into_iter().enumerate() {
            let began = Instant::now();
            in_parallel(pods / ROUNDS, |number| {
                let mut pod = bench.pod(round * pods / ROUNDS + number);
                if position == 2 {
                    pod["spec"] = injected.clone();
                }
                let stored = bench.cluster.api.create(&pod)?;
                missed.fetch_add(usize::from(position == 0 && !has_proxy(&stored)), Relaxed);
                Ok(())
            })?;
            seconds[position] += began.elapsed().as_secs_f64();
        }
    }
    drop([allow_all, large_pods]);
    let name = format!("Creating {pods} pods, {workloads} AuthProxyWorkloads");
    report.add(&name, seconds[0], "s").against("allow all", seconds[1]).at_most(1.15);
    report.add(&name, seconds[0], "s").against("allow all, pods as large", seconds[2]);
    report.add("Of that, troupe's CPU", (Usage::of(troupe.process.id())?.cpu - cpu).as_secs_f64(), "s");
    report.add("Pods missed", missed.into_inner() as f64, "").at_most(0.0);
    let added =
        peaks(&troupe)?.iter().zip(before).map(|(after, before)| after.saturating_sub(before)).max().unwrap_or(0);
    report.add(format!("Memory for {pods} pods"), added as f64 / f64::from(1 << 20), "MiB").at_most(20.0);
    troupe.stop()?;

    eprintln!("• A rolling restart");
    let [created, missed] = roll(&with_troupe, pods, launch)?;
    report.add("Pods created during a rolling restart", created as f64, "");
    report.add("Pods missed during a rolling restart", missed as f64, "").at_most(0.0);
    Ok(())
}

/// Replaces two replicas as a Deployment would, while up to `limit` more pods are created. Returns how many pods were
/// created, and how many of those lack their proxy.
fn roll<'a>(bench: &PodBench, limit: usize, launch: impl Fn() -> Launch<'a>) -> Result<[usize; 2]> {
    let service = Service::start()?;
    let join = || {
        let replica = launch().args(&["--webhook-drain=2s", &format!("--webhook-url={}", service.url())]).start()?;
        service.add(&replica.webhooks);
        anyhow::Ok(replica)
    };
    let old = [join()?, join()?];
    eventually("injection through the Service", || {
        anyhow::ensure!(has_proxy(&bench.cluster.api.admitted(&bench.pod(limit))?), "the pod was missed");
        Ok(())
    })?;
    let (is_over, counts) = (AtomicBool::new(false), [0, 0].map(AtomicUsize::new));
    std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            in_parallel(limit, |number| {
                if !is_over.load(Relaxed) {
                    let is_missed = !has_proxy(&bench.cluster.api.create(&bench.pod(limit + number))?);
                    counts
                        .iter()
                        .zip([1, usize::from(is_missed)])
                        .for_each(|(count, more)| _ = count.fetch_add(more, Relaxed));
                }
                Ok(())
            })
        });
        let replace = |mut leaving: Troupe| {
            let successor = join()?;
            leaving.process.terminate()?;
            // A real Service drops an endpoint only after the pod has begun to terminate, so this one waits too.
            until("it to be unready", false, || Ok(leaving.probe("/readyz")?.starts_with("200")))?;
            service.remove(&leaving.webhooks);
            leaving.process.wait().map(|_| successor)
        };
        let successors: Result<Vec<_>> = old.into_iter().map(replace).collect();
        is_over.store(true, Relaxed);
        load.join().map_err(|_| anyhow!("the load panicked"))?.and(successors.map(drop))
    })?;
    Ok(counts.map(AtomicUsize::into_inner))
}
