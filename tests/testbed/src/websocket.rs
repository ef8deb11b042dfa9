//! As much of RFC 6455 as it takes to exchange short text messages.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const FINAL_TEXT: u8 = 0x81;
const MASKED: u8 = 0x80;
const LONGEST: usize = 125;

pub fn new_key() -> String {
    BASE64_STANDARD.encode(fastrand::u128(..).to_be_bytes())
}

/// The server's answer to a client's key.
pub fn accept(key: &[u8]) -> String {
    BASE64_STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &[key, b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"].concat()))
}

/// A client has to give a mask, and a server must not.
pub async fn send(stream: &mut (impl AsyncWrite + Unpin), text: &str, mask: Option<[u8; 4]>) -> Result<()> {
    ensure!(text.len() <= LONGEST, "the message is too long");
    let mut frame = vec![FINAL_TEXT, u8::try_from(text.len())? | mask.map_or(0, |_| MASKED)];
    frame.extend(mask.iter().flatten());
    frame.extend(masked(text.as_bytes(), mask.unwrap_or_default()));
    stream.write_all(&frame).await?;
    Ok(stream.flush().await?)
}

pub async fn receive(stream: &mut (impl AsyncRead + Unpin)) -> Result<String> {
    let [kind, length] = stream.read_u16().await?.to_be_bytes();
    let mut payload = vec![0; usize::from(length & !MASKED)];
    ensure!(kind == FINAL_TEXT && payload.len() <= LONGEST, "not a short text frame");
    let mask = if length & MASKED == 0 { 0 } else { stream.read_u32().await? };
    stream.read_exact(&mut payload).await?;
    Ok(String::from_utf8(masked(&payload, mask.to_be_bytes()))?)
}

fn masked(payload: &[u8], mask: [u8; 4]) -> Vec<u8> {
    payload.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect()
}
