//! The latest desired status of one object, and the state of the attempts to write it.

use std::collections::BTreeSet;
use std::rc::Rc;

use jiff::Timestamp;
use serde_json::Value as Json;
use tokio::time::Instant;
use troupe_observability::{Cause, Causes};

use super::queue::{Queue, Urgency};
use crate::store::Row;
use crate::types::{Backoff, Key, Meta, ResourceVersion, Status};

#[derive(Default)]
pub(crate) struct DesiredStatus {
    target: Option<Target>,
    pub causes: Causes,
    pub backoff: Backoff,
    /// A version that our own write or a conflict has shown to be outdated. A write based on it could only conflict.
    pub outdated: Option<ResourceVersion>,
    /// The earliest time for the next write, from `Status::paced` or a `Retry-After` header.
    pub not_before: Option<Instant>,
}

/// A status, and the UID and generation of the object that it was computed for.
struct Target {
    status: Rc<Status>,
    uid: Box<str>,
    generation: i64,
    has_failures: bool,
}

impl DesiredStatus {
    /// Records the status from a run, and returns whether the status updater has anything new to do.
    pub fn set(
        queue: &mut Queue<Self>,
        key: &Key,
        status: Option<(Rc<Status>, &Meta)>,
        cause: Option<Cause>,
        now: Instant,
    ) -> bool {
        let Some((status, meta)) = status else {
            if let Some(slot) = queue.find(key) {
                queue[slot].target = None;
                queue.remove_if_idle(slot);
            }
            return false;
        };
        let slot = queue.get_or_insert(key, now, Self::default);
        let desired = &mut queue[slot];
        if desired.target.as_ref().is_some_and(|target| target.is_for(meta) && target.status == status) {
            return false;
        }
        desired.target = Some(Target {
            has_failures: !status.failures().is_empty(),
            status,
            uid: meta.uid.clone(),
            generation: meta.generation,
        });
        desired.causes.add(cause);
        queue.wake(slot, Urgency::Edit, now);
        true
    }

    pub fn failures(&self) -> BTreeSet<(&'static str, &'static str)> {
        self.target.as_ref().filter(|target| target.has_failures).map(|it| it.status.failures()).unwrap_or_default()
    }

    pub fn is_withdrawn(&self) -> bool {
        self.target.is_none()
    }

    /// The status to write on `row`, if it needs one. A status for an older generation is skipped, since a new run will
    /// replace it.
    pub fn to_write(&self, row: &Row, wall: Timestamp) -> Option<Json> {
        let target = self.target.as_ref().filter(|target| row.meta().is_some_and(|meta| target.is_for(meta)))?;
        target.status.merged(row.status.as_deref(), target.generation, wall)
    }

    /// The desired status alone, without the parts that other controllers wrote.
    pub fn standalone(&self, wall: Timestamp) -> Option<Json> {
        self.target.as_ref().map(|target| target.status.merged(None, target.generation, wall).unwrap_or_default())
    }

    pub fn record_write(&mut self, now: Instant) {
        self.not_before = self.target.as_ref().map(|target| now + target.status.min_interval);
    }
}

impl Target {
    fn is_for(&self, meta: &Meta) -> bool {
        self.generation == meta.generation && self.uid == meta.uid
    }
}
