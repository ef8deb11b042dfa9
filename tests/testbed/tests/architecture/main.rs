//! The rules of docs/contributing/architecture.md that can be checked by reading the source.

mod engines;
mod imports;

use anyhow::Result;

use imports::{Crate, assert_none, describe};

/// A folder may import only those in earlier rows. Folders in one row do not import each other.
type Layers = &'static [&'static [&'static str]];

const OPERATOR: Layers = &[
    &["util"],
    &["api"],
    &["config"],
    &["module"],
    &["webhook"],
    &["operator_config"],
    &["explain"],
    &["app_routing", "cloud_sql", "guard", "gateway"],
    &["manager"],
    &["cli"],
];
const GATEWAY: Layers = &[
    &["ir"],
    &["engine"],
    &["resolve"],
    &["source"],
    &["provision"],
    &["deliver"],
    &["status"],
    &["routing"],
    &["admission", "assume", "diff", "explain"],
    &["migrate"],
];
const ACTORS: Layers = &[
    &["types"],
    &["gate"],
    &["client"],
    &["store"],
    &["reconcile"],
    &["state"],
    &["actor"],
    &["explain"],
    &["operator"],
    &["simulation"],
];

/// The imports within the folder `parent` that break `layers`, and its folders that are in no layer.
fn misplaced(source: &Crate, parent: &[&str], layers: Layers) -> Vec<String> {
    let folder_of = |path: &[String]| path.get(parent.len()).filter(|_| path[..parent.len()] == *parent).cloned();
    let row_of = |folder: &str| layers.iter().position(|row| row.contains(&folder));
    let mut found = Vec::new();
    for (from, targets) in source.imports() {
        let Some(importer) = folder_of(from) else { continue };
        if row_of(&importer).is_none() {
            found.push(format!("{importer} is in no layer"));
            continue;
        }
        for (to, item) in targets {
            let is_wrong = match folder_of(to) {
                Some(imported) => imported != importer && row_of(&imported) >= row_of(&importer),
                None => to == parent,
            };
            found.extend(is_wrong.then(|| describe(from, to, &item)));
        }
    }
    found
}

#[test]
fn the_operators_folders_import_only_earlier_layers() -> Result<()> {
    assert_none(&misplaced(&Crate::read("src/lib.rs")?, &[], OPERATOR));
    Ok(())
}

#[test]
fn the_gateways_folders_import_only_earlier_layers() -> Result<()> {
    assert_none(&misplaced(&Crate::read("src/lib.rs")?, &["gateway"], GATEWAY));
    Ok(())
}

#[test]
fn the_runtimes_folders_import_only_earlier_layers() -> Result<()> {
    assert_none(&misplaced(&Crate::read("actors/src/lib.rs")?, &[], ACTORS));
    Ok(())
}

#[test]
fn no_file_of_the_operator_is_in_an_import_circle() -> Result<()> {
    assert_none(&Crate::read("src/lib.rs")?.circles());
    Ok(())
}

#[test]
fn no_file_of_the_runtime_is_in_an_import_circle() -> Result<()> {
    assert_none(&Crate::read("actors/src/lib.rs")?.circles());
    Ok(())
}

#[test]
fn no_file_of_observability_is_in_an_import_circle() -> Result<()> {
    assert_none(&Crate::read("observability/src/lib.rs")?.circles());
    Ok(())
}
