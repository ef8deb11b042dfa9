//! What the tests of one process share: a cache of slow results, and a limit on concurrent CPU-heavy work.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};

/// Values that are made once for each key.
pub(crate) struct Cache<T>(Mutex<BTreeMap<String, Arc<Mutex<Option<T>>>>>);

impl<T: Clone> Cache<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// Returns the key's value, calling `make` if there is none. Other callers with that key wait meanwhile. A failure
    /// is not cached.
    pub fn get_or_make(&self, key: String, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let entry = self.0.lock().entry(key).or_default().clone();
        let mut entry = entry.lock();
        match &*entry {
            Some(value) => Ok(value.clone()),
            None => Ok(entry.insert(make()?).clone()),
        }
    }
}

/// Runs `work` when fewer other threads are in this function than the machine has cores.
pub(crate) fn on_a_free_core<T>(work: impl FnOnce() -> T) -> T {
    static BUSY: Mutex<usize> = Mutex::new(0);
    static FREED: Condvar = Condvar::new();

    struct Turn;

    impl Drop for Turn {
        fn drop(&mut self) {
            *BUSY.lock() -= 1;
            FREED.notify_one();
        }
    }

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut busy = BUSY.lock();
    FREED.wait_while(&mut busy, |busy| *busy >= cores);
    *busy += 1;
    drop(busy);
    let _turn = Turn;
    work()
}
