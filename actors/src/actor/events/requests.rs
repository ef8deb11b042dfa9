//! The requests that read and write an Event object.

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::client::{Api, ApiError, JSON, MERGE_PATCH, Mutation};
use crate::gate::Permit;
use crate::state::PendingEvent;
use crate::types::Kind;

const EVENTS: Kind = Kind::namespaced("v1", "Event", "events");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StoredEvent {
    pub count: i64,
    pub last_timestamp: Option<Timestamp>,
}

pub(super) async fn read_event(api: &Api, pending: &PendingEvent) -> Result<StoredEvent, ApiError> {
    serde_json::from_slice(&api.get(&EVENTS.path(&pending.event_key()), JSON).await?)
        .map_err(ApiError::invalid_response)
}

pub(super) async fn patch_event(
    api: &Api,
    permit: &Permit,
    pending: &PendingEvent,
    changes: Json,
) -> Result<(), ApiError> {
    send(api, permit, Method::PATCH, EVENTS.path(&pending.event_key()), changes).await
}

pub(super) async fn create_event(
    api: &Api,
    permit: &Permit,
    pending: &PendingEvent,
    component: &str,
) -> Result<(), ApiError> {
    let key = pending.event_key();
    let manifest = pending.manifest(key.name(), component, &event_time());
    send(api, permit, Method::POST, EVENTS.collection(key.namespace()), manifest).await
}

async fn send(api: &Api, permit: &Permit, method: Method, path: String, body: Json) -> Result<(), ApiError> {
    let content_type = if method == Method::PATCH { MERGE_PATCH } else { JSON };
    let mutation = Mutation { kind: EVENTS, verb: "event", method, path, content_type, body: body.to_string() };
    match api.write(permit, mutation).await {
        Err(error) if error.code() != Some(409) => Err(error),
        _ => Ok(()),
    }
}

pub(super) fn event_time() -> String {
    format!("{:.0}", Timestamp::now())
}
