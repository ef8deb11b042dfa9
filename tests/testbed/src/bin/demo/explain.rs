//! `troupe explain` and `troupe plan`, on the objects that the other steps have created.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use testbed::{Port, SETTINGS, output, until_mentions};

use crate::Summary;

/// `flags` must be those that the replicas run with, or the plan would not be empty.
pub fn run(binary: &Path, kubeconfig: &Path, flags: &[&str], web: &Port) -> Result<Summary> {
    let commands = [
        ("explain httproute/hello".into(), "Nothing is wrong"),
        (format!("explain {}/hello", web.url()), "HTTPRoute default/hello"),
        (format!("plan {}", flags.join(" ")), "No changes"),
    ];
    for (line, expected) in &commands {
        until_mentions(line, expected, || {
            output(
                Command::new(binary).env("KUBECONFIG", kubeconfig).env("TROUPE_CONFIG", SETTINGS).args(line.split(' ')),
            )
        })?;
    }
    let to_try = commands.iter().map(|(line, _)| format!("troupe {line}")).collect();
    Ok(Summary { outcome: "it says why things are as they are, and has nothing left to change.".into(), to_try })
}
