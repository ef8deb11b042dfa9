//! The fetcher: fetches or watches the objects that missed a partial cache, and drops them when nothing reads them.

use std::rc::Rc;
use std::time::Duration;

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, SpawnHandle, StreamHandler, WrapFuture};
use hashbrown::{HashMap, HashSet};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::freshness::Freshness;
use super::named::watch_named;
use super::watcher::WatchJob;
use crate::actor::crash_guard::CrashGuard;
use crate::actor::router::Router;
use crate::client::{Api, ApiError, JSON, ObservedObject, RawObject, RetryState, Selection, WatchSpec, response_text};
use crate::state::{SharedState, Wake};
use crate::store::TableId;
use crate::types::{Cache, Key, metrics};

const CONCURRENCY: usize = 8;
const SWEEP_EVERY: Duration = Duration::from_secs(30);

pub(crate) struct Fetcher {
    state: SharedState,
    api: Api,
    router: Addr<Router>,
    freshness: Freshness,
    semaphore: Rc<Semaphore>,
    named_watches: HashMap<(TableId, Key), SpawnHandle>,
    /// The `Cache::Metadata` tables whose first read has started their watch.
    started_watches: HashSet<TableId>,
    crash_guard: CrashGuard,
}

impl Fetcher {
    pub fn new(
        state: SharedState,
        api: Api,
        router: Addr<Router>,
        freshness: Freshness,
        crash_guard: CrashGuard,
    ) -> Self {
        Self {
            state,
            api,
            router,
            freshness,
            semaphore: Rc::new(Semaphore::new(CONCURRENCY)),
            named_watches: HashMap::new(),
            started_watches: HashSet::new(),
            crash_guard,
        }
    }

    fn start_watch(&mut self, table: TableId, spec: WatchSpec, context: &mut Context<Self>) {
        if self.started_watches.insert(table) {
            let (api, router, selection) = (self.api.clone(), self.router.clone(), Selection::of(&spec));
            let watch = WatchJob { api, selection, tables: vec![(table, spec)], router }.run(self.freshness.clone());
            context.spawn(
                watch
                    .into_actor(self)
                    .map(|outcome, fetcher, _| outcome.unwrap_or_else(|error| fetcher.crash_guard.fail(error))),
            );
        }
    }

    fn sweep(&mut self, context: &mut Context<Self>) {
        let state = &mut *self.state.borrow_mut();
        let unread: Vec<_> = self.named_watches.extract_if(|(table, key), _| !state.is_read(*table, key)).collect();
        for (object, watch) in unread {
            context.cancel_future(watch);
            state.store[object.0].remove_named(&object.1);
            state.fetches.open.remove(&object);
        }
        for table in state.store.ids() {
            let unwatched =
                state.store[table].sweep_fetched(|topic| state.subscriptions.readers(topic).next().is_some());
            state.fetches.request(unwatched.into_iter().map(|key| (table, key)));
        }
    }
}

impl Actor for Fetcher {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.state.borrow().fetches.notifier.wakes());
        context.run_interval(SWEEP_EVERY, Self::sweep);
    }
}

impl StreamHandler<Wake> for Fetcher {
    fn handle(&mut self, _: Wake, context: &mut Context<Self>) {
        let unsent = std::mem::take(&mut self.state.borrow_mut().fetches.unsent);
        for (table, key) in unsent {
            let Some(spec) = self.state.borrow().store[table].spec.clone() else { continue };
            if spec.cache == Cache::Metadata {
                self.start_watch(table, spec, context);
                continue;
            }
            if spec.cache == Cache::Named {
                let watch = watch_named(
                    self.api.clone(),
                    table,
                    spec,
                    key.clone(),
                    self.router.clone(),
                    self.freshness.reconnects(),
                );
                if let Some(earlier) = self.named_watches.insert((table, key), context.spawn(watch.into_actor(self))) {
                    context.cancel_future(earlier);
                }
                continue;
            }
            let (state, api, semaphore) = (self.state.clone(), self.api.clone(), self.semaphore.clone());
            self.crash_guard.spawn(async move {
                // An unreadable object delays only its readers, so a failure here must never stop the operator.
                let mut retry = RetryState::new(format!("read {} {key}", spec.kind));
                retry.mark_accepted();
                let began = Instant::now();
                let observed = loop {
                    let semaphore_permit = semaphore.acquire().await;
                    // The future is boxed so that the tasks that wait for the semaphore stay small.
                    let response = Box::pin(fetch(&api, &spec, &key)).await;
                    drop(semaphore_permit);
                    let delay = match response {
                        // The watch still has the object, so it was deleted and perhaps recreated. Nothing would
                        // correct a stored "absent", so retry until the watch catches up.
                        Ok(None) if !spec.optional && state.borrow().store[table].row(&key).is_some() => retry.delay(),
                        Ok(observed) => break observed,
                        Err(error) => {
                            if error.is_lasting() || began.elapsed() > SWEEP_EVERY {
                                state.borrow_mut().mark_readers_run(table, &key);
                            }
                            retry.failed(&error).unwrap_or(SWEEP_EVERY)
                        }
                    };
                    tokio::time::sleep(delay).await;
                };
                state.borrow_mut().put_fetched(table, &key, observed, Instant::now());
            });
        }
    }
}

async fn fetch(api: &Api, spec: &WatchSpec, key: &Key) -> Result<Option<ObservedObject>, ApiError> {
    if !spec.kind.can_name(key) {
        return Ok(None);
    }
    metrics::FETCHES.with([spec.kind.name()]).inc();
    match api.get(&spec.kind.path(key), JSON).await {
        Ok(body) => {
            Ok(Some(spec.fetched(&RawObject::parse(response_text(&body)?).map_err(ApiError::invalid_response)?)))
        }
        Err(error) if error.code() == Some(404) || (error.code() == Some(403) && spec.optional) => Ok(None),
        Err(error) => Err(error),
    }
}
