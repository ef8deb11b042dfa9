//! Sends a request to one proxy. A host is only ever sent, and never resolved, so nothing else can be reached.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::{ACCEPT, ACCESS_CONTROL_REQUEST_METHOD, HOST, ORIGIN, USER_AGENT};
use http_body_util::Empty;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::time::{Interval, MissedTickBehavior, timeout};
use tokio_rustls::TlsConnector;

use super::answer::Answer;
use crate::cli::values::ProxyAddress;
use crate::util::{VERSION, tls};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub host: String,
    /// The path and the query, as they are sent.
    pub target: String,
    pub is_https: bool,
    pub method: String,
    /// Makes it a CORS preflight.
    pub origin: Option<String>,
}

impl Request {
    pub fn url(&self) -> String {
        format!("{}://{}{}", if self.is_https { "https" } else { "http" }, self.host, self.target)
    }

    pub fn is_safe(&self) -> bool {
        self.method.parse().is_ok_and(|method: http::Method| method.is_safe())
    }
}

pub struct Proxy {
    http: SocketAddr,
    https: Option<SocketAddr>,
    tls: TlsConnector,
    turns: Mutex<Interval>,
    limit: Duration,
}

impl Proxy {
    /// Fails unless the proxy takes a connection, on one of its ports at least.
    pub async fn connect(address: &ProxyAddress, rate: NonZeroU32, limit: Duration) -> Result<Self> {
        let open = async |port| {
            timeout(limit, TcpStream::connect((&*address.host, port)))
                .await
                .context("it does not answer")?
                .context("no connection")
        };
        let socket = match (open(address.http).await, address.https) {
            (Err(_), Some(port)) => open(port).await?,
            (socket, _) => socket?,
        };
        let ip = socket.peer_addr()?.ip();
        let mut turns = tokio::time::interval((Duration::from_secs(1) / rate.get()).max(Duration::from_micros(1)));
        turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (http, https) = ((ip, address.http).into(), address.https.map(|port| (ip, port).into()));
        Ok(Self { http, https, tls: Arc::new(tls::unverifying_client()?).into(), turns: turns.into(), limit })
    }

    pub async fn send(&self, request: &Request) -> Answer {
        self.turns.lock().await.tick().await;
        let answer = timeout(self.limit, self.exchange(request)).await;
        answer.map_or_else(|_| Answer::none("no answer in time"), |answer| answer.unwrap_or_else(Answer::none))
    }

    /// An error takes the place of a status.
    async fn exchange(&self, request: &Request) -> Result<Answer, &'static str> {
        let address = self.https.filter(|_| request.is_https).unwrap_or(self.http);
        let socket = TcpStream::connect(address).await.map_err(|_| "no connection")?;
        if !request.is_https {
            return ask(socket, request).await;
        }
        let name = request.host.clone().try_into().map_err(|_| "no handshake")?;
        let stream = self.tls.connect(name, socket).await.map_err(|_| "no handshake")?;
        let leaf = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).cloned();
        let answer = ask(stream, request).await.unwrap_or_else(Answer::none);
        Ok(answer.with_certificate(leaf.as_ref(), &request.host))
    }
}

/// The body is not read, so a download or a stream costs the backend little.
async fn ask(stream: impl AsyncRead + AsyncWrite + Unpin, request: &Request) -> Result<Answer, &'static str> {
    const CLOSED: &str = "a closed connection";
    let mut head = http::Request::builder().method(&*request.method).uri(&request.target).header(HOST, &request.host);
    head = head.header(USER_AGENT, format!("troupe-compare/{VERSION}")).header(ACCEPT, "*/*");
    if let Some(origin) = &request.origin {
        head = head.header(ORIGIN, origin).header(ACCESS_CONTROL_REQUEST_METHOD, "GET");
    }
    let request = head.body(Empty::<Bytes>::new()).map_err(|_| "a request that cannot be sent")?;
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(|_| CLOSED)?;
    let drive = async {
        _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        response = sender.send_request(request) => Ok(Answer::of(&response.map_err(|_| CLOSED)?.into_parts().0)),
        never = drive => never,
    }
}
