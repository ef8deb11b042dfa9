//! The status updater: writes each object's status whenever it differs from what its reconciler last asked for.

use std::time::Duration;

use actix::{Actor, AsyncContext, Context, Handler, Message, StreamHandler};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;
use tracing::{Instrument, info_span};

use super::crash_guard::CrashGuard;
use crate::client::{Api, ApiError};
use crate::gate::{Gate, Permit};
use crate::state::{ReconcilerState, SharedState, Slot, Wake};
use crate::store::Table;
use crate::types::{ResourceVersion, metrics};

const CONCURRENCY: usize = 16;
/// How many statuses are compared before the actor yields.
const BATCH_SIZE: usize = 32;
/// How long to wait for the watch to deliver a newer version, before writing on top of the cached one again.
const EXPECTATION_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct StatusUpdater {
    state: SharedState,
    api: Api,
    /// The gate of each reconciler, by position.
    gates: Vec<Gate>,
    in_flight: usize,
    /// The reconciler to serve next. They are served round-robin, so that thousands of routes never delay a Gateway's
    /// status.
    next_reconciler: usize,
    crash_guard: CrashGuard,
}

#[derive(Message)]
#[rtype("()")]
struct Written {
    position: usize,
    slot: Slot,
    based_on: ResourceVersion,
    outcome: Result<ResourceVersion, ApiError>,
}

impl StatusUpdater {
    pub fn new(state: SharedState, api: Api, gate: &Gate, crash_guard: CrashGuard) -> Self {
        let gates = state.borrow().reconcilers.iter().map(|reconciler| gate.with(&reconciler.pause)).collect();
        Self { state, api, gates, in_flight: 0, next_reconciler: 0, crash_guard }
    }

    /// Starts a write for `slot` if it needs one now, and returns whether it did.
    fn start_write_if_needed(
        &self,
        position: usize,
        reconciler: &mut ReconcilerState,
        slot: Slot,
        table: &Table,
        permit: &Permit,
        context: &Context<Self>,
    ) -> bool {
        let key = reconciler.statuses.key(slot).clone();
        let desired = &mut reconciler.statuses[slot];
        let (Some(row), Some(spec)) = (table.row(&key), &table.spec) else { return false };
        if desired.outdated.as_ref() == Some(&row.version) {
            return false;
        }
        desired.outdated = None;
        if let Some(not_before) = desired.not_before.filter(|not_before| *not_before > Instant::now()) {
            reconciler.statuses.set_timer(slot, Some(not_before));
            return false;
        }
        let Some(status) = desired.to_write(row, Timestamp::now()) else {
            desired.causes = Default::default();
            desired.backoff.reset();
            reconciler.statuses.set_timer(slot, None);
            return false;
        };

        // The `resourceVersion` makes the patch conditional. Lists such as `parents` are replaced whole, so an
        // unconditional patch could drop another controller's entries.
        let body = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": row.version.0},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let (kind, path) = (spec.kind, spec.kind.path(&key) + "/status");

        let span =
            desired.causes.span(|| info_span!("status", %kind, %key, otel.status_description = tracing::field::Empty));
        let (api, permit, based_on, updater) =
            (self.api.clone(), permit.clone(), row.version.clone(), context.address());
        let first_attempt = desired.backoff.is_reset();
        let write = async move {
            let outcome = api.json_patch(&permit, (kind, "status"), path, body).await.map(|stored| stored.version);
            match &outcome {
                Ok(_) => tracing::debug!(%kind, %key, "status written"),
                Err(error) => {
                    tracing::Span::current().record("otel.status_description", error.to_string());
                    if first_attempt
                        && error.code() != Some(409)
                        && *error != ApiError::LeadershipLost
                        && !is_gone(error)
                    {
                        tracing::warn!("cannot write the status of {kind} {key}: {error}; retrying");
                    }
                }
            }
            updater.do_send(Written { position, slot, based_on, outcome });
        };
        self.crash_guard.spawn(write.instrument(span));
        reconciler.statuses.set_timer(slot, None);
        true
    }
}

/// Whether the object has been deleted. The watch will soon report that, so it is not logged.
fn is_gone(error: &ApiError) -> bool {
    error.code() == Some(404)
}

fn finish(reconciler: &mut ReconcilerState, slot: Slot, now: Instant) {
    reconciler.statuses.finish(slot, now);
    if reconciler.statuses[slot].is_withdrawn() {
        reconciler.statuses.remove_if_idle(slot);
    }
}

impl Actor for StatusUpdater {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.state.borrow().status_notifier.wakes());
    }
}

impl StreamHandler<Wake> for StatusUpdater {
    fn handle(&mut self, _: Wake, context: &mut Context<Self>) {
        let shared = self.state.clone();
        let state = &mut *shared.borrow_mut();
        let now = Instant::now();
        for reconciler in &mut state.reconcilers {
            while let Some(slot) = reconciler.statuses.fire_timer(now) {
                reconciler.statuses[slot].outdated = None;
            }
        }

        for _ in 0..BATCH_SIZE {
            let count = state.reconcilers.len();
            let mut positions = (0..count).map(|offset| (self.next_reconciler + offset) % count);
            let Some(position) = positions.find(|position| state.reconcilers[*position].statuses.waiting() > 0) else {
                break;
            };
            let reconciler = &mut state.reconcilers[position];
            let Some((slot, _)) = (self.in_flight < CONCURRENCY).then(|| reconciler.statuses.start(now)).flatten()
            else {
                break;
            };
            self.next_reconciler = position + 1;
            let table = &state.store[reconciler.primary];
            match &self.gates[position].permit() {
                Some(permit) if self.start_write_if_needed(position, reconciler, slot, table, permit, context) => {
                    self.in_flight += 1
                }
                Some(_) => finish(reconciler, slot, now),
                None => {
                    // The causes are dropped, because the leader's trace shows this write.
                    reconciler.statuses[slot].causes = Default::default();
                    finish(reconciler, slot, now);
                }
            }
        }

        let waiting: usize = state.reconcilers.iter().map(|reconciler| reconciler.statuses.waiting()).sum();
        metrics::STATUS_DEPTH.set(waiting as i64);
        if waiting > 0 && self.in_flight < CONCURRENCY {
            state.status_notifier.notify_after_yield();
        }
        state
            .status_notifier
            .set_timer(state.reconcilers.iter().filter_map(|reconciler| reconciler.statuses.next_timer()).min());
    }
}

impl Handler<Written> for StatusUpdater {
    type Result = ();

    fn handle(&mut self, Written { position, slot, based_on, outcome }: Written, _: &mut Context<Self>) {
        let state = &mut *self.state.borrow_mut();
        let (reconciler, now) = (&mut state.reconcilers[position], Instant::now());
        if let Some(key_slot) = reconciler.keys.find(reconciler.statuses.key(slot)) {
            reconciler.keys[key_slot].history.record_status(&outcome, now);
        }
        let desired = &mut reconciler.statuses[slot];
        let retry = match outcome {
            Ok(version) => {
                desired.record_write(now);
                desired.backoff.reset();
                desired.causes = Default::default();
                // An unchanged version means that the server dropped the change, so repeating it is pointless.
                desired.outdated = (version != based_on).then_some(based_on);
                desired.outdated.is_some().then_some(EXPECTATION_TIMEOUT)
            }
            Err(error) if error.code() == Some(409) => {
                desired.outdated = Some(based_on);
                Some(EXPECTATION_TIMEOUT)
            }
            Err(error) => {
                let delay = desired.backoff.next_for_key().max(error.retry_after());
                desired.not_before = Some(now + error.retry_after());
                Some(delay)
            }
        };
        reconciler.statuses.set_timer(slot, retry.map(|delay| now + delay));
        finish(reconciler, slot, now);
        self.in_flight -= 1;
        state.status_notifier.notify();
    }
}
