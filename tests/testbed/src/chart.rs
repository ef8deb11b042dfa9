//! The Helm chart.

use std::process::Command;

use anyhow::Result;

use crate::{output, program};

pub const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/chart");

/// What `helm template` prints.
pub fn render(release: &str, namespace: &str, arguments: &[&str]) -> Result<String> {
    let mut helm = Command::new(program("helm")?);
    output(helm.env_clear().args(["template", release, PATH, "--namespace", namespace]).args(arguments))
}
