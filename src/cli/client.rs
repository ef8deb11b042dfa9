//! Requests to the API server with the user's own credentials.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use serde_json::Value as Json;
use tokio::time::timeout;
use troupe_actors::{Kind, Settings};
use troupe_observability::root_cause;

const REQUEST_LIMIT: Duration = Duration::from_secs(30);

pub struct Client(kube::Client);

/// The object that a request names does not exist.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(String);

impl Client {
    pub async fn new(kubeconfig: Option<PathBuf>) -> Result<Self> {
        let mut settings = Settings::default();
        settings.kubeconfig = kubeconfig;
        Ok(Self(settings.load_config().await?.try_into()?))
    }

    pub fn default_namespace(&self) -> &str {
        self.0.default_namespace()
    }

    /// With an empty `name`, the request is for the kind's collection. A null `body` sends none.
    pub async fn send(&self, method: Method, kind: Kind, [namespace, name]: [&str; 2], body: Json) -> Result<Json> {
        let root = if kind.group().is_empty() { "api" } else { "apis" };
        let path = format!("/{root}/{}/namespaces/{namespace}/{}/{name}", kind.api_version(), kind.plural());
        let request = Request::builder().method(method).uri(path.trim_end_matches('/'));
        let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
        let answer =
            timeout(REQUEST_LIMIT, self.0.request(request.header(CONTENT_TYPE, "application/json").body(body)?));
        answer.await.map_err(|_| anyhow!("the API server did not answer in time"))?.map_err(|error| match error {
            kube::Error::Api(status) if status.code == StatusCode::NOT_FOUND => match status.details {
                None => anyhow!("the cluster lacks the CRD of {kind}s, which `troupe crds` prints"),
                Some(_) => NotFound(status.message).into(),
            },
            kube::Error::Api(status) => anyhow!("{}", status.message),
            other => anyhow!("the API server cannot be reached: {}", root_cause(&other)),
        })
    }
}
