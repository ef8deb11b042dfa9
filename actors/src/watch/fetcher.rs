//! The fetcher: fetches or watches the objects that missed a partial cache, and drops them when nothing reads them.

use std::rc::Rc;
use std::time::Duration;

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, SpawnHandle, StreamHandler, WrapFuture};
use hashbrown::{HashMap, HashSet};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::{Freshness, Job, named, selection};
use crate::api::{self, Api, ApiError, Outage};
use crate::decode::{Feed, Observed, Raw};
use crate::doorbell::Ring;
use crate::router::Router;
use crate::store::TableId;
use crate::vitals::CrashGuard;
use crate::world::Shared;
use crate::{Cache, Key, metrics};

const CONCURRENCY: usize = 8;
const SWEEP_EVERY: Duration = Duration::from_secs(30);

pub(crate) struct Fetcher {
    world: Shared,
    api: Api,
    router: Addr<Router>,
    freshness: Freshness,
    turns: Rc<Semaphore>,
    following: HashMap<(TableId, Key), SpawnHandle>,
    /// The `Cache::Metadata` tables whose first read has started their watch.
    woken: HashSet<TableId>,
    crash_guard: CrashGuard,
}

impl Fetcher {
    pub fn new(world: Shared, api: Api, router: Addr<Router>, freshness: Freshness, crash_guard: CrashGuard) -> Self {
        Self {
            world,
            api,
            router,
            freshness,
            turns: Rc::new(Semaphore::new(CONCURRENCY)),
            following: HashMap::new(),
            woken: HashSet::new(),
            crash_guard,
        }
    }

    fn wake(&mut self, table: TableId, feed: Feed, context: &mut Context<Self>) {
        if self.woken.insert(table) {
            let (api, router, selection) = (self.api.clone(), self.router.clone(), selection(&feed));
            let watch = Job { api, selection, tables: vec![(table, feed)], router }.run(self.freshness.clone());
            context.spawn(
                watch
                    .into_actor(self)
                    .map(|outcome, fetcher, _| outcome.unwrap_or_else(|error| fetcher.crash_guard.fail(error))),
            );
        }
    }

    fn sweep(&mut self, context: &mut Context<Self>) {
        let world = &mut *self.world.borrow_mut();
        let unread: Vec<_> = self.following.extract_if(|(table, key), _| !world.is_read(*table, key)).collect();
        for (object, watch) in unread {
            context.cancel_future(watch);
            world.store[object.0].unfollow(&object.1);
            world.fetches.open.remove(&object);
        }
        for table in world.store.ids() {
            let unwatched =
                world.store[table].sweep_fetched(|topic| world.subscriptions.readers(topic).next().is_some());
            world.fetches.request(unwatched.into_iter().map(|key| (table, key)));
        }
    }
}

impl Actor for Fetcher {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.world.borrow().fetches.bell.rings());
        context.run_interval(SWEEP_EVERY, Self::sweep);
    }
}

impl StreamHandler<Ring> for Fetcher {
    fn handle(&mut self, _: Ring, context: &mut Context<Self>) {
        let unsent = std::mem::take(&mut self.world.borrow_mut().fetches.unsent);
        for (table, key) in unsent {
            let Some(feed) = self.world.borrow().store[table].feed.clone() else { continue };
            if feed.cache == Cache::Metadata {
                self.wake(table, feed, context);
                continue;
            }
            if feed.cache == Cache::Named {
                let watch = named::follow(
                    self.api.clone(),
                    table,
                    feed,
                    key.clone(),
                    self.router.clone(),
                    self.freshness.doubts(),
                );
                if let Some(earlier) = self.following.insert((table, key), context.spawn(watch.into_actor(self))) {
                    context.cancel_future(earlier);
                }
                continue;
            }
            let (world, api, turns) = (self.world.clone(), self.api.clone(), self.turns.clone());
            self.crash_guard.spawn(async move {
                // An unreadable object delays only its readers, so a failure here must never stop the operator.
                let mut outage = Outage::new(format!("read {} {key}", feed.kind));
                outage.reached();
                let began = Instant::now();
                let observed = loop {
                    let turn = turns.acquire().await;
                    // The future is boxed so that the tasks that wait for the semaphore stay small.
                    let answer = Box::pin(fetch(&api, &feed, &key)).await;
                    drop(turn);
                    let delay = match answer {
                        // The watch still has the object, so it was deleted and perhaps recreated. Nothing would
                        // correct a stored "absent", so retry until the watch catches up.
                        Ok(None) if !feed.optional && world.borrow().store[table].row(&key).is_some() => outage.delay(),
                        Ok(observed) => break observed,
                        Err(error) => {
                            if error.is_lasting() || began.elapsed() > SWEEP_EVERY {
                                world.borrow_mut().excuse_readers(table, &key);
                            }
                            outage.failed(&error).unwrap_or(SWEEP_EVERY)
                        }
                    };
                    tokio::time::sleep(delay).await;
                };
                world.borrow_mut().put_fetched(table, &key, observed, Instant::now());
            });
        }
    }
}

async fn fetch(api: &Api, feed: &Feed, key: &Key) -> Result<Option<Observed>, ApiError> {
    if !feed.kind.can_name(key) {
        return Ok(None);
    }
    metrics::FETCHES.with([feed.kind.name()]).inc();
    match api.get(&feed.kind.path(key), api::WHOLE).await {
        Ok(body) => Ok(Some(feed.fetched(&Raw::parse(api::text(&body)?).map_err(ApiError::garbled)?))),
        Err(error) if error.code() == Some(404) || (error.code() == Some(403) && feed.optional) => Ok(None),
        Err(error) => Err(error),
    }
}
