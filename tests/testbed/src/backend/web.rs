//! A backend's HTTP, WebSocket and gRPC handlers.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::body::Body;
use futures::{SinkExt, StreamExt};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use serde::{Deserialize, Serialize};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use tonic_prost::ProstCodec;

use super::Shared;
use crate::net::Stream;

/// A request, as its backend saw it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Received {
    pub backend: String,
    pub protocol: String,
    pub method: String,
    /// Only a [scripted](super::Backend::scripted) backend tells this.
    pub is_tls: bool,
    pub host: String,
    pub path: String,
    pub query: Option<String>,
    /// The values of a repeated header are joined by commas.
    pub headers: BTreeMap<String, String>,
}

/// What the body of an HTTP response holds.
#[derive(Clone, Copy)]
pub enum ResponseBody {
    BackendName,
    /// A [`Received`], as JSON.
    Request,
}

pub async fn serve(stream: Stream, name: String, body: ResponseBody, state: Shared) -> Result<()> {
    let service = hyper::service::service_fn(move |request| {
        let received = describe(&name, &request);
        let mut state = state.lock();
        state.received.push(received.clone());
        respond(request, received, body, state.failure.unwrap_or(200))
    });
    let server = auto::Builder::new(TokioExecutor::new());
    server.serve_connection_with_upgrades(TokioIo::new(stream), service).await.map_err(|error| anyhow!(error))
}

pub fn describe(name: &str, request: &Request<Incoming>) -> Received {
    let (uri, headers) = (request.uri(), crate::net::joined(request.headers()));
    Received {
        backend: name.into(),
        method: request.method().to_string(),
        is_tls: false,
        protocol: format!("{:?}", request.version()),
        host: uri.authority().map(ToString::to_string).or_else(|| headers.get("host").cloned()).unwrap_or_default(),
        path: uri.path().into(),
        query: uri.query().map(Into::into),
        headers,
    }
}

/// The request header `x-delay` delays the response by that many milliseconds, and `x-reply-NAME` sets the response
/// header `NAME`.
async fn respond(
    request: Request<Incoming>,
    received: Received,
    body: ResponseBody,
    status: u16,
) -> Result<Response<Body>> {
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
    // The answer to HEAD has no body to hold the description.
    let mut reply = Response::builder().status(status);
    if request.method() == "HEAD" {
        reply = reply.header("x-received", &description);
    }
    request.into_body().collect().await?;
    let body = match body {
        ResponseBody::BackendName => received.backend.clone(),
        ResponseBody::Request => description,
    };
    let headers = received.headers.iter().filter_map(|(name, value)| Some((name.strip_prefix("x-reply-")?, value)));
    Ok(headers.fold(reply, |reply, (name, value)| reply.header(name, value)).body(body.into())?)
}

/// Accepts a WebSocket, and responds to each message with the backend's name and that message.
fn upgrade(request: Request<Incoming>, key: &str, name: String) -> Result<Response<Body>> {
    tokio::spawn(async move {
        let upgraded = TokioIo::new(hyper::upgrade::on(request).await?);
        let mut socket = WebSocketStream::from_raw_socket(upgraded, Role::Server, None).await;
        while let Some(Ok(Message::Text(message))) = socket.next().await {
            socket.send(format!("{name} {message}").into()).await?;
        }
        anyhow::Ok(())
    });
    let switch = Response::builder().status(101).header("connection", "upgrade").header("upgrade", "websocket");
    Ok(switch.header("sec-websocket-accept", derive_accept_key(key.as_bytes())).body(Body::empty())?)
}
