//! Changes a simulated cluster as a user would with `kubectl apply` and `kubectl delete`.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde_json::{Value as Json, json};

use super::api_server;
use super::cluster::Simulation;
use crate::client::Selection;
use crate::store::extract;
use crate::types::{Cache, Key, Kind};

/// The annotation in which `kubectl apply` keeps the manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

impl Simulation {
    /// An object as it is now. One that no cache holds whole is read from the live cluster, if there is one.
    pub fn get(&mut self, kind: Kind, key: &Key) -> Option<Json> {
        let (harness, id) = (&mut self.harness, (kind, key.clone()));
        if !harness.objects.contains_key(&id) && !harness.written.contains(&id) {
            let mut specs = harness.state.store.ids().filter_map(|table| harness.state.store[table].spec.as_ref());
            if specs.any(|spec| spec.kind == kind && spec.cache == Cache::All) || !kind.can_name(key) {
                return None;
            }
            // The operator's role may list every kind that it reads, and get only some.
            let listing = harness.snapshot.as_ref()?.list(Selection::named(kind, key), true);
            harness.objects.insert(id.clone(), listing.objects.first()?.clone());
        }
        api_server::typed(harness.objects.get(&id)?, kind)
    }

    /// The metadata of each object that has been listed in the live cluster.
    pub fn listed(&self) -> impl Iterator<Item = (Kind, Key, Json)> + use<> {
        let mut all = BTreeMap::new();
        for listing in self.harness.snapshot.iter().flat_map(|snapshot| snapshot.listings()) {
            for mut object in listing.objects.iter().filter_map(|json| api_server::typed(json, listing.kind)) {
                let (kind, metadata) = (listing.kind, object["metadata"].take());
                let [namespace, name] = ["namespace", "name"].map(|field| metadata[field].as_str().unwrap_or_default());
                all.insert((kind.group(), kind.name(), kind.key(namespace, name)), (kind, metadata));
            }
        }
        all.into_iter().map(|((.., key), (kind, metadata))| (kind, key, metadata))
    }

    /// Lays `manifest` over the object at `key`, which keeps its age. A new object is younger than all that were there.
    ///
    /// The fields of `last_applied` that `manifest` lacks are removed. Without it, they are those that the object records.
    /// Lists are replaced whole. Returns the object before and after, unless it has not changed.
    pub fn apply(
        &mut self,
        kind: Kind,
        key: &Key,
        manifest: Json,
        last_applied: Option<Json>,
    ) -> Result<Option<(Option<Json>, Json)>, String> {
        let later = self.harness.wall + SignedDuration::from_secs(1);
        let without_identity = |mut object: Json| {
            api_server::admit(&mut object, kind, key, later);
            let assigned = ["uid", "generation", "creationTimestamp", "resourceVersion", "managedFields"];
            let assigned = Json::from_iter(assigned.map(|field| (field, Json::Null)));
            json_patch::merge(&mut object, &json!({"apiVersion": null, "status": null, "metadata": assigned}));
            object
        };
        let (before, mut desired) = (self.get(kind, key), without_identity(manifest));
        let Some(live) = &before else {
            desired["metadata"]["creationTimestamp"] = json!(later);
            return self.create(kind, key, desired.clone()).map(|()| Some((None, desired)));
        };
        let mut after = live.clone();
        for applied in last_applied.map_or_else(|| applied_before(live), |applied| vec![applied]) {
            remove_dropped(&mut after, &without_identity(applied), &desired);
        }
        json_patch::merge(&mut after, &desired);
        if after == *live {
            return Ok(None);
        }
        let generation = live["metadata"]["generation"].as_i64().unwrap_or(1);
        after["metadata"]["generation"] = (generation + i64::from(after["spec"] != live["spec"])).into();
        self.create(kind, key, after.clone()).map(|()| Some((before, after)))
    }

    /// Removes an object at once, whatever finalizers it has.
    pub fn delete(&mut self, kind: Kind, key: &Key) {
        _ = self.objects.entry(&self.harness, kind, key).replace(&mut self.harness, None);
    }

    /// Forgets the warnings so far, so that later ones can be told from them.
    pub fn forget_warnings(&mut self) {
        self.objects.0.values_mut().for_each(|outcome| outcome.warnings.clear());
    }
}

/// What kubectl or a GitOps tool has applied to an object, on the client's side or on the server's.
fn applied_before(live: &Json) -> Vec<Json> {
    let metadata = &live["metadata"];
    let by_client = metadata["annotations"][LAST_APPLIED].as_str().and_then(|json| serde_json::from_str(json).ok());
    let managers = metadata["managedFields"].as_array().into_iter().flatten();
    let by_server = managers.filter(|entry| entry["operation"] == "Apply" && entry["subresource"].is_null());
    by_client
        .map_or_else(|| by_server.map(|entry| extract(live, &entry["fieldsV1"])).collect(), |applied| vec![applied])
}

fn remove_dropped(live: &mut Json, applied: &Json, desired: &Json) {
    let (Some(fields), Some(applied)) = (live.as_object_mut(), applied.as_object()) else { return };
    fields.retain(|name, field| {
        let Some(applied) = applied.get(name) else { return true };
        remove_dropped(field, applied, &desired[name]);
        // Others may have added labels and annotations. Any other map goes whole, with the defaults that it was given.
        !desired[name].is_null() || ["labels", "annotations"].contains(&name.as_str())
    });
}
