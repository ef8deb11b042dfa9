//! Creates an object, or repairs it until it equals its desired state.
//!
//! Server-side apply would leave a field that somebody else has added, and one added match condition can switch a
//! policy off. So the body is compared whole, and the desired body must include the API server's defaults.

use serde_json::{Map, Value as Json, json};
use troupe_actors::{Key, Needs, Object, Plan, Resource, View};

use crate::api::document::{ClusterRole, Document, Metadata};
use crate::module::Installation;
use crate::util::json::merge_patch;

pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const VERSION: &str = "app.kubernetes.io/version";

/// An object's desired state. Labels, annotations and owners that it does not name are left alone.
#[derive(Default)]
pub struct Desired {
    /// A null value removes the label. The same holds for annotations.
    pub labels: Map<String, Json>,
    pub annotations: Map<String, Json>,
    pub owner: Option<Json>,
    pub body: Json,
}

/// Creates the object at `key`, or repairs `live`.
pub fn object<D: Document>(plan: &mut Plan, key: &Key, live: Option<&Object<D>>, desired: Desired) {
    match live {
        None => {
            let mut manifest = desired.patch_for::<D>(&Metadata::default(), &Json::Null);
            manifest[D::BODY] = desired.body;
            plan.create_if_absent::<D>(key.clone(), || Ok(manifest)).as_repair("It was missing, and has been created");
        }
        Some(live) => repair(plan, live, desired.patch_for::<D>(live.metadata(), live.body())),
    }
}

/// Sends a merge patch unless it is empty, and reports the fields that it names.
pub fn repair<R: Resource>(plan: &mut Plan, live: &Object<R>, patch: Json) {
    let mut fields = Vec::new();
    for (name, value) in patch.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(members) => fields.extend(members.keys().map(|member| format!("{name}.{member}"))),
            None => fields.push(name.clone()),
        }
    }
    if !fields.is_empty() && !live.meta.deleting {
        plan.patch(live, patch).as_repair(format!("Put right: {}", fields.join(", ")));
    }
}

impl Desired {
    pub fn patch_for<D: Document>(&self, metadata: &Metadata, body: &Json) -> Json {
        let mut changes = Map::new();
        for (name, desired, live) in
            [("labels", &self.labels, &metadata.labels), ("annotations", &self.annotations, &metadata.annotations)]
        {
            let mut differing = desired.clone();
            differing.retain(|key, value| live.get(key).map(String::as_str) != value.as_str());
            changes.extend((!differing.is_empty()).then(|| (name.into(), differing.into())));
        }
        let owners = &metadata.owner_references;
        if let Some(owner) = self.owner.as_ref().filter(|owner| !owners.contains(owner)) {
            let others = owners.iter().filter(|other| other["controller"] != true && other["uid"] != owner["uid"]);
            changes.insert("ownerReferences".into(), others.chain([owner]).cloned().collect());
        }
        let mut patch = json!({"metadata": changes});
        if let Some(difference) = merge_patch(body, &self.body) {
            patch[D::BODY] = difference;
        }
        patch
    }

    /// Whether `live` needs no repair.
    pub fn is_satisfied_by<D: Document>(&self, live: &D) -> bool {
        self.patch_for::<D>(live.metadata(), live.body()) == json!({"metadata": {}})
    }
}

/// The labels of the objects that troupe creates for its own use.
pub fn labels(component: &str) -> Map<String, Json> {
    let labels = [
        ("app", crate::util::NAME),
        (MANAGED_BY, crate::util::NAME),
        (VERSION, crate::util::VERSION),
        ("app.kubernetes.io/part-of", crate::util::NAME),
        ("app.kubernetes.io/component", component),
    ];
    labels.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// A controller reference to `object`. It does not set `blockOwnerDeletion`, which would need a permission on the
/// owner.
pub fn owner<R: Resource>(object: &Object<R>) -> Json {
    let (kind, name, uid) = (R::KIND, object.key.name(), &object.meta.uid);
    json!({"apiVersion": kind.api_version(), "kind": kind.name(), "name": name, "uid": uid, "controller": true})
}

/// Declares what [`gc_owner`] reads.
pub fn needs_gc_owner(needs: &mut Needs<'_>) {
    needs.watch::<ClusterRole>();
}

/// An owner reference to the chart's ClusterRole for `part`. Kubernetes deletes its dependents when troupe is
/// uninstalled or `part` is switched off, even if a running troupe has just created them again.
pub fn gc_owner(view: &View<'_>, installation: &Installation, part: &str) -> Option<Json> {
    view.get::<ClusterRole>(&installation.gc_owner_role(part)).map(owner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::document::Policy;

    #[test]
    fn a_patch_removes_added_fields_and_keeps_foreign_metadata() {
        let live: Policy = serde_json::from_value(json!({
            "metadata": {
                "labels": {"theirs": "1", "right": "1", "wrong": "0"},
                "annotations": {"stale": "1"},
                "ownerReferences": [{"uid": "theirs"}, {"uid": "earlier", "controller": true}],
            },
            "spec": {"same": [1], "added": 1, "nested": {"changed": 0, "same": 1}},
        }))
        .unwrap();
        let members = |json: Json| json.as_object().cloned().unwrap();
        let desired = Desired {
            labels: members(json!({"right": "1", "wrong": "1"})),
            annotations: members(json!({"stale": null, "gone": null})),
            owner: Some(json!({"uid": "ours"})),
            body: json!({"same": [1], "nested": {"changed": 1, "same": 1}, "missing": {}}),
        };
        let expected = json!({
            "metadata": {
                "labels": {"wrong": "1"},
                "annotations": {"stale": null},
                "ownerReferences": [{"uid": "theirs"}, {"uid": "ours"}],
            },
            "spec": {"added": null, "nested": {"changed": 1}, "missing": {}},
        });
        assert_eq!(desired.patch_for::<Policy>(&live.metadata, &live.spec), expected);
    }
}
