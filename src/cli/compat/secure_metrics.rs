//! Metrics over HTTPS, for callers whom the API server lets `get` the path `/metrics`.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::Client;
use serde_json::{Value as Json, json};
use tokio::net::TcpStream;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use troupe_observability::metrics;

/// Each has one request, which costs the API server two.
const CONNECTION_LIMIT: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The certificate is its own issuer, as controller-runtime's is.
pub fn serve(address: SocketAddr) -> anyhow::Result<()> {
    let (runtime, listener) = crate::util::tokio::listening(address, "metrics")?;
    let own = rcgen::generate_simple_self_signed(["localhost".into()])?;
    let tls = crate::util::tls::server()?;
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let tls = TlsAcceptor::from(Arc::new(tls.with_single_cert(vec![own.cert.into()], key.into())?));

    let accept = async move {
        let turns = Arc::new(Semaphore::new(CONNECTION_LIMIT));
        while let Ok(turn) = turns.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let conversation = timeout(TIME_LIMIT, converse(tls.clone(), stream));
            tokio::spawn(async move { (conversation.await, turn) });
        }
    };
    std::thread::Builder::new().name("metrics".into()).spawn(move || runtime.block_on(accept))?;
    Ok(())
}

async fn converse(tls: TlsAcceptor, stream: TcpStream) {
    let Ok(stream) = tls.accept(stream).await else { return };
    let service = service_fn(|request| async { Ok::<_, Infallible>(respond(request).await) });
    let _ = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service).await;
}

async fn respond(request: Request<Incoming>) -> Response<Full<Bytes>> {
    let token = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let status = match token {
        _ if request.uri().path() != "/metrics" => StatusCode::NOT_FOUND,
        None => StatusCode::UNAUTHORIZED,
        Some(token) => judge(token).await.unwrap_or_else(|error| {
            tracing::warn!("cannot tell who asks for the metrics: {error}");
            StatusCode::SERVICE_UNAVAILABLE
        }),
    };
    let (content_type, body) = if status.is_success() {
        (metrics::CONTENT_TYPE, metrics::encode())
    } else {
        ("text/plain", format!("{status}\n"))
    };
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

async fn judge(token: &str) -> anyhow::Result<StatusCode> {
    let identity = ask("/apis/authentication.k8s.io/v1/tokenreviews", json!({"token": token})).await?;
    if identity["authenticated"] != true {
        return Ok(StatusCode::UNAUTHORIZED);
    }
    let user = &identity["user"];
    let question = json!({
        "user": user["username"], "uid": user["uid"], "groups": user["groups"], "extra": user["extra"],
        "nonResourceAttributes": {"path": "/metrics", "verb": "get"},
    });
    let access = ask("/apis/authorization.k8s.io/v1/subjectaccessreviews", question).await?;
    Ok(if access["allowed"] == true { StatusCode::OK } else { StatusCode::FORBIDDEN })
}

/// A review stores nothing, so it needs no permit.
async fn ask(path: &str, spec: Json) -> anyhow::Result<Json> {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    let request =
        Request::post(path).header(CONTENT_TYPE, "application/json").body(json!({"spec": spec}).to_string().into())?;
    let mut review: Json = CLIENT.get_or_try_init(Client::try_default).await?.request(request).await?;
    Ok(review.get_mut("status").map(Json::take).unwrap_or_default())
}
