//! Clients for every protocol that a [`Proxy`] carries. Each call has a connection of its own.

mod browser;
mod stream;
mod tls;
mod web;

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hyper::Uri;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};

pub use browser::Browser;

use crate::net::Stream;
use crate::{Identity, Proxy, Received, runtime};

/// One request, written as `[METHOD ]URL[ from ADDRESS][ for ADDRESS][ | header: value]...`.
///
/// The scheme picks the client: `http`, `https`, `h2c`, `h2`, `ws`, `wss`, `grpc`, `grpcs`, `tcp`, `tls` or `udp`. The
/// host is sent to the proxy and never resolved. A bare path means `http://any.test`. The connection is made `from` a
/// loopback address, and begins with a PROXY protocol header if it is `for` another.
#[derive(Clone)]
pub struct Call {
    text: String,
    sni: Option<String>,
    protocol: Option<String>,
    identity: Option<Identity>,
    body_bytes: usize,
}

impl<T: AsRef<str>> From<T> for Call {
    fn from(text: T) -> Self {
        Self { text: text.as_ref().into(), sni: None, protocol: None, identity: None, body_bytes: 0 }
    }
}

impl Call {
    /// Sends another name as SNI than the request's host. An IP address means no SNI.
    pub fn sni(self, name: &str) -> Self {
        Self { sni: Some(name.into()), ..self }
    }

    /// Makes a `tls` client offer this protocol by ALPN.
    pub fn with_alpn(self, protocol: &str) -> Self {
        Self { protocol: Some(protocol.into()), ..self }
    }

    /// Presents this client certificate if the server requests one.
    pub fn with_client_cert(self, identity: &Identity) -> Self {
        Self { identity: Some(identity.clone()), ..self }
    }

    /// Gives an HTTP/1.1 request a body of this length.
    pub fn with_body(self, body_bytes: usize) -> Self {
        Self { body_bytes, ..self }
    }

    fn parse(&self) -> Result<Parsed<'_>> {
        let mut parts = self.text.split(" | ");
        let mut first = parts.next().unwrap_or_default();
        let [proxied, source] = [" for ", " from "].map(|word| {
            let address;
            (first, address) = first.split_once(word)?;
            Some(address.parse())
        });
        let (method, url) = first.split_once(' ').unwrap_or(("GET", first));
        let uri = if url.starts_with('/') { format!("http://any.test{url}").parse() } else { url.parse() }?;
        let headers = parts.map(|header| header.split_once(": ").context("a header has no value"));
        let (source, proxied) = (source.transpose()?, proxied.transpose()?);
        Ok(Parsed {
            method,
            uri,
            source,
            proxied,
            body_bytes: self.body_bytes,
            headers: headers.collect::<Result<_>>()?,
        })
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.sni.iter().try_for_each(|sni| write!(f, " with SNI {sni}"))?;
        self.identity.iter().try_for_each(|identity| write!(f, " by {}", identity.name))
    }
}

struct Parsed<'a> {
    method: &'a str,
    uri: Uri,
    source: Option<IpAddr>,
    proxied: Option<IpAddr>,
    headers: Vec<(&'a str, &'a str)>,
    body_bytes: usize,
}

impl Parsed<'_> {
    fn is_secure(&self) -> bool {
        matches!(self.uri.scheme_str(), Some("https" | "h2" | "wss" | "grpcs" | "tls"))
    }

    /// A `host` header replaces the URL's, whose port still picks the listener.
    fn authority(&self) -> &str {
        let header = self.headers.iter().find(|(name, _)| *name == "host");
        header.map_or_else(|| self.uri.authority().map_or("", |authority| authority.as_str()), |(_, host)| host)
    }

    async fn connect(&self, address: SocketAddr) -> std::io::Result<TcpStream> {
        let socket = TcpSocket::new_v4()?;
        self.source.map_or(Ok(()), |source| socket.bind((source, 0).into()))?;
        let mut stream = socket.connect(address).await?;
        if let Some(client) = self.proxied {
            let family = if client.is_ipv4() { "TCP4" } else { "TCP6" };
            stream.write_all(format!("PROXY {family} {client} {client} 1234 80\r\n").as_bytes()).await?;
        }
        Ok(stream)
    }

    fn origin(&self) -> String {
        format!("{}://{}", if self.is_secure() { "https" } else { "http" }, self.authority())
    }

    fn target(&self) -> &str {
        self.uri.path_and_query().map_or("/", |target| target.as_str())
    }
}

#[derive(Debug, Default)]
pub struct Reply {
    /// An HTTP status, a gRPC code, `closed` if the handshake, connection or datagram got no response, or `unopened`.
    pub status: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// Each Set-Cookie header.
    pub cookies: Vec<String>,
    /// The request as a backend received it, if one did. For a stream or a WebSocket, only the backend's name is set.
    pub received: Option<Received>,
    /// The name of the server's certificate, if a test issued it.
    pub certificate: Option<String>,
    /// The server's certificate, as DER.
    pub leaf: Vec<u8>,
    /// How many certificates the server sent.
    pub chain_length: usize,
    /// The protocol that ALPN agreed on.
    pub negotiated: Option<String>,
}

impl Reply {
    /// The backend's name, or else the status.
    pub fn answer(&self) -> String {
        self.received.as_ref().map_or(&self.status, |received| &received.backend).clone()
    }

    fn closed() -> Self {
        Self { status: "closed".into(), ..Self::default() }
    }

    /// Parses a backend's response to `sent`. Any other response means that the proxy refused the connection.
    fn echoed(answer: &str, sent: &str) -> Self {
        let Some(name) = answer.strip_suffix(sent) else { return Self::closed() };
        Self { received: Some(Received { backend: name.trim_end().into(), ..Received::default() }), ..Self::default() }
    }
}

impl Proxy {
    /// Sends a call through the proxy. Fails if the call is malformed, if nothing listens, or if the response times
    /// out.
    pub fn send(&self, call: &Call) -> Result<Reply> {
        runtime().block_on(async { tokio::time::timeout(Duration::from_secs(20), self.exchange(call)).await? })
    }

    async fn exchange(&self, call: &Call) -> Result<Reply> {
        let parsed = call.parse()?;
        let scheme = parsed.uri.scheme_str().unwrap_or_default();
        let address = self.address(parsed.uri.port_u16().unwrap_or(if parsed.is_secure() { 443 } else { 80 }))?;
        if scheme == "udp" {
            return stream::datagram(address).await;
        }

        let socket = match parsed.connect(address).await {
            Err(_) if scheme == "tcp" => return Ok(Reply { status: "unopened".into(), ..Reply::default() }),
            connected => connected?,
        };
        socket.set_nodelay(true)?;
        let (stream, handshake): (Stream, _) = if parsed.is_secure() {
            let name = call.sni.as_deref().or(parsed.uri.host()).unwrap_or_default();
            let protocol = match scheme {
                "tls" => call.protocol.as_deref(),
                "h2" | "grpcs" => Some("h2"),
                _ => Some("http/1.1"),
            };
            let connector = tls::connector(protocol, call.identity.as_ref())?;
            let Ok(stream) = connector.connect(name.to_owned().try_into()?, socket).await else {
                return Ok(Reply::closed());
            };
            let (chain, agreed) =
                (stream.get_ref().1.peer_certificates().unwrap_or_default(), stream.get_ref().1.alpn_protocol());
            let handshake = Reply {
                certificate: chain.first().and_then(crate::pki::name_of),
                leaf: chain.first().map(|leaf| leaf.to_vec()).unwrap_or_default(),
                chain_length: chain.len(),
                negotiated: agreed.map(|name| String::from_utf8_lossy(name).into()),
                ..Reply::default()
            };
            (Box::new(stream), handshake)
        } else {
            (Box::new(socket), Reply::default())
        };
        let reply = match scheme {
            "http" | "https" => web::http1(stream, &parsed).await,
            "h2c" | "h2" => web::http2(stream, &parsed).await,
            "ws" | "wss" => web::websocket(stream, &parsed).await,
            "grpc" | "grpcs" => web::grpc(stream, &parsed).await,
            "tcp" | "tls" => Ok(stream::line(stream).await),
            _ => bail!("there is no client for {scheme}"),
        };
        // In TLS 1.3, a client learns that its certificate was refused only when it uses the connection.
        let reply = reply.or_else(|error| if error.is::<hyper::Error>() { Ok(Reply::closed()) } else { Err(error) })?;
        let Reply { certificate, leaf, chain_length, negotiated, .. } = handshake;
        Ok(Reply { certificate, leaf, chain_length, negotiated, ..reply })
    }
}

/// Percent-decodes text, so that tests need not depend on which characters a proxy encodes.
pub fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
