//! The writer: sends each plan's writes in order, through the write gate.

use std::rc::Rc;
use std::time::Duration;

use actix::{Actor, Context, Handler, Message, Recipient};
use http::Method;
use serde_json::{Value as Json, json};
use tokio::sync::{Semaphore, watch};
use tracing::{Instrument, info_span};
use troupe_observability::{Cause, Causes};

use super::crash_guard::CrashGuard;
use super::worker::Worker;
use crate::actor::events::EventSender;
use crate::client::{Api, ApiError, JSON, MERGE_PATCH, METADATA, Mutation};
use crate::gate::Permit;
use crate::reconcile::{Action, ExpectedState, FailureCause, Generate, Patch, Write, WriteFailure};
use crate::state::{PendingEvent, SharedState, Slot};
use crate::store::{Lookup, Store, TableId};
use crate::types::{Event, Key, Kind, ResourceVersion, metrics};

const CONCURRENCY: usize = 16;
/// How long a key waits for the watch to deliver its own writes. A write to an object outside the selector never
/// arrives.
const EXPECTATION_TIMEOUT: Duration = Duration::from_secs(5);

/// Asks for one run's writes. A key has at most one of these outstanding, which bounds the writer's mailbox.
#[derive(Message)]
#[rtype("()")]
pub(crate) struct Execute {
    pub slot: Slot,
    pub writes: Vec<Write>,
    pub cause: Option<Cause>,
    /// The permit of the term in which the plan was made, so that a plan never outlives its term.
    pub permit: Permit,
    pub reply: Recipient<Executed>,
}

#[derive(Message)]
#[rtype("()")]
pub(crate) struct Executed {
    pub slot: Slot,
    pub outcome: Result<(), WriteFailure>,
}

pub(crate) struct Writer {
    executor: Rc<Executor>,
    crash_guard: CrashGuard,
}

struct Executor {
    state: SharedState,
    api: Api,
    progress: watch::Receiver<()>,
    generator: Worker,
    events: EventSender,
    semaphore: Semaphore,
}

/// What the cache will show once it has seen a write, like the expectations of Kubernetes' own controllers.
enum Expectation {
    ResourceVersion(TableId, Key, ResourceVersion),
    Deletion(TableId, Key, Box<str>),
}

impl Writer {
    pub fn new(
        state: SharedState,
        api: Api,
        progress: watch::Receiver<()>,
        generator: Worker,
        events: EventSender,
        crash_guard: CrashGuard,
    ) -> Self {
        Self {
            executor: Rc::new(Executor {
                state,
                api,
                progress,
                generator,
                events,
                semaphore: Semaphore::new(CONCURRENCY),
            }),
            crash_guard,
        }
    }
}

impl Actor for Writer {
    type Context = Context<Self>;
}

impl Handler<Execute> for Writer {
    type Result = ();

    fn handle(&mut self, Execute { slot, writes, cause, permit, reply }: Execute, _: &mut Context<Self>) {
        let executor = self.executor.clone();
        self.crash_guard.spawn(async move {
            let mut expectations = Vec::new();
            let outcome = executor.write_all(writes, &permit, cause.into(), &mut expectations).await;
            executor.wait_for_expectations(&expectations).await;
            reply.do_send(Executed { slot, outcome });
        });
    }
}

impl Executor {
    async fn write_all(
        &self,
        writes: Vec<Write>,
        permit: &Permit,
        causes: Causes,
        expectations: &mut Vec<Expectation>,
    ) -> Result<(), WriteFailure> {
        let _semaphore_permit = self.semaphore.acquire().await;
        for write in writes {
            let (verb, kind, key) = (write.action.verb(), write.kind, write.key.clone());
            let span =
                causes.span(|| info_span!("write", verb, %kind, %key, otel.status_description = tracing::field::Empty));
            let table = write.table;
            // The future is boxed, or each of the thousands of tasks that wait for the semaphore would reserve room for
            // a request.
            let outcome = Box::pin(self.write(write, permit)).instrument(span.clone()).await;
            if matches!(outcome, Ok(_) | Err(FailureCause::Stale)) {
                self.state.borrow_mut().refetch_unwatched(table, &key);
            }
            match outcome {
                Ok(expectation) => {
                    span.in_scope(|| tracing::debug!(verb, %kind, %key, "written"));
                    expectations.push(expectation);
                }
                Err(cause) => {
                    span.record("otel.status_description", cause.to_string());
                    return Err(WriteFailure { verb, kind, key, cause });
                }
            }
        }
        Ok(())
    }

    async fn write(
        &self,
        Write { table, kind, key, action, mut repair }: Write,
        permit: &Permit,
    ) -> Result<Expectation, FailureCause> {
        let verb = action.verb();
        let manager = self.state.borrow().store[table].spec.as_ref().map(|spec| spec.manager);
        let api = self.api.managing_as(manager.filter(|_| matches!(action, Action::Apply { .. })));
        let send = |method, path, content_type, body| {
            api.write(permit, Mutation { kind, verb, method, path, content_type, body })
        };
        let path = kind.path(&key);
        let stale_on = |codes: &'static [u16]| {
            move |error: ApiError| match error.code() {
                Some(code) if codes.contains(&code) => FailureCause::Stale,
                _ => error.into(),
            }
        };
        let deleted = |response: Result<_, ApiError>, uid| match response {
            Err(error) if error.code() != Some(404) => Err(stale_on(&[409])(error)),
            _ => Ok(Expectation::Deletion(table, key.clone(), uid)),
        };
        let stored = match action {
            Action::Fail(reason) => return Err(FailureCause::Plan(reason.into())),
            Action::Apply { manifest, expected } => {
                if expected == ExpectedState::WasAbsent {
                    match self.api.get(&path, METADATA).await {
                        Ok(_) => return Err(FailureCause::Stale),
                        Err(error) if error.code() != Some(404) => return Err(error.into()),
                        Err(_) => {}
                    }
                }
                let path = format!("{path}?force={}", expected == ExpectedState::Owned);
                send(Method::PATCH, path, "application/apply-patch+yaml", manifest).await.map_err(stale_on(&[409]))?
            }
            Action::Create(generate) => {
                let mut manifest = self.generate(generate).await?;
                let identity =
                    json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": {"name": key.name()}});
                json_patch::merge(&mut manifest, &identity);
                let path = kind.collection(key.namespace());
                send(Method::POST, path, JSON, manifest.to_string()).await.map_err(stale_on(&[409]))?
            }
            Action::Patch(patch, version) => {
                let mut patch = match patch {
                    Patch::Literal(patch) => patch,
                    Patch::Generated(generate) => self.generate(generate).await?,
                };
                json_patch::merge(&mut patch, &json!({"metadata": {"resourceVersion": version.0}}));
                let stored =
                    send(Method::PATCH, path, MERGE_PATCH, patch.to_string()).await.map_err(stale_on(&[404, 409]))?;
                // An unchanged version means that the server restored a default, so nothing was repaired.
                repair.take_if(|_| stored.version == version);
                stored
            }
            Action::Finalizers { uid, from, to } => {
                let last_released = to.is_empty();
                let patch = json!([
                    {"op": "test", "path": "/metadata/uid", "value": uid},
                    {"op": "test", "path": "/metadata/finalizers", "value": (!from.is_empty()).then_some(from)},
                    {"op": "add", "path": "/metadata/finalizers", "value": (!last_released).then_some(to)},
                ]);
                // The API server returns 422 for a failed `test` operation.
                self.api.json_patch(permit, (kind, verb), path, patch).await.map_err(stale_on(&[404, 409, 422]))?
            }
            Action::Evict { uid } => {
                let eviction = json!({
                    "apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": key.name()},
                    "deleteOptions": {"preconditions": {"uid": uid}},
                });
                return deleted(send(Method::POST, path + "/eviction", JSON, eviction.to_string()).await, uid);
            }
            Action::Delete { uid } => {
                let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background"});
                return deleted(send(Method::DELETE, path, JSON, options.to_string()).await, uid);
            }
        };
        if let Some(message) = repair {
            self.report_repair(kind, &key, &stored.uid, verb == "create", message);
        }
        Ok(Expectation::ResourceVersion(table, key, stored.version))
    }

    async fn generate(&self, generate: Generate) -> Result<Json, FailureCause> {
        self.generator.run(generate).await.unwrap_or_else(|error| Err(error.to_string())).map_err(FailureCause::Plan)
    }

    fn report_repair(&self, kind: Kind, key: &Key, uid: &str, was_missing: bool, message: String) {
        let (cause, reason) = if was_missing { ("missing", "Created") } else { ("drift", "Repaired") };
        tracing::info!(%kind, %key, "{message}");
        metrics::REPAIRS.with([kind.name(), cause]).inc();
        let cause = Cause::of(&tracing::Span::current());
        self.events.send(PendingEvent::new(kind, key, uid, Event::normal(reason, message), cause).always_counted());
    }

    /// Waits until the cache has seen the writes, so that the key does not run on stale data and repeat them.
    async fn wait_for_expectations(&self, expectations: &[Expectation]) {
        let mut progress = self.progress.clone();
        let arrived = progress
            .wait_for(|()| expectations.iter().all(|expectation| expectation.is_satisfied(&self.state.borrow().store)));
        let _ = tokio::time::timeout(EXPECTATION_TIMEOUT, arrived).await;
    }
}

impl Expectation {
    fn is_satisfied(&self, store: &Store) -> bool {
        match self {
            Self::ResourceVersion(table, key, version) => store[*table].has_seen(key, version),
            Self::Deletion(table, key, uid) => match store[*table].lookup(key) {
                Lookup::Present(row) => row.meta().is_none_or(|meta| meta.deleting || meta.uid != *uid),
                Lookup::Absent | Lookup::Unknown => true,
            },
        }
    }
}
