//! The result of `troupe diff`. Users' scripts read its JSON, so the field names are stable.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, Serializer};
use troupe_actors::Simulation;

use super::edits::{Cause, Edits};
use super::findings;
use crate::cli::manifests::{Finding, Findings};
use crate::cli::severity::reported_problems;
use crate::gateway::{Class, Comparison, Difference, Involved};
use crate::util::impact::{ImpactKind, Summary};

#[derive(Serialize)]
pub struct Report {
    pub summary: Summary,
    /// The named kinds come first.
    pub changes: Vec<Change>,
    hostnames: BTreeMap<String, Vec<String>>,
    /// What is wrong with the objects that have changed.
    #[serde(serialize_with = "listed")]
    pub findings: Findings,
    pub assumed: Option<String>,
    #[serde(skip)]
    pub has_several_data_planes: bool,
}

/// All the classes of requests that differ in the same way on one data plane.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub kinds: Vec<ImpactKind>,
    pub certain: bool,
    pub data_plane: String,
    /// The details that differ. It is empty if they are not known.
    pub details: Vec<&'static str>,
    pub before: String,
    pub after: String,
    pub reasons: BTreeSet<String>,
    pub causes: Vec<Cause>,
    pub classes: Vec<Class>,
}

fn listed<S: Serializer>(findings: &Findings, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(findings.0.iter().map(Finding::to_json))
}

impl Report {
    pub fn new(
        comparison: Comparison,
        edits: &Edits<'_>,
        simulation: &mut Simulation,
        assumed: Option<String>,
    ) -> Self {
        let (mut changes, mut seen) = (BTreeMap::new(), BTreeSet::new());
        for Difference { data_plane, class, kinds, is_certain, names, sides, reason, involved } in
            comparison.differences
        {
            let key = (kinds.is_empty(), kinds.clone(), !is_certain, data_plane.clone(), sides.clone());
            let (count, [before, after]) = (changes.len(), sides);
            let (number, change) = changes.entry(key).or_insert_with(|| {
                let ((reasons, causes, classes), data_plane) = (Default::default(), data_plane.to_string());
                (
                    count,
                    Change {
                        kinds,
                        certain: is_certain,
                        data_plane,
                        details: names,
                        before,
                        after,
                        reasons,
                        causes,
                        classes,
                    },
                )
            });
            let is_outage = change.kinds.contains(&ImpactKind::Outage);
            change.reasons.extend(
                reason
                    .into_iter()
                    .chain(is_outage.then(|| problems(&involved, edits, simulation)).into_iter().flatten()),
            );
            let causes = edits.causes(&involved).into_iter();
            change.causes.extend(causes.filter(|cause| seen.insert((*number, cause.object.clone()))));
            change.classes.push(class);
        }
        let mut changes: Vec<_> = changes.into_values().map(|(_, change)| change).collect();
        for change in &mut changes {
            change.classes.sort_by_key(|class| {
                (class.host.starts_with('*'), class.host.len() == 1, class.host.starts_with("*.*"))
            });
        }
        Self {
            summary: Summary::of(changes.iter().map(|change| &change.kinds[..])),
            findings: findings::of(edits, &comparison.routes, simulation),
            changes,
            hostnames: comparison.hostnames,
            assumed,
            has_several_data_planes: comparison.data_planes > 1,
        }
    }

    /// With no `kinds`, any change fails. A change whose details are not known could be of any kind.
    pub fn fails(&self, kinds: &[ImpactKind]) -> bool {
        let is_listed =
            |change: &Change| change.details.is_empty() || change.kinds.iter().any(|kind| kinds.contains(kind));
        self.changes.iter().any(|change| kinds.is_empty() || is_listed(change))
    }
}

/// What the routes that had some requests now report. Those that were edited are among the findings.
fn problems(involved: &[Involved], edits: &Edits<'_>, simulation: &mut Simulation) -> Vec<String> {
    let routes =
        involved.iter().filter(|it| it.rules != [None; 2] && !edits.0.contains_key(&(it.kind.name(), it.key.clone())));
    let each = routes.map(|Involved { kind, key, .. }| {
        Vec::from_iter(
            reported_problems(simulation.outcome(*kind, key)).map(|(_, message)| format!("{kind} {key}: {message}")),
        )
    });
    each.flatten().collect()
}
