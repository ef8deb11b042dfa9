//! The watch of one named object.

use std::time::Duration;

use actix::Addr;
use tokio::time::{Instant, sleep};

use super::watcher::to_change;
use crate::actor::router::Router;
use crate::client::{Api, ApiError, Item, ListWatch, ReconnectSignal, Selection, WatchSpec};
use crate::state::{Batch, Change};
use crate::store::TableId;
use crate::types::{Key, ResourceVersion, Unreadable, metrics};

/// How long the first list may keep failing before its readers are told that the object is unreadable.
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY_FORBIDDEN_AFTER: Duration = Duration::from_secs(5);

/// Watches one object until it is cancelled. An object that has been read once keeps its last state through any outage.
pub(super) async fn watch_named(
    api: Api,
    table: TableId,
    spec: WatchSpec,
    key: Key,
    router: Addr<Router>,
    reconnects: ReconnectSignal,
) {
    let send = |changes| router.send(Batch { table, changes, received: Instant::now() });
    if !spec.kind.can_name(&key) {
        _ = send(vec![Change::NamedProgress(key, Ok(ResourceVersion::default()))]).await;
        return;
    }
    let events = metrics::WATCH_EVENTS.with([spec.kind.name()]);
    let (mut source, began) = (ListWatch::new(api, Selection::named(spec.kind, &key), reconnects), Instant::now());
    let (mut is_known, mut has_result) = (false, false);
    loop {
        let (mut changes, mut latest_version) = (Vec::new(), None);
        let step = source.advance(|item| match &item {
            Item::ListStarted => {}
            Item::ListEnded(version) => {
                if changes.is_empty() {
                    changes.push(Change::Removed(key.clone(), version.clone()));
                }
                latest_version = Some(version.clone());
            }
            Item::Bookmark(version) => latest_version = Some(version.clone()),
            Item::Listed(raw) | Item::Put(raw) | Item::Removed(raw) => {
                events.inc();
                latest_version = Some(raw.version.clone());
                changes.push(to_change(&item, &spec));
            }
        });
        let is_refused = step.await.is_err();

        let progress = match (source.list_error(), latest_version) {
            (None, latest_version) => latest_version.map(Ok),
            (Some(_), Some(_)) => Some(Err(Unreadable::NotServed)),
            (Some(_), None) if is_known => None,
            // A 403 is reported only once it has persisted, because a role that was bound a moment ago also causes one.
            (Some(ApiError::Refused { code: 403, message, .. }), None) if is_refused || has_result => {
                Some(Err(Unreadable::Forbidden(message.clone())))
            }
            // A transient failure does not replace an earlier result, such as that the kind is not served.
            (Some(error), None) => (!has_result && began.elapsed() > FIRST_LIST_TIMEOUT && error.code() != Some(403))
                .then(|| Err(Unreadable::Failed(error.to_string()))),
        };
        if let Some(progress) = progress {
            (is_known, has_result) = (progress.is_ok(), !matches!(progress, Err(Unreadable::Failed(_))));
            changes.push(Change::NamedProgress(key.clone(), progress));
            _ = send(changes).await;
        }
        if is_refused {
            sleep(RETRY_FORBIDDEN_AFTER).await;
        }
    }
}
