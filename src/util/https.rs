//! An HTTPS server on a thread of its own, so that busy reconcilers cannot delay its answers.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use http::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

/// Anybody in the cluster can connect, so whatever a client can make the server hold is bounded.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Further clients wait in the listener's backlog.
    pub connections: usize,
    pub header_bytes: usize,
    /// The time for a TLS handshake, and for the requests that are in flight at shutdown.
    pub timeout: Duration,
    /// How long a connection may wait for its next request. With `None` it serves one request, all within `timeout`.
    pub keep_alive: Option<Duration>,
}

/// Shuts a server down. If this is dropped, the server runs until the process exits.
pub struct ShutdownHandle(watch::Sender<Phase>);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    /// Each response closes its connection, so that the client's next request can reach another replica.
    Draining,
    /// No new connection is accepted.
    Closing,
}

/// Binds `address` before it returns, so that a port that is in use is an error at start-up. `name` is for that error and
/// for the thread.
pub fn serve(
    name: &str,
    address: SocketAddr,
    tls: ServerConfig,
    limits: Limits,
    routes: Router,
) -> Result<ShutdownHandle> {
    let runtime = super::tokio::new()?;
    let listener = runtime.block_on(async { troupe_observability::listen(address) });
    let listener = listener.with_context(|| format!("cannot serve {name} on {address}"))?;
    let (sender, phase) = watch::channel(Phase::Serving);
    let server = Arc::new(Server { tls: Arc::new(tls).into(), limits, routes, phase });
    std::thread::Builder::new().name(name.into()).spawn(move || runtime.block_on(server.accept(listener)))?;
    Ok(ShutdownHandle(sender))
}

impl ShutdownHandle {
    /// Keeps serving for `drain`, then closes the port and waits for the requests that are in flight.
    pub async fn shut_down(self, drain: Duration) {
        self.0.send_replace(Phase::Draining);
        sleep(drain).await;
        self.0.send_replace(Phase::Closing);
        self.0.closed().await;
    }
}

struct Server {
    tls: TlsAcceptor,
    limits: Limits,
    routes: Router,
    phase: watch::Receiver<Phase>,
}

impl Server {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                () = self.closing() => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < self.limits.connections => match accepted {
                    Ok((stream, _)) => _ = connections.spawn(self.clone().serve_connection(stream)),
                    // The process is most likely out of file descriptors, so an immediate retry would only spin.
                    Err(_) => sleep(Duration::from_millis(100)).await,
                },
            }
        }
        drop(listener);
        let _ = timeout(self.limits.timeout, async { while connections.join_next().await.is_some() {} }).await;
    }

    async fn closing(&self) {
        if self.phase.clone().wait_for(|phase| *phase == Phase::Closing).await.is_err() {
            std::future::pending().await
        }
    }

    async fn serve_connection(self: Arc<Self>, stream: TcpStream) {
        match self.limits.keep_alive {
            Some(_) => self.serve_requests(stream).await,
            None => _ = timeout(self.limits.timeout, self.serve_requests(stream)).await,
        }
    }

    async fn serve_requests(&self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let Ok(Ok(stream)) = timeout(self.limits.timeout, self.tls.accept(stream)).await else { return };
        let routes = TowerToHyperService::new(self.routes.clone());
        let service = service_fn(|request| async {
            let Ok(mut response) = routes.call(request).await;
            if *self.phase.borrow() != Phase::Serving {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        });
        let Limits { header_bytes, keep_alive, .. } = self.limits;
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).max_buf_size(header_bytes);
        http.keep_alive(keep_alive.is_some()).header_read_timeout(keep_alive);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = self.closing() => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }
}
