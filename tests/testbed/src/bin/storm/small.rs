//! The counts that a `--small` run must give. Its times are not checked, because they depend on the machine.

use anyhow::{Result, ensure};

use crate::report::Report;
use crate::{Arguments, Part};

const EXPECTED_COUNTS: [(Part, &str, f64); 12] = [
    (Part::Live, "Route status writes, 40 routes", 40.0),
    (Part::Live, "Writes for endpoint churn", 0.0),
    (Part::Live, "Failed requests in churn", 0.0),
    (Part::Live, "Failed requests in failover", 0.0),
    (Part::Endpoints, "Pushes per endpoint change, 20 routes", 1.0),
    (Part::Endpoints, "Pushes per route edit, 20 routes", 1.0),
    (Part::Envoy, "Translations for one change, 100 proxies", 1.0),
    (Part::Envoy, "Failed requests during changes on Envoy", 0.0),
    (Part::Envoy, "Failed requests while a policy is applied and lifted", 0.0),
    (Part::Pods, "Pods missed", 0.0),
    (Part::Pods, "Pods missed during a rolling restart", 0.0),
    (Part::KeyVault, "Writes per Key Vault Ingress", 2.0),
];

pub fn check(arguments: &Arguments, report: &Report, chart: &str) -> Result<()> {
    let ran = |part| arguments.parts.contains(&part);
    for (_, name, expected) in EXPECTED_COUNTS.into_iter().filter(|(part, ..)| ran(*part)) {
        let actual = report.figures.iter().find(|figure| figure.name == name).map(|figure| figure.value);
        ensure!(actual == Some(expected), "{name}: expected {expected}, and got {actual:?}");
    }
    for (peer, was_measured) in [
        ("(kube)", ran(Part::Synthetic)),
        ("(floor)", ran(Part::Live)),
        ("(peer)", ran(Part::Live) && arguments.peer.is_some()),
        ("(baseline)", ran(Part::Endpoints) && arguments.baseline.is_some()),
    ] {
        ensure!(chart.contains(peer) || !was_measured, "the chart has no bar for {peer}");
    }
    Ok(())
}
