//! `troupe render`: what the operator would make of some manifests, with no cluster.
//!
//! ```text
//! input ─► schemas ─► a simulation of the reconcilers ─► engines, webhooks ─► objects and findings
//! ```

mod admit;
mod findings;
mod input;
mod references;
mod schema;
mod simulate;

use std::process::ExitCode;

use jiff::{SignedDuration, Timestamp};

use crate::api::Severity;
use crate::cli::args::{Output, Render};
use crate::cli::output::{self, print};
use simulate::RenderRun;

/// The exit code if an object would be refused. 1 is for an error, and 2 for a usage error.
const REFUSED: u8 = 3;

pub fn run(arguments: &Render) -> anyhow::Result<ExitCode> {
    let (base, now) = (arguments.base.read()?, Timestamp::now());
    let (manifests, mut violations) = admit::all(input::read(&arguments.filename)?, &arguments.default_namespace)?;
    let (mut result, mut findings) = RenderRun::run(arguments, &base, &manifests, now)?;
    findings.0.append(&mut violations.0);
    let (second, _) = RenderRun::run(arguments, &base, &manifests, now + SignedDuration::from_secs(1))?;
    output::hide_unstable_values(&mut result, &second);
    (result["refused"], result["warnings"]) = (findings.listed(Severity::Refused), findings.listed(Severity::Warning));

    let text = match arguments.output {
        Output::Yaml => serde_saphyr::to_string(&result)?,
        Output::Json => format!("{result:#}\n"),
    };
    print(text.as_bytes())?;
    findings.0.iter().for_each(|finding| eprintln!("{finding}"));
    let fails = findings.0.iter().any(|finding| arguments.strict || finding.severity == Severity::Refused);
    Ok(if fails { REFUSED.into() } else { ExitCode::SUCCESS })
}
