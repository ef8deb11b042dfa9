//! The HTTP, WebSocket and gRPC sides of an echo.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::body::Body;
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use serde::{Deserialize, Serialize};
use tonic_prost::ProstCodec;

use super::Log;
use crate::net::Stream;
use crate::websocket;

/// A request, as its backend saw it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Received {
    pub backend: String,
    pub protocol: String,
    pub host: String,
    pub path: String,
    pub query: Option<String>,
    /// The values of a repeated header are joined by commas.
    pub headers: BTreeMap<String, String>,
}

pub async fn serve(stream: Stream, name: String, log: Log) -> Result<()> {
    let service = hyper::service::service_fn(move |request| {
        let received = describe(&name, &request);
        log.lock().push(received.clone());
        respond(request, received)
    });
    let server = auto::Builder::new(TokioExecutor::new());
    server.serve_connection_with_upgrades(TokioIo::new(stream), service).await.map_err(|error| anyhow!(error))
}

fn describe(name: &str, request: &Request<Incoming>) -> Received {
    let (uri, headers) = (request.uri(), crate::net::joined(request.headers()));
    Received {
        backend: name.into(),
        protocol: format!("{:?}", request.version()),
        host: uri.authority().map(ToString::to_string).or_else(|| headers.get("host").cloned()).unwrap_or_default(),
        path: uri.path().into(),
        query: uri.query().map(Into::into),
        headers,
    }
}

/// `x-delay` holds the answer back for that many milliseconds, and `x-reply-NAME` gives it the header `NAME`.
async fn respond(request: Request<Incoming>, received: Received) -> Result<Response<Body>> {
    if let Some(delay) = received.headers.get("x-delay") {
        tokio::time::sleep(Duration::from_millis(delay.parse()?)).await;
    }
    let header = |name| received.headers.get(name).map_or("", String::as_str);
    if header("upgrade") == "websocket" {
        return upgrade(request, header("sec-websocket-key"), received.backend.clone());
    }
    let description = serde_json::to_string(&received)?;
    if header("content-type").starts_with("application/grpc") {
        let method = tower::service_fn(|_| std::future::ready(Ok(tonic::Response::new(description.clone()))));
        let mut server = tonic::server::Grpc::new(ProstCodec::<String, String>::default());
        return Ok(server.unary(method, request).await.map(Body::new));
    }
    let asked = received.headers.iter().filter_map(|(name, value)| Some((name.strip_prefix("x-reply-")?, value)));
    Ok(asked.fold(Response::builder(), |reply, (name, value)| reply.header(name, value)).body(description.into())?)
}

/// Each message is answered with the backend's name and that message.
fn upgrade(request: Request<Incoming>, key: &str, name: String) -> Result<Response<Body>> {
    tokio::spawn(async move {
        let mut stream = TokioIo::new(hyper::upgrade::on(request).await?);
        while let Ok(message) = websocket::receive(&mut stream).await {
            websocket::send(&mut stream, &format!("{name} {message}"), None).await?;
        }
        anyhow::Ok(())
    });
    let switch = Response::builder().status(101).header("connection", "upgrade").header("upgrade", "websocket");
    Ok(switch.header("sec-websocket-accept", websocket::accept(key.as_bytes())).body(Body::empty())?)
}
