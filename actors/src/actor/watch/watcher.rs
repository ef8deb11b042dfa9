//! The watch actors. There is one for each kind and selector, and it fills every table that projects that kind.

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, WrapFuture};
use tokio::time::Instant;

use super::freshness::Freshness;
use crate::actor::crash_guard::{CrashGuard, FatalErrors};
use crate::actor::router::{Batches, Router};
use crate::client::{Api, Item, ListWatch, Selection, WatchSpec};
use crate::state::{Batch, Change};
use crate::store::{Store, TableId};
use crate::types::{Error, metrics};

pub(crate) struct Watch(CrashGuard);

pub(super) struct WatchJob {
    pub api: Api,
    pub selection: Selection,
    pub tables: Vec<(TableId, WatchSpec)>,
    pub router: Addr<Router>,
}

/// Starts the watches that the store's tables need.
pub(crate) fn start_watches(
    store: &Store,
    api: &Api,
    router: &Addr<Router>,
    freshness: &Freshness,
    fatal_errors: &FatalErrors,
) {
    let mut jobs: Vec<WatchJob> = Vec::new();
    for (id, spec) in store.tables().filter_map(|(id, table)| Some((id, table.spec.clone()?))) {
        if !spec.cache.is_listed_at_start() {
            continue;
        }
        let selection = Selection::of(&spec);
        match jobs.iter_mut().find(|job| job.selection == selection) {
            Some(shared) => shared.tables.push((id, spec)),
            None => {
                jobs.push(WatchJob { api: api.clone(), selection, tables: vec![(id, spec)], router: router.clone() })
            }
        }
    }
    for job in jobs {
        Watch::start(fatal_errors.guard(format!("{} watch", job.selection.kind)), job.run(freshness.clone()));
    }
}

impl Watch {
    /// Starts an actor for `task`, which sends batches to the router for as long as the operator runs.
    pub fn start(crash_guard: CrashGuard, task: impl Future<Output = Result<(), Error>> + 'static) {
        Self::create(|context| {
            let watch = Self(crash_guard);
            context.spawn(task.into_actor(&watch).map(|outcome, watch, _| {
                if let Err(error) = outcome {
                    watch.0.fail(error);
                }
            }));
            watch
        });
    }
}

impl Actor for Watch {
    type Context = Context<Self>;
}

impl WatchJob {
    pub(super) async fn run(self, freshness: Freshness) -> Result<(), Error> {
        let kind = [self.selection.kind.name()];
        let (events, lists) = (metrics::WATCH_EVENTS.with(kind), metrics::WATCH_LISTS.with(kind));
        let up = metrics::WATCH_UP.with(kind);
        // The error counter is exported from zero, or a rate would miss the first error.
        _ = metrics::WATCH_ERRORS.with(kind);
        let awaited = self.tables.iter().any(|(_, spec)| spec.awaited).then(|| freshness.register());
        let mut source = ListWatch::new(self.api, self.selection, freshness.reconnects());
        loop {
            let mut changes: Vec<Vec<Change>> = self.tables.iter().map(|_| Vec::new()).collect();
            let (mut received, kind) = (None, source.kind());
            let step = source.advance(|item| {
                received.get_or_insert_with(Instant::now);
                match &item {
                    Item::Listed(_) | Item::Put(_) | Item::Removed(_) => _ = events.inc(),
                    // A kind that is not served has no version, and polling for it does not count as a relist.
                    Item::ListEnded(version) if !version.0.is_empty() => _ = lists.inc(),
                    Item::ListStarted | Item::ListEnded(_) | Item::Bookmark(_) => {}
                }
                for ((_, spec), changes) in self.tables.iter().zip(&mut changes) {
                    changes.extend(matches!(item, Item::ListStarted).then_some(Change::ServedAs(kind)));
                    changes.push(to_change(&item, spec));
                }
            });
            step.await?;
            up.set(source.is_watching().into());
            if let Some(watch) = awaited {
                freshness.report(watch, source.is_current());
            }
            let Some(received) = received else { continue };
            let batches =
                self.tables.iter().zip(changes).map(|((table, _), changes)| Batch { table: *table, changes, received });
            // The router only stores changes, so this never waits for a reconciler. If the router dies, its guard
            // reports that.
            if self.router.send(Batches(batches.collect())).await.is_err() {
                return Ok(());
            }
        }
    }
}

pub(super) fn to_change(item: &Item<'_>, spec: &WatchSpec) -> Change {
    match item {
        Item::ListStarted => Change::ListStarted,
        Item::Listed(raw) => Change::Listed(spec.watched(raw)),
        Item::ListEnded(version) => Change::ListEnded(version.clone()),
        Item::Put(raw) => Change::Put(spec.watched(raw)),
        Item::Removed(raw) => Change::Removed(raw.key.clone(), raw.version.clone()),
        Item::Bookmark(version) => Change::Bookmark(version.clone()),
    }
}
