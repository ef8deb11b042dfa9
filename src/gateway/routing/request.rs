//! One request, and where it arrives.

use std::collections::BTreeMap;
use std::fmt;

use reqwest::Url;

use crate::gateway::ir::{Transport, normalized};

/// How a client begins to speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scheme {
    Http,
    /// HTTPS, or any other protocol within TLS.
    Tls,
    Tcp,
    Udp,
}

impl Scheme {
    pub fn of(transport: Transport) -> Self {
        match transport {
            Transport::Http => Self::Http,
            Transport::Https | Transport::Tls | Transport::Passthrough => Self::Tls,
            Transport::Tcp => Self::Tcp,
            Transport::Udp => Self::Udp,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Tls => "https",
            Self::Tcp => "tcp",
            Self::Udp => "udp",
        }
    }

    pub fn is_default_port(self, port: u16) -> bool {
        [(Self::Http, 80), (Self::Tls, 443)].contains(&(self, port))
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arrival {
    pub scheme: Scheme,
    /// The listener's port.
    pub port: u16,
    pub host: String,
}

/// The start of a URL.
impl fmt::Display for Arrival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme.name(), self.host)?;
        if self.scheme.is_default_port(self.port) { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

/// A part of a request, other than its host and path, that a rule can test.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Method,
    /// The name is in lower case.
    Header(String),
    Query(String),
    /// The outcome of a test that only the proxy can make, in words.
    Opaque(String),
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    /// The method, headers and query parameters. Without a method, it is a GET.
    pub fields: BTreeMap<Field, String>,
}

impl Request {
    /// Reads a URL, and headers written as `NAME: VALUE`.
    pub fn parse(url: &str, method: &str, headers: &[String]) -> Result<(Arrival, Self), String> {
        let url = Url::parse(url).map_err(|error| format!("that is not a URL: {error}"))?;
        let scheme = match url.scheme() {
            "http" | "ws" => Scheme::Http,
            "https" | "wss" | "tls" => Scheme::Tls,
            "tcp" => Scheme::Tcp,
            "udp" => Scheme::Udp,
            _ => return Err("the scheme must be http, https, ws, wss, tcp, tls or udp".into()),
        };
        let port = url.port_or_known_default().ok_or("the URL needs a port")?;
        let headers = headers.iter().filter_map(|header| header.split_once(':'));
        let headers =
            headers.map(|(name, value)| (Field::Header(name.trim().to_ascii_lowercase()), value.trim().into()));
        let mut fields = BTreeMap::from_iter(headers.chain([(Field::Method, String::from(method))]));
        // Of a repeated parameter, the first counts.
        url.query_pairs().for_each(|(name, value)| _ = fields.entry(Field::Query(name.into())).or_insert(value.into()));

        let authority =
            fields.get(&Field::Header("host".into())).and_then(|it| it.parse::<http::uri::Authority>().ok());
        let host = authority.as_ref().map(|authority| authority.host()).or(url.host_str()).unwrap_or_default();
        let arrival = Arrival { scheme, port, host: host.trim_end_matches('.').to_ascii_lowercase() };
        let path =
            String::from_utf8_lossy(&normalized(Some(url.path()).filter(|it| !it.is_empty()).unwrap_or("/"))).into();
        Ok((arrival, Self { path, fields }))
    }

    pub fn get(&self, field: &Field) -> Option<&str> {
        self.fields.get(field).map(String::as_str).or((*field == Field::Method).then_some("GET"))
    }
}
