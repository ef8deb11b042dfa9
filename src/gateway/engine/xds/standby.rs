//! How the leader learns of the proxies that are connected to standbys, which may write no status themselves.
//!
//! A standby keeps one TLS connection to the leader. It sends a line with the token, and then a line of JSON with all
//! of its reports whenever they change, and every few seconds. The reports last as long as the connection.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use rustls::pki_types::ServerName;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;

use super::hub::{Hub, StandbyReports};
use super::identity::{SERVER_NAME, ServerIdentity};
use crate::util::is_same_secret;

const REPEAT_EVERY: Duration = Duration::from_secs(3);
const SILENCE_LIMIT: Duration = Duration::from_secs(10);
/// The least time between two lines, so that a storm of changes makes few.
const PACE: Duration = Duration::from_millis(20);
const MAX_TOKEN_BYTES: u64 = 256;
const MAX_LINE_BYTES: u64 = 32 << 20;

/// Sends this replica's reports to the leader, until that fails.
pub async fn send(leader: SocketAddr, identity: &ServerIdentity, hub: &Hub) -> io::Result<Infallible> {
    let connect = async {
        let name = ServerName::try_from(SERVER_NAME).map_err(io::Error::other)?;
        TlsConnector::from(identity.client.clone()).connect(name, TcpStream::connect(leader).await?).await
    };
    let (mut stream, mut reports) = (timeout(SILENCE_LIMIT, connect).await??, hub.outgoing.subscribe());
    stream.write_all(format!("{}\n", identity.token).as_bytes()).await?;
    loop {
        let line = serde_json::to_string(&*reports.borrow_and_update())? + "\n";
        timeout(SILENCE_LIMIT, async { stream.write_all(line.as_bytes()).await.and(stream.flush().await) }).await??;
        sleep(PACE).await;
        tokio::select! {
            _ = timeout(REPEAT_EVERY, reports.changed()) => {}
            // The leader sends nothing, so this ends only when the connection does.
            closed = stream.read_u8() => closed.map(drop)?,
        }
    }
}

/// Takes one standby's reports. `anonymous` is held until it has shown the token.
pub async fn receive(
    stream: impl AsyncRead + Unpin,
    identity: &ServerIdentity,
    hub: &Hub,
    connection: u64,
    anonymous: OwnedSemaphorePermit,
) {
    let mut stream = BufReader::new(stream);
    if !read_line(&mut stream, MAX_TOKEN_BYTES).await.is_some_and(|token| is_same_secret(&token, &identity.token)) {
        return;
    }
    drop(anonymous);
    while let Some(Ok(reports)) = read_line(&mut stream, MAX_LINE_BYTES).await.map(|line| serde_json::from_str(&line)) {
        hub.set_standby_reports(connection, reports);
    }
    hub.set_standby_reports(connection, StandbyReports::new());
}

async fn read_line(stream: &mut (impl AsyncBufRead + Unpin), limit: u64) -> Option<String> {
    let mut line = String::new();
    timeout(SILENCE_LIMIT, stream.take(limit).read_line(&mut line)).await.ok()?.ok()?;
    line.strip_suffix('\n').map(String::from)
}
