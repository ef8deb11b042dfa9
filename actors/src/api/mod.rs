//! Requests to the API server. Each has a timeout, none is retried here, and a write needs a [`Permit`].

mod connect;
mod pool;
mod retry;
mod update;

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request, StatusCode};
use kube::client::Body;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use troupe_observability::{root_cause, traceparent};

pub(crate) use connect::{load_config, runtime, wait_until_ready};
use pool::Pool;
pub(crate) use pool::ReconnectSignal;
pub(crate) use retry::RetryState;

use crate::decode::{RawObject, ResourceVersion};
use crate::{Error, Kind, LeadershipLost, Permit, metrics};

pub(crate) const JSON: &str = "application/json";
pub(crate) const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub(crate) const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";

/// Just over the API server's own request timeout, which is one minute.
const READ_TIMEOUT: Duration = Duration::from_secs(65);
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("{message}")]
    Refused { code: u16, message: String, retry_after: Duration },
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error("the API server's answer makes no sense: {0}")]
    InvalidResponse(String),
    #[error("this replica no longer leads")]
    LeadershipLost,
    /// The admission policy that checks the Lease refused the write. Its copy of the Lease may only be lagging.
    #[error("{0}")]
    Fenced(String),
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }

    /// Whether the same request will keep failing until a user changes something, such as a role or a spec.
    pub fn is_lasting(&self) -> bool {
        self.code().is_some_and(|code| (400..500).contains(&code) && ![408, 409, 410, 429].contains(&code))
    }

    pub fn retry_after(&self) -> Duration {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { Duration::ZERO }
    }

    pub fn invalid_response(error: impl ToString) -> Self {
        Self::InvalidResponse(error.to_string())
    }

    /// Builds the error from a `Status` body. Any other body is a proxy's error page, and is left out of the message.
    pub fn refusal(code: StatusCode, body: &[u8], retry_after: Duration) -> Self {
        let status = serde_json::from_slice::<kube::core::Status>(body).ok();
        let message = status.map(|status| status.message).filter(|message| !message.is_empty());
        Self::Refused { code: code.as_u16(), message: message.unwrap_or_else(|| code.to_string()), retry_after }
    }
}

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

/// A client of the API server. Its clones share their connections.
#[derive(Clone)]
pub(crate) struct Api {
    pool: Pool,
    manager: &'static str,
    unpatchable: update::Unpatchable,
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
        let raw = RawObject::parse(text(&response)?).map_err(ApiError::invalid_response)?;
        Ok(WriteResponse { version: raw.version, uid: raw.meta.uid })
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

pub(crate) fn text(body: &[u8]) -> Result<&str, ApiError> {
    std::str::from_utf8(body).map_err(ApiError::invalid_response)
}

fn unreachable(error: kube::Error) -> ApiError {
    ApiError::Unreachable(root_cause(&error))
}
