//! Keeps each data plane's [`Record`] in troupe's own namespace, so that it outlives troupe and the proxy together.
//!
//! A record is a map, spread over numbered ConfigMaps, and over Secrets for the entries that hold secrets. An entry
//! stays in the object that has it, so no write can lose one. The objects' names and contents are a stored format.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Cache, Derived, Key, Kind, Needs, Nothing, Object, Plan, Reconciler, Resource, View};

use super::last_good::{LastGoodCache, has_secrets};
use super::ownership::Owners;
use crate::api::core::Secret;
use crate::api::kinds::{CONFIG_MAP, SECRET};
use crate::gateway::resolve::data_plane::{DataPlaneInUse, DataPlaneTarget};
use crate::module::rbac::Permission;
use crate::module::{Installation, ModuleName, ModuleProblems};
use crate::util::NAME;

/// The prefix of a route's entry name. The route's id follows it.
const ROUTE: &str = "route ";
const FIELD: &str = "record.json";
/// The size past which an object takes no more entries, because every change rewrites the whole object.
const FULL: usize = 128 << 10;
/// Entries larger than this are not stored, because a ConfigMap or Secret holds at most 1 MiB.
const LARGEST_ENTRY: usize = 768 << 10;

type Entries = BTreeMap<String, Json>;

/// A data plane's hostname owners and last good rules. The leader publishes it under the data plane's key.
#[derive(Clone, Default, PartialEq)]
pub struct Record {
    pub public: Entries,
    pub secret: Entries,
}

impl Derived for Record {}

impl Record {
    /// Holds the hostnames' owners, and the last good rules of the routes with these ids and of those being retried.
    pub fn new<'a>(owners: &Owners, cache: &'a LastGoodCache, ids: impl Iterator<Item = &'a Key>) -> Self {
        let mut record = Self::default();
        record.public.extend(owners.0.iter().map(|(subject, namespaces)| (subject.clone(), json!(namespaces))));
        let retried = cache.entries.iter().filter(|(_, entry)| entry.is_retried);
        for (id, entry) in ids.filter_map(|id| cache.entries.get_key_value(id)).chain(retried) {
            let part = if has_secrets(entry) { &mut record.secret } else { &mut record.public };
            part.insert(format!("{ROUTE}{id}"), json!(entry));
        }
        record
    }

    /// Decodes the record into hostname owners and last good rules. An entry that cannot be read is left out.
    pub fn into_parts(self) -> (Owners, LastGoodCache) {
        let (mut owners, mut cache) = (Owners::default(), LastGoodCache::default());
        for (name, value) in self.public.into_iter().chain(self.secret) {
            match name.strip_prefix(ROUTE).and_then(|id| id.split_once('/')) {
                Some((namespace, id)) => {
                    cache.entries.extend(serde_json::from_value(value).map(|entry| (Key::new(namespace, id), entry)))
                }
                None => owners.0.extend(serde_json::from_value(value).map(|namespaces| (name, namespaces))),
            }
        }
        (owners, cache)
    }
}

/// An object that holds part of a record.
trait Part: Resource {
    fn text(&self) -> Option<&str>;
    fn encode(text: String) -> String;

    fn entries(&self) -> Entries {
        self.text().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }
}

#[derive(PartialEq, Deserialize)]
struct RecordMap {
    data: Option<BTreeMap<String, String>>,
}

impl Resource for RecordMap {
    const KIND: Kind = CONFIG_MAP;
    const CACHE: Cache = Cache::OnDemand;
}

impl Part for RecordMap {
    fn text(&self) -> Option<&str> {
        self.data.as_ref()?.get(FIELD).map(String::as_str)
    }

    fn encode(text: String) -> String {
        text
    }
}

impl Part for Secret {
    fn text(&self) -> Option<&str> {
        self.text(FIELD)
    }

    fn encode(text: String) -> String {
        STANDARD.encode(text)
    }
}

/// Where one installation keeps its records.
#[derive(Clone)]
pub struct Records {
    namespace: String,
    name: String,
}

impl Records {
    pub fn of(installation: &Installation) -> Self {
        Self { namespace: installation.namespace.clone(), name: installation.name.clone() }
    }

    pub fn permissions() -> [Permission; 2] {
        [CONFIG_MAP, SECRET].map(|kind| Permission::namespaced(kind, &["create", "patch", "delete"]))
    }

    /// Declares what [`read`](Self::read) reads.
    pub fn needs_to_read(needs: &mut Needs<'_>) {
        needs.watch::<RecordMap>().watch::<Secret>();
    }

    pub fn read(&self, view: &View<'_>, data_plane: &Key) -> Record {
        Record {
            public: self.parts::<RecordMap>(view, data_plane).flat_map(|part| part.entries()).collect(),
            secret: self.parts::<Secret>(view, data_plane).flat_map(|part| part.entries()).collect(),
        }
    }

    fn key(&self, data_plane: &Key, number: usize) -> Key {
        let digest = xxhash_rust::xxh3::xxh3_64(data_plane.to_string().as_bytes());
        Key::new(&self.namespace, &format!("{}-dataplane-{digest:016x}-{number}", self.name))
    }

    fn parts<'a, P: Part>(&self, view: &View<'a>, data_plane: &Key) -> impl Iterator<Item = &'a Object<P>> {
        (0..).map_while(move |number| view.get::<P>(&self.key(data_plane, number)))
    }

    fn ensure<P: Part>(&self, plan: &mut Plan, view: &View<'_>, data_plane: &Key, wanted: &Entries) {
        let live: Vec<_> = self.parts::<P>(view, data_plane).map(|part| (part, part.entries())).collect();
        let parts = spread(live.iter().map(|(_, entries)| entries), wanted);
        for (number, entries) in parts.iter().enumerate() {
            let data = || json!({FIELD: P::encode(json!(entries).to_string())});
            match live.get(number) {
                Some((_, stored)) if stored == entries => {}
                Some((part, _)) => _ = plan.patch(part, json!({"data": data()})),
                None => {
                    let labels =
                        json!({"app.kubernetes.io/part-of": NAME, "app.kubernetes.io/component": "dataplane-record"});
                    let metadata =
                        json!({"labels": labels, "annotations": {"troupe.dev/dataplane": data_plane.to_string()}});
                    let manifest = json!({"metadata": metadata, "data": data()});
                    plan.create_if_absent::<P>(self.key(data_plane, number), || Ok(manifest));
                }
            }
        }
        // Surplus objects are deleted from the highest number down, since a reader stops at the first missing number.
        live.iter().skip(parts.len()).rev().for_each(|(part, _)| _ = plan.delete(part));
    }
}

/// Distributes the `wanted` entries over objects. An entry stays in the object in which it is `stored`, if it fits.
fn spread<'a>(stored: impl Iterator<Item = &'a Entries>, wanted: &Entries) -> Vec<Entries> {
    let mut unplaced: BTreeMap<_, _> =
        wanted.iter().map(|(name, value)| (name, (value, name.len() + value.to_string().len()))).collect();
    unplaced.retain(|_, (_, size)| *size <= LARGEST_ENTRY);
    let mut parts: Vec<(usize, Entries)> = Vec::new();
    for entries in stored {
        let (mut total, mut kept) = (0, Entries::new());
        for name in entries.keys() {
            // An entry that has grown too large for its object moves to another object.
            if let Some(&(value, size)) = unplaced.get(name).filter(|(_, size)| total + size <= FULL + LARGEST_ENTRY) {
                total += size;
                kept.insert(name.clone(), value.clone());
                unplaced.remove(name);
            }
        }
        parts.push((total, kept));
    }
    for (name, (value, size)) in unplaced {
        if parts.iter().all(|(total, _)| *total >= FULL) {
            parts.push(Default::default());
        }
        if let Some((total, entries)) = parts.iter_mut().find(|(total, _)| *total < FULL) {
            *total += size;
            entries.insert(name.clone(), value.clone());
        }
    }
    while parts.pop_if(|(_, entries)| entries.is_empty()).is_some() {}
    parts.into_iter().map(|(_, entries)| entries).collect()
}

impl Reconciler for Records {
    type Object = Nothing;
    const NAME: &str = "dataplane-record";

    fn needs(&self, needs: &mut Needs<'_>) {
        DataPlaneInUse::needs(needs.keys_of::<Record>().read::<DataPlaneTarget>().publish::<ModuleProblems>());
        Self::needs_to_read(needs);
    }

    fn reconcile(&self, data_plane: &Key, view: &View<'_>) -> Plan {
        let (mut plan, nothing) = (Plan::new(), Record::default());
        // A withdrawn record is not enough to delete the objects: it is also withdrawn when this replica stops leading,
        // and while a data plane that is in use is missing.
        let is_gone =
            || view.derived::<DataPlaneTarget>(data_plane).is_none() && !DataPlaneInUse::is_missing(view, data_plane);
        let Some(record) = view.derived::<Record>(data_plane).or_else(|| is_gone().then_some(&nothing)) else {
            return plan;
        };
        self.ensure::<RecordMap>(&mut plan, view, data_plane, &record.public);
        self.ensure::<Secret>(&mut plan, view, data_plane, &record.secret);
        ModuleProblems::report(&mut plan, view, ModuleName::Gateway, format_args!("{} {data_plane}", Self::NAME), []);
        plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_stays_in_its_object_and_only_the_last_objects_go() {
        let entries = |range: std::ops::Range<u32>| -> Entries {
            range.map(|number| (format!("hostname {number:05}.example.com"), json!(["shop"]))).collect()
        };
        let first = spread([].iter(), &entries(0..10_000));
        assert_eq!((first.len(), first.iter().map(Entries::len).sum()), (3, 10_000));

        let second = spread(first.iter(), &entries(5_000..10_001));
        assert_eq!((&second[0], &second[2]), (&entries(10_000..10_001), &first[2]));
        assert_eq!(spread(second.iter(), &entries(10_000..10_001)), [entries(10_000..10_001)]);
    }
}
