//! The rows of one type. Each method that changes what a reader would see adds the affected topics to `touched`.

use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};

use super::{Aspect, Postings, TableName, Topic, Topics};
use crate::decode::{Content, Feed, Observed, Version};
use crate::object::Value;
use crate::{Cache, Key, Meta, Unreadable};

#[derive(Default)]
pub(crate) struct Row {
    /// Absent while the object is unfetched, or has never decoded.
    pub value: Option<Box<dyn Value>>,
    pub version: Version,
    pub status: Option<Box<str>>,
    /// The number of the last list that contained this row, for finding the rows that a relist left out.
    epoch: u32,
}

impl Row {
    pub fn meta(&self) -> Option<&Meta> {
        self.value.as_deref()?.meta()
    }
}

/// Why the latest version of an object could not be decoded.
pub(crate) struct Fault {
    pub uid: Box<str>,
    pub problem: String,
    /// Whether an Event has been queued for this error.
    reported: bool,
}

/// The progress of the watch on one named object.
#[derive(Default)]
struct Followed {
    version: Version,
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
    pub feed: Option<Feed>,
    pub topics: Topics,
    pub indexes: Vec<Postings>,
    pub faults: HashMap<Key, Fault>,
    /// Whether a list has ever completed. Until then, a missing row does not mean that the object is absent.
    pub listed: bool,
    /// Whether this is a `Cache::Metadata` table that has not been listed yet. Its first read starts the list.
    pub dormant: bool,
    /// Whether the cluster does not serve the kind.
    pub is_unserved: bool,
    pub paused: HashSet<Key>,
    /// The table contains every change up to this version.
    pub version: Version,
    /// For `Cache::Named`, where each object has its own watch, this takes the place of `version`.
    followed: HashMap<Key, Followed>,
    rows: HashMap<Key, Row>,
    /// The results of fetches after cache misses: the object, or the time at which it was found not to exist.
    fetched: HashMap<Key, Result<Row, Instant>>,
    epoch: u32,
}

impl Table {
    pub fn new(name: TableName, label: &'static str, feed: Option<Feed>, topics: Topics) -> Self {
        Self {
            name,
            label,
            listed: feed.as_ref().is_none_or(|feed| !feed.cache.is_listed_at_start()),
            dormant: feed.as_ref().is_some_and(|feed| feed.cache == Cache::Metadata),
            feed,
            topics,
            indexes: Vec::new(),
            faults: HashMap::new(),
            is_unserved: false,
            paused: HashSet::new(),
            version: Version::default(),
            followed: HashMap::new(),
            rows: HashMap::new(),
            fetched: HashMap::new(),
            epoch: 0,
        }
    }

    fn cache(&self) -> &Cache {
        self.feed.as_ref().map_or(&Cache::All, |feed| &feed.cache)
    }

    pub fn is_labelled(&self) -> bool {
        matches!(self.cache(), Cache::Labelled(_))
    }

    pub fn is_named(&self) -> bool {
        *self.cache() == Cache::Named
    }

    /// Whether the table reflects the write that gave `key` this `version`.
    pub fn has_seen(&self, key: &Key, version: &Version) -> bool {
        self.followed.get(key).map_or(&self.version, |followed| &followed.version) >= version
    }

    pub fn unreadable(&self, key: &Key) -> Option<&Unreadable> {
        self.followed.get(key)?.unreadable.as_ref()
    }

    /// Records the version that a named object's watch has reached, or why it cannot start.
    pub fn follow(&mut self, key: &Key, state: Result<Version, Unreadable>, touched: &mut Vec<Topic>) {
        let followed = Followed { unreadable: state.clone().err(), version: state.unwrap_or_default() };
        let is_news = match self.followed.get(key) {
            Some(known) => known.unreadable != followed.unreadable,
            None => !self.rows.contains_key(key),
        };
        touched.extend(is_news.then(|| self.topics.of(Aspect::Row(key))));
        self.followed.insert(key.clone(), followed);
    }

    /// Removes a named object that nothing reads any more.
    pub fn unfollow(&mut self, key: &Key) {
        self.followed.remove(key);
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
            (Cache::Metadata, None) if self.dormant => Lookup::Unknown,
            (Cache::All | Cache::Selected(_) | Cache::OnDemand | Cache::Metadata, None) => Lookup::Absent,
            (Cache::Named, None) if self.followed.contains_key(key) => Lookup::Absent,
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
        self.fetched.get(key).and_then(|answer| answer.as_ref().err()).map_or(Duration::ZERO, Instant::elapsed)
    }

    /// Stores an object from the watch, and returns whether its version is new.
    pub fn put(&mut self, observed: Observed, touched: &mut Vec<Topic>) -> bool {
        let Observed { key, version, status, content } = observed;
        let row = self.rows.entry(key.clone()).or_default();
        row.epoch = self.epoch;
        if row.version == version && !version.0.is_empty() {
            return false;
        }
        (row.version, row.status) = (version, status);

        if let Some(meta) = content.meta().filter(|meta| meta.paused) {
            self.paused.insert(key.clone());
            let freezes = self.feed.as_ref().is_some_and(|feed| feed.frozen_by_pause);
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
            changed |= !self.faults.is_empty() && self.faults.remove(&key).is_some();
        }
        let value = match content {
            Content::Value(value) => {
                if !changed && row.value.as_ref().is_some_and(|old| old.equals(&*value)) {
                    return true;
                }
                Some(value)
            }
            Content::Withheld => None,
            Content::Undecodable(undecodable) => {
                let (meta, problem) = *undecodable;
                let keep = self.feed.as_ref().is_some_and(|feed| feed.keep_last_good);
                let last_good = row.value.as_deref_mut().and_then(Value::meta_mut);
                if let Some(last_good) = last_good.filter(|last_good| keep && last_good.uid == meta.uid) {
                    // The last good version gets the new deletion state, or its finalizers would never be removed.
                    (last_good.deleting, last_good.deleted, last_good.paused) =
                        (meta.deleting, meta.deleted, meta.paused);
                    last_good.finalizers = meta.finalizers;
                    touch(&self.topics, &mut self.indexes, &key, [row.value.as_deref(); 2], touched);
                    note_fault(&mut self.faults, key, meta.uid, problem);
                    return true;
                }
                note_fault(&mut self.faults, key.clone(), meta.uid, problem);
                None
            }
        };
        let old = std::mem::replace(&mut row.value, value);
        touch(&self.topics, &mut self.indexes, &key, [old.as_deref(), row.value.as_deref()], touched);
        true
    }

    pub fn publish(&mut self, key: &Key, fact: Box<dyn Value>, touched: &mut Vec<Topic>) {
        let content = Content::Value(fact);
        self.put(Observed { key: key.clone(), version: Version::default(), status: None, content }, touched);
    }

    pub fn remove(&mut self, key: &Key, touched: &mut Vec<Topic>) {
        let Some(row) = self.rows.remove(key) else { return };
        self.fetched.remove(key);
        self.faults.remove(key);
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
    pub fn put_fetched(&mut self, key: &Key, observed: Option<Observed>, touched: &mut Vec<Topic>) {
        if self.rows.contains_key(key) && self.is_labelled() {
            return;
        }
        touched.push(self.topics.of(Aspect::Row(key)));
        let Some(Observed { version, status, content, .. }) = observed else {
            self.fetched.insert(key.clone(), Err(Instant::now()));
            return;
        };
        if self.rows.get(key).is_some_and(|watched| watched.version > version) {
            return;
        }
        let value = match content {
            Content::Value(value) => Some(value),
            Content::Withheld => None,
            Content::Undecodable(undecodable) => {
                let (meta, problem) = *undecodable;
                note_fault(&mut self.faults, key.clone(), meta.uid, problem);
                None
            }
        };
        self.fetched.insert(key.clone(), Ok(Row { value, version, status, epoch: 0 }));
    }

    /// Takes the keys of the objects whose decode errors have not been reported yet.
    pub fn take_unreported_faults(&mut self) -> Vec<Key> {
        let newly_reported =
            |(key, fault): (&Key, &mut Fault)| (!std::mem::replace(&mut fault.reported, true)).then(|| key.clone());
        self.faults.iter_mut().filter_map(newly_reported).collect()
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
        self.fetched.retain(|key, _| is_read(self.topics.of(Aspect::Row(key))));
        self.faults.retain(|key, _| self.rows.contains_key(key) || self.fetched.contains_key(key));
        match self.cache() {
            Cache::Labelled(_) | Cache::Unwatched => self.fetched.keys().cloned().collect(),
            _ => Vec::new(),
        }
    }
}

fn note_fault(faults: &mut HashMap<Key, Fault>, key: Key, uid: Box<str>, problem: String) {
    if !faults.get(&key).is_some_and(|known| known.uid == uid && known.problem == problem) {
        faults.insert(key, Fault { uid, problem, reported: false });
    }
}

fn touch(
    topics: &Topics,
    indexes: &mut [Postings],
    key: &Key,
    [old, new]: [Option<&dyn Value>; 2],
    touched: &mut Vec<Topic>,
) {
    touched.push(topics.of(Aspect::Row(key)));
    touched.extend(topics.is_scanned.get().then(|| topics.of(Aspect::AnyRow)));
    for index in indexes {
        let name = index.name;
        index.update(key, old, new, |term, joined_or_left| {
            touched.push(topics.of(Aspect::Rows(name, term)));
            touched.extend(joined_or_left.then(|| topics.of(Aspect::Count(name, term))));
        });
    }
}
