//! Keeps a warning's Event from expiring for as long as the warning applies.
//!
//! The API server deletes an Event some time after its last write: an hour by default, but no client can read that
//! setting. So each warning's Event is checked at growing intervals, which start again whenever it is found missing.

use std::time::Duration;

use hashbrown::HashMap;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{Notice, create, kind_with_faults, now, patch, read};
use crate::api::{Api, ApiError};
use crate::world::{Shared, World};
use crate::{Backoff, Gate, Permit};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(5);
const LONGEST_INTERVAL: Duration = Duration::from_mins(15);
/// The age at which an Event is renewed. With the longest interval added, it is still well within the default hour.
const RENEW_AFTER: SignedDuration = SignedDuration::from_mins(30);

struct Schedule {
    due: Instant,
    intervals: Backoff,
    /// When this process last wrote the Event. It stands in for `lastTimestamp` under a role that may not read Events.
    written: Timestamp,
}

impl Schedule {
    fn new() -> Self {
        let mut schedule = Self { due: Instant::now(), intervals: Backoff::default(), written: Timestamp::now() };
        schedule.postpone();
        schedule
    }

    fn postpone(&mut self) {
        self.due = Instant::now() + self.intervals.next(SHORTEST_INTERVAL, LONGEST_INTERVAL);
    }
}

pub(super) async fn renew_all(world: Shared, api: Api, gate: Gate, component: &'static str) {
    let mut schedules: HashMap<u64, Schedule> = HashMap::new();
    loop {
        sleep(SHORTEST_INTERVAL).await;
        let (mut earlier, mut due) = (std::mem::take(&mut schedules), Vec::new());
        for_each_warning(&world.borrow(), &gate, |notice, permit| {
            let schedule = earlier.remove(&notice.fingerprint()).unwrap_or_else(Schedule::new);
            due.extend((schedule.due <= Instant::now()).then(|| (notice.clone(), permit.clone())));
            schedules.entry(notice.fingerprint()).or_insert(schedule);
        });
        for (notice, permit) in due {
            let Some(schedule) = schedules.get_mut(&notice.fingerprint()) else { continue };
            match renew(&api, &permit, &notice, schedule.written, component).await {
                Ok(Renewal::NotNeeded) => {}
                Ok(Renewal::Renewed) => schedule.written = Timestamp::now(),
                Ok(Renewal::Recreated) => {
                    (schedule.intervals, schedule.written) = (Backoff::default(), Timestamp::now())
                }
                Err(error) => tracing::debug!("cannot renew an Event on {} {}: {error}", notice.kind, notice.key),
            }
            schedule.postpone();
        }
    }
}

/// Visits the current warnings that this replica may record.
fn for_each_warning(world: &World, gate: &Gate, mut visit: impl FnMut(&Notice, &Permit)) {
    for desk in &world.desks {
        if let Some(permit) = gate.with(&desk.pause).permit() {
            desk.warnings.values().flatten().for_each(|notice| visit(notice, &permit));
        }
    }
    for (id, table) in world.store.tables() {
        if let Some((kind, permit)) = kind_with_faults(world, id, gate).zip(gate.permit()) {
            for (key, fault) in &table.faults {
                visit(&Notice::undecodable(kind, key, fault, table.has_value(key)), &permit);
            }
        }
    }
}

enum Renewal {
    NotNeeded,
    Renewed,
    Recreated,
}

async fn renew(
    api: &Api,
    permit: &Permit,
    notice: &Notice,
    written: Timestamp,
    component: &str,
) -> Result<Renewal, ApiError> {
    let existing = async {
        let written = match read(api, notice).await {
            Err(error) if error.code() == Some(403) => written,
            stored => stored?.last_timestamp.unwrap_or_default(),
        };
        if Timestamp::now().duration_since(written) < RENEW_AFTER {
            return Ok(Renewal::NotNeeded);
        }
        patch(api, permit, notice, json!({"lastTimestamp": now()})).await.map(|()| Renewal::Renewed)
    };
    match existing.await {
        Err(error) if matches!(error.code(), Some(403 | 404)) => {
            create(api, permit, notice, component).await.map(|()| Renewal::Recreated)
        }
        outcome => outcome,
    }
}
