//! The etcd-backed Admin API: one request for each item that changes.

use std::time::Duration;

use futures::{StreamExt, stream};
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde_json::Value;
use tokio::time::Instant;
use troupe_actors::Permit;

use super::held::{Held, Lists};
use super::item::{Id, Item, Items, List};
use super::{Rejected, error_message, stamp};
use crate::gateway::engine::{Admin, Failure};

const CONCURRENCY: usize = 8;
/// Nothing short of listing everything shows drift. It is done this often, or less where it takes long.
const LIST_EVERY: Duration = Duration::from_secs(5);
const LISTING_SHARE: u32 = 50;

#[derive(Default)]
pub struct Etcd {
    /// Absent when what the proxy holds is in doubt.
    list_again_at: Option<Instant>,
}

enum Outcome {
    Done,
    Rejected(String),
    /// Something of somebody else's still refers to it.
    InUse,
}

fn path((list, id): &Id) -> String {
    format!("/apisix/admin/{}/{id}", list.name())
}

impl Etcd {
    /// What the proxy holds, when it is time to look, or its stamp shows that it has been emptied.
    pub async fn news(&mut self, admin: &Admin, held: &Held) -> Result<Option<Lists>, Failure> {
        if self.list_again_at.is_some_and(|at| Instant::now() < at) {
            let stamp = (List::PluginConfigs, stamp::ID.into());
            if admin.get::<Value>(&path(&stamp)).await?.is_some() == held.ours.contains_key(&stamp) {
                return Ok(None);
            }
        }
        let (began, mut lists) = (Instant::now(), Lists::new());
        for list in List::ALL {
            let answer = admin.ask(Method::GET, &format!("/apisix/admin/{}", list.name()), None).await?;
            // Which is the answer while streams are switched off.
            if list == List::StreamRoutes && answer.status == StatusCode::BAD_REQUEST {
                continue;
            }
            let mut page: Value = answer.ok()?.json()?;
            // An empty list can come as an empty map.
            let entries = page.get_mut("list").and_then(Value::as_array_mut).into_iter().flatten();
            lists.insert(
                list,
                entries.filter_map(|entry| Some(entry.get_mut("value")?.take())).filter(Value::is_object).collect(),
            );
        }
        self.list_again_at = Some(Instant::now() + LIST_EVERY.max(began.elapsed() * LISTING_SHARE));
        Ok(Some(lists))
    }

    /// Stops after a list in which anything was rejected, since later ones may refer to that.
    pub async fn write(
        &mut self,
        admin: &Admin,
        permit: &Permit,
        held: &mut Held,
        next: Items,
    ) -> Result<Rejected, Failure> {
        let changes: Vec<_> = held.differences(&next).map(|(id, item)| (id.clone(), item.cloned())).collect();
        // Until all is done, so that a failure or a cancellation leads to a fresh look.
        let list_again_at = self.list_again_at.take();
        let mut rejected = Vec::new();
        for batch in changes.chunk_by(|(one, this), (other, that)| one.0 == other.0 && this.is_some() == that.is_some())
        {
            let requests =
                batch.iter().map(async |(id, item)| (id, item, send(admin, permit, id, item.as_ref()).await));
            let mut outcomes = stream::iter(requests).buffer_unordered(CONCURRENCY);
            while let Some((id, item, outcome)) = outcomes.next().await {
                match (outcome?, item) {
                    (Outcome::Done, Some(item)) => _ = held.ours.insert(id.clone(), item.clone()),
                    (Outcome::Done, None) => _ = held.ours.remove(id),
                    (Outcome::Rejected(why), item) => rejected.extend(item.clone().map(|item| (item, why))),
                    (Outcome::InUse, _) => _ = held.pinned.insert(id.clone()),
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

async fn send(admin: &Admin, permit: &Permit, id: &Id, item: Option<&Item>) -> Result<Outcome, Failure> {
    let (method, body) = item.map_or((Method::DELETE, None), |item| (Method::PUT, Some(item.json.to_string().into())));
    // A consumer is put by the name in its body.
    let path = if id.0 == List::Consumers && item.is_some() { "/apisix/admin/consumers".into() } else { path(id) };
    let answer = admin.write(permit, method, &path, body, HeaderMap::new()).await?;
    match (answer.status, item, error_message(&answer)) {
        (status, ..) if status.is_success() => Ok(Outcome::Done),
        (StatusCode::NOT_FOUND, None, _) => Ok(Outcome::Done),
        (StatusCode::BAD_REQUEST, None, Some(_)) => Ok(Outcome::InUse),
        // What it refers to has gone behind our back, which is not the item's fault.
        (StatusCode::BAD_REQUEST, Some(_), Some(why)) if !why.starts_with("failed to fetch") => {
            Ok(Outcome::Rejected(why))
        }
        _ => Err(answer.into_failure()),
    }
}
