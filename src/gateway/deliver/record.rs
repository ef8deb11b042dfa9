//! Keeps each data plane's [`Record`] in troupe's own namespace, so that it outlives troupe and the proxy together.
//!
//! A record is a map, spread over numbered ConfigMaps, and over Secrets for the entries that hold secrets. An entry
//! stays in the object that has it, so no write can lose one. The objects' names and contents are a stored format.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use imbl::OrdMap;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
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
const FULL: usize = 32 << 10;
/// Entries larger than this are not stored, because a ConfigMap or Secret holds at most 1 MiB.
const LARGEST_ENTRY: usize = 768 << 10;

/// By name, as JSON text.
type Entries = OrdMap<Arc<str>, Arc<str>>;
/// The entries of one object, sorted by name.
type Stored = Arc<[(Arc<str>, Arc<str>)]>;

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
        let mut record = Self { public: owners.0.clone(), secret: Entries::new() };
        let retried = cache.entries.iter().filter(|(_, entry)| entry.is_retried);
        for (id, entry) in ids.filter_map(|id| cache.entries.get_key_value(id)).chain(retried) {
            let part = if has_secrets(entry) { &mut record.secret } else { &mut record.public };
            part.insert(format!("{ROUTE}{id}").into(), json!(entry).to_string().into());
        }
        record
    }

    /// Decodes the record into hostname owners and last good rules. An entry that cannot be read is left out.
    pub fn into_parts(self) -> (Owners, LastGoodCache) {
        let (mut owners, mut cache) = (Owners(self.public.clone()), LastGoodCache::default());
        for (name, text) in self.public.iter().chain(&self.secret) {
            if let Some((namespace, id)) = name.strip_prefix(ROUTE).and_then(|id| id.split_once('/')) {
                owners.0.remove(name);
                cache.entries.extend(serde_json::from_str(text).map(|entry| (Key::new(namespace, id), entry)));
            }
        }
        (owners, cache)
    }
}

/// An object that holds part of a record.
trait Part: Resource {
    fn entries(&self) -> Stored;
    fn encode(text: String) -> String;
}

fn parse(text: Option<&str>) -> Stored {
    let entries: BTreeMap<Arc<str>, &RawValue> =
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    entries.into_iter().map(|(name, value)| (name, value.get().into())).collect()
}

fn to_text(entries: &[(&str, &str)]) -> String {
    let members: Vec<_> = entries.iter().map(|(name, value)| format!("{}:{value}", json!(name))).collect();
    format!("{{{}}}", members.join(","))
}

/// It is parsed when it is fetched, because every change to a record is compared with all of its objects.
#[derive(PartialEq, Deserialize)]
#[serde(from = "ConfigMap")]
struct RecordMap(Stored);

#[derive(Deserialize)]
struct ConfigMap {
    data: Option<BTreeMap<String, String>>,
}

impl From<ConfigMap> for RecordMap {
    fn from(ConfigMap { data }: ConfigMap) -> Self {
        Self(parse(data.as_ref().and_then(|data| data.get(FIELD)).map(String::as_str)))
    }
}

impl Resource for RecordMap {
    const KIND: Kind = CONFIG_MAP;
    const CACHE: Cache = Cache::OnDemand;
}

impl Part for RecordMap {
    fn entries(&self) -> Stored {
        self.0.clone()
    }

    fn encode(text: String) -> String {
        text
    }
}

impl Part for Secret {
    fn entries(&self) -> Stored {
        parse(self.text(FIELD))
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
        Record { public: self.entries::<RecordMap>(view, data_plane), secret: self.entries::<Secret>(view, data_plane) }
    }

    fn entries<P: Part>(&self, view: &View<'_>, data_plane: &Key) -> Entries {
        self.parts::<P>(view, data_plane).flat_map(|part| part.entries().to_vec()).collect()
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
        let parts = spread(&Vec::from_iter(live.iter().map(|(_, entries)| entries.clone())), wanted);
        for (number, entries) in parts.iter().enumerate() {
            let data = || json!({FIELD: P::encode(to_text(entries))});
            match live.get(number) {
                Some((_, stored))
                    if stored.iter().map(|(name, value)| (&**name, &**value)).eq(entries.iter().copied()) => {}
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
fn spread<'a>(stored: &[Stored], wanted: &'a Entries) -> Vec<Vec<(&'a str, &'a str)>> {
    // Every object is sorted as `wanted` is, so sorting them together only merges them.
    let all =
        stored.iter().enumerate().flat_map(|(number, entries)| entries.iter().map(move |(name, _)| (&**name, number)));
    let mut homes: Vec<_> = all.collect();
    homes.sort();
    let (mut homes, mut parts, mut unplaced) =
        (homes.into_iter().peekable(), vec![(0, Vec::new()); stored.len()], Vec::new());
    for entry @ (name, value) in wanted.iter().map(|(name, value)| (&**name, &**value)) {
        while homes.next_if(|(stored, _)| *stored < name).is_some() {}
        let (size, home) = (name.len() + value.len(), homes.next_if(|(stored, _)| *stored == name));
        match home.map(|(_, number)| &mut parts[number]) {
            _ if size > LARGEST_ENTRY => {}
            Some((total, entries)) if *total + size <= FULL + LARGEST_ENTRY => {
                *total += size;
                entries.push(entry);
            }
            // An entry that has grown too large for its object moves to another object.
            _ => unplaced.push((entry, size)),
        }
    }
    let mut first_with_room = 0;
    for (entry, size) in unplaced {
        first_with_room += parts[first_with_room..].iter().take_while(|(total, _)| *total >= FULL).count();
        parts.resize(parts.len().max(first_with_room + 1), (0, Vec::new()));
        let (total, entries) = &mut parts[first_with_room];
        *total += size;
        entries.insert(entries.partition_point(|earlier| *earlier < entry), entry);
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
        let stored = |before: &[Stored], range: std::ops::Range<u32>| -> Vec<Stored> {
            let wanted: Entries =
                range.map(|number| (format!("hostname {number:05}.\"a\".example.com"), r#"["shop"]"#)).collect();
            spread(before, &wanted).iter().map(|entries| parse(Some(&to_text(entries)))).collect()
        };
        let first = stored(&[], 0..2_000);
        assert_eq!((first.len(), first.iter().map(|entries| entries.len()).sum()), (3, 2_000));

        let (second, only_new) = (stored(&first, 1_000..2_001), stored(&[], 2_000..2_001));
        assert_eq!((&second[0], &second[2]), (&only_new[0], &first[2]));
        assert_eq!(stored(&second, 2_000..2_001), only_new);
    }
}
