//! `troupe migrate ingress-nginx`: what a move would change, and how to make it. It only reads.

mod convert;
mod values;
mod verdicts;

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::args::{MigrateNginx, MigrateOutput};
use super::ingress_nginx::Setup;
use super::output::print;
use crate::gateway::{Assessment, Verdict};
use crate::util::printable;

/// The exit code if something needs a person. 1 is for an error, and 2 for a usage error.
const NEEDS_A_PERSON: u8 = 3;

pub fn run(arguments: &MigrateNginx) -> Result<ExitCode> {
    let mut setup = Setup::read(&arguments.input)?;
    setup.add_requirements()?;
    let needs_a_person =
        if arguments.to_gateway_api { convert::run(&setup)? } else { assess(setup, arguments.output)? };
    Ok(if needs_a_person { NEEDS_A_PERSON.into() } else { ExitCode::SUCCESS })
}

fn assess(mut setup: Setup, output: MigrateOutput) -> Result<bool> {
    let mut assessment = Assessment::of(&mut setup.settled()?, &setup.installation);
    let values = values::of(&mut setup);
    for controller in &mut setup.controllers {
        for (verdict, message) in assessment.class_problems.remove(controller.name()).into_iter().flatten() {
            match verdict {
                Verdict::NeedsAPerson => controller.problems.push(message),
                Verdict::Differs => controller.differences.push(message),
                Verdict::Same => {}
            }
        }
    }
    let yaml = serde_saphyr::to_string(&values)?;
    let text = match output {
        MigrateOutput::Values => yaml,
        MigrateOutput::Text => {
            let note = setup.assumed.note().map(|note| format!("\n{}\n", printable(&note))).unwrap_or_default();
            format!(
                "{}{note}\n# The chart's values. `-o values` prints only these.\n{yaml}",
                verdicts::text(&setup.controllers, &assessment)
            )
        }
        MigrateOutput::Json => {
            let classes = setup
                .controllers
                .iter()
                .map(|it| json!({"name": it.name(), "workload": it.workload, "problems": it.problems, "differences": it.differences}));
            let mut report = json!(assessment);
            (report["classes"], report["values"], report["assumed"]) =
                (classes.collect(), values, json!(setup.assumed.note()));
            format!("{report:#}\n")
        }
    };
    print(text.as_bytes())?;
    let has_problems = setup.controllers.iter().any(|controller| !controller.problems.is_empty());
    Ok(has_problems || assessment.hosts.iter().any(|host| host.verdict == Verdict::NeedsAPerson))
}
