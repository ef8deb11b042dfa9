//! The webhooks' HTTP endpoint: finds the webhook for a request, bounds the memory that its body takes, and records metrics.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use http::{Method, StatusCode};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;
use troupe_actors::Operator;
use troupe_observability::metrics::{Counter, Family, Histogram};
use troupe_observability::{Cause, Interest};

use super::review::{Answer, Handler, HttpError};
use super::reviewer::CacheReviewer;
use crate::module::Installation;
use crate::module::admission::Webhook;
use crate::util::https::{self, Limits, ShutdownHandle};
use crate::util::tls;

/// The API server takes objects of up to 3 MiB, and the review of an update holds two.
const BODY_LIMIT: usize = 7 << 20;
/// The limit on all bodies in flight together, since anybody in the cluster can send them.
const BUFFER_LIMIT: usize = 32 << 20;
/// The limit on one body's [`parsed_size`]. Parsed JSON can take sixteen times the size of its text, or more.
const PARSED_LIMIT: usize = 16 << 20;
/// The API server's default time-out for a webhook, after which nobody is waiting for the answer.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const LIMITS: Limits = Limits {
    connections: 512,
    header_bytes: 64 << 10,
    timeout: TIME_LIMIT,
    // Go's client drops an idle connection sooner, so troupe never closes one just as a review is sent on it.
    keep_alive: Some(Duration::from_secs(100)),
};

static REVIEWS: LazyLock<Family<2, Counter>> =
    LazyLock::new(|| Family::counters("webhook_reviews", "Requests to webhooks", ["webhook", "result"]));
static SECONDS: LazyLock<Family<1, Histogram>> =
    LazyLock::new(|| Family::durations("webhook_review_duration_seconds", "How long reviews took", ["webhook"]));

pub struct Server {
    certificate: Arc<CertResolver>,
    shutdown: ShutdownHandle,
    reviewers: Vec<CacheReviewer>,
}

/// Holds the certificate that new connections get. Handshakes fail until there is one.
#[derive(Debug, Default)]
pub struct CertResolver(pub Mutex<Option<Arc<CertifiedKey>>>);

impl ResolvesServerCert for CertResolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.lock().clone()
    }
}

struct ServerState {
    installation: Installation,
    /// Each webhook's paths and handler. The first path is its label in metrics.
    webhooks: Vec<(Vec<String>, Handler)>,
    /// One permit for each byte of the bodies in flight.
    buffer: Semaphore,
    /// One permit for each byte that those bodies take once they are parsed.
    parsed: Semaphore,
}

impl Server {
    pub fn start(address: SocketAddr, installation: &Installation, webhooks: &[Webhook]) -> anyhow::Result<Self> {
        let (certificate, mut reviewers) = (Arc::new(CertResolver::default()), Vec::new());
        let state = ServerState {
            installation: installation.clone(),
            webhooks: webhooks.iter().map(|webhook| (webhook.paths(), Handler::new(webhook, &mut reviewers))).collect(),
            buffer: Semaphore::new(BUFFER_LIMIT),
            parsed: Semaphore::new(2 * PARSED_LIMIT),
        };
        // `--webhook-url` may put any prefix before a path, and axum cannot route by suffix.
        let routes = Router::new().fallback(respond).with_state(Arc::new(state));
        let tls = tls::server()?.with_cert_resolver(certificate.clone());
        Ok(Self { certificate, shutdown: https::serve("webhooks", address, tls, LIMITS, routes)?, reviewers })
    }

    pub(super) fn certificate(&self) -> Arc<CertResolver> {
        self.certificate.clone()
    }

    /// Lets reviews read `operator`'s cache, and ties the server's shutdown to the operator's. The server keeps answering
    /// for `drain`, while the Service drops this pod.
    pub fn join(self, operator: Operator, drain: Duration) -> Operator {
        self.reviewers.into_iter().fold(operator, Operator::runnable).on_shutdown(self.shutdown.shut_down(drain))
    }
}

async fn respond(State(state): State<Arc<ServerState>>, request: Request) -> Response {
    let requested = request.uri().path();
    let webhook = state.webhooks.iter().find(|(paths, _)| paths.iter().any(|path| requested.ends_with(path)));
    let outcome = match webhook {
        Some((paths, handler)) => state.observed(&paths[0], state.review(handler, request)).await,
        None => Err((StatusCode::NOT_FOUND, "there is no webhook at this path".into())),
    };
    match outcome {
        Ok(answer) => ([(CONTENT_TYPE, "application/json")], answer.review.to_string()).into_response(),
        Err((status, why)) => (status, why + "\n").into_response(),
    }
}

impl ServerState {
    async fn observed(
        &self,
        path: &str,
        review: impl Future<Output = Result<Answer, HttpError>>,
    ) -> Result<Answer, HttpError> {
        let began = Instant::now();
        let outcome = review.await;
        let (result, subject) = match &outcome {
            Ok(answer) => (answer.result, &*answer.subject),
            Err((status, _)) => (if status.is_client_error() { "malformed" } else { "failed" }, ""),
        };
        REVIEWS.with([path, result]).inc();
        SECONDS.with([path]).observe(began.elapsed().as_secs_f64());
        let attributes = || [("webhook", path.into()), ("subject", subject.into()), ("result", result.into())];
        // The span has low interest, so that a flood of requests cannot crowd out the traces of users' edits.
        Cause::root("review", Interest::Low, began, attributes);
        outcome
    }

    async fn review(&self, handler: &Handler, request: Request) -> Result<Answer, HttpError> {
        if request.method() != Method::POST {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "a review is sent by POST".into()));
        }
        if !request.headers().get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/json")) {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "a review is sent as application/json".into()));
        }
        let too_slow = |_| (StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {TIME_LIMIT:?}"));
        let (body, _permits) = timeout(TIME_LIMIT, self.receive(request.into_body())).await.map_err(too_slow)??;
        let parsed = parsed_size(&body);
        if parsed > PARSED_LIMIT {
            return Err((StatusCode::PAYLOAD_TOO_LARGE, "the review holds too many values".into()));
        }
        // A review that reads the cache can wait, and holds its parsed body meanwhile, so those bodies are limited too.
        let _parsed = self.parsed.acquire_many(parsed as u32).await;
        handler.answer(&body, &self.installation).await
    }

    /// Reads a body within the limits. Permits are taken as bytes arrive, so a client that only announces a large body
    /// holds none.
    async fn receive(&self, mut body: Body) -> Result<(Vec<u8>, SemaphorePermit<'_>), HttpError> {
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("a review may be at most {} MiB", BODY_LIMIT >> 20));
        let take = |bytes: usize| {
            let permits = self.buffer.try_acquire_many(bytes as u32);
            permits.map_err(|_| (StatusCode::SERVICE_UNAVAILABLE, "too many large reviews at once".to_owned()))
        };
        if body.size_hint().lower() > BODY_LIMIT as u64 {
            return Err(too_large());
        }
        let (mut received, mut permits) = (Vec::new(), take(0)?);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
            let Some(data) = frame.data_ref() else { continue };
            if received.len() + data.len() > BODY_LIMIT {
                return Err(too_large());
            }
            permits.merge(take(data.len())?);
            received.extend_from_slice(data);
        }
        Ok((received, permits))
    }
}

/// Estimates the memory that the lists and maps in `json` take once parsed. Punctuation in strings counts too, so it
/// errs high.
fn parsed_size(json: &[u8]) -> usize {
    json.iter()
        .map(|byte| match byte {
            b'{' => 640,
            b'[' => 128,
            b',' => 64,
            _ => 0,
        })
        .sum()
}
