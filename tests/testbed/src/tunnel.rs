//! A TCP tunnel on loopback whose connections can stop carrying data, as they do when a NAT or load balancer loses its
//! state.

use anyhow::Result;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use crate::{Port, runtime};

const LOOPBACK: &str = "127.0.0.1";

pub struct Tunnel {
    pub port: Port,
    silences: watch::Sender<()>,
    target: watch::Sender<String>,
    task: AbortHandle,
}

impl Tunnel {
    pub fn to(target: String) -> Result<Self> {
        Self::start(LOOPBACK, target, false)
    }

    /// An HTTP proxy that answers every `CONNECT` with a connection to `target`.
    pub fn proxy_to(target: String) -> Result<Self> {
        Self::start(LOOPBACK, target, true)
    }

    /// Listens on a Service's cluster IP, as a stand-in for kube-proxy.
    pub fn from_cluster_ip(address: &str, target: String) -> Result<Self> {
        Self::start(address, target, false)
    }

    fn start(address: &str, target: String, is_proxy: bool) -> Result<Self> {
        let (port, silences) = (Port::reserve()?, watch::Sender::new(()));
        let (listener, sender) = (runtime().block_on(TcpListener::bind((address, port.number)))?, silences.clone());
        let (target, targets) = watch::channel(target);
        let task = runtime().spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(forward(client, targets.clone(), is_proxy, sender.subscribe()));
            }
        });
        Ok(Self { port, silences, target, task: task.abort_handle() })
    }

    /// Closes the open connections, and leads new ones to `target`.
    pub fn retarget(&self, target: String) {
        self.lead_to(target);
        self.cut();
    }

    /// Leads new connections to `target`, and leaves the open ones alone.
    pub fn lead_to(&self, target: String) {
        self.target.send_if_modified(|old| {
            *old = target;
            false
        });
    }

    /// Closes the open connections.
    pub fn cut(&self) {
        self.target.send_modify(|_| {});
    }

    /// Stops forwarding on the open connections, without closing them. New connections work.
    pub fn silence(&self) {
        self.silences.send_replace(());
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn forward(
    client: TcpStream,
    mut targets: watch::Receiver<String>,
    is_proxy: bool,
    mut silences: watch::Receiver<()>,
) -> Result<()> {
    let target = targets.borrow_and_update().clone();
    let (mut client, mut server) = (BufReader::new(client), TcpStream::connect(target).await?);
    if is_proxy {
        while client.read_line(&mut String::new()).await? > "\r\n".len() {}
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    }
    tokio::select! {
        _ = copy_bidirectional(&mut client, &mut server) => Ok(()),
        Ok(()) = targets.changed() => Ok(()),
        _ = silences.changed() => std::future::pending().await,
    }
}
