//! Backend servers whose responses give their name, and the request that they received.

mod scripted;
mod web;

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, UdpSocket};
use tokio::task::AbortHandle;

pub use scripted::Scripted;
pub use web::Received;
use web::ResponseBody;

use crate::net::Stream;
use crate::{Identity, Ref, runtime};

type Shared = Arc<Mutex<State>>;

#[derive(Default)]
struct State {
    received: Vec<Received>,
    /// The status of every HTTP response, in place of 200.
    failure: Option<u16>,
}

pub struct Backend {
    pub port: u16,
    state: Shared,
    task: AbortHandle,
}

impl Backend {
    /// A web server whose response body is its name, as plain text.
    pub fn text(name: &str) -> Result<Self> {
        let name = name.to_owned();
        Self::accept(None, move |stream, state| web::serve(stream, name.clone(), ResponseBody::BackendName, state))
    }

    /// A web server that responds with the request as JSON. It speaks HTTP/1.1, HTTP/2, WebSocket and gRPC, over TLS if
    /// it has an identity.
    pub fn web(name: &str, identity: Option<&Identity>) -> Result<Self> {
        let name = name.to_owned();
        Self::accept(identity, move |stream, state| web::serve(stream, name.clone(), ResponseBody::Request, state))
    }

    /// A web server that answers as `script` says. It takes plain HTTP and TLS on one port.
    pub fn scripted(name: &str, script: impl Fn(Received) -> Scripted + Clone + Send + Sync + 'static) -> Result<Self> {
        let (name, tls) = (name.to_owned(), Identity::self_signed(&["backend.test"])?.acceptor()?);
        Self::accept(None, move |stream, _| scripted::serve(stream, name.clone(), tls.clone(), script.clone()))
    }

    /// A TCP server that responds to a line with its name and that line, over TLS if it has an identity.
    pub fn tcp(name: &str, identity: Option<&Identity>) -> Result<Self> {
        let name = name.to_owned();
        Self::accept(identity, move |stream, _| {
            let (mut stream, mut line) = (BufReader::new(stream), format!("{name} "));
            async move {
                stream.read_line(&mut line).await?;
                stream.write_all(line.as_bytes()).await?;
                Ok(stream.shutdown().await?)
            }
        })
    }

    /// A UDP server that responds to a datagram with its name and that datagram.
    pub fn udp(name: &str) -> Result<Self> {
        let (socket, name) = (runtime().block_on(UdpSocket::bind("127.0.0.1:0"))?, format!("{name} "));
        let port = socket.local_addr()?.port();
        let task = runtime().spawn(async move {
            let mut datagram = [0; 512];
            while let Ok((length, sender)) = socket.recv_from(&mut datagram).await {
                let _ = socket.send_to(&[name.as_bytes(), &datagram[..length]].concat(), sender).await;
            }
        });
        Ok(Self { port, state: Shared::default(), task: task.abort_handle() })
    }

    /// A Service with one port, 80.
    pub fn service(namespace: &str, name: &str) -> Value {
        Ref::new("Service", namespace, name).manifest(json!({"spec": {"ports": [{"name": "http", "port": 80}]}}))
    }

    /// The EndpointSlice that points a [`service`](Self::service) at this backend. Its type is FQDN, because the API
    /// server refuses a loopback address in an IPv4 slice.
    pub fn slice(&self, namespace: &str, service: &str) -> Value {
        Ref::new("EndpointSlice", namespace, service).manifest(json!({
            "metadata": {"labels": {"kubernetes.io/service-name": service}},
            "addressType": "FQDN",
            "ports": [{"name": "http", "port": self.port}],
            "endpoints": [{"addresses": ["127.0.0.1"]}],
        }))
    }

    /// How many HTTP and gRPC requests have come for this path.
    pub fn hits(&self, path: &str) -> usize {
        self.state.lock().received.iter().filter(|received| received.path == path).count()
    }

    /// A header of the last request.
    pub fn last_header(&self, name: &str) -> Option<String> {
        self.state.lock().received.last()?.headers.get(name).cloned()
    }

    /// Answers HTTP requests with this status from now on, or as usual for `None`.
    pub fn fail_with(&self, status: Option<u16>) {
        self.state.lock().failure = status;
    }

    fn accept<F>(
        identity: Option<&Identity>,
        serve: impl Fn(Stream, Shared) -> F + Clone + Send + 'static,
    ) -> Result<Self>
    where
        F: Future<Output = Result<()>> + Send,
    {
        let (listener, state) = (runtime().block_on(TcpListener::bind("127.0.0.1:0"))?, Shared::default());
        let (port, tls, shared) =
            (listener.local_addr()?.port(), identity.map(Identity::acceptor).transpose()?, state.clone());
        let task = runtime().spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (tls, serve, state) = (tls.clone(), serve.clone(), shared.clone());
                tokio::spawn(async move {
                    stream.set_nodelay(true)?;
                    let stream: Stream = match tls {
                        Some(tls) => Box::new(tls.accept(stream).await?),
                        None => Box::new(stream),
                    };
                    serve(stream, state).await
                });
            }
        });
        Ok(Self { port, state, task: task.abort_handle() })
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.task.abort();
    }
}
