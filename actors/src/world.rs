//! The state that the actors share. They all run on one thread, so it needs no lock.
//!
//! It does no I/O and starts no task. Actors pass it changes and act on what it returns, so a
//! [`TestHarness`](crate::TestHarness) can drive the same code with no actors.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashSet;
use slab::Slab;

use crate::Key;
use crate::agent::Listener;
use crate::doorbell::Doorbell;
use crate::keyed_reads::KeyState;
use crate::pause::Group;
use crate::reconciler::Desk;
use crate::store::{Aspect, Store, TableId, Topic};
use crate::subscriptions::{Reader, Subscriptions};

pub(crate) type Shared = Rc<RefCell<World>>;

#[derive(Default)]
pub(crate) struct World {
    pub store: Store,
    pub subscriptions: Subscriptions,
    /// The state of each reconciler. Other code refers to a reconciler by its position here.
    pub desks: Vec<Desk>,
    /// The state of each subscription of a runnable.
    pub listeners: Slab<Listener>,
    /// The state of each key of a keyed subscription.
    pub keyed_reads: Slab<KeyState>,
    pub fetches: Fetches,
    pub groups: Vec<Group>,
    /// Wakes the status updater.
    pub status_bell: Doorbell,
    /// Wakes the event recorder when an object fails to decode.
    pub fault_bell: Doorbell,
    /// Buffers that the router reuses, so that routing a change allocates nothing.
    pub touched: Vec<Topic>,
    pub readers: Vec<Reader>,
}

/// The objects that missed a partial cache and have to be fetched.
#[derive(Default)]
pub(crate) struct Fetches {
    /// The fetches that have no result yet, so that many readers cause one request.
    pub open: HashSet<(TableId, Key)>,
    /// The open fetches whose object has left the watch meanwhile. The result may predate that, so they are repeated.
    pub overtaken: HashSet<(TableId, Key)>,
    /// The fetches that the fetcher has not started yet.
    pub unsent: Vec<(TableId, Key)>,
    pub bell: Doorbell,
}

impl Fetches {
    pub fn request(&mut self, wanted: impl IntoIterator<Item = (TableId, Key)>) {
        for object in wanted {
            if self.open.insert(object.clone()) {
                self.unsent.push(object);
                self.bell.ring();
            }
        }
    }
}

impl World {
    /// Fetches again an object that is known to have changed, if no watch is sure to report that.
    pub fn refetch_unwatched(&mut self, table: TableId, key: &Key) {
        if self.store[table].forget_unwatched(key) {
            self.fetches.request([(table, key.clone())]);
        }
    }

    /// Whether any reader's last run depended on an object.
    pub fn is_read(&self, table: TableId, key: &Key) -> bool {
        self.subscriptions.readers(self.store[table].topics.of(Aspect::Row(key))).next().is_some()
            || self.desks.iter().any(|desk| desk.primary == table && desk.keys.find(key).is_some())
    }

    /// Counts the keys that wait for an unreadable object as having run, so that they do not block downstream readers.
    pub fn excuse_readers(&mut self, table: TableId, key: &Key) {
        for reader in self.subscriptions.readers(self.store[table].topics.of(Aspect::Row(key))) {
            if let Reader::Key(desk, slot) = reader {
                self.desks[usize::from(desk)].mark_run(slot);
            }
        }
        self.lift_barriers();
    }

    /// Wakes every reader that is blocked at its barrier, so that it checks the barrier again.
    pub fn lift_barriers(&self) {
        let desks = self.desks.iter().filter(|desk| desk.barrier.is_holding()).map(|desk| &desk.bell);
        let listeners = self.listeners.iter().filter(|(_, listener)| listener.barrier.is_holding());
        desks.chain(listeners.map(|(_, listener)| &listener.bell)).for_each(Doorbell::ring);
    }
}
