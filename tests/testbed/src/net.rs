//! Loopback ports, clients and servers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::{Ipv4Addr, UdpSocket};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use reqwest::blocking::Client;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;

/// A TCP port that stays reserved while its program is stopped and started again.
pub struct Port {
    pub number: u16,
    /// The UDP port of the same number, which acts as a lock between testbed processes.
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        // The ports are below the ephemeral range, so that no outgoing connection can take one.
        let candidates = std::iter::repeat_with(|| fastrand::u16(20_000..32_000)).take(1000);
        // No port is handed out twice, because a finished test's DataPlane may still point at it.
        static TRIED: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
        let mut free = candidates.filter(|number| TRIED.lock().insert(*number)).filter_map(|number| {
            let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            probe(number).ok().map(|_| Self { number, _claim: claim })
        });
        free.next().context("found no free port")
    }

    pub fn url(&self) -> String {
        format!("http://{self}")
    }
}

/// Fails if the port is in use. The socket never listens, because a child that another thread forks holds a copy of it
/// until `exec`.
fn probe(number: u16) -> std::io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, number).into())?;
    Ok(socket)
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "127.0.0.1:{}", self.number)
    }
}

#[expect(deprecated, reason = "the same provider as the operator's")]
pub(crate) fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn install_crypto() {
    let _ = Arc::unwrap_or_clone(crypto()).install_default();
}

/// A client for plain HTTP on loopback.
pub fn http() -> &'static Client {
    static CLIENT: LazyLock<Client> = LazyLock::new(|| {
        install_crypto();
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(60));
        client.build().expect("a client with no roots can be built")
    });
    &CLIENT
}

/// The Tokio runtime for the testbed's servers and clients.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("threads can be started"));
    &RUNTIME
}

/// An HTTP server that accepts connections until it is dropped.
pub struct Server {
    pub port: Port,
    task: AbortHandle,
}

impl Server {
    pub fn start(routes: axum::Router) -> Result<Self> {
        use axum::serve::ListenerExt;

        let port = Port::reserve()?;
        let listener = runtime().block_on(tokio::net::TcpListener::bind(port.to_string()))?;
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        Ok(Self { port, task: runtime().spawn(axum::serve(listener, routes).into_future()).abort_handle() })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A self-signed certificate for loopback, and its key, as PEM.
pub(crate) fn certificate() -> Result<(String, String)> {
    let (key, params) = (new_key()?, rcgen::CertificateParams::new(["localhost".into(), "127.0.0.1".into()])?);
    Ok((params.self_signed(&key)?.pem(), key.serialize_pem()))
}

/// A P-256 key. rcgen defaults to P-384, which makes each TLS handshake many times slower, above all in a debug build.
pub(crate) fn new_key() -> Result<rcgen::KeyPair> {
    Ok(rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

/// A connection, with or without TLS.
pub(crate) type Stream = Box<dyn Duplex>;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// Joins the values of each repeated header with commas, because proxies differ in whether they do so.
pub(crate) fn joined(headers: &hyper::HeaderMap) -> BTreeMap<String, String> {
    let values = |name| headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    headers.keys().map(|name| (name.to_string(), values(name).collect::<Vec<_>>().join(","))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_open_probe_blocks_no_server_and_a_server_fails_the_probe() -> Result<()> {
        let port = Port::reserve()?;
        let _lingering = probe(port.number)?;
        let _server = std::net::TcpListener::bind(port.to_string())?;
        assert!(probe(port.number).is_err());
        Ok(())
    }
}
