//! Applies the files to a simulation, and tells which of the edits caused a difference.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, LAST_APPLIED, Resource, Simulation};

use super::base::{Files, Id, Written};
use crate::api::Severity;
use crate::api::core::Namespace;
use crate::cli::args::Diff;
use crate::cli::manifests::{Admission, Location, Manifest, converted};
use crate::gateway::Involved;

/// The kinds that have no say in what a request gets.
const IRRELEVANT: [&str; 5] = ["Deployment", "EndpointSlice", "HorizontalPodAutoscaler", "Pod", "PodDisruptionBudget"];

pub struct Edits<'a>(pub BTreeMap<Id, Edit<'a>>);

pub struct Edit<'a> {
    pub kind: Kind,
    /// As it is stored, on each side where it exists.
    pub objects: [Option<Json>; 2],
    /// Where it is written: in the files, or else in the base. `None` if it is pruned from the cluster.
    pub manifest: Option<&'a Manifest>,
    /// Where the files have another object of this name.
    pub replaced: Option<&'a Location>,
    /// Whether kubectl last applied this very manifest. The object then differs only by the API server's defaults, or by
    /// what somebody has edited in the cluster.
    is_reapplied: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Cause {
    pub object: String,
    /// `added`, `changed` or `removed`.
    pub edit: &'static str,
    pub at: Option<String>,
}

impl<'a> Edits<'a> {
    /// Fails if the API server would refuse an object that has changed.
    pub fn apply(
        simulation: &mut Simulation,
        admission: &mut Admission,
        files: &'a Files,
        base: Option<&'a Files>,
        arguments: &Diff,
    ) -> Result<Self> {
        let is_selected = |metadata: &Json| {
            arguments
                .selector
                .as_ref()
                .is_none_or(|selector| selector.matches_by(|name| metadata["labels"][name].as_str()))
        };
        let mut edits = BTreeMap::new();
        for (id @ (_, key), Written { kind, manifest, json, replaced }) in &files.objects {
            let earlier = base.and_then(|base| base.objects.get(id));
            if earlier.is_some_and(|earlier| earlier.json == *json) || !is_selected(&json["metadata"]) {
                continue;
            }
            let findings = std::mem::take(&mut admission.findings);
            let last_applied = earlier.and_then(|it| converted(*kind, admission.admit(&it.manifest)?.to_json()).ok());
            admission.findings = findings;
            let Some(admitted) = admission.admit(manifest).filter(|admitted| admitted.is_valid) else { continue };
            let namespace = Key::global(key.namespace());
            if base.is_none() && !key.namespace().is_empty() && simulation.get(Namespace::KIND, &namespace).is_none() {
                _ = simulation.create(Namespace::KIND, &namespace, json!({}));
            }
            if base.is_some() && earlier.is_none() {
                // Nothing of an assumed object may show through.
                simulation.delete(*kind, key);
            }
            let applied =
                converted(*kind, admitted.to_json()).and_then(|it| simulation.apply(*kind, key, it, last_applied));
            let applied = applied.map_err(|why| anyhow!("{}: cannot read this {kind}: {why}", admitted.location))?;
            edits.extend(applied.map(|(before, after)| {
                let is_reapplied = before.as_ref().is_some_and(|before| is_reapplied(manifest, before, &after));
                let (manifest, replaced) = (Some(manifest), replaced.as_ref());
                (id.clone(), Edit { kind: *kind, objects: [before, Some(after)], manifest, replaced, is_reapplied })
            }));
        }
        let known: HashSet<_> = base.iter().flat_map(|base| &base.others).map(|it| it.to_json().to_string()).collect();
        files
            .others
            .iter()
            .filter(|it| !known.contains(&it.to_json().to_string()))
            .for_each(|it| _ = admission.admit(it));
        let refused =
            Vec::from_iter(admission.findings.0.iter().filter(|finding| finding.severity == Severity::Refused));
        refused.iter().for_each(|finding| eprintln!("{finding}"));
        ensure!(refused.is_empty(), "the API server would refuse the change");

        let dropped =
            base.iter().flat_map(|base| &base.objects).map(|((_, key), it)| (it.kind, key.clone(), Some(&it.manifest)));
        // What a controller has made carries its owner's labels, and goes only with that.
        let listed = arguments.prune.then(|| simulation.listed()).into_iter().flatten();
        let pruned = listed.filter(|(.., metadata)| is_selected(metadata) && metadata["ownerReferences"].is_null());
        for (kind, key, manifest) in dropped.chain(pruned.map(|(kind, key, _)| (kind, key, None))) {
            if !files.provides(kind, &key) {
                let before = simulation.get(kind, &key).unwrap_or_default();
                simulation.delete(kind, &key);
                // The objects in a namespace may well stay, once nothing lists the namespace itself.
                _ = (kind == Namespace::KIND).then(|| simulation.create(kind, &key, json!({})));
                edits.insert(
                    (kind.name(), key),
                    Edit { kind, objects: [Some(before), None], manifest, replaced: None, is_reapplied: false },
                );
            }
        }
        edits.retain(|(kind, _), _| !IRRELEVANT.contains(kind));
        Ok(Self(edits))
    }

    /// The edits of the `involved` objects. Without any, those that can act from afar, as a grant or a class does. A
    /// manifest that is only applied again is blamed last.
    pub fn causes(&self, involved: &[Involved]) -> Vec<Cause> {
        let direct =
            involved.iter().filter_map(|it| Some((self.0.get_key_value(&(it.kind.name(), it.key.clone()))?, it.rules)));
        let (reapplied, edited): (Vec<_>, Vec<_>) = direct.partition(|((_, edit), _)| edit.is_reapplied);
        let [reapplied, edited] = [reapplied, edited]
            .map(|all| Vec::from_iter(all.into_iter().map(|((id, edit), rules)| edit.cause(id, rules))));
        if !edited.is_empty() {
            return edited;
        }
        // These would be among `involved`, if they had a say.
        let is_direct = |kind: &str| is_route(kind) || ["Service", "RoutePolicy"].contains(&kind);
        let is_near = |key: &Key| involved.iter().any(|it| it.key.namespace() == key.namespace());
        let rank = |((kind, key), edit): (&Id, &Edit<'_>)| {
            (is_direct(kind), edit.is_reapplied, !is_near(key) && !key.namespace().is_empty())
        };
        let far = self.0.iter().filter(|it| reapplied.is_empty() || matches!(rank(*it), (false, false, _)));
        let nearest = far.clone().map(rank).min();
        let far = far.filter(|it| Some(rank(*it)) == nearest).take(10).map(|(id, edit)| edit.cause(id, [None; 2]));
        Vec::from_iter(far).into_iter().chain(reapplied).collect()
    }
}

impl Edit<'_> {
    /// `rules` has the position of the rule that wins, on each side where one of this object's does.
    fn cause(&self, (kind, key): &Id, rules: [Option<usize>; 2]) -> Cause {
        let edit = match &self.objects {
            [None, _] => "added",
            [_, None] => "removed",
            _ => "changed",
        };
        Cause { object: format!("{kind} {key}"), edit, at: self.location(rules).map(|location| location.to_string()) }
    }

    /// The first line that has changed in the winning rule, or else in the object.
    fn location(&self, rules: [Option<usize>; 2]) -> Option<Location> {
        let manifest = self.manifest?;
        let rule = |side: usize, object: &Json| rule_path(object, rules[side]?);
        let path = match &self.objects {
            [Some(before), Some(after)] => {
                let at =
                    |object: &'_ Json, path: &Option<String>| path.as_ref().and_then(|it| object.pointer(it)).cloned();
                let [old, new] = [rule(0, before).or(rule(1, after)), rule(1, after).or(rule(0, before))];
                let in_rule =
                    at(after, &new).and_then(|rule| first_difference(&at(before, &old).unwrap_or_default(), &rule));
                let in_rule = new.zip(in_rule).map(|(rule, rest)| rule + &rest);
                let mut parts = ["/spec", "/data", "/metadata/annotations", "/metadata/labels"].into_iter();
                let differs =
                    |part: &str| first_difference(before.pointer(part).unwrap_or(&Json::Null), after.pointer(part)?);
                in_rule.or_else(|| parts.find_map(|part| Some(format!("{part}{}", differs(part)?))))
            }
            [_, after] => rule(usize::from(after.is_some()), &manifest.to_json()),
        };
        Some(manifest.location_of(&path.unwrap_or_default().replace('/', ".").replace("~1", "/")))
    }
}

fn is_reapplied(manifest: &Manifest, before: &Json, after: &Json) -> bool {
    let applied = before["metadata"]["annotations"][LAST_APPLIED].as_str();
    let Some(Json::Object(mut applied)) = applied.and_then(|it| serde_json::from_str(it).ok()) else { return false };
    let Json::Object(mut written) = manifest.to_json() else { return false };
    // kubectl adds to the metadata, so that is compared as it is stored.
    applied.remove("metadata");
    written.remove("metadata");
    applied == written
        && ["labels", "annotations"].iter().all(|part| before["metadata"][part] == after["metadata"][part])
}

pub fn is_route(kind: &str) -> bool {
    kind.ends_with("Route") || kind == "Ingress"
}

/// Where the rule at a position is written, as a JSON pointer.
fn rule_path(object: &Json, position: usize) -> Option<String> {
    let count = |list: &Json| list.as_array().map_or(0, Vec::len);
    let spec = &object["spec"];
    match object["kind"].as_str()? {
        "Ingress" => {
            let rules = 0..count(&spec["rules"]);
            let mut paths =
                rules.flat_map(|rule| (0..count(&spec["rules"][rule]["http"]["paths"])).map(move |path| (rule, path)));
            Some(
                paths.nth(position).map_or("/spec/defaultBackend".into(), |(rule, path)| {
                    format!("/spec/rules/{rule}/http/paths/{path}")
                }),
            )
        }
        "ApisixRoute" if position < count(&spec["http"]) => Some(format!("/spec/http/{position}")),
        "ApisixRoute" => Some(format!("/spec/stream/{}", position - count(&spec["http"]))),
        _ => Some(format!("/spec/rules/{position}")),
    }
}

/// A JSON pointer into `after`, to the first value that differs.
fn first_difference(before: &Json, after: &Json) -> Option<String> {
    let inner = match (before, after) {
        _ if before == after => return None,
        (Json::Object(_), Json::Object(members)) => members.iter().find_map(|(name, member)| {
            Some(format!("/{}{}", name.replace('/', "~1"), first_difference(&before[name], member)?))
        }),
        (Json::Array(_), Json::Array(items)) => items
            .iter()
            .enumerate()
            .find_map(|(nth, item)| Some(format!("/{nth}{}", first_difference(&before[nth], item)?))),
        _ => None,
    };
    Some(inner.unwrap_or_default())
}
