//! Whether the caches are fit to lead with. A replica that took over on stale ones would roll its proxies back.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::api::Doubts;

/// Nothing marks the end of what a resumed watch had missed, so it is given this long to deliver it.
const CATCH_UP: Duration = Duration::from_millis(200);

/// Shared between the watches and the leader's thread.
#[derive(Clone, Default)]
pub(crate) struct Freshness {
    /// For each watch, from when it counts as current; absent while it is down.
    current_from: Arc<Mutex<Vec<Option<Instant>>>>,
    /// Ticks when the connections may be dead, and counts the times that the cluster has gone back to a backup.
    doubts: watch::Sender<u32>,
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

    /// Has every watch and request start again on a new connection. After a partition, a dead one looks idle.
    pub fn reconnect(&self) {
        self.current_from.lock().fill(None);
        self.doubts.send_modify(|_| {});
    }

    /// Has every watch list again. The API server accepts a watch from before a restore, and then tells it nothing.
    pub fn relist(&self) {
        self.current_from.lock().fill(None);
        self.doubts.send_modify(|restores| *restores += 1);
    }

    pub fn doubts(&self) -> Doubts {
        self.doubts.subscribe()
    }
}
