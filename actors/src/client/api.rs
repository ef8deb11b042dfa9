//! Requests to the API server. Each has a timeout, none is retried here, and a write needs a [`Permit`].

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use hashbrown::HashSet;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request};
use kube::client::Body;
use serde_json::Value as Json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use troupe_observability::traceparent;

use super::decode::RawObject;
use super::error::{ApiError, unreachable};
use super::pool::{Pool, ReconnectSignal};
use crate::gate::{LeadershipLost, Permit};
use crate::types::{Error, Kind, ResourceVersion, metrics};

pub(crate) const JSON: &str = "application/json";
pub(crate) const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub(crate) const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";

/// Just over the API server's own request timeout, which is one minute.
const READ_TIMEOUT: Duration = Duration::from_secs(65);
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

/// A write request.
pub(crate) struct Mutation {
    pub kind: Kind,
    /// The verb's label in metrics and spans.
    pub verb: &'static str,
    pub method: Method,
    pub path: String,
    pub content_type: &'static str,
    pub body: String,
}

/// The metadata that the API server returned for a successful write.
pub(crate) struct WriteResponse {
    pub version: ResourceVersion,
    pub uid: Box<str>,
}

/// The kinds and verbs for which a PATCH was forbidden and a PUT succeeded, so that later writes skip the PATCH.
type Unpatchable = Rc<RefCell<HashSet<(Kind, &'static str)>>>;

/// A client of the API server. Its clones share their connections.
#[derive(Clone)]
pub(crate) struct Api {
    pool: Pool,
    manager: &'static str,
    unpatchable: Unpatchable,
}

impl Api {
    /// Creates a client with its own connections, which run on the current thread.
    pub fn connect(config: kube::Config, manager: &'static str) -> Result<Self, Error> {
        Self::reconnecting(config, manager, watch::channel(0).1)
    }

    /// Creates a client that replaces all its connections whenever `reconnects` changes.
    pub fn reconnecting(
        mut config: kube::Config,
        manager: &'static str,
        reconnects: ReconnectSignal,
    ) -> Result<Self, Error> {
        // kube's retries would resend a refused write for minutes, long after its permit had expired.
        config.default_retry = false;
        config.headers.extend(manager.parse().map(|value| (http::header::USER_AGENT, value)));
        Ok(Self { pool: Pool::new(config, reconnects)?, manager, unpatchable: Default::default() })
    }

    /// Returns a client that writes as the field manager `manager`, or as the current one if that is `None`.
    pub fn managing_as(&self, manager: Option<&'static str>) -> Self {
        Self { manager: manager.unwrap_or(self.manager), ..self.clone() }
    }

    pub async fn get(&self, path: &str, accept: &'static str) -> Result<Bytes, ApiError> {
        self.round_trip(Request::get(path).header(ACCEPT, accept), Body::empty(), READ_TIMEOUT).await
    }

    /// Starts a watch, and returns its streaming body.
    pub async fn stream(&self, path: &str, accept: &'static str) -> Result<Body, ApiError> {
        let request = Request::get(path).header(ACCEPT, accept);
        let response = self.pool.run(|client| send(client, request, Body::empty()));
        timeout(READ_TIMEOUT, response).await.map_err(|_| ApiError::TimedOut)?
    }

    /// Makes one attempt at a write.
    pub async fn write(&self, permit: &Permit, mutation: Mutation) -> Result<WriteResponse, ApiError> {
        let Mutation { kind, verb, method, path, content_type, body } = mutation;
        let separator = if path.contains('?') { '&' } else { '?' };
        let request = Request::builder().method(method).uri(format!("{path}{separator}fieldManager={}", self.manager));
        let request = request.header(CONTENT_TYPE, content_type).header(ACCEPT, METADATA);
        let round_trip = self.round_trip(request, body.into_bytes().into(), WRITE_TIMEOUT);

        let started = Instant::now();
        let mut response = permit.attempt(round_trip).await.unwrap_or(Err(ApiError::LeadershipLost));
        metrics::WRITE_SECONDS.with([verb]).observe(started.elapsed().as_secs_f64());
        if let Err(ApiError::Refused { message, .. }) = &mut response
            && message.contains(LeadershipLost::REFUSAL)
        {
            response = Err(ApiError::Fenced(std::mem::take(message)));
        }
        let result = match &response {
            Ok(_) => "ok",
            Err(ApiError::LeadershipLost | ApiError::Fenced(_)) => "deposed",
            Err(error) if error.code() == Some(409) => "conflict",
            Err(_) => "error",
        };
        metrics::WRITES.with([kind.name(), verb, result]).inc();

        if let Err(ApiError::Refused { code: code @ (400 | 422 | 500), message, .. }) = &mut response
            && kind.is_secret()
        {
            *message = format!("the API server answered {code}; its message may quote the Secret, and is withheld");
        }
        let response = response?;
        let raw = RawObject::parse(response_text(&response)?).map_err(ApiError::invalid_response)?;
        Ok(WriteResponse { version: raw.version, uid: raw.meta.uid })
    }

    /// Sends a JSON patch. If that is forbidden, reads the object, patches it locally, and sends the result as a PUT.
    ///
    /// The fallback is for the roles of replaced operators, which may allow `update` but not `patch`. The verb is not a
    /// setting, because users extend those roles to further kinds, with either verb.
    pub async fn json_patch(
        &self,
        permit: &Permit,
        write @ (kind, verb): (Kind, &'static str),
        path: String,
        operations: Json,
    ) -> Result<WriteResponse, ApiError> {
        let send = |method, content_type, body: &Json| {
            self.write(
                permit,
                Mutation { kind, verb, method, path: path.clone(), content_type, body: body.to_string() },
            )
        };
        let is_forbidden =
            |outcome: &Result<WriteResponse, ApiError>| outcome.as_ref().is_err_and(|error| error.code() == Some(403));
        let mut patched = None;
        if !self.unpatchable.borrow().contains(&write) {
            match send(Method::PATCH, JSON_PATCH, &operations).await {
                outcome if is_forbidden(&outcome) => patched = Some(outcome),
                outcome => return outcome,
            }
        }
        let live = self.get(&path, JSON);
        let updated = async { send(Method::PUT, JSON, &apply_json_patch(&live.await?, operations)?).await }.await;
        if is_forbidden(&updated) {
            self.unpatchable.borrow_mut().remove(&write);
            return patched.unwrap_or(updated);
        }
        self.unpatchable.borrow_mut().insert(write);
        updated
    }

    /// Writes a Lease. This is the only write that needs no permit, because permits come from holding the Lease.
    pub async fn write_lease(&self, method: Method, path: &str, lease: Vec<u8>) -> Result<Bytes, ApiError> {
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, JSON);
        self.round_trip(request, lease.into(), WRITE_TIMEOUT).await
    }

    async fn round_trip(
        &self,
        request: http::request::Builder,
        body: Body,
        limit: Duration,
    ) -> Result<Bytes, ApiError> {
        let round_trip = async |client| send(client, request, body).await?.collect_bytes().await.map_err(unreachable);
        timeout(limit, self.pool.run(round_trip)).await.map_err(|_| ApiError::TimedOut)?
    }
}

async fn send(client: kube::Client, mut request: http::request::Builder, body: Body) -> Result<Body, ApiError> {
    if let Some(traceparent) = traceparent() {
        request = request.header("traceparent", traceparent);
    }
    let request = request.body(body).map_err(ApiError::invalid_response)?;
    let (head, body) = client.send(request).await.map_err(unreachable)?.into_parts();
    if head.status.is_success() {
        return Ok(body);
    }
    let retry_after = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
    let retry_after = Duration::from_secs(retry_after.unwrap_or(0).min(60));
    Err(ApiError::refusal(head.status, &body.collect_bytes().await.unwrap_or_default(), retry_after))
}

pub(crate) fn response_text(body: &[u8]) -> Result<&str, ApiError> {
    std::str::from_utf8(body).map_err(ApiError::invalid_response)
}

/// Applies a JSON patch to a live object. The result keeps its `resourceVersion`, so the PUT is conditional.
fn apply_json_patch(live: &[u8], operations: Json) -> Result<Json, ApiError> {
    let mut object: Json = serde_json::from_slice(live).map_err(ApiError::invalid_response)?;
    let operations: json_patch::Patch = serde_json::from_value(operations).map_err(ApiError::invalid_response)?;
    // The API server's `test` operation treats an absent field as null, and the `json_patch` crate does not.
    object
        .get_mut("metadata")
        .and_then(Json::as_object_mut)
        .map(|fields| fields.entry("finalizers").or_insert(Json::Null));
    json_patch::patch(&mut object, &operations).map_err(|error| ApiError::Refused {
        code: 409,
        message: error.to_string(),
        retry_after: Duration::ZERO,
    })?;
    Ok(object)
}
