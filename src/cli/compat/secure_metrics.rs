//! Metrics over HTTPS, for callers whom the API server lets `get` the path `/metrics`.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, Request, StatusCode};
use kube::Client;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;
use troupe_observability::metrics;

use crate::util::https::{self, Limits};
use crate::util::tls;

/// Each request costs the API server two, so there are few connections, with one request each.
const LIMITS: Limits =
    Limits { connections: 16, header_bytes: 408 << 10, timeout: Duration::from_secs(10), keep_alive: None };

/// Serves with a self-signed certificate, as controller-runtime does.
pub fn serve(address: SocketAddr) -> anyhow::Result<()> {
    let self_signed = rcgen::generate_simple_self_signed(["localhost".into()])?;
    let key = PrivatePkcs8KeyDer::from(self_signed.signing_key.serialize_der());
    let tls = tls::server()?.with_single_cert(vec![self_signed.cert.into()], key.into())?;
    let routes = Router::new().route("/metrics", any(respond)).fallback(async || error_page(StatusCode::NOT_FOUND));
    https::serve("metrics", address, tls, LIMITS, routes).map(drop)
}

async fn respond(headers: HeaderMap) -> Response {
    let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let Some(token) = token else { return error_page(StatusCode::UNAUTHORIZED) };
    match authorize(token).await {
        Ok(StatusCode::OK) => ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::encode()).into_response(),
        Ok(status) => error_page(status),
        Err(error) => {
            tracing::warn!("cannot tell who asks for the metrics: {error}");
            error_page(StatusCode::SERVICE_UNAVAILABLE)
        }
    }
}

fn error_page(status: StatusCode) -> Response {
    (status, [(CONTENT_TYPE, "text/plain")], format!("{status}\n")).into_response()
}

async fn authorize(token: &str) -> anyhow::Result<StatusCode> {
    let identity = create_review("/apis/authentication.k8s.io/v1/tokenreviews", json!({"token": token})).await?;
    if identity["authenticated"] != true {
        return Ok(StatusCode::UNAUTHORIZED);
    }
    let user = &identity["user"];
    let spec = json!({
        "user": user["username"], "uid": user["uid"], "groups": user["groups"], "extra": user["extra"],
        "nonResourceAttributes": {"path": "/metrics", "verb": "get"},
    });
    let access = create_review("/apis/authorization.k8s.io/v1/subjectaccessreviews", spec).await?;
    Ok(if access["allowed"] == true { StatusCode::OK } else { StatusCode::FORBIDDEN })
}

/// Posts a TokenReview or a SubjectAccessReview, and returns its status. These store nothing, so a standby may send
/// them without a write permit.
async fn create_review(path: &str, spec: Json) -> anyhow::Result<Json> {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    let request =
        Request::post(path).header(CONTENT_TYPE, "application/json").body(json!({"spec": spec}).to_string().into())?;
    let mut review: Json = CLIENT.get_or_try_init(Client::try_default).await?.request(request).await?;
    Ok(review.get_mut("status").map(Json::take).unwrap_or_default())
}
