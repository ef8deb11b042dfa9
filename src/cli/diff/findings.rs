//! What is wrong with the edited objects, and which edits the comparison cannot judge.

use std::collections::HashSet;

use serde_json::Value as Json;
use troupe_actors::{Key, Resource, Simulation};

use super::base::Id;
use super::edits::{Edit, Edits, is_route};
use crate::api::Severity;
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::ingress::IngressClass;
use crate::api::listener_set::ListenerSet;
use crate::cli::manifests::{Findings, Subject, missing_references};
use crate::cli::object::items;

/// `served` has the routes that some data plane has, on either side.
pub fn of(edits: &Edits<'_>, served: &HashSet<Id>, simulation: &mut Simulation) -> Findings {
    let mut findings = Findings::default();
    for (id @ (_, key), edit) in &edits.0 {
        let location = edit.manifest.map(|it| it.location_of(""));
        let subject = Subject { location, title: format!("{} {key}", edit.kind) };
        if edit.objects[1].is_some() {
            let outcome = simulation.outcome(edit.kind, key);
            findings.add_failures(&subject, outcome);
            findings.add_reported(&subject, outcome);
        }
        let is_present = |name: &str, key: &Key| {
            let kinds = [Gateway::KIND, GatewayClass::KIND, IngressClass::KIND, ListenerSet::KIND];
            kinds.into_iter().any(|kind| kind.name() == name && simulation.get(kind, key).is_some())
        };
        let mut unseen = missing_references(edit.objects[1].as_ref().unwrap_or_default(), key, is_present);
        if unseen.is_empty() && !findings.refuses(&subject) {
            unseen.extend(unserved(id, edit, served));
        }
        let unseen = unseen.into_iter().map(|why| why + ", so its requests are not compared");
        let pods = changes_pods(edit).then(|| "Its selector or a targetPort changes, and pods are not compared".into());
        let replaced = edit.replaced.map(|location| format!("{} {location}", Findings::REPLACES));
        unseen.chain(pods).chain(replaced).for_each(|warning| findings.add(&subject, Severity::Warning, warning));
    }
    findings
}

/// Says so if the edited route, or a route that the edited policy is for, is on no data plane.
fn unserved(id @ (kind, key): &Id, edit: &Edit<'_>, served: &HashSet<Id>) -> Option<String> {
    if is_route(kind) {
        return (!served.contains(id)).then(|| "No proxy of troupe's has it on either side".into());
    }
    let mut targets = edit.objects.iter().flatten().flat_map(|object| items(&object["spec"]["targetRefs"]));
    targets.find_map(|target| {
        let (kind, target) =
            (target["kind"].as_str().filter(|it| is_route(it))?, key.sibling(target["name"].as_str()?));
        let served: &HashSet<(&str, Key)> = served;
        (!served.contains(&(kind, target.clone())))
            .then(|| format!("No proxy of troupe's has {kind} {target} on either side"))
    })
}

/// Whether a Service's edit sends one of its ports to other pods, or to another port of theirs.
fn changes_pods(edit: &Edit<'_>) -> bool {
    let ("Service", [Some(before), Some(after)]) = (edit.kind.name(), &edit.objects) else { return false };
    let target = |port: &'_ Json| port.get("targetPort").unwrap_or(&port["port"]).clone();
    let [old, new] = [before, after].map(|service| items(&service["spec"]["ports"]));
    before["spec"]["selector"] != after["spec"]["selector"]
        || old.iter().any(|old| {
            new.iter().any(|new| old["port"] == new["port"] && old["name"] == new["name"] && target(old) != target(new))
        })
}
