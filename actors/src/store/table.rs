//! The rows of one type. Each method that changes what a reader would see adds the affected topics to `touched`.

use std::any::TypeId;
use std::rc::Rc;
use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};

use super::index::IndexData;
use super::topic::{ReadScope, Topic, Topics};
use crate::client::{Content, ObservedObject, WatchSpec};
use crate::types::{Cache, Interner, Key, Kind, Meta, ResourceVersion, Unreadable, Value, WatchPosition};

/// Identifies a table by what it stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TableName {
    Type(TypeId),
    /// The objects of one kind that a field manager has applied and owns.
    Owned(Kind, &'static str),
    /// The fields that a field manager has applied to objects that it does not own.
    Shared(Kind, &'static str),
}

impl TableName {
    pub fn of<T: 'static>() -> Self {
        Self::Type(TypeId::of::<T>())
    }
}

#[derive(Default)]
pub(crate) struct Row {
    /// The decoded object, or `None` if it has not been fetched or has never decoded.
    pub value: Option<Box<dyn Value>>,
    pub version: ResourceVersion,
    pub status: Option<Rc<str>>,
    /// The number of the last list that contained this row, for finding the rows that a relist left out.
    epoch: u32,
}

impl Row {
    pub fn meta(&self) -> Option<&Meta> {
        self.value.as_deref()?.meta()
    }
}

/// Why the latest version of an object could not be decoded.
pub(crate) struct DecodeError {
    pub uid: Box<str>,
    pub problem: String,
    /// Whether an Event has been queued for this error.
    reported: bool,
}

/// The progress of the watch on one named object.
#[derive(Default)]
struct NamedWatch {
    version: ResourceVersion,
    unreadable: Option<Unreadable>,
}

pub(crate) enum Lookup<'a> {
    Present(&'a Row),
    Absent,
    /// A miss in a partial cache. The object has to be fetched.
    Unknown,
}

pub(crate) struct Table {
    pub name: TableName,
    /// The kind's name, or the derived value's type name, for metrics and messages.
    pub label: &'static str,
    /// How the table is filled from the cluster, or `None` for a table of derived values.
    pub spec: Option<WatchSpec>,
    pub topics: Topics,
    pub indexes: Vec<IndexData>,
    pub decode_errors: HashMap<Key, DecodeError>,
    /// Whether a list has ever completed. Until then, a missing row does not mean that the object is absent.
    pub listed: bool,
    /// Whether this is a `Cache::Metadata` table that has not been listed yet. Its first read starts the list.
    pub awaits_first_read: bool,
    /// Whether the cluster does not serve the kind.
    pub is_unserved: bool,
    pub paused: HashSet<Key>,
    /// The table contains every change up to this version.
    pub version: ResourceVersion,
    /// The newest version that an object has been seen with, or deleted at, since the last list began.
    pub last_change: u64,
    /// For `Cache::Named`, where each object has its own watch, this takes the place of `version`.
    named_watches: HashMap<Key, NamedWatch>,
    rows: HashMap<Key, Row>,
    distinct_statuses: Interner<str>,
    /// The results of fetches after cache misses: the object, or the time at which it was found not to exist.
    fetched: HashMap<Key, Result<Row, Instant>>,
    epoch: u32,
}

impl Table {
    pub fn new(name: TableName, label: &'static str, spec: Option<WatchSpec>, topics: Topics) -> Self {
        Self {
            name,
            label,
            listed: spec.as_ref().is_none_or(|spec| !spec.cache.is_listed_at_start()),
            awaits_first_read: spec.as_ref().is_some_and(|spec| spec.cache == Cache::Metadata),
            spec,
            topics,
            indexes: Vec::new(),
            decode_errors: HashMap::new(),
            is_unserved: false,
            paused: HashSet::new(),
            version: ResourceVersion::default(),
            last_change: 0,
            named_watches: HashMap::new(),
            rows: HashMap::new(),
            distinct_statuses: Interner::default(),
            fetched: HashMap::new(),
            epoch: 0,
        }
    }

    fn cache(&self) -> &Cache {
        self.spec.as_ref().map_or(&Cache::All, |spec| &spec.cache)
    }

    pub fn is_labelled(&self) -> bool {
        matches!(self.cache(), Cache::Labelled(_))
    }

    pub fn is_named(&self) -> bool {
        *self.cache() == Cache::Named
    }

    /// `None` unless the table follows every object of a kind.
    pub fn position(&self) -> Option<WatchPosition> {
        let spec = self.spec.as_ref().filter(|spec| matches!(spec.cache, Cache::All | Cache::OnDemand))?;
        Some(WatchPosition { kind: spec.kind, last_change: self.last_change, reached: self.version.number() })
    }

    /// Whether the table reflects the write that gave `key` this `version`.
    pub fn has_seen(&self, key: &Key, version: &ResourceVersion) -> bool {
        self.named_watches.get(key).map_or(&self.version, |watch| &watch.version) >= version
    }

    pub fn unreadable(&self, key: &Key) -> Option<&Unreadable> {
        self.named_watches.get(key)?.unreadable.as_ref()
    }

    /// Records the version that a named object's watch has reached, or why it cannot start.
    pub fn set_named_progress(
        &mut self,
        key: &Key,
        progress: Result<ResourceVersion, Unreadable>,
        touched: &mut Vec<Topic>,
    ) {
        let watch = NamedWatch { unreadable: progress.clone().err(), version: progress.unwrap_or_default() };
        let has_changed = match self.named_watches.get(key) {
            Some(known) => known.unreadable != watch.unreadable,
            None => !self.rows.contains_key(key),
        };
        touched.extend(has_changed.then(|| self.topics.of(ReadScope::Row(key))));
        self.named_watches.insert(key.clone(), watch);
    }

    /// Removes a named object that nothing reads any more.
    pub fn remove_named(&mut self, key: &Key) {
        self.named_watches.remove(key);
        self.remove(key, &mut Vec::new());
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The row from the watch. Fetched objects are ignored.
    pub fn row(&self, key: &Key) -> Option<&Row> {
        self.rows.get(key)
    }

    pub fn rows(&self) -> impl Iterator<Item = (&Key, &Row)> {
        self.rows.iter()
    }

    pub fn lookup(&self, key: &Key) -> Lookup<'_> {
        match (self.cache(), self.rows.get(key)) {
            (Cache::Metadata, None) if self.awaits_first_read => Lookup::Unknown,
            (Cache::All | Cache::Selected(_) | Cache::OnDemand | Cache::Metadata, None) => Lookup::Absent,
            (Cache::Named, None) if self.named_watches.contains_key(key) => Lookup::Absent,
            (Cache::Named, None) => Lookup::Unknown,
            (Cache::All | Cache::Selected(_) | Cache::Labelled(_) | Cache::Named | Cache::Metadata, Some(row)) => {
                Lookup::Present(row)
            }
            (Cache::Labelled(_), None) | (Cache::OnDemand, Some(_)) | (Cache::Unwatched, _) => {
                match self.fetched.get(key) {
                    Some(Ok(row)) => Lookup::Present(row),
                    Some(Err(_)) => Lookup::Absent,
                    None => Lookup::Unknown,
                }
            }
        }
    }

    /// How long ago a fetch found that the object does not exist. No watch would report its creation since then.
    pub fn unwatched_for(&self, key: &Key) -> Duration {
        self.fetched.get(key).and_then(|result| result.as_ref().err()).map_or(Duration::ZERO, Instant::elapsed)
    }

    /// Stores an object from the watch, and returns whether its version is new.
    pub fn put(&mut self, observed: ObservedObject, touched: &mut Vec<Topic>) -> bool {
        let ObservedObject { key, version, status, content } = observed;
        let row = self.rows.entry(key.clone()).or_default();
        row.epoch = self.epoch;
        if row.version == version && !version.0.is_empty() {
            return false;
        }
        (row.version, row.status) = (version, status.map(|status| self.distinct_statuses.intern(status)));

        if let Some(meta) = content.meta().filter(|meta| meta.paused) {
            self.paused.insert(key.clone());
            let freezes = self.spec.as_ref().is_some_and(|spec| spec.frozen_by_pause);
            let before = row.value.as_deref_mut().and_then(Value::meta_mut);
            if let Some(frozen) = before.filter(|before| freezes && before.uid == meta.uid) {
                if !std::mem::replace(&mut frozen.paused, true) {
                    touch(&self.topics, &mut self.indexes, &key, [row.value.as_deref(); 2], touched);
                }
                return true;
            }
        } else if !self.paused.is_empty() {
            self.paused.remove(&key);
        }

        let mut changed = !self.fetched.is_empty() && self.fetched.remove(&key).is_some();
        if !matches!(content, Content::Undecodable(_)) {
            changed |= !self.decode_errors.is_empty() && self.decode_errors.remove(&key).is_some();
        }
        let value = match content {
            Content::Value(value) => {
                if !changed && row.value.as_ref().is_some_and(|old| old.equals(&*value)) {
                    return true;
                }
                Some(value)
            }
            Content::Unfetched => None,
            Content::Undecodable(undecodable) => {
                let (meta, problem) = *undecodable;
                let keep = self.spec.as_ref().is_some_and(|spec| spec.keep_last_good);
                let last_good = row.value.as_deref_mut().and_then(Value::meta_mut);
                if let Some(last_good) = last_good.filter(|last_good| keep && last_good.uid == meta.uid) {
                    // The last good version gets the new deletion state, or its finalizers would never be removed.
                    (last_good.deleting, last_good.deleted, last_good.paused) =
                        (meta.deleting, meta.deleted, meta.paused);
                    last_good.finalizers = meta.finalizers;
                    touch(&self.topics, &mut self.indexes, &key, [row.value.as_deref(); 2], touched);
                    record_decode_error(&mut self.decode_errors, key, meta.uid, problem);
                    return true;
                }
                record_decode_error(&mut self.decode_errors, key.clone(), meta.uid, problem);
                None
            }
        };
        let old = std::mem::replace(&mut row.value, value);
        touch(&self.topics, &mut self.indexes, &key, [old.as_deref(), row.value.as_deref()], touched);
        true
    }

    pub fn publish(&mut self, key: &Key, value: Box<dyn Value>, touched: &mut Vec<Topic>) {
        let content = Content::Value(value);
        self.put(
            ObservedObject { key: key.clone(), version: ResourceVersion::default(), status: None, content },
            touched,
        );
    }

    pub fn remove(&mut self, key: &Key, touched: &mut Vec<Topic>) {
        let Some(row) = self.rows.remove(key) else { return };
        self.fetched.remove(key);
        self.decode_errors.remove(key);
        self.paused.remove(key);
        touch(&self.topics, &mut self.indexes, key, [row.value.as_deref(), None], touched);
    }

    /// Starts a list. Items are stored as they arrive, so no second copy is held, and a list that fails part-way
    /// deletes nothing.
    pub fn begin_list(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
    }

    /// The rows that the latest list did not contain, which are objects that were deleted while the watch was down.
    pub fn unlisted(&self) -> Vec<Key> {
        let mut keys: Vec<_> =
            self.rows().filter(|(_, row)| row.epoch != self.epoch).map(|(key, _)| key.clone()).collect();
        keys.sort_unstable();
        keys
    }

    /// Stores the result of a fetch, unless the watch has delivered a newer version meanwhile.
    pub fn put_fetched(&mut self, key: &Key, observed: Option<ObservedObject>, touched: &mut Vec<Topic>) {
        if self.rows.contains_key(key) && self.is_labelled() {
            return;
        }
        touched.push(self.topics.of(ReadScope::Row(key)));
        let Some(ObservedObject { version, status, content, .. }) = observed else {
            self.fetched.insert(key.clone(), Err(Instant::now()));
            return;
        };
        if self.rows.get(key).is_some_and(|watched| watched.version > version) {
            return;
        }
        let value = match content {
            Content::Value(value) => Some(value),
            Content::Unfetched => None,
            Content::Undecodable(undecodable) => {
                let (meta, problem) = *undecodable;
                record_decode_error(&mut self.decode_errors, key.clone(), meta.uid, problem);
                None
            }
        };
        self.fetched.insert(key.clone(), Ok(Row { value, version, status: status.map(Rc::from), epoch: 0 }));
    }

    /// Takes the keys of the objects whose decode errors have not been reported yet.
    pub fn take_unreported_errors(&mut self) -> Vec<Key> {
        let newly_reported = |(key, decode_error): (&Key, &mut DecodeError)| {
            (!std::mem::replace(&mut decode_error.reported, true)).then(|| key.clone())
        };
        self.decode_errors.iter_mut().filter_map(newly_reported).collect()
    }

    pub fn has_value(&self, key: &Key) -> bool {
        self.rows.get(key).is_some_and(|row| row.value.is_some())
    }

    /// Drops the fetched copy of an object outside the label selector, and returns whether there was one.
    pub fn forget_unwatched(&mut self, key: &Key) -> bool {
        self.is_labelled() && self.fetched.remove(key).is_some()
    }

    /// Drops the objects of a `Cache::Unwatched` table that nothing reads. Nothing refreshes them, so the next reader
    /// would get stale data.
    pub fn forget_unread(&mut self, is_read: impl Fn(Topic) -> bool) {
        if *self.cache() == Cache::Unwatched && !self.fetched.is_empty() {
            self.sweep_fetched(is_read);
        }
    }

    /// Drops the fetched objects that nothing reads, and returns the keys of the remaining ones that no watch keeps
    /// fresh.
    pub fn sweep_fetched(&mut self, is_read: impl Fn(Topic) -> bool) -> Vec<Key> {
        self.fetched.retain(|key, _| is_read(self.topics.of(ReadScope::Row(key))));
        self.decode_errors.retain(|key, _| self.rows.contains_key(key) || self.fetched.contains_key(key));
        match self.cache() {
            Cache::Labelled(_) | Cache::Unwatched => self.fetched.keys().cloned().collect(),
            _ => Vec::new(),
        }
    }
}

fn record_decode_error(decode_errors: &mut HashMap<Key, DecodeError>, key: Key, uid: Box<str>, problem: String) {
    if !decode_errors.get(&key).is_some_and(|known| known.uid == uid && known.problem == problem) {
        decode_errors.insert(key, DecodeError { uid, problem, reported: false });
    }
}

fn touch(
    topics: &Topics,
    indexes: &mut [IndexData],
    key: &Key,
    [old, new]: [Option<&dyn Value>; 2],
    touched: &mut Vec<Topic>,
) {
    touched.push(topics.of(ReadScope::Row(key)));
    touched.extend(topics.is_scanned.get().then(|| topics.of(ReadScope::AnyRow)));
    for index in indexes {
        let name = index.name;
        index.update(key, old, new, |term, joined_or_left| {
            touched.push(topics.of(ReadScope::Rows(name, term)));
            touched.extend(joined_or_left.then(|| topics.of(ReadScope::Keys(name, term))));
        });
    }
}
