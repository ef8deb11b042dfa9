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
mod trial;

use std::process::ExitCode;

use jiff::{SignedDuration, Timestamp};

use crate::cli::{Output, Render};
use crate::show;
use findings::Severity;
use trial::Trial;

/// 1 is for an error, and 2 for a mistake on the command line.
const REFUSED: u8 = 3;

pub fn run(arguments: &Render) -> anyhow::Result<ExitCode> {
    let (base, now) = (arguments.base.read()?, Timestamp::now());
    let (manifests, mut violations) = admit::all(input::read(&arguments.filename)?, &arguments.default_namespace)?;
    let (mut result, mut findings) = Trial::run(arguments, &base, &manifests, now)?;
    findings.0.append(&mut violations.0);
    let (second, _) = Trial::run(arguments, &base, &manifests, now + SignedDuration::from_secs(1))?;
    show::only_certain(&mut result, &second);
    (result["refused"], result["warnings"]) = (findings.listed(Severity::Refused), findings.listed(Severity::Warning));

    let text = match arguments.output {
        Output::Yaml => serde_saphyr::to_string(&result)?,
        Output::Json => format!("{result:#}\n"),
    };
    crate::print(text.as_bytes())?;
    findings.0.iter().for_each(|finding| eprintln!("{finding}"));
    let fails = findings.0.iter().any(|finding| arguments.strict || finding.severity == Severity::Refused);
    Ok(if fails { REFUSED.into() } else { ExitCode::SUCCESS })
}
