//! What `render` and `plan` show of new pods.

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Resource, Simulation};

use super::kinds::{KINDS, POD};
use super::rollout;
use super::spec::AuthProxy;
use super::webhooks::{self, excluded_namespaces};
use crate::module::Installation;
use crate::module::admission::Request;
use crate::util::impact::Impact;

/// A new pod of `workload`, after the webhook, or why it would be denied. `None` if the webhook would leave it alone.
///
/// A ReplicaSet or Job that comes in between is added to the simulation, since a selector can name that too.
pub fn pod(
    simulation: &mut Simulation,
    installation: &Installation,
    kind: Kind,
    key: &Key,
    workload: &Json,
) -> Option<Result<Json, Vec<String>>> {
    let is_served = !excluded_namespaces(installation).iter().any(|namespace| namespace == key.namespace());
    let mut parent = KINDS.iter().find(|known| known.kind == kind && is_served)?;
    let (mut object, mut key) = (workload.clone(), key.clone());
    while let Some(child) = parent.child {
        object = child_from_template(parent.kind, &key, &object, child == POD)?;
        (parent, key) = (child, key.sibling(&format!("{}-(unknown)", key.name())));
        if child != POD {
            json_patch::merge(
                &mut object,
                &json!({"metadata": {"uid": format!("(unknown UID of a new {})", child.kind)}}),
            );
            simulation.create(child.kind, &key, object.clone()).ok()?;
        }
    }
    json_patch::merge(
        &mut object,
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": key.namespace()}}),
    );
    let request = Request::for_create(object.clone());
    let response = simulation.read(|view| webhooks::pod(&request, view));
    if !response.denials.is_empty() {
        return Some(Err(response.denials));
    }
    (!response.patch.is_empty()).then(|| response.apply_patch(&mut object).map(|()| object).map_err(|why| vec![why]))
}

/// The AuthProxyWorkloads in a settled simulation whose conflicts would make the webhook deny new pods.
pub fn refusals(simulation: &Simulation) -> Vec<Impact> {
    let proxies = simulation.outcomes().filter(|outcome| outcome.kind == AuthProxy::KIND);
    let refusals = proxies.flat_map(|outcome| {
        let conflicts = outcome.warnings.iter().filter(|(reason, _)| *reason == rollout::CONFLICT.as_str());
        conflicts.map(|(_, why)| Impact::new(outcome.kind.name(), &outcome.key, [], why))
    });
    refusals.collect()
}

/// The object that a workload's controller would create from its template.
fn child_from_template(kind: Kind, key: &Key, parent: &Json, is_pod: bool) -> Option<Json> {
    let spec = &parent["spec"];
    let mut child = match (spec.get("jobTemplate"), spec.get("template")) {
        (Some(job), _) => job.clone(),
        (None, pod) if is_pod => pod?.clone(),
        (None, pod) => json!({"metadata": {"labels": pod?["metadata"]["labels"]}, "spec": spec}),
    };
    let (name, uid) = (key.name(), &parent["metadata"]["uid"]);
    let owner =
        json!({"apiVersion": kind.api_version(), "kind": kind.name(), "name": name, "uid": uid, "controller": true});
    json_patch::merge(
        &mut child,
        &json!({"metadata": {"generateName": format!("{name}-"), "ownerReferences": [owner]}}),
    );
    Some(child)
}
