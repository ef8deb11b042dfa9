//! `troupe diff`: which requests some manifests would change. It only reads.
//!
//! ```text
//! --base, or the cluster ─► a simulation ─► -f, applied to it ─► differences ─► their causes ─► a report
//! ```

mod base;
mod edits;
mod findings;
mod print;
mod report;

use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::Value as Json;
use troupe_actors::{Settings, Simulation, Snapshot};

use crate::cli::args::{Diff, DiffOutput};
use crate::cli::manifests::{self, Admission};
use crate::cli::output;
use crate::config::Spec;
use crate::gateway::{self, Preview};
use crate::manager::build_operator;
use crate::module::{Installation, ModuleName};
use crate::util::NAME;
use base::Files;
use edits::Edits;
use report::Report;

pub fn run(arguments: &Diff) -> Result<ExitCode> {
    manifests::check_inputs(&arguments.filename, &arguments.base_filename)?;
    let settings = arguments.base.read()?;
    let installation = Rc::new(Installation {
        base: Spec::layered(&settings, &Json::Null).unwrap_or_default(),
        ..Installation::new(arguments.namespace.clone(), arguments.lease_name.clone())
    });
    let operator = build_operator(NAME, &installation, settings, &[ModuleName::Gateway]);
    let (manifests, namespace) = (manifests::read(&arguments.filename)?, &arguments.default_namespace);
    let snapshot = arguments.base_filename.is_empty().then(|| connect(arguments)).transpose()?;
    let mut simulation = match &snapshot {
        Some(snapshot) => Simulation::of(snapshot, operator, Timestamp::now())?,
        None => Simulation::new(operator, Timestamp::now())?,
    };
    let mut admission = Admission::new(namespace)?;
    let files = Files::new(manifests, &simulation, namespace);
    let base = snapshot.is_none().then(|| manifests::read_base(&arguments.base_filename)).transpose()?;
    let base = base.map(|manifests| Files::new(manifests, &simulation, namespace));
    let mut assumed = match &base {
        Some(base) => base.create(&mut simulation, &mut admission, &files, &installation)?,
        None => Default::default(),
    };
    assumed.issuers = gateway::assume_documents(&mut simulation);
    let mut preview = Preview::begin(&mut simulation, &installation);

    simulation.forget_warnings();
    let edits = Edits::apply(&mut simulation, &mut admission, &files, base.as_ref(), arguments)?;
    assumed.issuers += gateway::assume_documents(&mut simulation);
    let comparison = preview.compare(&mut simulation);
    preview.report(&mut simulation);
    for gap in snapshot.map(|snapshot| snapshot.gaps()).transpose()?.iter().flatten() {
        eprintln!("warning: taken to be empty: {gap}");
    }
    ensure!(
        comparison.data_planes > 0,
        "neither side has a proxy of troupe's; give the Gateways that your routes use, and their classes with the DataPlanes that \
         those name. `troupe render` says why a Gateway has none"
    );

    let report = Report::new(comparison, &edits, &mut simulation, assumed.note());
    let text = match arguments.output {
        DiffOutput::Text => print::text(&report),
        DiffOutput::Markdown => print::markdown(&report),
        DiffOutput::Json => serde_json::to_string_pretty(&report)? + "\n",
    };
    output::print(text.as_bytes())?;
    Ok(if report.fails(&arguments.fail_on) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn connect(arguments: &Diff) -> Result<Snapshot> {
    let mut settings = Settings::default();
    settings.kubeconfig = arguments.kubeconfig.clone();
    Ok(Snapshot::connect(&settings, NAME)?)
}
