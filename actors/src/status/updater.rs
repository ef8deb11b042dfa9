//! The status updater: writes each object's status whenever it differs from what its reconciler last asked for.

use std::time::Duration;

use actix::{Actor, AsyncContext, Context, Handler, Message, StreamHandler};

use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;
use tracing::{Instrument, info_span};

use crate::api::{Api, ApiError};
use crate::decode::Version;
use crate::doorbell::Ring;
use crate::queue::Slot;
use crate::reconciler::Desk;
use crate::store::Table;
use crate::vitals::CrashGuard;
use crate::world::Shared;
use crate::{Gate, Permit, metrics};

const CONCURRENCY: usize = 16;
/// How many statuses are compared before the actor yields.
const TURN: usize = 32;
/// How long to wait for the watch to deliver a newer version, before writing on top of the cached one again.
const ECHO_LIMIT: Duration = Duration::from_secs(5);

pub(crate) struct StatusUpdater {
    world: Shared,
    api: Api,
    /// The gate of each reconciler, by position.
    gates: Vec<Gate>,
    in_flight: usize,
    /// The reconciler to serve next. They are served round-robin, so that thousands of routes never delay a Gateway's
    /// status.
    next_desk: usize,
    crash_guard: CrashGuard,
}

#[derive(Message)]
#[rtype("()")]
struct Written {
    desk: usize,
    slot: Slot,
    based_on: Version,
    outcome: Result<Version, ApiError>,
}

impl StatusUpdater {
    pub fn new(world: Shared, api: Api, gate: &Gate, crash_guard: CrashGuard) -> Self {
        let gates = world.borrow().desks.iter().map(|desk| gate.with(&desk.pause)).collect();
        Self { world, api, gates, in_flight: 0, next_desk: 0, crash_guard }
    }

    /// Starts a write for `slot` if it needs one now, and returns whether it did.
    fn consider(
        &self,
        position: usize,
        desk: &mut Desk,
        slot: Slot,
        table: &Table,
        permit: &Permit,
        context: &Context<Self>,
    ) -> bool {
        let key = desk.statuses.key(slot).clone();
        let wanted = &mut desk.statuses[slot];
        let (Some(row), Some(feed)) = (table.row(&key), &table.feed) else { return false };
        if wanted.outdated.as_ref() == Some(&row.version) {
            return false;
        }
        wanted.outdated = None;
        let Some(status) = wanted.to_write(row, Timestamp::now()) else {
            wanted.causes = Default::default();
            wanted.backoff.reset();
            desk.statuses.set_timer(slot, None);
            return false;
        };
        if let Some(not_before) = wanted.not_before.filter(|not_before| *not_before > Instant::now()) {
            desk.statuses.set_timer(slot, Some(not_before));
            return false;
        }

        // The `resourceVersion` makes the patch conditional. Lists such as `parents` are replaced whole, so an
        // unconditional patch could drop another controller's entries.
        let body = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": row.version.0},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let (kind, path) = (feed.kind, feed.kind.path(&key) + "/status");

        let span =
            wanted.causes.span(|| info_span!("status", %kind, %key, otel.status_description = tracing::field::Empty));
        let (api, permit, based_on, updater) =
            (self.api.clone(), permit.clone(), row.version.clone(), context.address());
        let first_attempt = wanted.backoff.is_reset();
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
            updater.do_send(Written { desk: position, slot, based_on, outcome });
        };
        self.crash_guard.spawn(write.instrument(span));
        desk.statuses.set_timer(slot, None);
        true
    }
}

/// Whether the object has been deleted. The watch will soon report that, so it is not logged.
fn is_gone(error: &ApiError) -> bool {
    error.code() == Some(404)
}

fn finish(desk: &mut Desk, slot: Slot, now: Instant) {
    desk.statuses.finish(slot, now);
    if desk.statuses[slot].is_withdrawn() {
        desk.statuses.remove_if_idle(slot);
    }
}

impl Actor for StatusUpdater {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.world.borrow().status_bell.rings());
    }
}

impl StreamHandler<Ring> for StatusUpdater {
    fn handle(&mut self, _: Ring, context: &mut Context<Self>) {
        let shared = self.world.clone();
        let world = &mut *shared.borrow_mut();
        let now = Instant::now();
        for desk in &mut world.desks {
            while let Some(slot) = desk.statuses.fire_timer(now) {
                desk.statuses[slot].outdated = None;
            }
        }

        for _ in 0..TURN {
            let count = world.desks.len();
            let mut positions = (0..count).map(|offset| (self.next_desk + offset) % count);
            let Some(position) = positions.find(|position| world.desks[*position].statuses.waiting() > 0) else {
                break;
            };
            let desk = &mut world.desks[position];
            let Some((slot, _)) = (self.in_flight < CONCURRENCY).then(|| desk.statuses.start(now)).flatten() else {
                break;
            };
            self.next_desk = position + 1;
            let table = &world.store[desk.primary];
            match &self.gates[position].permit() {
                Some(permit) if self.consider(position, desk, slot, table, permit, context) => self.in_flight += 1,
                Some(_) => finish(desk, slot, now),
                None => {
                    // The causes are dropped, because the leader's trace shows this write.
                    desk.statuses[slot].causes = Default::default();
                    finish(desk, slot, now);
                }
            }
        }

        let waiting: usize = world.desks.iter().map(|desk| desk.statuses.waiting()).sum();
        metrics::STATUS_DEPTH.set(waiting as i64);
        if waiting > 0 && self.in_flight < CONCURRENCY {
            world.status_bell.ring_after_others();
        }
        world.status_bell.set_alarm(world.desks.iter().filter_map(|desk| desk.statuses.next_timer()).min());
    }
}

impl Handler<Written> for StatusUpdater {
    type Result = ();

    fn handle(&mut self, Written { desk, slot, based_on, outcome }: Written, _: &mut Context<Self>) {
        let world = &mut *self.world.borrow_mut();
        let (desk, now) = (&mut world.desks[desk], Instant::now());
        if let Some(own) = desk.keys.find(desk.statuses.key(slot)) {
            desk.keys[own].story.note_status(&outcome, now);
        }
        let wanted = &mut desk.statuses[slot];
        let retry = match outcome {
            Ok(version) => {
                wanted.note_write(now);
                wanted.backoff.reset();
                wanted.causes = Default::default();
                // An unchanged version means that the server stored nothing, and would not if asked again.
                wanted.outdated = (version != based_on).then_some(based_on);
                wanted.outdated.is_some().then_some(ECHO_LIMIT)
            }
            Err(error) if error.code() == Some(409) => {
                wanted.outdated = Some(based_on);
                Some(ECHO_LIMIT)
            }
            Err(error) => {
                let delay = wanted.backoff.next_for_key().max(error.retry_after());
                wanted.not_before = Some(now + error.retry_after());
                Some(delay)
            }
        };
        desk.statuses.set_timer(slot, retry.map(|delay| now + delay));
        finish(desk, slot, now);
        self.in_flight -= 1;
        world.status_bell.ring();
    }
}
