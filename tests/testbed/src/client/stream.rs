//! TCP and UDP clients.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UdpSocket;

use super::Reply;
use crate::net::Stream;

/// This is longer than HTTP/2's preface, because Traefik reads that much before it refuses a connection.
const PING: &str = "a ping from the testbed's client\n";
/// How long to wait for a datagram. Silence counts as a refusal, as a port that is not open does.
const SILENCE: Duration = Duration::from_millis(500);

pub async fn line(stream: Stream) -> Reply {
    let (mut stream, mut answer) = (BufReader::new(stream), String::new());
    // A reset leaves the answer empty, as a plain close does.
    let _ = (stream.write_all(PING.as_bytes()).await, stream.flush().await, stream.read_line(&mut answer).await);
    Reply::echoed(&answer, PING)
}

pub async fn datagram(address: SocketAddr) -> Result<Reply> {
    let (socket, mut answer) = (UdpSocket::bind("127.0.0.1:0").await?, [0; 512]);
    socket.connect(address).await?;
    socket.send(PING.as_bytes()).await?;
    let Ok(Ok(length)) = tokio::time::timeout(SILENCE, socket.recv(&mut answer)).await else {
        return Ok(Reply::closed());
    };
    Ok(Reply::echoed(&String::from_utf8_lossy(&answer[..length]), PING))
}
