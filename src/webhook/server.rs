//! HTTPS for the webhooks, on a thread of its own.

use std::convert::Infallible;
use std::net::SocketAddr;

use std::pin::pin;
use std::sync::{Arc, LazyLock};

use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_TYPE, HeaderValue};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use troupe_actors::Operator;
use troupe_observability::metrics::{Counter, Family, Histogram};
use troupe_observability::{Cause, Interest};

use super::review::{Answer, Handler, Refusal};
use super::reviewer::Reviewer;
use crate::module::Installation;
use crate::module::admission::Webhook;

/// The API server takes objects of up to 3 MiB, and the review of an update holds two.
const BODY_LIMIT: usize = 7 << 20;
/// All bodies together, since anybody in the cluster can send them.
const BUFFER_LIMIT: usize = 32 << 20;
/// Parsed, a body can take sixteen times its size or more. This bounds that, as [`parsed_size`] reckons it.
const PARSED_LIMIT: usize = 16 << 20;
const CONNECTION_LIMIT: usize = 512;
/// For a handshake, for a body, and for the last reviews at exit. The API server waits no longer by default.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Longer than Go's client keeps a connection, so that none is closed just as a review sets out on it.
const IDLE_LIMIT: Duration = Duration::from_secs(100);

static REVIEWS: LazyLock<Family<2, Counter>> =
    LazyLock::new(|| Family::counters("webhook_reviews", "Requests to webhooks", ["webhook", "result"]));
static SECONDS: LazyLock<Family<1, Histogram>> =
    LazyLock::new(|| Family::durations("webhook_review_duration_seconds", "How long reviews took", ["webhook"]));

pub struct Server {
    certificate: Arc<CertResolver>,
    phase: watch::Sender<Phase>,
    reviewers: Vec<Reviewer>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    /// Each answer closes its connection, so that the next review finds another replica.
    Leaving,
    Closing,
}

/// The certificate that new connections get. Without one, handshakes fail.
#[derive(Debug, Default)]
pub struct CertResolver(pub Mutex<Option<Arc<CertifiedKey>>>);

impl ResolvesServerCert for CertResolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.lock().clone()
    }
}

struct Desk {
    installation: Installation,
    webhooks: Vec<(Vec<String>, Handler)>,
    tls: TlsAcceptor,
    phase: watch::Receiver<Phase>,
    buffer: Semaphore,
    parsed: Semaphore,
}

impl Server {
    pub fn start(address: SocketAddr, installation: &Installation, webhooks: &[Webhook]) -> anyhow::Result<Self> {
        let (runtime, listener) = crate::util::tokio::listening(address, "webhooks")?;
        let (certificate, phase) = (Arc::new(CertResolver::default()), watch::Sender::new(Phase::Serving));
        let tls = crate::util::tls::server()?;
        let mut reviewers = Vec::new();
        let desk = Desk {
            installation: installation.clone(),
            webhooks: webhooks.iter().map(|webhook| (webhook.paths(), Handler::new(webhook, &mut reviewers))).collect(),
            tls: Arc::new(tls.with_cert_resolver(certificate.clone())).into(),
            phase: phase.subscribe(),
            buffer: Semaphore::new(BUFFER_LIMIT),
            parsed: Semaphore::new(2 * PARSED_LIMIT),
        };
        let serve = move || runtime.block_on(Arc::new(desk).accept(listener));
        std::thread::Builder::new().name("webhooks".into()).spawn(serve)?;
        Ok(Self { certificate, phase, reviewers })
    }

    pub(super) fn certificate(&self) -> Arc<CertResolver> {
        self.certificate.clone()
    }

    /// Lets reviews read `operator`'s store. When that stops, the server keeps answering for `drain`; then takes no more
    /// connections, and finishes the reviews under way.
    pub fn join(self, operator: Operator, drain: Duration) -> Operator {
        let Self { phase, reviewers, .. } = self;
        reviewers.into_iter().fold(operator, Operator::runnable).on_shutdown(async move {
            phase.send_replace(Phase::Leaving);
            sleep(drain).await;
            phase.send_replace(Phase::Closing);
            phase.closed().await;
        })
    }
}

impl Desk {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                () = self.closing() => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < CONNECTION_LIMIT => match accepted {
                    Ok((stream, _)) => _ = connections.spawn(self.clone().converse(stream)),
                    // Most likely out of file descriptors, which trying again at once would not cure.
                    Err(_) => sleep(Duration::from_millis(100)).await,
                },
            }
        }
        drop(listener);
        let _ = timeout(TIME_LIMIT, async { while connections.join_next().await.is_some() {} }).await;
    }

    async fn closing(&self) {
        let _ = self.phase.clone().wait_for(|phase| *phase == Phase::Closing).await;
    }

    async fn converse(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let Ok(Ok(stream)) = timeout(TIME_LIMIT, self.tls.accept(stream)).await else { return };
        let service = service_fn(|request| async { Ok::<_, Infallible>(self.respond(request).await) });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_LIMIT).max_buf_size(64 << 10);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = self.closing() => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }

    async fn respond(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        // By its end, since `--webhook-url` may put a prefix before it.
        let is_asked = |paths: &[String]| paths.iter().any(|path| request.uri().path().ends_with(path));
        let outcome = match self.webhooks.iter().find(|(paths, _)| is_asked(paths)) {
            Some((paths, handler)) => self.observed(&paths[0], self.review(handler, request)).await,
            None => Err((StatusCode::NOT_FOUND, "there is no webhook at this path".into())),
        };
        let (status, content_type, body) = match outcome {
            Ok(answer) => (StatusCode::OK, "application/json", answer.review.to_string()),
            Err((status, why)) => (status, "text/plain; charset=utf-8", why + "\n"),
        };
        let mut response = Response::new(Full::from(body));
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        if *self.phase.borrow() != Phase::Serving {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn observed(
        &self,
        path: &str,
        review: impl Future<Output = Result<Answer, Refusal>>,
    ) -> Result<Answer, Refusal> {
        let began = Instant::now();
        let outcome = review.await;
        let (result, subject) = match &outcome {
            Ok(answer) => (answer.result, &*answer.subject),
            Err((status, _)) => (if status.is_client_error() { "malformed" } else { "failed" }, ""),
        };
        REVIEWS.with([path, result]).inc();
        SECONDS.with([path]).observe(began.elapsed().as_secs_f64());
        let attributes = || [("webhook", path.into()), ("subject", subject.into()), ("result", result.into())];
        // Low, so that whoever floods the port cannot crowd out the traces of edits.
        Cause::root("review", Interest::Low, began, attributes);
        outcome
    }

    async fn review(&self, handler: &Handler, request: Request<Incoming>) -> Result<Answer, Refusal> {
        if request.method() != Method::POST {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "a review is sent by POST".into()));
        }
        if !request.headers().get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/json")) {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "a review is sent as application/json".into()));
        }
        let too_slow = |_| (StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {TIME_LIMIT:?}"));
        let (body, _room) = timeout(TIME_LIMIT, self.receive(request.into_body())).await.map_err(too_slow)??;
        let parsed = parsed_size(&body);
        if parsed > PARSED_LIMIT {
            return Err((StatusCode::PAYLOAD_TOO_LARGE, "the review holds too many values".into()));
        }
        // A review that reads the cluster may wait, and is held parsed meanwhile.
        let _parsed = self.parsed.acquire_many(parsed as u32).await;
        handler.answer(&body, &self.installation).await
    }

    /// Room is taken as bytes arrive, so a client that only promises a large body holds none.
    async fn receive(&self, mut body: Incoming) -> Result<(Vec<u8>, SemaphorePermit<'_>), Refusal> {
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("a review may be at most {} MiB", BODY_LIMIT >> 20));
        let take = |bytes: usize| {
            let room = self.buffer.try_acquire_many(bytes as u32);
            room.map_err(|_| (StatusCode::SERVICE_UNAVAILABLE, "too many large reviews at once".to_owned()))
        };
        if body.size_hint().lower() > BODY_LIMIT as u64 {
            return Err(too_large());
        }
        let (mut received, mut room) = (Vec::new(), take(0)?);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
            let Some(data) = frame.data_ref() else { continue };
            if received.len() + data.len() > BODY_LIMIT {
                return Err(too_large());
            }
            room.merge(take(data.len())?);
            received.extend_from_slice(data);
        }
        Ok((received, room))
    }
}

/// About what the lists and maps in some JSON will take in memory. Punctuation in strings counts too.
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
