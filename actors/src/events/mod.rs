//! The event recorder: records each Kubernetes Event once, and reports objects that do not decode.
//!
//! An Event's name is derived from its object and its text. A new leader therefore finds the previous leader's Events
//! and does not repeat them. A count rises only when this process sees the same thing happen again.

mod renewal;

use std::borrow::Cow;
use std::time::Duration;

use actix::{Actor, AsyncContext, Context, StreamHandler, WrapFuture};
use hashbrown::HashSet;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;
use tracing::{Instrument, info_span};
use troupe_observability::{Cause, Causes};

use crate::api::{self, Api, ApiError, Mutation};
use crate::fatal_errors::CrashGuard;
use crate::leader::Leadership;
use crate::notifier::Wake;
use crate::state::{RuntimeState, SharedState};
use crate::status::shorten;
use crate::store::{DecodeError, TableId};
use crate::{Backoff, Gate, Key, Kind, Permit, metrics};

const EVENTS: Kind = Kind::namespaced("v1", "Event", "events");
const MESSAGE_LIMIT: usize = 1024;
/// The capacity of the queue. Events are advisory, so further ones are dropped and counted.
const QUEUE_CAPACITY: usize = 1024;
/// How many fingerprints are kept for detecting a repeated Event.
const MAX_FINGERPRINTS: usize = 4096;
const MAX_ATTEMPTS: u32 = 5;

/// A Kubernetes Event about the reconciled object, which its owner sees in `kubectl describe`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    severity: &'static str,
    reason: &'static str,
    message: Cow<'static, str>,
    occurrence: u64,
}

impl Event {
    /// An Event of type `Normal`.
    pub fn normal(reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { severity: "Normal", reason, message: shorten(message.into(), MESSAGE_LIMIT), occurrence: 0 }
    }

    /// An Event of type `Warning`. It is kept from expiring for as long as the plan contains it.
    pub fn warning(reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { severity: "Warning", ..Self::normal(reason, message) }
    }

    /// Makes the Event's count rise by one whenever `number` changes.
    #[must_use]
    pub fn occurrence(self, number: u64) -> Self {
        Self { occurrence: number, ..self }
    }

    pub(crate) fn as_warning(&self) -> Option<&str> {
        (self.severity == "Warning").then_some(&self.message)
    }

    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.message.contains(text)
    }
}

/// An Event that is to be recorded, and the object that it is about.
#[derive(Clone)]
pub(crate) struct PendingEvent {
    kind: Kind,
    key: Key,
    uid: Box<str>,
    event: Event,
    cause: Option<Cause>,
    /// Whether it reports something that has just happened. If so, an existing Event with the same text has its count
    /// raised.
    is_new: bool,
}

impl PendingEvent {
    pub fn new(kind: Kind, key: &Key, uid: &str, event: Event, cause: Option<Cause>) -> Self {
        Self { kind, key: key.clone(), uid: uid.into(), event, cause, is_new: false }
    }

    /// The warning for an object that does not decode.
    fn undecodable(kind: Kind, key: &Key, decode_error: &DecodeError, has_last_good: bool) -> Self {
        let consequence = match has_last_good {
            true => "Its last good version stays in force",
            false => "No earlier version is in force, so it has no effect",
        };
        let event =
            Event::warning("Undecodable", format!("{consequence}. It cannot be read: {}", decode_error.problem));
        Self::new(kind, key, &decode_error.uid, event, None)
    }

    /// Returns a copy to renew later, if this is a warning.
    pub fn for_renewal(&self) -> Option<Self> {
        self.event.as_warning().map(|_| Self { cause: None, ..self.clone() })
    }

    /// Marks the Event as a new occurrence, which is counted even if the same Event exists.
    pub fn always_counted(self) -> Self {
        Self { is_new: true, ..self }
    }

    /// Returns the object's kind and key, and the Event's reason and message, if this is a warning.
    pub fn into_warning(self) -> Option<(Kind, Key, (&'static str, String))> {
        let Event { severity, reason, message, .. } = self.event;
        (severity == "Warning").then(|| (self.kind, self.key, (reason, message.into_owned())))
    }

    /// A hash of the object's UID, the reason and the message. It is part of the Event's name, so it must be the same
    /// in every process and release.
    pub fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64([&self.uid, self.event.reason, &self.event.message].join("\n").as_bytes())
    }

    /// Like the fingerprint, but different for each occurrence.
    pub fn occurrence_id(&self) -> u64 {
        self.fingerprint().wrapping_add(self.event.occurrence)
    }

    fn event_key(&self) -> Key {
        let name = self.key.name();
        let prefix = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        let namespace = if self.key.namespace().is_empty() { "default" } else { self.key.namespace() };
        Key::new(namespace, &format!("{prefix}.{:016x}", self.fingerprint()))
    }

    fn manifest(&self, name: &str, component: &str, now: &str) -> Json {
        json!({
            "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": self.kind.api_version(),
                "kind": self.kind.name(),
                "namespace": self.key.namespace(),
                "name": self.key.name(),
                "uid": self.uid,
            },
            "type": self.event.severity,
            "reason": self.event.reason,
            "message": self.event.message,
            "source": {"component": component},
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        })
    }
}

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
            let renewals = renewal::renew_all(recorder.state.clone(), api.clone(), gate.clone(), component);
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

/// Returns the table's kind, if the table has objects that do not decode and this replica may record Events for them.
fn kind_with_decode_errors(state: &RuntimeState, id: TableId, gate: &Gate) -> Option<Kind> {
    let table = Some(&state.store[id]).filter(|table| !table.decode_errors.is_empty() && gate.permit().is_some())?;
    let mut readers = state.reconcilers.iter().filter(|reconciler| reconciler.declared.reads.contains(&id)).peekable();
    let may_write =
        readers.peek().is_none() || readers.any(|reconciler| gate.with(&reconciler.pause).permit().is_some());
    table.spec.as_ref().map(|spec| spec.kind).filter(|_| may_write)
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
    match read(api, pending).await {
        Ok(_) if !repeated => Ok(()),
        Ok(stored) => patch(api, permit, pending, json!({"count": stored.count + 1, "lastTimestamp": now()})).await,
        // Some roles may create Events but not read them. A duplicate create then gets a 409, which is ignored.
        Err(error) if matches!(error.code(), Some(403 | 404)) => create(api, permit, pending, component).await,
        Err(error) => Err(error),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredEvent {
    count: i64,
    last_timestamp: Option<Timestamp>,
}

async fn read(api: &Api, pending: &PendingEvent) -> Result<StoredEvent, ApiError> {
    serde_json::from_slice(&api.get(&EVENTS.path(&pending.event_key()), api::JSON).await?)
        .map_err(ApiError::invalid_response)
}

async fn patch(api: &Api, permit: &Permit, pending: &PendingEvent, changes: Json) -> Result<(), ApiError> {
    send(api, permit, Method::PATCH, EVENTS.path(&pending.event_key()), changes).await
}

async fn create(api: &Api, permit: &Permit, pending: &PendingEvent, component: &str) -> Result<(), ApiError> {
    let key = pending.event_key();
    let manifest = pending.manifest(key.name(), component, &now());
    send(api, permit, Method::POST, EVENTS.collection(key.namespace()), manifest).await
}

async fn send(api: &Api, permit: &Permit, method: Method, path: String, body: Json) -> Result<(), ApiError> {
    let content_type = if method == Method::PATCH { api::MERGE_PATCH } else { api::JSON };
    let mutation = Mutation { kind: EVENTS, verb: "event", method, path, content_type, body: body.to_string() };
    match api.write(permit, mutation).await {
        Err(error) if error.code() != Some(409) => Err(error),
        _ => Ok(()),
    }
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
