//! Routing: stores each change, and wakes exactly the keys that read what changed.

use tokio::time::Instant;
use tracing::info_span;
use troupe_observability::{Cause, Interest, Provenance};

use super::history::Trigger;
use super::queue::Urgency;
use super::runtime::RuntimeState;
use super::subscriptions::Reader;
use crate::client::ObservedObject;
use crate::gate::Paused;
use crate::store::{ReadScope, TableId, TableName};
use crate::types::{Key, Kind, ResourceVersion, Unreadable, Value, metrics};

/// A change that wakes more keys than this is queued as bulk work, and only this many of the keys join its trace.
const MAX_FAN_OUT: usize = 64;

/// What a watch reports.
pub(crate) enum Change {
    /// The API version at which the cluster serves the kind. Writes must use it.
    ServedAs(Kind),
    ListStarted,
    Listed(ObservedObject),
    ListEnded(ResourceVersion),
    Put(ObservedObject),
    Removed(Key, ResourceVersion),
    Bookmark(ResourceVersion),
    /// The version that a named object's watch has reached, or why it cannot start. It ends each of that watch's
    /// batches.
    NamedProgress(Key, Result<ResourceVersion, Unreadable>),
}

/// Changes that arrived together. The watch waits until each batch is stored, which bounds the router's mailbox.
pub(crate) struct Batch {
    pub table: TableId,
    pub changes: Vec<Change>,
    pub received: Instant,
}

/// Where a change came from, which decides its place in the queues and in a trace.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Watch {
        event: &'static str,
        urgency: Urgency,
    },
    /// A change made inside the operator. It already has a span if it is traced, so no new trace is started.
    Derived(Provenance),
}

impl Origin {
    /// A change inside the operator that continues no trace.
    pub const UNTRACED: Self = Self::Derived(Provenance { cause: None, received: None });
}

impl RuntimeState {
    pub fn route(&mut self, Batch { table, changes, received }: Batch) {
        let listed = Origin::Watch { event: "listed", urgency: Urgency::Bulk };
        let live = |event| Origin::Watch { event, urgency: Urgency::Edit };
        for change in changes {
            let last_change = &mut self.store[table].last_change;
            *last_change = match &change {
                Change::ListStarted => 0,
                Change::Listed(observed) | Change::Put(observed) => observed.version.number().max(*last_change),
                Change::Removed(_, version) => version.number(),
                _ => *last_change,
            };
            match change {
                Change::ServedAs(kind) => self.store[table].spec.iter_mut().for_each(|spec| spec.kind = kind),
                Change::ListStarted => self.store[table].begin_list(),
                Change::Listed(observed) => self.put(table, observed, listed, received),
                Change::ListEnded(version) => {
                    for key in self.store[table].unlisted() {
                        self.remove(table, &key, listed, received);
                    }
                    self.set_served(table, !version.0.is_empty(), received);
                    (self.store[table].listed, self.store[table].version) = (true, version);
                    self.wake_first_readers(table, received);
                    self.recheck_barriers();
                }
                Change::Put(observed) => {
                    self.store[table].version.clone_from(&observed.version);
                    self.put(table, observed, live("changed"), received);
                }
                Change::Removed(key, version) => {
                    self.store[table].version = version;
                    self.remove(table, &key, live("deleted"), received);
                }
                Change::Bookmark(version) => self.store[table].version = version,
                Change::NamedProgress(key, progress) => self.put_named_progress(table, &key, progress, received),
            }
        }
        if !self.store[table].decode_errors.is_empty() {
            self.decode_error_notifier.notify();
        }
    }

    /// Publishes a derived value, or removes it.
    pub fn publish(&mut self, table: TableId, key: &Key, value: Option<Box<dyn Value>>, origin: Origin, now: Instant) {
        match value {
            Some(value) => self.store[table].publish(key, value, &mut self.touched),
            None => self.store[table].remove(key, &mut self.touched),
        }
        if self.store[table].name == TableName::of::<Paused>() {
            self.set_paused(key.name(), self.store[table].row(key).is_some(), now);
        }
        self.dispatch(table, key, origin, now);
    }

    /// Stores the result of a fetch, and wakes the readers that missed the cache.
    pub fn put_fetched(&mut self, table: TableId, key: &Key, observed: Option<ObservedObject>, now: Instant) {
        let object = (table, key.clone());
        self.fetches.open.remove(&object);
        if self.fetches.superseded.remove(&object) {
            return self.fetches.request([object]);
        }
        self.store[table].put_fetched(key, observed, &mut self.touched);
        self.dispatch(table, key, Origin::UNTRACED, now);
        self.decode_error_notifier.notify();
    }

    fn set_served(&mut self, table: TableId, is_served: bool, now: Instant) {
        if std::mem::replace(&mut self.store[table].is_unserved, !is_served) == is_served {
            let topic = self.store[table].topics.of(ReadScope::Served);
            for reader in self.subscriptions.readers(topic).collect::<Vec<_>>() {
                self.wake(reader, Urgency::Bulk, Provenance::default(), now);
            }
        }
    }

    fn wake(&mut self, reader: Reader, urgency: Urgency, change: Provenance, now: Instant) {
        match reader {
            Reader::Key(position, slot) => self.reconcilers[usize::from(position)].wake(slot, urgency, change, now),
            Reader::Subscriber(subscriber) => self.subscribers[subscriber as usize].wake(change),
            Reader::Keyed(slot) => {
                let keyed = &mut self.keyed_reads[slot as usize];
                let subscriber = &mut self.subscribers[keyed.subscriber as usize];
                if !std::mem::replace(&mut keyed.is_stale, true) {
                    subscriber.stale.push(slot);
                }
                subscriber.wake(change);
            }
        }
    }

    /// Wakes the readers whose reads started the watch of a `Cache::Metadata` table, now that it is listed.
    fn wake_first_readers(&mut self, table: TableId, now: Instant) {
        if std::mem::take(&mut self.store[table].awaits_first_read) {
            for (_, key) in self.fetches.open.extract_if(|(requested, _)| *requested == table).collect::<Vec<_>>() {
                self.touched.push(self.store[table].topics.of(ReadScope::Row(&key)));
                self.dispatch(table, &key, Origin::UNTRACED, now);
            }
        }
    }

    fn put_named_progress(
        &mut self,
        table: TableId,
        key: &Key,
        progress: Result<ResourceVersion, Unreadable>,
        now: Instant,
    ) {
        self.fetches.open.remove(&(table, key.clone()));
        self.store[table].set_named_progress(key, progress, &mut self.touched);
        self.dispatch(table, key, Origin::UNTRACED, now);
    }

    fn put(&mut self, table: TableId, observed: ObservedObject, origin: Origin, now: Instant) {
        let key = observed.key.clone();
        if !self.store[table].put(observed, &mut self.touched) {
            return;
        }
        self.dispatch(table, &key, origin, now);
        // Any new version may contain our status write or overwrite it, so the status is compared again.
        for reconciler in self
            .reconcilers
            .iter_mut()
            .filter(|reconciler| reconciler.primary == table && reconciler.declared.writes_status)
        {
            if let Some(slot) = reconciler.statuses.find(&key) {
                reconciler.statuses.wake(slot, Urgency::Bulk, now);
                self.status_notifier.notify();
            }
        }
    }

    fn remove(&mut self, table: TableId, key: &Key, origin: Origin, now: Instant) {
        if self.store[table].is_labelled() && self.fetches.open.contains(&(table, key.clone())) {
            self.fetches.superseded.insert((table, key.clone()));
        }
        self.store[table].remove(key, &mut self.touched);
        self.dispatch(table, key, origin, now);
    }

    /// Wakes the readers of the topics that were just touched, and the object's own reconcilers.
    fn dispatch(&mut self, table: TableId, key: &Key, origin: Origin, now: Instant) {
        if self.touched.is_empty() {
            return;
        }
        let mut readers = std::mem::take(&mut self.readers);
        for (position, reconciler) in (0..).zip(&mut self.reconcilers) {
            let slot = match reconciler.primary == table {
                true if self.store[table].is_named() => reconciler.keys.find(key),
                true => Some(reconciler.get_or_insert(key, now)),
                false => (reconciler.declared.keys_of == Some(table)).then(|| reconciler.get_or_insert(key, now)),
            };
            readers.extend(slot.map(|slot| Reader::Key(position, slot)));
        }
        for topic in self.touched.drain(..) {
            readers.extend(self.subscriptions.readers(topic));
        }

        if !readers.is_empty() {
            let (urgency, change, _span) = match origin {
                Origin::Derived(change) => (Urgency::Edit, change, None),
                Origin::Watch { event, urgency } => {
                    let interest = if urgency == Urgency::Edit { Interest::High } else { Interest::Low };
                    let kind = self.store[table].label;
                    let attributes = || [("kind", kind.into()), ("key", key.to_string()), ("event", event.into())];
                    let watch = Cause::root("watch", interest, now.into_std(), attributes);
                    let span =
                        watch.map(|watch| watch.adopt(info_span!("dispatch", kind, woken = readers.len() as i64)));
                    let received = (urgency == Urgency::Edit).then(|| now.into_std());
                    (urgency, Provenance { cause: span.as_ref().and_then(Cause::of), received }, span)
                }
            };
            let urgency = if readers.len() > MAX_FAN_OUT { Urgency::Bulk } else { urgency };
            metrics::WAKES.inc_by(readers.len() as u64);
            for (count, reader) in readers.drain(..).enumerate() {
                let cause = change.cause.filter(|_| count < MAX_FAN_OUT);
                self.wake(reader, urgency, Provenance { cause, ..change }, now);
                if let Reader::Key(position, slot) = reader {
                    let reconciler = &mut self.reconcilers[usize::from(position)];
                    let is_primary = reconciler.primary == table && reconciler.keys.key(slot) == key;
                    reconciler.keys[slot].history.trigger =
                        if is_primary { Trigger::Edit } else { Trigger::Change(table, key.clone()) };
                }
            }
        }
        self.readers = readers;
    }
}
