//! Parsers for the values of flags.

use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};

use reqwest::Url;
use troupe_observability::LogFormat;

use crate::api::is_dns_name;

/// A socket to listen on, or none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address(pub Option<SocketAddr>);

/// Where a proxy takes HTTP and HTTPS.
#[derive(Clone, Debug, PartialEq)]
pub struct ProxyAddress {
    pub host: String,
    pub http: u16,
    pub https: Option<u16>,
}

/// Parses `HOST` for ports 80 and 443, `HOST:HTTP,HTTPS`, or `HOST:HTTP` for a proxy without HTTPS.
pub fn proxy_address(text: &str) -> Result<ProxyAddress, &'static str> {
    let parse = || {
        let is_bare = text.ends_with(']') || text.parse::<Ipv6Addr>().is_ok();
        let (host, ports) = text.rsplit_once(':').filter(|_| !is_bare).unwrap_or((text, "80,443"));
        let (http, https) = ports.split_once(',').map_or((ports, None), |(http, https)| (http, Some(https)));
        let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        (is_dns_name(&host) || host.parse::<Ipv6Addr>().is_ok()).then_some(())?;
        Some(ProxyAddress { host, http: http.parse().ok()?, https: https.map(str::parse).transpose().ok()? })
    };
    parse().ok_or("expected HOST, HOST:HTTP_PORT or HOST:HTTP_PORT,HTTPS_PORT")
}

pub fn header(text: &str) -> Result<String, &'static str> {
    text.contains(':').then(|| text.into()).ok_or("expected NAME: VALUE")
}

pub fn log_format(name: String) -> LogFormat {
    if name == "json" { LogFormat::Json } else { LogFormat::Human }
}

/// Parses a listen address. Go's forms, `:PORT` and `0` for none, are accepted because the replaced operators are
/// configured with them.
pub fn address(text: &str) -> Result<Address, &'static str> {
    let address = match text.strip_prefix(':').map(str::parse) {
        _ if text == "0" => return Ok(Address(None)),
        Some(port) => port.ok().map(|port| SocketAddr::from((Ipv6Addr::UNSPECIFIED, port))),
        None => text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next()),
    };
    address.map(|address| Address(Some(address))).ok_or("expected HOST:PORT, :PORT or 0")
}

pub fn object_name(text: &str) -> Result<String, &'static str> {
    is_dns_name(text).then(|| text.into()).ok_or("expected a Kubernetes name: lower-case letters, digits, '-' and '.'")
}

/// Parses a webhook's URL by the API server's rules.
pub fn webhook_url(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none()
    };
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "https" && is_plain(url));
    url.ok_or("expected https://HOST[:PORT][/PATH], with no credentials or query")
}

/// Parses where Envoys find troupe. The scheme may be left out, since the connection always has TLS.
pub fn xds_url(text: &str) -> Result<Url, &'static str> {
    let url = webhook_url(&if text.contains("://") { text.into() } else { format!("https://{text}") }).ok();
    url.filter(|url| url.path() == "/").ok_or("expected https://HOST[:PORT]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_go_reads_them() {
        let at = |text: &str| Ok(Address(Some(text.parse().unwrap())));
        assert_eq!(address(":8080"), at("[::]:8080"));
        assert_eq!(address("[::1]:80"), at("[::1]:80"));
        assert_eq!(address("0"), Ok(Address(None)));
        assert!(address("8080").is_err() && address(":http").is_err() && address("").is_err());
    }
}
