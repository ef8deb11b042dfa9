//! Requests to the API server with the user's own credentials.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use tokio::time::timeout;
use troupe_actors::{Kind, Settings};
use troupe_observability::root_cause;

const REQUEST_LIMIT: Duration = Duration::from_secs(30);

pub struct Client(kube::Client);

/// The errors that a caller may be able to do without.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    NotFound(String),
    #[error("the cluster lacks the CRD of {0}s, which `troupe crds` prints")]
    NotServed(Kind),
    #[error("{0}")]
    Forbidden(String),
}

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
        let path = format!("namespaces/{namespace}/{}/{name}", kind.plural());
        self.request(method, kind, path.trim_end_matches('/'), body).await
    }

    /// The objects of a kind in all namespaces. `selectors` are for fields and for labels, and may be empty.
    pub async fn list(&self, kind: Kind, [fields, labels]: [&str; 2]) -> Result<Vec<Json>> {
        let (mut objects, mut token) = (Vec::new(), String::new());
        loop {
            let [fields, labels, from] =
                [fields, labels, &token].map(|text| utf8_percent_encode(text, NON_ALPHANUMERIC));
            let path =
                format!("{}?limit=1000&fieldSelector={fields}&labelSelector={labels}&continue={from}", kind.plural());
            let mut page = self.request(Method::GET, kind, &path, Json::Null).await?;
            for mut object in page["items"].as_array_mut().map(std::mem::take).unwrap_or_default() {
                let typed =
                    json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": {"managedFields": null}});
                json_patch::merge(&mut object, &typed);
                objects.push(object);
            }
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(objects),
                Some(next) => token = next.into(),
            }
        }
    }

    async fn request(&self, method: Method, kind: Kind, path: &str, body: Json) -> Result<Json> {
        let root = if kind.group().is_empty() { "api" } else { "apis" };
        let request = Request::builder().method(method).uri(format!("/{root}/{}/{path}", kind.api_version()));
        let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
        let answer =
            timeout(REQUEST_LIMIT, self.0.request(request.header(CONTENT_TYPE, "application/json").body(body)?));
        answer.await.map_err(|_| anyhow!("the API server did not answer in time"))?.map_err(|error| match error {
            kube::Error::Api(status) if status.code == StatusCode::NOT_FOUND => match status.details {
                None => Refusal::NotServed(kind).into(),
                Some(_) => Refusal::NotFound(status.message).into(),
            },
            kube::Error::Api(status) if status.code == StatusCode::FORBIDDEN => {
                Refusal::Forbidden(status.message).into()
            }
            kube::Error::Api(status) => anyhow!("{}", status.message),
            other => anyhow!("the API server cannot be reached: {}", root_cause(&other)),
        })
    }
}
