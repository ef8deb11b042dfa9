//! What a rule does to its requests and their responses.

use std::collections::BTreeMap;

use super::access::AccessPolicy;
use super::binding::{Binding, Transport};
use super::extension::{Plugins, Timeouts};
use super::processing::Processing;
use super::service_port::ServicePort;
use super::tuning::{Retry, SessionAffinity};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filters {
    pub access: Vec<AccessPolicy>,
    pub request_headers: Option<Headers>,
    pub response_headers: Option<Headers>,
    /// The Host header that the backend is sent.
    pub host: Option<Box<str>>,
    pub path: Option<NewPath>,
    pub mirrors: Vec<Mirror>,
    pub cors: Option<Cors>,
    /// How long to wait for the backend's answer. Zero means no limit.
    pub timeout_ms: Option<u64>,
    pub retry: Option<Retry>,
    pub session_affinity: Option<SessionAffinity>,
    /// Whether to pass WebSockets on. By default the backend's port decides.
    pub websocket: Option<bool>,
    pub processing: Option<Box<Processing>>,
    /// An extension.
    pub plugins: Plugins,
    /// An extension, which takes the place of `timeout_ms`.
    pub timeouts: Option<Timeouts>,
}

impl Filters {
    pub const NONE: &Self = &Self {
        access: Vec::new(),
        request_headers: None,
        response_headers: None,
        host: None,
        path: None,
        mirrors: Vec::new(),
        cors: None,
        timeout_ms: None,
        retry: None,
        session_affinity: None,
        websocket: None,
        processing: None,
        plugins: Plugins { settings: BTreeMap::new(), holds_secrets: false },
        timeouts: None,
    };

    /// The form that a rule or a backend holds: `None` if there are no filters.
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != *Self::NONE).then(|| self.into())
    }

    /// Whether any filter is an access policy or a plugin, without which a request must not be served.
    pub fn has_policies(&self) -> bool {
        !self.access.is_empty() || !self.plugins.is_empty()
    }
}

/// Changes to headers. Names are in lower case, and no list repeats one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Headers {
    pub set: Vec<(Box<str>, Box<str>)>,
    pub add: Vec<(Box<str>, Box<str>)>,
    pub remove: Vec<Box<str>>,
}

/// The path of a rewrite or a redirect, without percent-encoding.
#[derive(Clone, Debug, PartialEq)]
pub enum NewPath {
    Whole(Box<str>),
    /// Replaces the prefix that matched. It has no final slash.
    Prefix(Box<str>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mirror {
    pub target: ServicePort,
    /// The fraction of requests that is copied: above 0, and at most 1.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cors {
    /// Anchored regular expressions, in the syntax that Go and PCRE share.
    pub origins: Vec<String>,
    /// A list of names, or `*` alone. So are `headers` and `exposed`.
    pub methods: Vec<Box<str>>,
    pub headers: Vec<Box<str>>,
    pub exposed: Vec<Box<str>>,
    pub credentials: bool,
    pub max_age: u32,
}

/// A part that is `None` is taken from the request.
#[derive(Clone, Debug, PartialEq)]
pub struct Redirect {
    pub status: u16,
    pub https: Option<bool>,
    pub host: Option<Box<str>>,
    pub port: Option<u16>,
    pub path: Option<NewPath>,
}

impl Redirect {
    /// The scheme and port to redirect to, for a request that came by `binding`. The scheme's default port is `None`.
    pub fn scheme_and_port(&self, binding: &Binding) -> (&'static str, Option<u16>) {
        let https = self.https.unwrap_or(binding.transport == Transport::Https);
        let (scheme, default_port) = if https { ("https", 443) } else { ("http", 80) };
        let port = self.port.unwrap_or(if self.https.is_some() { default_port } else { binding.port });
        (scheme, (port != default_port).then_some(port))
    }
}
