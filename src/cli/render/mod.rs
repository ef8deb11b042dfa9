//! `troupe render`: what the operator would make of some manifests, with no cluster.
//!
//! ```text
//! input ─► schemas ─► a simulation of the reconcilers ─► engines, webhooks ─► objects and findings
//! ```

mod simulate;

use std::collections::HashSet;
use std::process::ExitCode;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::api::Severity;
use crate::cli::args::{Output, Render};
use crate::cli::manifests::{self, Admission, Admitted, Findings, Manifest};
use crate::cli::output::{self, print};
use crate::util::{counted, printable};
use simulate::{RenderRun, Rendered};

/// The exit code if an object would be refused. 1 is for an error, and 2 for a usage error.
const REFUSED: u8 = 3;

pub fn run(arguments: &Render) -> Result<ExitCode> {
    manifests::check_inputs(&arguments.filename, &arguments.base_filename)?;
    let (settings, now) = (arguments.base.read()?, Timestamp::now());
    let (mut manifests, mut findings) = admit(&manifests::read(&arguments.filename)?, arguments)?;
    let mut of_base = Findings::default();
    if !arguments.base_filename.is_empty() {
        let (base, violations) = admit(&manifests::read_base(&arguments.base_filename)?, arguments)?;
        of_base = RenderRun::run(arguments, &settings, &base, now)?.findings;
        of_base.0.extend(violations.0);
        // A conflict is then the new object's fault.
        let old = HashSet::<_>::from_iter(base.iter().map(|it| &it.title));
        let new = manifests.iter_mut().filter(|it| !old.contains(&it.title));
        new.for_each(|it| it.set_created(now + SignedDuration::from_mins(1)));
    }
    let mut rendered = RenderRun::run(arguments, &settings, &manifests, now)?;
    rendered.findings.0.append(&mut findings.0);
    let known = rendered.findings.drop_known(&of_base);
    let note = rendered.assumed.note().map(|note| format!("note: {}", printable(&note)));
    let lines = Vec::from_iter(rendered.findings.0.iter().map(ToString::to_string).chain(note));
    if let Output::Summary = arguments.output {
        print(summary(&rendered, lines, known).as_bytes())?;
    } else {
        let (second, result) = (
            RenderRun::run(arguments, &settings, &manifests, now + SignedDuration::from_secs(1))?,
            &mut rendered.result,
        );
        output::hide_unstable_values(result, &second.result);
        (result["refused"], result["warnings"]) =
            [Severity::Refused, Severity::Warning].map(|it| rendered.findings.listed(it)).into();
        let text = if let Output::Yaml = arguments.output {
            serde_saphyr::to_string(result)?
        } else {
            format!("{result:#}\n")
        };
        print(text.as_bytes())?;
        lines.iter().for_each(|line| eprintln!("{line}"));
    }
    let fails = rendered.findings.0.iter().any(|finding| arguments.strict || finding.severity == Severity::Refused);
    Ok(if fails { REFUSED.into() } else { ExitCode::SUCCESS })
}

fn admit(manifests: &[Manifest], arguments: &Render) -> Result<(Vec<Admitted>, Findings)> {
    let mut admission = Admission::new(&arguments.default_namespace)?;
    Ok((manifests.iter().filter_map(|it| admission.admit(it)).collect(), admission.findings))
}

/// `known` is how many findings were left out, because the base has them too.
fn summary(Rendered { result, findings, proxies, .. }: &Rendered, lines: Vec<String>, known: usize) -> String {
    let refused = findings.0.iter().filter(|finding| finding.severity == Severity::Refused).count();
    let known = if known > 0 { format!(", and {known} that the base has too") } else { String::new() };
    let verdict = format!("{refused} refused, {}{known}.", counted(findings.0.len() - refused, "warning"));
    let created = result["created"].as_array().map_or(0, Vec::len);
    let created = (created > 0).then(|| format!("troupe would create {}.", counted(created, "object")));
    let proxies =
        if proxies.len() > 5 { vec![format!("There are {} data planes.", proxies.len())] } else { proxies.clone() };
    [verdict].into_iter().chain(lines).chain(proxies).chain(created).map(|line| line + "\n").collect()
}
