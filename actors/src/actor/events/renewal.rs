//! Keeps a warning's Event from expiring for as long as the warning applies.
//!
//! The API server deletes an Event some time after its last write: an hour by default, but no client can read that
//! setting. So each warning's Event is checked at growing intervals, which start again whenever it is found missing.

use std::time::Duration;

use hashbrown::HashMap;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::decode_errors::kind_with_decode_errors;
use super::requests::{create_event, event_time, patch_event, read_event};
use crate::client::{Api, ApiError};
use crate::gate::{Gate, Permit};
use crate::state::{PendingEvent, RuntimeState, SharedState};
use crate::types::Backoff;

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

pub(super) async fn renew_all(state: SharedState, api: Api, gate: Gate, component: &'static str) {
    let mut schedules: HashMap<u64, Schedule> = HashMap::new();
    loop {
        sleep(SHORTEST_INTERVAL).await;
        let (mut earlier, mut due) = (std::mem::take(&mut schedules), Vec::new());
        for_each_warning(&state.borrow(), &gate, |pending, permit| {
            let schedule = earlier.remove(&pending.fingerprint()).unwrap_or_else(Schedule::new);
            due.extend((schedule.due <= Instant::now()).then(|| (pending.clone(), permit.clone())));
            schedules.entry(pending.fingerprint()).or_insert(schedule);
        });
        for (pending, permit) in due {
            let Some(schedule) = schedules.get_mut(&pending.fingerprint()) else { continue };
            match renew(&api, &permit, &pending, schedule.written, component).await {
                Ok(Renewal::NotNeeded) => {}
                Ok(Renewal::Renewed) => schedule.written = Timestamp::now(),
                Ok(Renewal::Recreated) => {
                    (schedule.intervals, schedule.written) = (Backoff::default(), Timestamp::now())
                }
                Err(error) => tracing::debug!("cannot renew an Event on {} {}: {error}", pending.kind, pending.key),
            }
            schedule.postpone();
        }
    }
}

/// Visits the current warnings that this replica may record.
fn for_each_warning(state: &RuntimeState, gate: &Gate, mut visit: impl FnMut(&PendingEvent, &Permit)) {
    for reconciler in &state.reconcilers {
        if let Some(permit) = gate.with(&reconciler.pause).permit() {
            reconciler.warnings.values().flatten().for_each(|pending| visit(pending, &permit));
        }
    }
    for (id, table) in state.store.tables() {
        if let Some((kind, permit)) = kind_with_decode_errors(state, id, gate).zip(gate.permit()) {
            for (key, decode_error) in &table.decode_errors {
                visit(&PendingEvent::undecodable(kind, key, decode_error, table.has_value(key)), &permit);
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
    pending: &PendingEvent,
    written: Timestamp,
    component: &str,
) -> Result<Renewal, ApiError> {
    let existing = async {
        let written = match read_event(api, pending).await {
            Err(error) if error.code() == Some(403) => written,
            stored => stored?.last_timestamp.unwrap_or_default(),
        };
        if Timestamp::now().duration_since(written) < RENEW_AFTER {
            return Ok(Renewal::NotNeeded);
        }
        patch_event(api, permit, pending, json!({"lastTimestamp": event_time()})).await.map(|()| Renewal::Renewed)
    };
    match existing.await {
        Err(error) if matches!(error.code(), Some(403 | 404)) => {
            create_event(api, permit, pending, component).await.map(|()| Renewal::Recreated)
        }
        outcome => outcome,
    }
}
