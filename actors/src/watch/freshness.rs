//! Whether the caches are fit to lead with. A replica that took over on stale ones would roll its proxies back.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

/// Nothing marks the end of what a resumed watch had missed, so it is given this long to deliver it.
const CATCH_UP: Duration = Duration::from_millis(200);

/// Shared between the watches and the leader's thread.
#[derive(Clone, Default)]
pub(crate) struct Freshness {
    /// For each watch, from when it counts as current; absent while it is down.
    current_from: Arc<Mutex<Vec<Option<Instant>>>>,
    doubts: watch::Sender<()>,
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

    /// Has every watch reconnect. After a partition, a connection can be dead and look idle.
    pub fn doubt(&self) {
        self.current_from.lock().fill(None);
        self.doubts.send_replace(());
    }

    pub fn doubts(&self) -> watch::Receiver<()> {
        self.doubts.subscribe()
    }
}
