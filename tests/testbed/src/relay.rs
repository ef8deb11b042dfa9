//! An HTTP relay in front of the API server or a proxy, which records requests and injects faults.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use anyhow::Result;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;

use crate::Cluster;
use crate::net::{Server, install_crypto};

const BOOKMARK: &[u8] = br#"{"type":"BOOKMARK""#;

/// A request that reached the relay.
#[derive(Clone, Debug)]
pub struct RecordedRequest {
    pub method: Method,
    pub path: String,
    pub traceparent: Option<String>,
    /// The upstream's status, once it has responded. It stays `None` if the request was not forwarded.
    pub status: Option<u16>,
}

impl RecordedRequest {
    pub fn is_lease(&self) -> bool {
        self.path.contains("/leases")
    }

    /// Whether this is a write to anything but a Lease.
    pub fn is_write(&self) -> bool {
        !self.method.is_safe() && !self.is_lease()
    }
}

/// What the relay does with a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RelayAction {
    Forward,
    /// Responds with this status, without forwarding the request.
    Refuse(u16),
    /// Forwards the request, and then responds with this status.
    ForwardThenRefuse(u16),
    /// Forwards the request, and then breaks the connection.
    ForwardThenCut,
    /// Forwards the request, and never responds.
    ForwardThenHang,
    /// Neither forwards the request nor responds.
    Hang,
}

type Policy = Box<dyn FnMut(&RecordedRequest) -> RelayAction + Send>;

/// The faults that apply to lists and watches, by the resource's plural name.
#[derive(Clone, Default)]
struct WatchFaults {
    held: BTreeSet<String>,
    /// How many times each resource's watches were ended, and whether the last time was with 410 Gone.
    ended: BTreeMap<String, (u32, bool)>,
}

struct Shared {
    client: reqwest::Client,
    upstream: String,
    policy: Mutex<Policy>,
    requests: Mutex<Vec<RecordedRequest>>,
    /// The resources whose watches have carried a change.
    changed: Mutex<BTreeSet<String>>,
    watch_faults: watch::Sender<WatchFaults>,
    forwarding: AtomicUsize,
}

pub struct Relay {
    server: Server,
    shared: Arc<Shared>,
}

impl Relay {
    pub fn to_cluster(cluster: &Cluster) -> Result<Self> {
        Self::start(format!("https://{}", cluster.port), Some(&cluster.certificate))
    }

    pub fn start(upstream: String, certificate: Option<&str>) -> Result<Self> {
        install_crypto();
        let root = certificate.map(|pem| reqwest::Certificate::from_pem(pem.as_bytes())).transpose()?;
        let client = reqwest::Client::builder().no_proxy().tls_certs_only(root).build()?;
        let policy: Policy = Box::new(|_| RelayAction::Forward);
        let shared = Arc::new(Shared {
            client,
            upstream,
            policy: policy.into(),
            requests: Mutex::default(),
            changed: Mutex::default(),
            watch_faults: Default::default(),
            forwarding: AtomicUsize::new(0),
        });
        Ok(Self { server: Server::start(axum::Router::new().fallback(relay).with_state(shared.clone()))?, shared })
    }

    pub fn url(&self) -> String {
        self.server.port.url()
    }

    pub fn requests(&self) -> Vec<RecordedRequest> {
        self.shared.requests.lock().clone()
    }

    pub fn count_writes(&self) -> usize {
        self.shared.requests.lock().iter().filter(|request| request.is_write()).count()
    }

    /// Whether the upstream has responded to every forwarded request.
    pub fn is_drained(&self) -> bool {
        self.shared.forwarding.load(SeqCst) == 0
    }

    pub fn set_policy(&self, policy: impl FnMut(&RecordedRequest) -> RelayAction + Send + 'static) {
        *self.shared.policy.lock() = Box::new(policy);
    }

    /// The resources that have been listed or watched across the cluster.
    pub fn watched(&self) -> BTreeSet<String> {
        self.shared.watch_faults.borrow().ended.keys().filter(|resource| *resource != "leases").cloned().collect()
    }

    /// The [`watched`](Self::watched) resources whose watches have carried a change.
    pub fn changed(&self) -> BTreeSet<String> {
        &self.watched() & &self.shared.changed.lock()
    }

    /// Stalls a resource's lists and watches, until [`release`](Self::release).
    pub fn hold(&self, resource: &str) {
        self.shared.watch_faults.send_modify(|watch_faults| _ = watch_faults.held.insert(resource.into()));
    }

    pub fn release(&self) {
        self.shared.watch_faults.send_modify(|watch_faults| watch_faults.held.clear());
    }

    /// Breaks a resource's watch connections. The API server resends any held events when the watches resume.
    pub fn cut(&self, resource: &str) {
        self.end(resource, false);
    }

    /// Ends a resource's watches with 410 Gone. Held events are dropped, so the client has to list again.
    pub fn expire(&self, resource: &str) {
        self.end(resource, true);
    }

    fn end(&self, resource: &str, expired: bool) {
        self.shared.watch_faults.send_modify(|watch_faults| {
            let ended = watch_faults.ended.entry(resource.into()).or_default();
            *ended = (ended.0 + 1, expired);
        });
    }
}

fn status_body(code: u16) -> String {
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": "an injected fault"})
        .to_string()
}

fn refusal(code: u16) -> Response {
    (StatusCode::from_u16(code).unwrap_or_default(), status_body(code)).into_response()
}

fn broken() -> std::io::Error {
    std::io::Error::other("an injected fault")
}

async fn relay(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let traceparent = head.headers.get("traceparent").and_then(|value| value.to_str().ok()).map(String::from);
    let recorded =
        RecordedRequest { method: head.method.clone(), path: head.uri.path().into(), traceparent, status: None };
    let action = shared.policy.lock()(&recorded);
    let position = {
        let mut all = shared.requests.lock();
        all.push(recorded);
        all.len() - 1
    };
    match action {
        RelayAction::Refuse(code) => return refusal(code),
        RelayAction::Hang => return std::future::pending().await,
        _ => {}
    }

    let query = head.uri.query().unwrap_or_default();
    let resource = head.uri.path().rsplit('/').next().unwrap_or_default().to_owned();
    let is_watch = query.contains("watch=true");
    let mut watch_faults = shared.watch_faults.subscribe();
    let mut epoch = 0;
    if is_watch {
        shared
            .watch_faults
            .send_modify(|watch_faults| epoch = watch_faults.ended.entry(resource.clone()).or_default().0);
    } else if query.contains("limit=") {
        let _ = watch_faults.wait_for(|watch_faults| !watch_faults.held.contains(&resource)).await;
    }

    head.headers.remove(header::HOST);
    let Ok(body) = to_bytes(body, usize::MAX).await else { return refusal(400) };
    let forward = shared.client.request(head.method, format!("{}{}", shared.upstream, head.uri)).headers(head.headers);
    // A separate task forwards the request, so that it reaches the server even if its sender dies meanwhile.
    let recorder = shared.clone();
    shared.forwarding.fetch_add(1, SeqCst);
    let landed = tokio::spawn(async move {
        let response = forward.body(body).send().await.ok();
        recorder.requests.lock()[position].status = response.as_ref().map(|response| response.status().as_u16());
        recorder.forwarding.fetch_sub(1, SeqCst);
        response
    });
    let Ok(Some(response)) = landed.await else { return refusal(502) };
    let (status, mut headers) = (response.status(), response.headers().clone());
    headers.remove(header::TRANSFER_ENCODING);
    let body = match action {
        RelayAction::ForwardThenRefuse(code) => return refusal(code),
        RelayAction::ForwardThenHang => return std::future::pending().await,
        RelayAction::ForwardThenCut => Body::from_stream(futures::stream::iter([Err::<Bytes, _>(broken())])),
        _ if is_watch && status.is_success() => {
            let watch = Watch { shared, response, watch_faults, resource, epoch, partial_line: Vec::new() };
            Body::from_stream(futures::stream::unfold(Some(watch), async |watch| watch?.next().await))
        }
        _ => Body::from_stream(response.bytes_stream()),
    };
    (status, headers, body).into_response()
}

struct Watch {
    shared: Arc<Shared>,
    response: reqwest::Response,
    watch_faults: watch::Receiver<WatchFaults>,
    resource: String,
    epoch: u32,
    /// Only whole lines are passed on, so that an injected error is never written inside an event.
    partial_line: Vec<u8>,
}

impl Watch {
    async fn next(mut self) -> Option<(std::io::Result<Bytes>, Option<Self>)> {
        loop {
            let watch_faults = self.watch_faults.borrow_and_update().clone();
            match watch_faults.ended.get(&self.resource) {
                Some((epoch, true)) if *epoch != self.epoch => {
                    let gone = format!("{{\"type\":\"ERROR\",\"object\":{}}}\n", status_body(410));
                    return Some((Ok(gone.into()), None));
                }
                Some((epoch, false)) if *epoch != self.epoch => return Some((Err(broken()), None)),
                _ => {}
            }
            tokio::select! {
                biased;
                changed = self.watch_faults.changed() => changed.ok()?,
                chunk = self.response.chunk(), if !watch_faults.held.contains(&self.resource) => {
                    self.partial_line.extend(chunk.ok()??);
                    if let Some(end) = self.partial_line.iter().rposition(|byte| *byte == b'\n') {
                        let lines: Vec<_> = self.partial_line.drain(..=end).collect();
                        if lines.split_inclusive(|byte| *byte == b'\n').any(|line| !line.starts_with(BOOKMARK)) {
                            self.shared.changed.lock().insert(self.resource.clone());
                        }
                        return Some((Ok(lines.into()), Some(self)));
                    }
                }
            }
        }
    }
}
