//! The whole output of `troupe render` for each engine, held to the files in `tests/golden/output`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use testbed::{Scratch, assert_current};

use crate::binary;

const ENGINES: [&str; 3] = ["Envoy", "Traefik", "APISIX"];

/// Renders `files`, which are relative to the repository, with each DataPlane's engine set to `engine`.
fn assert_renders(name: &str, files: &[&str], engine: &str) -> Result<()> {
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), Scratch::new()?);
    let texts: Vec<_> = files.iter().map(|file| std::fs::read_to_string(root.join(file))).collect::<Result<_, _>>()?;
    let chosen = format!("engine: {engine}");
    let input = texts.join("---\n");
    let input =
        ["Envoy", "Traefik", "ENGINE"].iter().fold(input, |text, it| text.replace(&format!("engine: {it}"), &chosen));
    let input = std::fs::File::open(scratch.write("input.yaml", input)?)?;
    let output = Command::new(binary()).args(["render", "--complete", "-f", "-"]).env_clear().stdin(input).output()?;
    let golden = root.join(format!("tests/golden/output/{name}.{}.yaml", engine.to_lowercase()));
    assert_current(&golden, &String::from_utf8(output.stdout)?)
}

#[test]
fn the_golden_files_of_every_source_kind_are_current() -> Result<()> {
    for name in ["gateway-api", "ingress", "apisix-kinds", "policies"] {
        let files = ["tests/golden/input/base.yaml", &format!("tests/golden/input/{name}.yaml")];
        ENGINES.iter().try_for_each(|engine| assert_renders(name, &files, engine))?;
    }
    Ok(())
}

#[test]
fn the_golden_files_of_the_examples_are_current() -> Result<()> {
    for (name, engines) in [("envoy", &ENGINES[..1]), ("hello", &ENGINES[1..]), ("managed", &ENGINES)] {
        let file = format!("deploy/examples/{name}.yaml");
        engines.iter().try_for_each(|engine| assert_renders(&format!("example-{name}"), &[&file], engine))?;
    }
    let files = ["deploy/examples/apisix.yaml", "deploy/examples/plugins.yaml", "deploy/examples/apisix-kinds.yaml"];
    assert_renders("example-apisix", &files, "APISIX")
}
