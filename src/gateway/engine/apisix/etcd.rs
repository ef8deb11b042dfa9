//! The etcd-backed Admin API: one request for each item that changes.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde_json::Value;
use tokio::time::Instant;
use troupe_actors::Permit;

use super::item::{Id, Item, Items, List, consumer_of, id_text};
use super::live::{Lists, LiveConfig};
use super::rejection::{RejectedItems, error_message};
use super::{naming, stamp};
use crate::gateway::engine::admin::{Admin, Failure};

const CONCURRENCY: usize = 8;
/// How often everything is listed, which is the only way to see drift. A proxy that is slow to list is listed less
/// often.
const LIST_EVERY: Duration = Duration::from_secs(5);
const LISTING_SHARE: u32 = 50;

#[derive(Default)]
pub struct Etcd {
    /// When to list everything again. It is `None` when the proxy's content is in doubt, which forces a listing.
    list_again_at: Option<Instant>,
}

enum Outcome {
    Done,
    Rejected(String),
    /// APISIX refused to delete the item, because a foreign item still refers to it.
    InUse,
}

fn path((list, id): &Id) -> String {
    format!("/apisix/admin/{}/{id}", list.name())
}

impl Etcd {
    /// Lists the proxy's items if a listing is due, or if its stamp has appeared or gone. Otherwise returns `None`.
    pub async fn read_if_changed(&mut self, admin: &Admin, live: &LiveConfig) -> Result<Option<Lists>, Failure> {
        if self.list_again_at.is_some_and(|at| Instant::now() < at) {
            let stamp = (List::PluginConfigs, stamp::ID.into());
            if admin.get::<Value>(&path(&stamp)).await?.is_some() == live.ours.contains_key(&stamp) {
                return Ok(None);
            }
        }
        let (began, mut lists) = (Instant::now(), Lists::new());
        for list in List::ALL {
            let answer = admin.ask(Method::GET, &format!("/apisix/admin/{}", list.name()), None).await?;
            // APISIX answers 400 for stream routes while its stream proxy is switched off.
            if list != List::StreamRoutes || answer.status != StatusCode::BAD_REQUEST {
                lists.insert(list, entries(answer.ok()?.json()?));
            }
        }
        let consumers = lists.entry(List::Consumers).or_default();
        let usernames: Vec<_> = consumers.iter().filter_map(naming::consumer_with_credentials).collect();
        let mut listings = stream::iter(usernames).map(|username| credentials(admin, username)).buffered(CONCURRENCY);
        while let Some(listed) = listings.next().await {
            consumers.extend(listed?);
        }
        self.list_again_at = Some(Instant::now() + LIST_EVERY.max(began.elapsed() * LISTING_SHARE));
        Ok(Some(lists))
    }

    /// Sends the differences from `live` to `next`. It stops after a list with a rejected item, since later lists may
    /// refer to that item.
    pub async fn write(
        &mut self,
        admin: &Admin,
        permit: &Permit,
        live: &mut LiveConfig,
        next: Items,
    ) -> Result<RejectedItems, Failure> {
        let mut changes: Vec<_> = live.differences(&next).map(|(id, item)| (id.clone(), item.cloned())).collect();
        // APISIX refuses a key that another consumer still has, and a credential whose consumer has yet to come.
        let stage = |(id, item): &(Id, Option<Item>)| match item {
            None if id.0 == List::Consumers => (0, None),
            Some(_) => (1, Some((id.0, consumer_of(id).is_some()))),
            None => (2, None),
        };
        changes.sort_by_key(stage);
        // The time is cleared until the write ends, so that a failure or a cancellation forces a new listing.
        let list_again_at = self.list_again_at.take();
        let mut rejected = Vec::new();
        for batch in changes.chunk_by(|one, other| one.0.0 == other.0.0 && stage(one) == stage(other)) {
            let requests =
                batch.iter().map(async |(id, item)| (id, item, send(admin, permit, id, item.as_ref()).await));
            let mut outcomes = stream::iter(requests).buffer_unordered(CONCURRENCY);
            while let Some((id, item, outcome)) = outcomes.next().await {
                match (outcome?, item) {
                    (Outcome::Done, Some(item)) => _ = live.ours.insert(id.clone(), item.clone()),
                    (Outcome::Done, None) => _ = live.ours.remove(id),
                    (Outcome::Rejected(why), item) => rejected.extend(item.clone().map(|item| (item, why))),
                    (Outcome::InUse, _) => _ = live.pinned.insert(id.clone()),
                }
            }
            if !rejected.is_empty() {
                break;
            }
        }
        self.list_again_at = list_again_at;
        Ok(rejected)
    }
}

fn entries(mut page: Value) -> Vec<Value> {
    // An empty list can come as an empty map.
    let entries = page.get_mut("list").and_then(Value::as_array_mut).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.get_mut("value")?.take())).filter(Value::is_object).collect()
}

/// Lists a consumer's credentials, with the ids that the standalone API would give them.
async fn credentials(admin: &Admin, username: Arc<str>) -> Result<Vec<Value>, Failure> {
    let page = admin.get(&format!("/apisix/admin/consumers/{username}/credentials")).await?;
    let mut listed = entries(page.unwrap_or_default());
    for credential in &mut listed {
        let id = id_text(&credential["id"]).unwrap_or_default();
        credential["id"] = format!("{username}/credentials/{}", id.rsplit('/').next().unwrap_or_default()).into();
    }
    Ok(listed)
}

async fn send(admin: &Admin, permit: &Permit, id: &Id, item: Option<&Item>) -> Result<Outcome, Failure> {
    let (method, path, body) = match item.map(Item::parsed) {
        None => (Method::DELETE, path(id), None),
        // This API takes a credential's id without its consumer's name.
        Some(mut credential) if consumer_of(id).is_some() => {
            credential["id"] = id.1.rsplit('/').next().into();
            (Method::PUT, path(id), Some(credential))
        }
        // A consumer is put by the name in its body.
        Some(consumer) if id.0 == List::Consumers => (Method::PUT, "/apisix/admin/consumers".into(), Some(consumer)),
        Some(object) => (Method::PUT, path(id), Some(object)),
    };
    let body = body.map(|body| body.to_string().into());
    let answer = admin.write(permit, method, &path, body, HeaderMap::new()).await?;
    match (answer.status, item, error_message(&answer)) {
        (status, ..) if status.is_success() => Ok(Outcome::Done),
        (StatusCode::NOT_FOUND, None, _) => Ok(Outcome::Done),
        (StatusCode::BAD_REQUEST, None, Some(_)) => Ok(Outcome::InUse),
        // "failed to fetch" means that someone else has deleted what the item refers to, which is not the item's fault.
        (StatusCode::BAD_REQUEST, Some(_), Some(why)) if !why.starts_with("failed to fetch") => {
            Ok(Outcome::Rejected(why))
        }
        _ => Err(answer.into_failure()),
    }
}
