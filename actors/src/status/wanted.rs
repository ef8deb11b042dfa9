//! The latest desired status of one object, and the state of the attempts to write it.

use jiff::Timestamp;
use serde_json::Value as Json;
use tokio::time::Instant;
use troupe_observability::{Cause, Causes};

use super::Status;
use crate::decode::Version;
use crate::queue::{Queue, Urgency};
use crate::store::Row;
use crate::{Backoff, Key, Meta};

#[derive(Default)]
pub(crate) struct Wanted {
    goal: Option<Goal>,
    pub causes: Causes,
    pub backoff: Backoff,
    /// A version that our own write or a conflict has shown to be outdated. A write based on it could only conflict.
    pub outdated: Option<Version>,
    /// The earliest time for the next write, from `Status::paced` or a `Retry-After` header.
    pub not_before: Option<Instant>,
}

/// A status, and the UID and generation of the object that it was computed for.
struct Goal {
    status: Status,
    uid: Box<str>,
    generation: i64,
    refuses: bool,
}

impl Wanted {
    /// Records the status from a run, and returns whether the status updater has anything new to do.
    pub fn set(
        queue: &mut Queue<Self>,
        key: &Key,
        status: Option<(Status, &Meta)>,
        cause: Option<Cause>,
        now: Instant,
    ) -> bool {
        let Some((status, meta)) = status else {
            if let Some(slot) = queue.find(key) {
                queue[slot].goal = None;
                queue.remove_if_idle(slot);
            }
            return false;
        };
        let slot = queue.admit(key, now, Self::default);
        let wanted = &mut queue[slot];
        if wanted.goal.as_ref().is_some_and(|goal| goal.is_for(meta) && goal.status == status) {
            return false;
        }
        wanted.goal =
            Some(Goal { refuses: status.refuses(), status, uid: meta.uid.clone(), generation: meta.generation });
        wanted.causes.add(cause);
        queue.wake(slot, Urgency::Edit, now);
        true
    }

    pub fn refuses(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.refuses)
    }

    pub fn is_withdrawn(&self) -> bool {
        self.goal.is_none()
    }

    /// The status to write on `row`, if it needs one. A status for an older generation is skipped, since a new run will
    /// replace it.
    pub fn to_write(&self, row: &Row, wall: Timestamp) -> Option<Json> {
        let goal = self.goal.as_ref().filter(|goal| row.meta().is_some_and(|meta| goal.is_for(meta)))?;
        goal.status.merged(row.status.as_deref(), goal.generation, wall)
    }

    /// The desired status alone, without the parts that other controllers wrote.
    pub fn alone(&self, wall: Timestamp) -> Option<Json> {
        self.goal.as_ref().map(|goal| goal.status.merged(None, goal.generation, wall).unwrap_or_default())
    }

    pub fn note_write(&mut self, now: Instant) {
        self.not_before = self.goal.as_ref().map(|goal| now + goal.status.pace);
    }
}

impl Goal {
    fn is_for(&self, meta: &Meta) -> bool {
        self.generation == meta.generation && self.uid == meta.uid
    }
}
