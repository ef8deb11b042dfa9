//! HTTP to a proxy's admin API. Engines have no other client, so they cannot write without a permit.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Certificate, Client, Method, RequestBuilder, StatusCode, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use troupe_actors::{LeadershipLost, Permit};
use troupe_observability::{root_cause, traceparent};

use super::endpoint::{AdminEndpoint, Credentials, TlsPin};
use crate::util::NAME;

const CONNECT_LIMIT: Duration = Duration::from_secs(1);
const READ_LIMIT: Duration = Duration::from_secs(5);
const WRITE_LIMIT: Duration = Duration::from_secs(30);
/// A proxy returns its whole configuration in one answer. The limit is well under the chart's memory limit, so that an
/// answer which never ends gives a status and does not get troupe killed.
const ANSWER_LIMIT: usize = 96 << 20;

/// Why a request to a proxy failed. The text goes into a status, so it is stable and never quotes an unknown server.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("answered {status} to {method} {path}")]
    Status { method: Method, path: String, status: StatusCode },
    #[error("{0}")]
    Unexpected(String),
    /// An older data plane programs the same proxy.
    #[error("{0}")]
    Conflicted(String),
    #[error(transparent)]
    LeadershipLost(#[from] LeadershipLost),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(if error.is_timeout() { "timed out".into() } else { timeless(&root_cause(&error)).into() })
    }
}

/// Removes the time from a TLS error. rustls says how long ago a certificate expired, which would cause a new status
/// and Event every second.
fn timeless(cause: &str) -> &str {
    cause.split_once(": verification time").map_or(cause, |(cause, _)| cause)
}

pub struct Admin {
    client: Client,
    endpoint: AdminEndpoint,
    /// The header that carries a token. `None` sends it as a bearer token.
    token_header: Option<&'static str>,
    url: String,
}

impl Admin {
    pub fn new(endpoint: &AdminEndpoint, token_header: Option<&'static str>) -> Result<Self, Failure> {
        let mut client = Client::builder().no_proxy().redirect(redirect::Policy::none()).connect_timeout(CONNECT_LIMIT);
        let mut url = endpoint.url.clone();
        if let Some(TlsPin { name, ca }) = endpoint.pin.as_deref() {
            let address = url.trim_start_matches("https://").parse::<SocketAddr>();
            let address = address.map_err(|_| Failure::Unexpected("it has no IP address".into()))?;
            client = client.tls_certs_only([Certificate::from_pem(ca.as_bytes())?]).resolve(name, address);
            url = format!("https://{name}:{}", address.port());
        } else if url.starts_with("http://") || !endpoint.verifies_tls {
            // Loading the system's roots is slow, and fails in an image that has none.
            client = client.tls_certs_only([]);
        }
        if !endpoint.verifies_tls {
            client = client.tls_danger_accept_invalid_certs(true);
        }
        Ok(Self { client: client.user_agent(NAME).build()?, endpoint: endpoint.clone(), token_header, url })
    }

    /// The controller name under which objects are labelled.
    pub fn controller(&self) -> &str {
        &self.endpoint.controller
    }

    /// Reads and decodes the JSON at `path`. Returns `None` for a 404.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Failure> {
        let answer = self.ask(Method::GET, path, None).await?;
        if answer.status == StatusCode::NOT_FOUND { Ok(None) } else { answer.ok()?.json().map(Some) }
    }

    /// Sends a request that changes nothing in the proxy, and so needs no permit.
    pub async fn ask(&self, method: Method, path: &str, json: Option<Bytes>) -> Result<Answer, Failure> {
        let limit = if json.is_some() { WRITE_LIMIT } else { READ_LIMIT };
        self.send(self.request(method, path, json).timeout(limit), path).await
    }

    pub async fn write(
        &self,
        permit: &Permit,
        method: Method,
        path: &str,
        json: Option<Bytes>,
        headers: HeaderMap,
    ) -> Result<Answer, Failure> {
        permit.attempt(self.send(self.request(method, path, json).headers(headers).timeout(WRITE_LIMIT), path)).await?
    }

    /// As [`write`](Self::write), for a proxy that answers with all that it was sent. That answer is not kept.
    pub async fn put(&self, permit: &Permit, path: &str, json: Bytes) -> Result<(), Failure> {
        let request = self.request(Method::PUT, path, Some(json)).timeout(WRITE_LIMIT);
        let put = async {
            let mut response = request.send().await?;
            // The connection can be used again only once the answer has been read.
            while response.chunk().await?.is_some() {}
            Ok::<_, Failure>(response.status())
        };
        match permit.attempt(put).await?? {
            status if status.is_success() => Ok(()),
            status => Err(Failure::Status { method: Method::PUT, path: path.into(), status }),
        }
    }

    fn request(&self, method: Method, path: &str, json: Option<Bytes>) -> RequestBuilder {
        let mut request = self.client.request(method, format!("{}{path}", self.url));
        if let Some(json) = json {
            request = request.header(CONTENT_TYPE, "application/json").body(json);
        }
        if let Some(traceparent) = traceparent() {
            request = request.header("traceparent", traceparent);
        }
        match &self.endpoint.credentials {
            Some(Credentials::Basic { username, password }) => request.basic_auth(username, Some(password)),
            Some(Credentials::Token(token)) if let Some(header) = self.token_header => request.header(header, token),
            Some(Credentials::Token(token)) => request.bearer_auth(token),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder, path: &str) -> Result<Answer, Failure> {
        let request = request.build()?;
        let method = request.method().clone();
        let mut response = self.client.execute(request).await?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let mut answer = Answer { method, path: path.into(), status, headers, body: Vec::new() };
        while let Some(chunk) = response.chunk().await? {
            if answer.body.len() + chunk.len() > ANSWER_LIMIT {
                let (method, limit) = (&answer.method, ANSWER_LIMIT >> 20);
                return Err(Failure::Unexpected(format!("its answer to {method} {path} is over {limit} MiB")));
            }
            answer.body.extend_from_slice(&chunk);
        }
        Ok(answer)
    }
}

pub struct Answer {
    method: Method,
    path: String,
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    /// Turns an answer whose status is not 2xx into a failure.
    pub fn ok(self) -> Result<Self, Failure> {
        if self.status.is_success() { Ok(self) } else { Err(self.into_failure()) }
    }

    pub fn into_failure(self) -> Failure {
        Failure::Status { method: self.method, path: self.path, status: self.status }
    }

    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        serde_json::from_slice(&self.body).map_err(|_| self.unexpected())
    }

    pub fn header(&self, name: &str) -> Option<String> {
        Some(self.headers.get(name)?.to_str().ok()?.into())
    }

    fn unexpected(&self) -> Failure {
        Failure::Unexpected(format!("its answer to {} {} is not what this engine gives", self.method, self.path))
    }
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
