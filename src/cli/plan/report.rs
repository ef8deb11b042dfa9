//! The output of `troupe plan`. Users' scripts read its JSON, so the field names are stable.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Outcome, Simulation};

use super::requirements::Required;
use crate::cli::output;
use crate::cli::severity::reported_problems;
use crate::cloud_sql;
use crate::gateway::{PlannedDelivery, PlannedPush};
use crate::util::diff::{Action, Change, Side};
use crate::util::impact::{self, Impact};

#[derive(Serialize)]
pub struct Report {
    impacts: Vec<Impact>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refusals: Vec<Impact>,
    required: Required,
    objects: Vec<Write>,
    proxies: Vec<PlannedPush>,
    /// What the operator would fail to read or write.
    problems: Vec<String>,
    summary: Summary,
}

#[derive(Serialize)]
struct Write {
    #[serde(flatten)]
    change: Change,
    /// Whether running pods are replaced.
    restarts: bool,
}

#[derive(Default, PartialEq, Serialize)]
struct Summary {
    create: usize,
    change: usize,
    delete: usize,
    restart: usize,
    push: usize,
}

impl Report {
    pub fn new(
        simulation: &Simulation,
        second: &Simulation,
        PlannedDelivery { pushes: mut proxies, mut refusals }: PlannedDelivery,
        required: Required,
    ) -> Self {
        let mut impacts = cloud_sql::refusals(simulation);
        impacts.extend(proxies.iter_mut().flat_map(|push| push.impacts.drain(..)));
        add_reasons(&mut impacts, simulation);
        add_reasons(&mut refusals, simulation);
        // Every instance of a proxy reports the same impacts.
        impacts.dedup();
        let second: HashMap<_, _> = second.outcomes().map(|again| ((again.kind, &again.key), again)).collect();
        let written = simulation.outcomes().filter(|outcome| outcome.is_changed());
        let objects: Vec<_> = written
            .map(|outcome| {
                Write::new(outcome, second.get(&(outcome.kind, &outcome.key)).and_then(|again| again.after()))
            })
            .collect();
        let problems = simulation.outcomes().flat_map(|Outcome { kind, key, failures, .. }| {
            failures.iter().map(move |failure| format!("{kind} {key}: {failure}"))
        });
        let count = |action| objects.iter().filter(|write| write.change.action == action).count();
        let summary = Summary {
            create: count(Action::Create),
            change: count(Action::Change),
            delete: count(Action::Delete),
            restart: objects.iter().filter(|write| write.restarts).count(),
            push: proxies.iter().filter(|push| push.error.is_none()).count(),
        };
        Self { impacts, refusals, required, objects, proxies, problems: problems.collect(), summary }
    }

    pub fn is_empty(&self) -> bool {
        self.summary == Summary::default()
    }

    pub fn check_complete(&self) -> Result<()> {
        match self.proxies.iter().find_map(|push| Some((&push.endpoint, push.error.as_ref()?))) {
            Some((endpoint, why)) => bail!("the proxy {endpoint} cannot be read: {why}"),
            None => Ok(()),
        }
    }
}

/// Sorts `impacts`, and gives each refusal the messages that its object's status and Events would have.
fn add_reasons(impacts: &mut [Impact], simulation: &Simulation) {
    impacts.sort();
    for outcome in simulation.outcomes() {
        let object = format!("{} {}", outcome.kind, outcome.key);
        let first = impacts.partition_point(|impact| *impact.object() < *object);
        for impact in impacts[first..].iter_mut().take_while(|impact| impact.object() == object) {
            impact.set_reasons(reported_problems(outcome).map(|(_, message)| message));
        }
    }
}

impl Write {
    fn new(outcome @ Outcome { kind, key, .. }: &Outcome, again: Option<Json>) -> Self {
        let (before, mut after) = (outcome.before(), outcome.after());
        after.iter_mut().zip(&again).for_each(|(after, again)| output::hide_unstable_values(after, again));
        let side = |mut object: Json| {
            json_patch::merge(&mut object, &json!({"metadata": {"managedFields": null}}));
            output::remove_times(&mut object);
            Side::new(object, output::hide_secrets)
        };
        let after = after.map(|after| if before.is_none() { output::created_object(&after) } else { after });
        let change = Change::new(format!("{kind} {key}"), before.map(side), after.map(side));
        let restarts = match kind.name() {
            "Pod" => change.action == Action::Delete,
            "Deployment" | "StatefulSet" | "DaemonSet" => {
                change.fields.iter().any(|field| field.path.starts_with("spec.template"))
            }
            _ => false,
        };
        Self { change, restarts }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("This changes what is served today:", &self.impacts),
            ("This is refused, now or already:", &self.refusals),
        ];
        if !self.impacts.is_empty() || !self.refusals.is_empty() {
            writeln!(f, "{}", impact::Summary::of(self.impacts.iter().chain(&self.refusals).map(Impact::kinds)))?;
        }
        for (heading, impacts) in lists.iter().filter(|(_, impacts)| !impacts.is_empty()) {
            writeln!(f, "{heading}")?;
            impacts.iter().try_for_each(|impact| write!(f, "{impact}"))?;
            writeln!(f)?;
        }
        write!(f, "{}", self.required)?;
        for Write { change, restarts } in &self.objects {
            write!(f, "{change}")?;
            if *restarts {
                writeln!(f, "    ! This restarts pods")?;
            } else if change.action == Action::Change && change.fields.is_empty() {
                writeln!(f, "    troupe takes over fields, and changes none")?;
            }
            writeln!(f)?;
        }
        for PlannedPush { data_plane, endpoint, error, items, .. } in &self.proxies {
            match error {
                Some(why) => writeln!(f, "? The proxy {endpoint}, of {data_plane}, cannot be read: {why}")?,
                None if items.is_empty() => {
                    writeln!(f, "> The proxy {endpoint}, of {data_plane}: only what it does not show, such as keys")?
                }
                None => writeln!(f, "> The proxy {endpoint}, of {data_plane}")?,
            }
            let text: String = items.iter().map(Change::to_string).collect();
            text.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
            writeln!(f)?;
        }
        self.problems.iter().try_for_each(|problem| writeln!(f, "! {problem}"))?;
        match self.summary {
            _ if self.is_empty() && self.proxies.is_empty() => writeln!(f, "No changes."),
            Summary { create, change, delete, restart, push } => {
                writeln!(
                    f,
                    "{create} to create, {change} to change, {delete} to delete, {restart} to restart, {push} to push."
                )
            }
        }
    }
}
