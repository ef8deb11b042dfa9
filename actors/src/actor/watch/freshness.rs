//! Tracks whether the caches are current. A replica that became leader with stale caches would roll its proxies back.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::client::ReconnectSignal;

/// How long a resumed watch is given to deliver the events that it missed, since nothing marks the end of them.
const CATCH_UP: Duration = Duration::from_millis(200);

/// The state of every watch, shared between the watches and the leader's thread.
#[derive(Clone, Default)]
pub(crate) struct Freshness {
    /// For each watch, the time from which it counts as current, or `None` while it is down.
    current_from: Arc<Mutex<Vec<Option<Instant>>>>,
    /// Changes when the connections may be dead. Its value counts the times that the cluster was restored from a
    /// backup.
    reconnects: watch::Sender<u32>,
}

impl Freshness {
    pub fn register(&self) -> usize {
        let mut watches = self.current_from.lock();
        watches.push(None);
        watches.len() - 1
    }

    pub fn report(&self, watch: usize, is_current: bool) {
        let from = &mut self.current_from.lock()[watch];
        *from = is_current.then(|| from.unwrap_or_else(|| Instant::now() + CATCH_UP));
    }

    pub fn is_fresh(&self) -> bool {
        self.current_from.lock().iter().all(|from| from.is_some_and(|from| from <= Instant::now()))
    }

    /// Restarts every watch and request on a new connection, because after a partition a dead connection looks idle.
    pub fn reconnect_all(&self) {
        self.current_from.lock().fill(None);
        self.reconnects.send_modify(|_| {});
    }

    /// Makes every watch list again. The API server accepts a watch from a version before a restore, but then sends no
    /// events.
    pub fn relist_all(&self) {
        self.current_from.lock().fill(None);
        self.reconnects.send_modify(|restores| *restores += 1);
    }

    pub fn reconnects(&self) -> ReconnectSignal {
        self.reconnects.subscribe()
    }
}
