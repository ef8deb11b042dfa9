//! Rules. One can be left in a proxy as JSON, for the next leader to find, so these names are a stored format.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use troupe_actors::Key;

use super::Plugins;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// Any one of them. A rule for streams has none.
    pub matches: Box<[Match]>,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters: Option<Box<Filters>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ingress: Option<Box<IngressPath>>,
}

impl Rule {
    pub fn new(matches: Box<[Match]>, action: Action) -> Self {
        Self { matches, action, filters: None, ingress: None }
    }

    pub fn filters(&self) -> &Filters {
        self.filters.as_deref().unwrap_or(Filters::NONE)
    }

    pub fn backends(&self) -> &[Backend] {
        if let Action::Forward(backends) = &self.action { backends } else { &[] }
    }

    /// Every Service port that it sends to.
    pub fn targets(&self) -> impl Iterator<Item = &ServicePort> {
        let mirrors = self.filters().mirrors.iter().map(|mirror| &mirror.target);
        self.backends().iter().filter_map(|backend| backend.target.as_ref()).chain(mirrors)
    }

    pub fn holds_secrets(&self) -> bool {
        self.filters().plugins.holds_secrets
    }

    pub fn has_the_requests_of(&self, other: &Self) -> bool {
        self.matches == other.matches && self.ingress == other.ingress
    }

    /// Whether its requests can be left to `earlier` rules, without losing a plugin or a refusal.
    pub fn can_fall_back_to(&self, earlier: &[Self]) -> bool {
        let (plugins, mut alike) =
            (&self.filters().plugins, earlier.iter().filter(|old| old.has_the_requests_of(self)));
        match self.action {
            Action::Refuse => alike.any(|old| old.action == Action::Refuse),
            _ => plugins.is_empty() || alike.next().is_some_and(|old| plugins.are_met_by(&old.filters().plugins)),
        }
    }

    /// The same requests, refused.
    pub fn refusing(&self) -> Self {
        Self { ingress: self.ingress.clone(), ..Self::new(self.matches.clone(), Action::Refuse) }
    }
}

/// An Ingress's rule has a host of its own, whose wildcard stands for exactly one label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IngressPath {
    pub hostname: Option<Box<str>>,
    /// Unique within the Ingress, such as `0-1`.
    pub name: Box<str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// Shares requests by weight. With no weight at all, they get a 500.
    Forward(Box<[Backend]>),
    /// Answers 500: the rule asks for something that cannot be honoured, and must not be served without it.
    Refuse,
    Redirect(Box<Redirect>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub weight: u32,
    /// Absent for a reference to something other than a Service port, whose share gets a 500.
    pub target: Option<ServicePort>,
    /// Header changes only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters: Option<Box<Filters>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServicePort {
    pub service: Key,
    pub port: u16,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub udp: bool,
}

/// All of its parts must hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub path: Path,
    pub method: Option<Box<str>>,
    pub headers: Box<[(Box<str>, Text)]>,
    pub query: Box<[(Box<str>, Text)]>,
}

impl Match {
    pub fn of(path: Path) -> Self {
        Self { path, method: None, headers: Box::default(), query: Box::default() }
    }

    /// What a [`NewPath::Prefix`] replaces.
    pub fn prefix(&self) -> &str {
        if let Path::Prefix(prefix) = &self.path { prefix } else { "" }
    }

    pub fn regexes(&self) -> impl Iterator<Item = &str> {
        let named = self.headers.iter().chain(&self.query);
        let patterns =
            named.filter_map(|(_, text)| if let Text::Regex(pattern) = text { Some(&**pattern) } else { None });
        patterns.chain(if let Path::Regex(pattern) = &self.path { Some(&**pattern) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Path {
    Exact(Box<str>),
    /// Whole segments, with no final slash; so the empty prefix matches every path.
    Prefix(Box<str>),
    Regex(Box<str>),
    /// Characters, not segments.
    Starts(Box<str>),
    /// A gRPC method of any service.
    Method(Box<str>),
    /// Every path, after all other rules.
    Fallback,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Text {
    Exact(Box<str>),
    Regex(Box<str>),
}

/// What is done to a request, and to its response, on the way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filters {
    pub request_headers: Option<Headers>,
    pub response_headers: Option<Headers>,
    pub host: Option<Box<str>>,
    pub path: Option<NewPath>,
    pub mirrors: Vec<Mirror>,
    pub cors: Option<Cors>,
    /// How long to wait for the backend's answer; 0 for no limit.
    pub timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "Plugins::is_empty")]
    pub plugins: Plugins,
    /// Whether to pass WebSockets on, whatever the backend's port says.
    #[serde(skip_serializing_if = "Not::not")]
    pub websocket: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Box<Tuning>>,
}

impl Filters {
    pub const NONE: &Self = &Self {
        request_headers: None,
        response_headers: None,
        host: None,
        path: None,
        mirrors: Vec::new(),
        cors: None,
        timeout_ms: None,
        plugins: Plugins { settings: BTreeMap::new(), holds_secrets: false },
        websocket: false,
        tuning: None,
    };
}

/// How APISIX speaks to a rule's first backend.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    pub scheme: Option<Box<str>>,
    pub retries: Option<u16>,
    /// These three are time-outs, in seconds.
    pub connect: Option<f64>,
    pub send: Option<f64>,
    pub read: Option<f64>,
}

/// Names are in lower case, and none is repeated within a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Headers {
    pub set: Vec<(Box<str>, Box<str>)>,
    pub add: Vec<(Box<str>, Box<str>)>,
    pub remove: Vec<Box<str>>,
}

/// Decoded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum NewPath {
    Whole(Box<str>),
    /// In place of the prefix that matched. It has no final slash.
    Prefix(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    pub target: ServicePort,
    /// Above 0, and at most 1.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cors {
    /// Regular expressions, anchored, that Go and PCRE read alike.
    pub origins: Vec<String>,
    /// Each of these is a list of names, or just `*`.
    pub methods: Vec<Box<str>>,
    pub headers: Vec<Box<str>>,
    pub exposed: Vec<Box<str>>,
    pub credentials: bool,
    pub max_age: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Redirect {
    pub status: u16,
    pub https: Option<bool>,
    pub host: Option<Box<str>>,
    pub port: Option<u16>,
    pub path: Option<NewPath>,
}

impl Redirect {
    /// The scheme, and the port unless it is that scheme's usual one, for a request that came by `binding`.
    pub fn origin(&self, binding: &super::Binding) -> (&'static str, Option<u16>) {
        let https = self.https.unwrap_or(binding.transport == super::Transport::Https);
        let (scheme, usual) = if https { ("https", 443) } else { ("http", 80) };
        let port = self.port.unwrap_or(if self.https.is_some() { usual } else { binding.port });
        (scheme, (port != usual).then_some(port))
    }
}
