//! The watch actors. There is one for each kind and selector, and it fills every table that projects that kind.

mod fetcher;
mod freshness;
mod list_watch;
mod named;

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, WrapFuture};
use tokio::time::Instant;

pub(crate) use fetcher::Fetcher;
pub(crate) use freshness::Freshness;
pub(crate) use list_watch::{Item, ListWatch, Selection};

use crate::api::Api;
use crate::decode::Feed;
use crate::kind::escape;
use crate::router::{Batch, Batches, Change, Router};
use crate::store::{Store, TableId};
use crate::vitals::{CrashGuard, Vitals};
use crate::{Cache, Error, metrics};

pub(crate) struct Watch(CrashGuard);

struct Job {
    api: Api,
    selection: Selection,
    tables: Vec<(TableId, Feed)>,
    router: Addr<Router>,
}

/// Starts the watches that the store's tables need.
pub(crate) fn start_all(store: &Store, api: &Api, router: &Addr<Router>, freshness: &Freshness, vitals: &Vitals) {
    let mut jobs: Vec<Job> = Vec::new();
    for (id, feed) in store.tables().filter_map(|(id, table)| Some((id, table.feed.clone()?))) {
        if !feed.cache.is_listed_at_start() {
            continue;
        }
        let selection = selection(&feed);
        match jobs.iter_mut().find(|job| job.selection == selection) {
            Some(shared) => shared.tables.push((id, feed)),
            None => jobs.push(Job { api: api.clone(), selection, tables: vec![(id, feed)], router: router.clone() }),
        }
    }
    for job in jobs {
        Watch::start(vitals.guard(format!("{} watch", job.selection.kind)), job.run(freshness.clone()));
    }
}

pub(crate) fn selection(feed: &Feed) -> Selection {
    Selection {
        kind: feed.kind,
        other_versions: feed.other_versions,
        namespace: String::new(),
        filter: match &feed.cache {
            Cache::Labelled(selector) => format!("labelSelector={}&", escape(selector)),
            Cache::Selected(selector) => format!("fieldSelector={}&", escape(selector)),
            _ => String::new(),
        },
        metadata_only: matches!(feed.cache, Cache::OnDemand | Cache::Metadata),
        optional: feed.optional,
    }
}

impl Watch {
    /// Starts an actor for `task`, which sends batches to the router for as long as the operator runs.
    pub fn start(crash_guard: CrashGuard, feed: impl Future<Output = Result<(), Error>> + 'static) {
        Self::create(|context| {
            let watch = Self(crash_guard);
            context.spawn(feed.into_actor(&watch).map(|outcome, watch, _| {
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

impl Job {
    async fn run(self, freshness: Freshness) -> Result<(), Error> {
        let kind = [self.selection.kind.name()];
        let (events, lists) = (metrics::WATCH_EVENTS.with(kind), metrics::WATCH_LISTS.with(kind));
        let up = metrics::WATCH_UP.with(kind);
        // The error counter is exported from zero, or a rate would miss the first error.
        _ = metrics::WATCH_ERRORS.with(kind);
        let awaited = self.tables.iter().any(|(_, feed)| feed.awaited).then(|| freshness.register());
        let mut source = ListWatch::new(self.api, self.selection, freshness.doubts());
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
                for ((_, feed), changes) in self.tables.iter().zip(&mut changes) {
                    changes.extend(matches!(item, Item::ListStarted).then_some(Change::ServedAs(kind)));
                    changes.push(change(&item, feed));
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

fn change(item: &Item<'_>, feed: &Feed) -> Change {
    match item {
        Item::ListStarted => Change::ListStarted,
        Item::Listed(raw) => Change::Listed(feed.watched(raw)),
        Item::ListEnded(version) => Change::ListEnded(version.clone()),
        Item::Put(raw) => Change::Put(feed.watched(raw)),
        Item::Removed(raw) => Change::Removed(raw.key.clone(), raw.version.clone()),
        Item::Bookmark(version) => Change::Bookmark(version.clone()),
    }
}
