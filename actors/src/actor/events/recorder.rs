//! The event recorder: records each Kubernetes Event once, and reports objects that do not decode.
//!
//! An Event's name is derived from its object and its text. A new leader therefore finds the previous leader's Events
//! and does not repeat them. A count rises only when this process sees the same thing happen again.

use std::time::Duration;

use actix::{Actor, AsyncContext, Context, StreamHandler, WrapFuture};
use hashbrown::HashSet;
use serde_json::json;
use tokio::sync::mpsc;
use tracing::{Instrument, info_span};
use troupe_observability::Causes;

use super::decode_errors::kind_with_decode_errors;
use super::renewal::renew_all;
use super::requests::{create_event, event_time, patch_event, read_event};
use crate::actor::crash_guard::CrashGuard;
use crate::client::{Api, ApiError};
use crate::gate::{Gate, Leadership, Permit};
use crate::state::{PendingEvent, SharedState, Wake};
use crate::types::{Backoff, metrics};

/// The capacity of the queue. Events are advisory, so further ones are dropped and counted.
const QUEUE_CAPACITY: usize = 1024;
/// How many fingerprints are kept for detecting a repeated Event.
const MAX_FINGERPRINTS: usize = 4096;
const MAX_ATTEMPTS: u32 = 5;

#[derive(Clone)]
pub(crate) struct EventSender(mpsc::Sender<PendingEvent>);

impl EventSender {
    pub fn send(&self, pending: PendingEvent) {
        if self.0.try_send(pending).is_err() {
            metrics::EVENTS_DROPPED.inc();
        }
    }
}

/// Records the reconcilers' Events, and reports objects that do not decode.
pub(crate) struct EventRecorder {
    state: SharedState,
    gate: Gate,
    sender: EventSender,
    _crash_guard: CrashGuard,
}

impl EventRecorder {
    pub fn start(
        state: SharedState,
        api: Api,
        gate: Gate,
        component: &'static str,
        crash_guard: CrashGuard,
    ) -> EventSender {
        let (sender, pending_events) = mpsc::channel(QUEUE_CAPACITY);
        let sender = EventSender(sender);
        let recorder = Self { state, gate: gate.clone(), sender: sender.clone(), _crash_guard: crash_guard };
        Self::create(|context| {
            context.add_stream(recorder.state.borrow().decode_error_notifier.wakes());
            context.add_stream(gate.changes());
            let renewals = renew_all(recorder.state.clone(), api.clone(), gate.clone(), component);
            context.spawn(renewals.into_actor(&recorder));
            context.spawn(record_all(pending_events, api, gate, component).into_actor(&recorder));
            recorder
        });
        sender
    }

    fn report_decode_errors(&self) {
        let state = &mut *self.state.borrow_mut();
        for id in state.store.ids() {
            let Some(kind) = kind_with_decode_errors(state, id, &self.gate) else { continue };
            let table = &mut state.store[id];
            for key in table.take_unreported_errors() {
                let decode_error = &table.decode_errors[&key];
                tracing::warn!(%kind, %key, "cannot decode an object: {}", decode_error.problem);
                self.sender.send(PendingEvent::undecodable(kind, &key, decode_error, table.has_value(&key)));
            }
        }
    }
}

impl Actor for EventRecorder {
    type Context = Context<Self>;
}

impl StreamHandler<Wake> for EventRecorder {
    fn handle(&mut self, _: Wake, _: &mut Context<Self>) {
        self.report_decode_errors();
    }
}

impl StreamHandler<Leadership> for EventRecorder {
    fn handle(&mut self, _: Leadership, _: &mut Context<Self>) {
        self.report_decode_errors();
    }
}

async fn record_all(mut pending_events: mpsc::Receiver<PendingEvent>, api: Api, gate: Gate, component: &'static str) {
    let mut seen = HashSet::new();
    while let Some(pending) = pending_events.recv().await {
        if seen.len() >= MAX_FINGERPRINTS {
            seen.clear();
        }
        let repeated = !seen.insert(pending.fingerprint()) || pending.is_new;
        let span =
            Causes::from(pending.cause).span(|| info_span!("write", kind = "Event", reason = pending.event.reason));
        let mut backoff = Backoff::default();
        for attempt in 1..=MAX_ATTEMPTS {
            let Some(permit) = gate.permit() else { break };
            match record(&api, &permit, &pending, repeated, component).instrument(span.clone()).await {
                Ok(()) => break,
                Err(error) if error.is_lasting() || attempt == MAX_ATTEMPTS => {
                    tracing::warn!("cannot record an Event on {} {}: {error}", pending.kind, pending.key);
                    metrics::EVENTS_DROPPED.inc();
                    break;
                }
                Err(error) => {
                    tokio::time::sleep(backoff.next(Duration::from_millis(200), Duration::MAX).max(error.retry_after()))
                        .await
                }
            }
        }
    }
}

async fn record(
    api: &Api,
    permit: &Permit,
    pending: &PendingEvent,
    repeated: bool,
    component: &str,
) -> Result<(), ApiError> {
    match read_event(api, pending).await {
        Ok(_) if !repeated => Ok(()),
        Ok(stored) => {
            patch_event(api, permit, pending, json!({"count": stored.count + 1, "lastTimestamp": event_time()})).await
        }
        // Some roles may create Events but not read them. A duplicate create then gets a 409, which is ignored.
        Err(error) if matches!(error.code(), Some(403 | 404)) => create_event(api, permit, pending, component).await,
        Err(error) => Err(error),
    }
}
