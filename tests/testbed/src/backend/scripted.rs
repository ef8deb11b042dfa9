//! A web server whose answers a test decides.

use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_rustls::TlsAcceptor;

use super::web::{Received, describe};
use crate::net::Stream;

/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 0x16;

pub struct Scripted {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub delay: Duration,
}

pub async fn serve(
    stream: Stream,
    name: String,
    tls: TlsAcceptor,
    script: impl Fn(Received) -> Scripted + Send + Sync + 'static,
) -> Result<()> {
    let mut stream = BufReader::new(stream);
    let is_tls = stream.fill_buf().await?.first() == Some(&HANDSHAKE);
    let stream: Stream = if is_tls { Box::new(tls.accept(stream).await?) } else { Box::new(stream) };
    let script = std::sync::Arc::new(script);
    let service = hyper::service::service_fn(move |request: Request<Incoming>| {
        let (received, script) = (Received { is_tls, ..describe(&name, &request) }, script.clone());
        async move {
            // A request counts only once it has come whole.
            request.into_body().collect().await?;
            let Scripted { status, headers, body, delay } = script(received);
            tokio::time::sleep(delay).await;
            let response = Response::builder().status(status);
            let response = headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
            anyhow::Ok(response.body(Body::from(body))?)
        }
    });
    let server = auto::Builder::new(TokioExecutor::new());
    server.serve_connection_with_upgrades(TokioIo::new(stream), service).await.map_err(|error| anyhow!(error))
}
