//! What the actors' thread and the xDS server's thread share.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use troupe_actors::WatchPosition;
use troupe_observability::Causes;

use super::passwords::PasswordFiles;
use super::report::ProxyReport;
use super::snapshot::Snapshot;
use crate::util::is_same_secret;

/// A snapshot, with where it came from.
pub struct Published {
    pub snapshot: Snapshot,
    pub watches: Vec<WatchPosition>,
    pub causes: Causes,
}

/// One data plane's configuration on its way to the proxies, and their reports on the way back.
#[derive(Default)]
pub struct Feed {
    /// `None` until this replica's caches are whole, and while the module is paused.
    pub published: watch::Sender<Option<Arc<Published>>>,
    /// A proxy must show one of these. There are two during a rotation.
    pub tokens: watch::Sender<Vec<String>>,
    /// The proxies that are connected to this replica, by a name that is unique to the connection.
    pub proxies: Mutex<BTreeMap<String, ProxyReport>>,
    /// Asks for the snapshot to be published again, with the watches' current positions.
    pub is_refresh_wanted: AtomicBool,
    /// Notified when a report or `is_refresh_wanted` changes.
    pub wake: Notify,
}

impl Feed {
    pub fn admits(&self, token: &str) -> bool {
        self.tokens.borrow().iter().any(|known| is_same_secret(known, token))
    }
}

/// What a standby tells the leader about one data plane.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct StandbyReport {
    pub proxies: BTreeMap<String, ProxyReport>,
    /// The routes that the standby serves with their last good rules.
    pub memo: String,
}

/// By data plane.
pub type StandbyReports = BTreeMap<String, StandbyReport>;

#[derive(Default)]
pub struct Hub {
    /// By data plane.
    feeds: Mutex<HashMap<String, Arc<Feed>>>,
    /// Whether this replica's watches are down, so that its proxies would be better off with another.
    pub is_stale: watch::Sender<bool>,
    /// The cluster's resource version, and when it was asked for. It is read only while `is_version_wanted`.
    pub cluster_version: Mutex<Option<(Instant, u64)>>,
    pub is_version_wanted: AtomicBool,
    /// What this replica has to tell the leader, while it is a standby.
    pub outgoing: watch::Sender<StandbyReports>,
    /// What each standby has told this replica, by its connection.
    incoming: Mutex<HashMap<u64, StandbyReports>>,
    pub password_files: PasswordFiles,
    /// Why this replica serves no proxy at all.
    problem: Mutex<Option<String>>,
}

impl Hub {
    pub fn open(&self, data_plane: &str) -> Arc<Feed> {
        let feed = Arc::<Feed>::default();
        self.feeds.lock().insert(data_plane.into(), feed.clone());
        feed
    }

    /// Disconnects the proxies of `feed`.
    pub fn close(&self, data_plane: &str, feed: &Arc<Feed>) {
        feed.tokens.send_replace(Vec::new());
        let mut feeds = self.feeds.lock();
        // The data plane may have been created again already.
        if feeds.get(data_plane).is_some_and(|open| Arc::ptr_eq(open, feed)) {
            feeds.remove(data_plane);
            self.outgoing.send_if_modified(|reports| reports.remove(data_plane).is_some());
        }
    }

    pub fn feed(&self, data_plane: &str) -> Option<Arc<Feed>> {
        self.feeds.lock().get(data_plane).cloned()
    }

    pub fn problem(&self) -> Option<String> {
        self.problem.lock().clone()
    }

    /// Returns whether the problem differs from the last.
    pub fn set_problem(&self, problem: Option<String>) -> bool {
        let is_new = std::mem::replace(&mut *self.problem.lock(), problem.clone()) != problem;
        self.feeds.lock().values().take_while(|_| is_new).for_each(|feed| feed.wake.notify_one());
        is_new
    }

    pub fn standby_reports(&self, data_plane: &str) -> Vec<StandbyReport> {
        self.incoming.lock().values().filter_map(|reports| reports.get(data_plane).cloned()).collect()
    }

    /// Replaces what one standby has reported, and wakes the data planes for which that differs.
    pub fn set_standby_reports(&self, connection: u64, new: StandbyReports) {
        let mut incoming = self.incoming.lock();
        let old = incoming.remove(&connection).unwrap_or_default();
        let changed = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key));
        changed.filter_map(|key| self.feed(key)).for_each(|feed| feed.wake.notify_one());
        incoming.extend((!new.is_empty()).then_some((connection, new)));
    }

    /// The cluster's resource version, if that has been asked for since `after`. Otherwise it is asked for soon.
    pub fn cluster_version_since(&self, after: Instant) -> Option<u64> {
        let known = self.cluster_version.lock().filter(|(asked, _)| *asked >= after);
        self.is_version_wanted.fetch_or(known.is_none(), Relaxed);
        known.map(|(_, version)| version)
    }
}
