//! The watch of one named object.

use std::time::Duration;

use actix::Addr;
use tokio::time::{Instant, sleep};

use super::{Item, ListWatch, Selection, change};
use crate::api::{Api, ApiError, Doubts};
use crate::decode::{Feed, Version};
use crate::router::{Batch, Change, Router};
use crate::store::TableId;
use crate::{Key, Unreadable, metrics};

/// How long the first list may keep failing before its readers are told that the object is unreadable.
const PATIENCE: Duration = Duration::from_secs(3);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(5);

/// Watches one object until it is cancelled. An object that has been read once keeps its last state through any outage.
pub(super) async fn follow(api: Api, table: TableId, feed: Feed, key: Key, router: Addr<Router>, doubts: Doubts) {
    let send = |changes| router.send(Batch { table, changes, received: Instant::now() });
    if !feed.kind.can_name(&key) {
        _ = send(vec![Change::Followed(key, Ok(Version::default()))]).await;
        return;
    }
    let events = metrics::WATCH_EVENTS.with([feed.kind.name()]);
    let (mut source, began) = (ListWatch::new(api, Selection::named(feed.kind, &key), doubts), Instant::now());
    let (mut is_known, mut has_answered) = (false, false);
    loop {
        let (mut changes, mut reached) = (Vec::new(), None);
        let step = source.advance(|item| match &item {
            Item::ListStarted => {}
            Item::ListEnded(version) => {
                if changes.is_empty() {
                    changes.push(Change::Removed(key.clone(), version.clone()));
                }
                reached = Some(version.clone());
            }
            Item::Bookmark(version) => reached = Some(version.clone()),
            Item::Listed(raw) | Item::Put(raw) | Item::Removed(raw) => {
                events.inc();
                reached = Some(raw.version.clone());
                changes.push(change(&item, &feed));
            }
        });
        let is_refused = step.await.is_err();

        let state = match (source.list_error(), reached) {
            (None, reached) => reached.map(Ok),
            (Some(_), Some(_)) => Some(Err(Unreadable::NotServed)),
            (Some(_), None) if is_known => None,
            // A 403 is reported only once it has persisted, because a role that was bound a moment ago also causes one.
            (Some(ApiError::Refused { code: 403, message, .. }), None) if is_refused || has_answered => {
                Some(Err(Unreadable::Forbidden(message.clone())))
            }
            // A transient failure does not replace an earlier result, such as that the kind is not served.
            (Some(error), None) => (!has_answered && began.elapsed() > PATIENCE && error.code() != Some(403))
                .then(|| Err(Unreadable::Failed(error.to_string()))),
        };
        if let Some(state) = state {
            (is_known, has_answered) = (state.is_ok(), !matches!(state, Err(Unreadable::Failed(_))));
            changes.push(Change::Followed(key.clone(), state));
            _ = send(changes).await;
        }
        if is_refused {
            sleep(ASK_AGAIN_AFTER).await;
        }
    }
}
