//! HTTP to a proxy's admin API. Engines have no other client, so they cannot write without a permit.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;
use troupe_actors::{Deposed, Permit};
use troupe_observability::{root_cause, traceparent};

use crate::gateway::data_plane::{Access, Credentials};

const CONNECT_LIMIT: Duration = Duration::from_secs(1);
const READ_LIMIT: Duration = Duration::from_secs(5);
const WRITE_LIMIT: Duration = Duration::from_secs(30);
const ANSWER_LIMIT: usize = 32 << 20;

/// Its text goes into a status, so it is stable, and never quotes what an unknown server answered.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("answered {status} to {method} {path}")]
    Status { method: Method, path: String, status: StatusCode },
    #[error("{0}")]
    Unexpected(String),
    #[error(transparent)]
    Deposed(#[from] Deposed),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(if error.is_timeout() { "timed out".into() } else { timeless(&root_cause(&error)).into() })
    }
}

/// rustls says how many seconds ago a certificate expired, which would make every second a new status and Event.
fn timeless(cause: &str) -> &str {
    cause.split_once(": verification time").map_or(cause, |(cause, _)| cause)
}

pub struct Admin {
    client: Client,
    access: Access,
}

impl Admin {
    pub fn new(access: Access) -> Result<Self, Failure> {
        let mut client = Client::builder().no_proxy().redirect(redirect::Policy::none()).connect_timeout(CONNECT_LIMIT);
        if access.url.starts_with("http://") {
            // Loading the system's roots is slow, and fails in an image that has none.
            client = client.tls_certs_only([]);
        }
        Ok(Self { client: client.user_agent(crate::NAME).build()?, access })
    }

    /// `None` for a 404.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Failure> {
        let mut response = self.request(Method::GET, path).timeout(READ_LIMIT).send().await?;
        if response.status() == StatusCode::NOT_FOUND {
            return discard(response).await.map(|()| None);
        }
        check(&response, Method::GET, path)?;
        let unexpected = || Failure::Unexpected(format!("its answer to GET {path} is not what this engine gives"));
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > ANSWER_LIMIT {
                return Err(unexpected());
            }
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&body).map(Some).map_err(|_| unexpected())
    }

    pub async fn put(&self, permit: &Permit, path: &str, json: Bytes) -> Result<(), Failure> {
        let request = self.request(Method::PUT, path).timeout(WRITE_LIMIT).header(CONTENT_TYPE, "application/json");
        let response = permit.attempt(async { request.body(json).send().await }).await??;
        check(&response, Method::PUT, path)?;
        discard(response).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut request = self.client.request(method, format!("{}{path}", self.access.url));
        if let Some(traceparent) = traceparent() {
            request = request.header("traceparent", traceparent);
        }
        match &self.access.credentials {
            Some(Credentials::Basic { username, password }) => request.basic_auth(username, Some(password)),
            Some(Credentials::Bearer(token)) => request.bearer_auth(token),
            None => request,
        }
    }
}

fn check(response: &Response, method: Method, path: &str) -> Result<(), Failure> {
    let status = response.status();
    if status.is_success() { Ok(()) } else { Err(Failure::Status { method, path: path.into(), status }) }
}

/// Reads a body to its end, so that the connection can be used again.
async fn discard(mut response: Response) -> Result<(), Failure> {
    while response.chunk().await?.is_some() {}
    Ok(())
}

#[cfg(test)]
mod tests {
    use rustls::pki_types::UnixTime;

    use super::*;

    #[test]
    fn an_expired_certificate_reads_the_same_every_second() {
        let at = |seconds| UnixTime::since_unix_epoch(Duration::from_secs(seconds));
        let expired = rustls::CertificateError::ExpiredContext { time: at(9), not_after: at(1) };
        let cause = rustls::Error::InvalidCertificate(expired).to_string();
        assert_eq!(timeless(&cause), "invalid peer certificate: certificate expired");
    }
}
