//! The settings and ReferenceGrants that a cluster lacks, as manifests that can be applied.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::module::{Requirement, Requirements};
use crate::util::impact::first_few;

/// The `required` part of a plan. Users' scripts read its JSON, so the field names are stable.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Required {
    /// Entries to add to the lists in an OperatorConfig's spec.
    settings: BTreeMap<&'static str, BTreeMap<&'static str, Vec<String>>>,
    grants: Vec<Json>,
    /// One line for each entry and grant, which names the objects that need it.
    needed_by: Vec<String>,
}

impl From<Requirements> for Required {
    fn from(requirements: Requirements) -> Self {
        let mut required = Self { grants: Requirement::grants(requirements.keys()), ..Self::default() };
        for (requirement, needed_by) in requirements {
            let what = match requirement {
                Requirement::Setting { section, field, entry } => {
                    let what = format!("{entry} in {section}.{field}");
                    required.settings.entry(section).or_default().entry(field).or_default().push(entry);
                    what
                }
                Requirement::Grant { target, to: (_, kind), .. } => format!("A grant for {kind} {target}"),
            };
            required.needed_by.push(format!("{what}: {}", first_few(&needed_by, 3)).replace(char::is_control, " "));
        }
        required
    }
}

impl fmt::Display for Required {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.needed_by.is_empty() {
            return Ok(());
        }
        writeln!(f, "These are missing, and the objects that need them lose traffic. Allow those that you trust:")?;
        self.needed_by.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        let settings = (!self.settings.is_empty()).then(|| json!({"spec": self.settings}));
        let settings = settings.iter().map(|settings| ("# Add to the OperatorConfig\n", settings));
        for (comment, document) in settings.chain(self.grants.iter().map(|grant| ("", grant))) {
            write!(f, "---\n{comment}{}", serde_saphyr::to_string(document).map_err(|_| fmt::Error)?)?;
        }
        writeln!(f, "...\n")
    }
}
