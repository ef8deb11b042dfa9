//! The writer: sends each plan's writes in order, through the write gate.

mod failure;
pub(crate) mod owned;
mod resolve;

use std::rc::Rc;
use std::time::Duration;

use actix::{Actor, Context, Handler, Message, Recipient};
use http::Method;
use serde_json::{Value as Json, json};
use tokio::sync::{Semaphore, watch};
use tracing::{Instrument, info_span};
use troupe_observability::{Cause, Causes};

use failure::Obstacle;
pub use failure::WriteFailure;
use resolve::Occupant;
pub(crate) use resolve::{Action, Subject, Write, resolve};

use crate::api::{self, Api, ApiError, Mutation};
use crate::decode::Version;
use crate::events::{Notice, Outbox};
use crate::plan::{Generate, Patch};
use crate::queue::Slot;
use crate::store::{Lookup, Store, TableId};
use crate::vitals::CrashGuard;
use crate::world::Shared;
use crate::{Event, Key, Kind, Permit, Worker, metrics};

const CONCURRENCY: usize = 16;
/// How long a key waits for the watch to deliver its own writes. A write to an object outside the selector never
/// arrives.
const ECHO_LIMIT: Duration = Duration::from_secs(5);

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
    tools: Rc<Tools>,
    crash_guard: CrashGuard,
}

struct Tools {
    world: Shared,
    api: Api,
    progress: watch::Receiver<()>,
    generator: Worker,
    events: Outbox,
    turns: Semaphore,
}

/// What the cache will show once it has seen a write, like the expectations of Kubernetes' own controllers.
enum Echo {
    Version(TableId, Key, Version),
    Deletion(TableId, Key, Box<str>),
}

impl Writer {
    pub fn new(
        world: Shared,
        api: Api,
        progress: watch::Receiver<()>,
        generator: Worker,
        events: Outbox,
        crash_guard: CrashGuard,
    ) -> Self {
        Self {
            tools: Rc::new(Tools { world, api, progress, generator, events, turns: Semaphore::new(CONCURRENCY) }),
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
        let tools = self.tools.clone();
        self.crash_guard.spawn(async move {
            let mut echoes = Vec::new();
            let outcome = tools.write_all(writes, &permit, cause.into(), &mut echoes).await;
            tools.await_echoes(&echoes).await;
            reply.do_send(Executed { slot, outcome });
        });
    }
}

impl Tools {
    async fn write_all(
        &self,
        writes: Vec<Write>,
        permit: &Permit,
        causes: Causes,
        echoes: &mut Vec<Echo>,
    ) -> Result<(), WriteFailure> {
        let _turn = self.turns.acquire().await;
        for write in writes {
            let (verb, kind, key) = (write.action.verb(), write.kind, write.key.clone());
            let span =
                causes.span(|| info_span!("write", verb, %kind, %key, otel.status_description = tracing::field::Empty));
            let table = write.table;
            // The future is boxed, or each of the thousands of tasks that wait for the semaphore would reserve room for
            // a request.
            let outcome = Box::pin(self.write(write, permit)).instrument(span.clone()).await;
            if matches!(outcome, Ok(_) | Err(Obstacle::Stale)) {
                self.world.borrow_mut().refetch_unwatched(table, &key);
            }
            match outcome {
                Ok(echo) => {
                    span.in_scope(|| tracing::debug!(verb, %kind, %key, "written"));
                    echoes.push(echo);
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
    ) -> Result<Echo, Obstacle> {
        let verb = action.verb();
        let manager = self.world.borrow().store[table].feed.as_ref().map(|feed| feed.manager);
        let api = self.api.managing_as(manager.filter(|_| matches!(action, Action::Apply { .. })));
        let send = |method, path, content_type, body| {
            api.write(permit, Mutation { kind, verb, method, path, content_type, body })
        };
        let path = kind.path(&key);
        let stale_on = |codes: &'static [u16]| {
            move |error: ApiError| match error.code() {
                Some(code) if codes.contains(&code) => Obstacle::Stale,
                _ => error.into(),
            }
        };
        let deleted = |answer: Result<_, ApiError>, uid| match answer {
            Err(error) if error.code() != Some(404) => Err(stale_on(&[409])(error)),
            _ => Ok(Echo::Deletion(table, key.clone(), uid)),
        };
        let stored = match action {
            Action::Refuse(reason) => return Err(Obstacle::Plan(reason.into())),
            Action::Apply { manifest, over } => {
                if over == Occupant::NobodyThen {
                    match self.api.get(&path, api::METADATA).await {
                        Ok(_) => return Err(Obstacle::Stale),
                        Err(error) if error.code() != Some(404) => return Err(error.into()),
                        Err(_) => {}
                    }
                }
                let path = format!("{path}?force={}", over == Occupant::Ours);
                send(Method::PATCH, path, "application/apply-patch+yaml", manifest).await.map_err(stale_on(&[409]))?
            }
            Action::Create(generate) => {
                let mut manifest = self.generate(generate).await?;
                let identity =
                    json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": {"name": key.name()}});
                json_patch::merge(&mut manifest, &identity);
                let path = kind.collection(key.namespace());
                send(Method::POST, path, api::WHOLE, manifest.to_string()).await.map_err(stale_on(&[409]))?
            }
            Action::Patch(patch, version) => {
                let mut patch = match patch {
                    Patch::Given(patch) => patch,
                    Patch::Generated(generate) => self.generate(generate).await?,
                };
                json_patch::merge(&mut patch, &json!({"metadata": {"resourceVersion": version.0}}));
                let stored = send(Method::PATCH, path, api::MERGE_PATCH, patch.to_string())
                    .await
                    .map_err(stale_on(&[404, 409]))?;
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
                return deleted(send(Method::POST, path + "/eviction", api::WHOLE, eviction.to_string()).await, uid);
            }
            Action::Delete { uid } => {
                let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background"});
                return deleted(send(Method::DELETE, path, api::WHOLE, options.to_string()).await, uid);
            }
        };
        if let Some(message) = repair {
            self.report_repair(kind, &key, &stored.uid, verb == "create", message);
        }
        Ok(Echo::Version(table, key, stored.version))
    }

    async fn generate(&self, generate: Generate) -> Result<Json, Obstacle> {
        self.generator.run(generate).await.unwrap_or_else(|error| Err(error.to_string())).map_err(Obstacle::Plan)
    }

    fn report_repair(&self, kind: Kind, key: &Key, uid: &str, was_missing: bool, message: String) {
        let (cause, reason) = if was_missing { ("missing", "Created") } else { ("drift", "Repaired") };
        tracing::info!(%kind, %key, "{message}");
        metrics::REPAIRS.with([kind.name(), cause]).inc();
        let cause = Cause::of(&tracing::Span::current());
        self.events.post(Notice::new(kind, key, uid, Event::normal(reason, message), cause).counted());
    }

    /// Waits until the cache has seen the writes, so that the key does not run on stale data and repeat them.
    async fn await_echoes(&self, echoes: &[Echo]) {
        let mut progress = self.progress.clone();
        let arrived = progress.wait_for(|()| echoes.iter().all(|echo| echo.has_arrived(&self.world.borrow().store)));
        let _ = tokio::time::timeout(ECHO_LIMIT, arrived).await;
    }
}

impl Echo {
    fn has_arrived(&self, store: &Store) -> bool {
        match self {
            Self::Version(table, key, version) => store[*table].has_seen(key, version),
            Self::Deletion(table, key, uid) => match store[*table].lookup(key) {
                Lookup::Present(row) => row.meta().is_none_or(|meta| meta.deleting || meta.uid != *uid),
                Lookup::Absent | Lookup::Unknown => true,
            },
        }
    }
}

impl Action {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Apply { .. } | Self::Refuse(_) => "apply",
            Self::Create(_) => "create",
            Self::Patch(..) | Self::Finalizers { .. } => "patch",
            Self::Delete { .. } => "delete",
            Self::Evict { .. } => "evict",
        }
    }
}
