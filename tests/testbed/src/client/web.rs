//! HTTP/1.1, HTTP/2, WebSocket and gRPC clients.

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use futures::{SinkExt, StreamExt};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn;
use hyper::http::request::Builder;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::Role;
use tonic::metadata::{AsciiMetadataKey, MetadataMap};
use tonic::transport::Endpoint;
use tonic_prost::ProstCodec;
use tower::ServiceExt;

use super::{Parsed, Reply};
use crate::net::{Stream, joined};

pub async fn http1(stream: Stream, call: &Parsed<'_>) -> Result<Reply> {
    read(send_http1(stream, call, request(call)).await?).await
}

pub async fn http2(stream: Stream, call: &Parsed<'_>) -> Result<Reply> {
    let (mut sender, connection) = conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    read(sender.send_request(request(call).uri(call.origin() + call.target()).body(Body::empty())?).await?).await
}

/// hyper sends the upgrade request, so that a refusal is read like any other HTTP response.
pub async fn websocket(stream: Stream, call: &Parsed<'_>) -> Result<Reply> {
    let key = generate_key();
    let upgrade = request(call).header("connection", "upgrade").header("upgrade", "websocket");
    let upgrade = upgrade.header("sec-websocket-version", "13").header("sec-websocket-key", &key);
    let response = send_http1(stream, call, upgrade).await?;
    if response.status() != 101 {
        return Ok(Reply { received: None, ..read(response).await? });
    }
    let accept = response.headers().get("sec-websocket-accept").context("the key was not answered")?;
    ensure!(*accept == derive_accept_key(key.as_bytes()), "the key was answered wrongly");

    let upgraded = TokioIo::new(hyper::upgrade::on(response).await?);
    let mut socket = WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await;
    socket.send("ping".into()).await?;
    let message = socket.next().await.context("the WebSocket was closed")??;
    Ok(Reply::echoed(message.to_text()?, "ping"))
}

pub async fn grpc(stream: Stream, call: &Parsed<'_>) -> Result<Reply> {
    let mut stream = Some(TokioIo::new(stream));
    let connected = tower::service_fn(move |_| std::future::ready(stream.take().context("the connection was closed")));
    // Any TLS is already in the stream, and the endpoint's address is never dialled.
    let endpoint = Endpoint::from_static("http://proxy.test").origin(call.origin().parse()?);
    let channel = endpoint.connect_with_connector(connected).await?;
    // Drop the body of an HTTP error. gRPC derives a code from the status, but tonic would first fail to parse the
    // body.
    let mut client = tonic::client::Grpc::new(channel.map_response(|response| {
        if response.status() == 200 { response } else { response.map(|_| tonic::body::Body::empty()) }
    }));
    let mut request = tonic::Request::new("ping".to_owned());
    for (name, value) in &call.headers {
        request.metadata_mut().append(name.parse::<AsciiMetadataKey>()?, value.parse()?);
    }
    client.ready().await?;
    let headers = |metadata: &MetadataMap| joined(&metadata.clone().into_headers());
    Ok(match client.unary(request, call.target().parse()?, ProstCodec::<String, String>::default()).await {
        Ok(response) => {
            let received = Some(serde_json::from_str(response.get_ref())?);
            Reply { status: "Ok".into(), headers: headers(response.metadata()), received, ..Reply::default() }
        }
        Err(status) => Reply { status: format!("{:?}", status.code()), ..Reply::default() },
    })
}

fn request(call: &Parsed<'_>) -> Builder {
    call.headers
        .iter()
        .filter(|(name, _)| *name != "host")
        .fold(Request::builder().method(call.method), |request, (name, value)| request.header(*name, *value))
}

async fn send_http1(stream: Stream, call: &Parsed<'_>, request: Builder) -> Result<Response<Incoming>> {
    let (mut sender, connection) = conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection.with_upgrades());
    let body = Body::from(vec![b'x'; call.body_bytes]);
    Ok(sender.send_request(request.uri(call.target()).header("host", call.authority()).body(body)?).await?)
}

async fn read(response: Response<Incoming>) -> Result<Reply> {
    let (head, body) = response.into_parts();
    let body = body.collect().await?.to_bytes();
    let received = serde_json::from_slice(head.headers.get("x-received").map_or(&body, |it| it.as_bytes()))
        .ok()
        .filter(|_| head.status == 200);
    let cookies = head.headers.get_all("set-cookie").iter().flat_map(|it| it.to_str()).map(Into::into).collect();
    Ok(Reply {
        status: head.status.as_str().into(),
        headers: joined(&head.headers),
        body: String::from_utf8_lossy(&body).into(),
        cookies,
        received,
        ..Reply::default()
    })
}
