//! The xDS port, on a thread of its own. It serves proxies over HTTP/2, and takes the reports of standbys.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::hub::Hub;
use super::identity::{REPORTS_PROTOCOL, ServerIdentity};
use super::service::{Connection, Phase};
use super::standby;

/// Anybody in the cluster can connect. Further clients wait in the listener's backlog, and admitted ones do not count.
const MAX_ANONYMOUS_CONNECTIONS: usize = 256;
/// The time for the handshake, and again for showing a token.
const ANONYMOUS_LIMIT: Duration = Duration::from_secs(5);
const MAX_HEADER_BYTES: u32 = 8 << 10;
/// Passwords are checked side by side.
const MAX_STREAMS: u32 = 100;
const PING_EVERY: Duration = Duration::from_secs(15);
/// A proxy answers no ping while it loads a large configuration.
const PING_LIMIT: Duration = Duration::from_secs(45);

/// Serves until the process exits.
pub struct Server(watch::Sender<Arc<ServerIdentity>>);

impl Server {
    /// Binds `address` before it returns.
    pub fn start(address: SocketAddr, identity: Arc<ServerIdentity>, hub: Arc<Hub>) -> Result<Self> {
        let listener = troupe_observability::listen(address).and_then(TcpListener::into_std);
        let listener = listener.with_context(|| format!("cannot serve xDS on {address}"))?;
        let (runtime, (sender, identity)) = (crate::util::tokio::new()?, watch::channel(identity));
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        std::thread::Builder::new()
            .name("xds".into())
            .spawn(move || runtime.block_on(accept(listener, identity, hub)))?;
        Ok(Self(sender))
    }

    /// Has new connections use another certificate.
    pub fn set_identity(&self, identity: Arc<ServerIdentity>) {
        self.0.send_replace(identity);
    }
}

async fn accept(listener: TcpListener, identity: watch::Receiver<Arc<ServerIdentity>>, hub: Arc<Hub>) {
    let (anonymous, mut connections) = (Arc::new(Semaphore::new(MAX_ANONYMOUS_CONNECTIONS)), 0..);
    while let Ok(permit) = anonymous.clone().acquire_owned().await {
        let Ok((stream, peer)) = listener.accept().await else {
            // The process is most likely out of file descriptors, so an immediate retry would only spin.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (identity, hub, number) = (identity.borrow().clone(), hub.clone(), connections.next().unwrap_or_default());
        tokio::spawn(async move {
            _ = stream.set_nodelay(true);
            let handshake = TlsAcceptor::from(identity.server.clone()).accept(stream);
            let Ok(Ok(stream)) = timeout(ANONYMOUS_LIMIT, handshake).await else { return };
            match stream.get_ref().1.alpn_protocol() == Some(REPORTS_PROTOCOL) {
                true => standby::receive(stream, &identity, &hub, number, permit).await,
                false => serve_proxy(stream, peer, hub, permit).await,
            }
        });
    }
}

async fn serve_proxy(stream: TlsStream<TcpStream>, peer: SocketAddr, hub: Arc<Hub>, permit: OwnedSemaphorePermit) {
    let (phase, mut phases) = watch::channel(Phase::Anonymous);
    let connection = Arc::new(Connection { hub, peer, phase, place: Mutex::new(Some(permit)) });
    let mut http = http2::Builder::new(TokioExecutor::new());
    http.timer(TokioTimer::new()).keep_alive_interval(PING_EVERY).keep_alive_timeout(PING_LIMIT);
    http.max_concurrent_streams(MAX_STREAMS).max_header_list_size(MAX_HEADER_BYTES);
    let service = service_fn(move |request| connection.clone().respond(request));
    let mut serving = pin!(http.serve_connection(TokioIo::new(stream), service));
    let ended = async {
        if timeout(ANONYMOUS_LIMIT, phases.wait_for(|phase| *phase != Phase::Anonymous)).await.is_ok() {
            _ = phases.wait_for(|phase| *phase == Phase::Ended).await;
        }
    };
    tokio::select! {
        _ = serving.as_mut() => return,
        () = ended => serving.as_mut().graceful_shutdown(),
    }
    _ = timeout(ANONYMOUS_LIMIT, serving).await;
}
