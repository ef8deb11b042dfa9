//! `troupe plan`: what the operator would change in a live cluster and its proxies. It only reads.

mod report;
mod requirements;

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use tokio::runtime::Runtime;
use troupe_actors::{Key, Paused, Simulation, Snapshot};

use super::run::run_options;
use crate::app_routing;
use crate::cli::args::{Plan, PlanAs, ReportFormat};
use crate::cli::output::print;
use crate::gateway::{self, PlannedDelivery};
use crate::manager::RunOptions;
use crate::module::{ModuleName, Requirement, Requirements};
use report::Report;

const CHANGES: u8 = 2;

pub fn run(arguments: Plan) -> Result<ExitCode> {
    let kubeconfig = arguments.run.kubeconfig.clone();
    let options = match arguments.replaced {
        Some(PlanAs::As(replaced)) => replaced.run_options()?,
        None => Some(run_options(arguments.run)?),
    };
    let Some(mut options) = options else { return Ok(ExitCode::SUCCESS) };
    options.settings.kubeconfig = options.settings.kubeconfig.or(kubeconfig);
    options.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));

    let runtime = crate::util::tokio::new()?;
    let (snapshot, now) = (Snapshot::connect(&options.settings, options.name)?, Timestamp::now());
    let requirements = requirements(&options, &snapshot, now)?;
    let first = simulate(&options, &snapshot, &runtime, now)?;
    // Values that differ in a second run come from the clock or from new keys, and are shown as unknown.
    let second = simulate(&options, &snapshot, &runtime, now + SignedDuration::from_secs(1))?;
    snapshot.gaps()?.iter().for_each(|gap| eprintln!("warning: taken to be empty: {gap}"));

    first
        .paused
        .iter()
        .for_each(|module| eprintln!("warning: the module {} is paused, and would write nothing", module.name()));

    let report = Report::new(&first.simulation, &second.simulation, first.delivery, requirements.into());
    let text = match arguments.output {
        ReportFormat::Text => report.to_string(),
        ReportFormat::Json => serde_json::to_string_pretty(&report)? + "\n",
    };
    print(text.as_bytes())?;
    first.certificate.map_err(|why| anyhow!(why)).and(report.check_complete()).context("the plan is incomplete")?;
    Ok(if report.is_empty() { ExitCode::SUCCESS } else { CHANGES.into() })
}

fn requirements(options: &RunOptions, snapshot: &Snapshot, now: Timestamp) -> Result<Requirements> {
    let built = options.build()?;
    let simulation = Simulation::of(snapshot, options.mark_optional_kinds(built.operator), now)?;
    Ok(Requirement::collect(simulation, |simulation| {
        simulation.settle();
        if options.modules.contains(&ModuleName::Gateway) {
            gateway::record_requirements(simulation, &built.installation);
        }
    }))
}

struct Simulated {
    simulation: Simulation,
    delivery: PlannedDelivery,
    paused: Vec<ModuleName>,
    /// Whether the default domain's certificate could be read, if it is needed.
    certificate: Result<(), String>,
}

/// Runs the reconcilers on `snapshot`. A simulation starts no runnables, so the work of those that reconcilers depend
/// on is done here once.
fn simulate(options: &RunOptions, snapshot: &Snapshot, runtime: &Runtime, now: Timestamp) -> Result<Simulated> {
    let built = options.build()?;
    let mut simulation = Simulation::of(snapshot, options.mark_optional_kinds(built.operator), now)?;
    simulation.settle();
    let (paused, active): (Vec<_>, Vec<_>) = simulation.read(|view| {
        options.modules.iter().partition(|module| view.derived::<Paused>(&Key::global(module.name())).is_some())
    });
    let certificate = match active.contains(&ModuleName::AppRouting) {
        true => app_routing::fetch_certificate_once(&mut simulation, &built.installation.base.app_routing, runtime),
        false => Ok(()),
    };
    let delivery = active
        .contains(&ModuleName::Gateway)
        .then(|| gateway::diff_live(&mut simulation, &built.installation, runtime));
    Ok(Simulated { simulation, delivery: delivery.unwrap_or_default(), paused, certificate })
}
