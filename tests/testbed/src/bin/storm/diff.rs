//! `troupe diff` for one edit among many routes, beside only reading both sides.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use testbed::Scratch;

use crate::report::{Report, median};

const ROUNDS: usize = 5;

const GATEWAY: &str = "\
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: troupe
  listeners: [{name: http, protocol: HTTP, port: 80}]
";

pub fn measure(report: &mut Report, troupe: &Path, small: bool) -> Result<()> {
    let (sizes, rounds) = if small { ([5, 20], 1) } else { ([500, 5_000], ROUNDS) };
    for (layout, hosts) in [("a host each", usize::MAX), ("one host", 1)] {
        eprintln!("• troupe diff, with {layout}");
        let [(few, _), (many, reading)] =
            [times(troupe, sizes[0], hosts, rounds)?, times(troupe, sizes[1], hosts, rounds)?];
        let name = format!("Diff of one edit, {} routes on {layout}", sizes[1]);
        report.add(&name, many, "ms").against("reading both sides", reading).at_most(1.5);
        report.add(name + ", by size", many, "ms").against(&format!("{} routes", sizes[0]), few).at_most(12.0);
    }
    Ok(())
}

/// The median milliseconds for the diff, and for reading both sides.
fn times(troupe: &Path, routes: usize, hosts: usize, rounds: usize) -> Result<(f64, f64)> {
    let scratch = Scratch::new()?;
    for (side, port) in [("base.yaml", 80), ("next.yaml", 81)] {
        let each =
            (0..routes).map(|number| route(number, number % hosts, if number == routes / 2 { port } else { 80 }));
        scratch.write(side, String::from_iter([GATEWAY.into()].into_iter().chain(each)))?;
    }
    let time = |arguments: &str, expected: &str| {
        let began = Instant::now();
        let output =
            Command::new(troupe).env_clear().current_dir(scratch.path("")).args(arguments.split(' ')).output()?;
        ensure!(output.stdout.starts_with(expected.as_bytes()), "troupe {arguments} printed {output:?}");
        Ok(began.elapsed().as_secs_f64() * 1e3)
    };
    // With only the guard, `render` parses and checks the manifests, and no reconciler reads them.
    let read = |side| time(&format!("render --modules guard -o summary -f {side}"), "0 refused");
    let each = (0..rounds).map(|_| {
        let diff =
            time("diff --base base.yaml -f next.yaml", "0 outages, 0 exposures, 0 takeovers and 1 other change.")?;
        Ok((diff, read("base.yaml")? + read("next.yaml")?))
    });
    let (diffs, readings) = each.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    Ok((median(diffs), median(readings)))
}

fn route(number: usize, host: usize, port: u16) -> String {
    format!(
        "---
apiVersion: v1
kind: Service
metadata: {{name: r{number}}}
spec: {{ports: [{{name: http, port: 80}}, {{name: next, port: 81}}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{name: r{number}}}
spec:
  parentRefs: [{{name: edge}}]
  hostnames: [h{host}.example.com]
  rules: [{{matches: [{{path: {{value: /r{number}}}}}], backendRefs: [{{name: r{number}, port: {port}}}]}}]
"
    )
}
