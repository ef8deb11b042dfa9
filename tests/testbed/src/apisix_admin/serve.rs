//! The stand-in's HTTP and TLS servers.

use std::sync::Arc;

use anyhow::Result;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::response::Response;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::instance::{Instance, Reply, Request};
use crate::{Authority, Port, net, runtime};

pub struct Shared {
    pub instance: Mutex<Instance>,
    pub stalled: watch::Sender<bool>,
}

pub async fn answer(State(shared): State<Arc<Shared>>, request: axum::extract::Request) -> Response {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await;
    let _ = shared.stalled.subscribe().wait_for(|stalled| !stalled).await;
    let reply = match (head.uri.path().strip_prefix("/apisix/admin"), body, format!("http://host{}", head.uri).parse())
    {
        (Some(path), Ok(body), Ok(url)) => {
            let query = reqwest::Url::query_pairs(&url).into_owned().collect();
            let request =
                Request { method: head.method.to_string(), path: path.into(), query, headers: head.headers, body };
            tokio::task::block_in_place(|| shared.instance.lock().answer(&request))
        }
        _ => Reply::page(404),
    };
    let response = Response::builder().status(reply.status).header("content-type", reply.content_type);
    let response = reply.headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(Body::from(reply.body)).unwrap_or_default()
}

/// Terminates TLS, and forwards the bytes to the HTTP server.
pub struct TlsTerminator {
    pub port: Port,
    task: AbortHandle,
}

impl TlsTerminator {
    pub fn start(upstream: String) -> Result<Self> {
        let (port, (chain, key)) = (Port::reserve()?, Authority::new("nobody")?.issue("admin", &["127.0.0.1"])?.der()?);
        let config =
            rustls::ServerConfig::builder_with_provider(net::crypto()).with_safe_default_protocol_versions()?;
        let config = config.with_no_client_auth().with_single_cert(chain, key)?;
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
        let listener = runtime().block_on(TcpListener::bind(port.to_string()))?;
        let task = runtime().spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (handshake, upstream) = (acceptor.accept(client), upstream.clone());
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(upstream).await?).await
                });
            }
        });
        Ok(Self { port, task: task.abort_handle() })
    }
}

impl Drop for TlsTerminator {
    fn drop(&mut self) {
        self.task.abort();
    }
}
