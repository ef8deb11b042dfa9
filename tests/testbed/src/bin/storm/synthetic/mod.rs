//! In process: the same made-up events and the same reconcile function, through troupe's actors and through kube's
//! `Controller`. Each runs on one thread, whose CPU time is measured; events come from another.

mod kube_side;
mod load;
mod troupe_side;

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::report::Report;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Side {
    Troupe,
    Kube,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Shape {
    /// Edits to keys that are picked at random from the first `spread` keys.
    Edits { spread: usize, per_second: u64, millis: u64 },
    /// Every object has changed, and is listed again.
    Relist,
    /// Changes, a second apart, to one object that every key reads.
    FanOut { changes: u64 },
    /// Edits as fast as the side consumes them. Memory is also sampled after the first tenth.
    Unthrottled { events: u64 },
    /// Only the first list, with this many more reads by each key.
    Reads(usize),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Trial {
    side: Side,
    shape: Shape,
    keys: usize,
    work_micros: u64,
    seed: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Measured {
    cpu_micros_per_event: f64,
    /// The p99 wait of edits to quiet keys, on the storm's stream and on the other stream.
    p99_millis: [f64; 2],
    peak_mib: f64,
    early_mib: f64,
    final_mib: f64,
}

pub fn run_trial(json: &str) -> Result<()> {
    let trial: Trial = serde_json::from_str(json)?;
    let (observed, streams, generator) = load::start(trial);
    match trial.side {
        Side::Troupe => troupe_side::run(observed, streams)?,
        Side::Kube => kube_side::run(observed, streams)?,
    }
    println!("{}", serde_json::to_string(&generator.join().ok().context("the generator panicked")??)?);
    Ok(())
}

fn spawn(trial: Trial) -> Result<Measured> {
    let output = Command::new(std::env::current_exe()?)
        .arg("trial")
        .arg(serde_json::to_string(&trial)?)
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "this trial failed: {}", serde_json::to_string(&trial)?);
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn measure(report: &mut Report, seed: u64, small: bool) -> Result<()> {
    let scale = if small { 50 } else { 1 };
    let (keys, many) = (10_000 / scale, 100_000 / scale);
    let edits = |spread, per_second: u64| Shape::Edits {
        spread,
        per_second: per_second / scale as u64,
        millis: if small { 100 } else { 3000 },
    };
    let fan_out = Shape::FanOut { changes: if small { 1 } else { 3 } };
    // The last two columns are the targets for troupe's CPU and waits, as ratios to kube's.
    let storms = [
        ("Churn", edits(keys, 50_000), keys, 0, 0.5, 1.0),
        ("Churn", edits(keys, 10_000), keys, 50, 1.0, 1.0),
        ("Overload", edits(keys, 50_000), keys, 50, 0.5, 0.1),
        ("Hot key", edits(1, 50_000), keys, 0, 1.0, 1.0),
        ("Hot key", edits(1, 50_000), keys, 50, 1.0, 1.0),
        ("Relist", Shape::Relist, many, 0, 1.0 / 3.0, 0.1),
        ("Relist", Shape::Relist, many, 50, 1.0, 0.1),
        ("Fan-out", fan_out, keys, 0, 1.0, 1.0),
        ("Fan-out", fan_out, keys, 50, 1.0, 1.0),
        ("Flood", edits(keys, 400_000), keys, 0, 0.5, 0.1),
        ("Flood", edits(keys, 400_000), keys, 50, 0.5, 0.1),
    ];
    for (storm, shape, keys, work_micros, cpu_limit, wait_limit) in storms {
        let name =
            format!("{storm}, {}", if work_micros == 0 { "trivial".into() } else { format!("{work_micros} µs") });
        eprintln!("• {name}");
        let run = |side| spawn(Trial { side, shape, keys, work_micros, seed }).with_context(|| name.clone());
        let (troupe, kube) = (run(Side::Troupe)?, run(Side::Kube)?);
        let mut compare = |what, unit, limit, figure: fn(&Measured) -> f64| {
            report.add(format!("{name}: {what}"), figure(&troupe), unit).against("kube", figure(&kube)).at_most(limit);
        };
        compare("CPU per event", "µs", cpu_limit, |side| side.cpu_micros_per_event);
        compare("p99 wait, same stream", "ms", wait_limit, |side| side.p99_millis[0]);
        compare("p99 wait, other stream", "ms", wait_limit, |side| side.p99_millis[1]);
        if shape == Shape::Relist && work_micros == 0 {
            compare("peak memory", "MiB", 0.6, |side| side.peak_mib);
        }
    }

    eprintln!("• Memory");
    let run = |shape, keys| spawn(Trial { side: Side::Troupe, shape, keys, work_micros: 0, seed });
    let events = 10_000_000 / (scale * scale) as u64;
    let unthrottled = run(Shape::Unthrottled { events }, keys)?;
    report
        .add(format!("Memory after {events} events"), unthrottled.final_mib, "MiB")
        .against("after a tenth", unthrottled.early_mib)
        .at_most(1.05);
    let recorded = run(Shape::Reads(4), many)?.final_mib - run(Shape::Reads(0), many)?.final_mib;
    report.add("Four recorded reads, per key", recorded * f64::from(1 << 20) / many as f64, "bytes").at_most(256.0);
    Ok(())
}
