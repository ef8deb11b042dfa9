//! What a rule does to requests in the manner of nginx, where Gateway API has no filter for it.
//!
//! Last good rules hold this, so its names are a stored format. Header names are in lower case.

use serde::{Deserialize, Serialize};

use super::matching::Test;
use super::service_port::{Server, ServicePort};
use super::template::Template;

/// The fields are in the order in which they act.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Processing {
    /// For a stream: whether its clients begin with the PROXY protocol, and whether its backend is sent that.
    pub proxy_protocol: [bool; 2],
    pub forwarding: Option<Forwarding>,
    pub client_certificate: Option<CertificateCheck>,
    pub cors: Option<BlanketCors>,
    /// Takes the place of the rule's backends, once the request has passed its policies.
    pub answer: Option<FixedAnswer>,
    /// The regular expression whose groups the templates use.
    pub groups: Option<Test>,
    /// The path and the query that the backend is sent.
    pub uri: Option<Template>,
    pub request_headers: Vec<HeaderChange>,
    /// What picks the pod, under [`HASH_HEADER`].
    pub hash_key: Option<Template>,
    #[serde(skip)]
    pub mirror: Option<UrlMirror>,
    pub connection: Option<BackendConnection>,
    #[serde(skip)]
    pub error_pages: Option<ErrorPages>,
    pub replacements: Vec<Replacement>,
    /// Whether a redirect leaves out a final slash of the request's URL.
    pub drops_final_slash: bool,
    /// The attributes of the cookie that keeps a client on its pod.
    pub affinity_cookie: Option<CookieAttributes>,
    pub response_headers: Vec<HeaderChange>,
}

/// The header in which a [`Processing::hash_key`] reaches the load balancer.
pub const HASH_HEADER: &str = "x-troupe-hash";

impl Processing {
    /// The Service ports that it sends to.
    pub fn services(&self) -> impl Iterator<Item = &ServicePort> {
        let servers = self.mirror.iter().map(|it| &it.server).chain(self.error_pages.iter().map(|it| &it.server));
        servers.filter_map(Server::service)
    }
}

/// Checks and tidies a request's headers, and tells the backend about the client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forwarding {
    /// Whether the scheme, host and port that a trusted proxy in front reports are passed on.
    pub trusts_headers: bool,
    /// Whether X-Forwarded-For keeps its earlier addresses.
    pub appends_peer: bool,
    pub allows_underscores: bool,
    pub generates_request_id: bool,
    pub sends_original_uri: bool,
    pub keeps_server_header: bool,
    /// The limit on the request line, and on each header.
    pub max_header_bytes: u32,
}

/// Answers 400 unless the client has shown a certificate that its host's validation trusts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CertificateCheck {
    pub is_optional: bool,
    pub accepts_any_issuer: bool,
    /// A regular expression that the subject must hold a match of. Other clients get 403.
    pub subject: Option<String>,
    /// Where to redirect in place of the 400.
    pub error_page: Option<String>,
    pub is_sent_to_backend: bool,
}

/// For an allowed origin, answers every OPTIONS request, and puts all of these headers in every response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlanketCors {
    /// In lower case. One label of an origin may be `*`, and `*` alone is sent as it is to every client.
    pub origins: Vec<String>,
    pub methods: String,
    pub headers: String,
    pub exposed: Option<String>,
    pub credentials: bool,
    pub max_age: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedAnswer {
    pub status: u16,
    pub location: Option<Template>,
    pub body: Option<String>,
}

impl FixedAnswer {
    pub fn of(status: u16) -> Self {
        Self { status, location: None, body: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeaderChange {
    pub operation: HeaderOperation,
    pub name: String,
    /// If it comes out empty, `Set` removes the header, and the others add nothing.
    pub value: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HeaderOperation {
    Set,
    Add,
    /// Adds to the responses whose status is a success or a redirect.
    AddUnlessError,
}

/// Sends a copy of each request to a server.
#[derive(Clone, Debug, PartialEq)]
pub struct UrlMirror {
    pub server: Server,
    pub host: String,
    pub path: String,
    /// Whether the request's own path and query follow `path`.
    pub appends_uri: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackendConnection {
    pub connect_seconds: u32,
    /// How long the backend may be silent, in each attempt.
    pub read_seconds: u32,
    pub send_seconds: u32,
    pub max_response_header_kib: u32,
    /// Whether HTTP/2 stays unused, even if a TLS backend offers it.
    pub is_http1: bool,
    /// Whether a POST, PATCH or LOCK is retried once the backend has seen it.
    pub retries_any_method: bool,
}

/// Replaces the answers that have one of `statuses` with what a server answers for `/`.
#[derive(Clone, Debug, PartialEq)]
pub struct ErrorPages {
    pub statuses: Vec<u16>,
    /// If not, only the proxy's own answers are replaced.
    pub covers_backend: bool,
    pub server: Server,
    pub headers: Vec<HeaderChange>,
}

/// Replaces the beginning of a part of the backend's response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub within: ReplacedPart,
    pub from: Template,
    pub to: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ReplacedPart {
    /// Also the URL in Refresh.
    Location,
    CookiePath,
    /// The whole domain must be the same.
    CookieDomain,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CookieAttributes {
    pub name: String,
    /// All that follows the value, such as `; Path=/; HttpOnly`.
    pub text: String,
    pub expires_in_seconds: Option<u64>,
}
