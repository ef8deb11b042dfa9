//! Rules. One can be left in a proxy as JSON, for the next leader to find, so these names are a stored format.

use std::collections::BTreeSet;
use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Backend, Binding, Filters, Redirect, ServicePort, Transport, Tuning, protects};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// Any one of them. A rule for streams has none.
    pub matches: Box<[Match]>,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters: Option<Box<Filters>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Box<Scope>>,
    /// Decides between rules of one host and path. None counts as 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
}

impl Rule {
    pub fn new(matches: Box<[Match]>, action: Action) -> Self {
        Self { matches, action, filters: None, scope: None, priority: None }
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
        let mut tunings = self.backends().iter().filter_map(|backend| backend.tuning.as_deref());
        self.filters().plugins.holds_secrets || tunings.any(Tuning::holds_secrets)
    }

    pub fn has_the_requests_of(&self, other: &Self) -> bool {
        self.matches == other.matches && self.scope == other.scope
    }

    /// Whether its requests can be left to `earlier` rules, without losing a plugin, a limit on addresses or a refusal.
    pub fn can_fall_back_to(&self, earlier: &[Self]) -> bool {
        let (plugins, mut alike) =
            (&self.filters().plugins, earlier.iter().filter(|old| old.has_the_requests_of(self)));
        let is_open = plugins.is_empty() && !self.matches.iter().any(|matcher| matcher.tests().limits_addresses());
        match self.action {
            Action::Refuse => alike.any(|old| old.action == Action::Refuse),
            _ => is_open || alike.next().is_some_and(|old| plugins.are_met_by(&old.filters().plugins)),
        }
    }

    /// The same requests, refused. It has no test that could get the refusal itself rejected.
    pub fn refusing(&self) -> Self {
        self.refusing_by(|tests| {
            tests.function = None;
            tests.vars.retain(is_surely_valid);
        })
    }

    /// The same requests, refused for the sake of a protection that cannot be had.
    pub fn closed(&self) -> Self {
        Self { action: Action::Refuse, ..self.clone() }.refusing()
    }

    /// What it matches at one binding, for people.
    pub fn requests_at(&self, Binding { hostname, port, transport }: &Binding) -> Vec<String> {
        let host = hostname.as_deref().unwrap_or("*");
        match transport.is_http() {
            true => self.matches.iter().map(|matcher| format!("{host}{}", matcher.path)).collect(),
            false => vec![format!("{host}:{port}")],
        }
    }

    /// How a message names the rule at `position`.
    pub fn title(&self, position: usize) -> String {
        self.scope.as_ref().map_or(format!("spec.rules[{position}]"), |scope| format!("Rule {}", scope.name))
    }

    /// Refuses by the tests that `prune` leaves. A match that has lost one takes other rules' requests as well, which
    /// only a protection is worth.
    pub fn refusing_by(&self, prune: impl Fn(&mut Tests)) -> Self {
        let mut names = self.filters().plugins.settings.keys();
        let is_protected = self.action == Action::Refuse || names.any(|name| protects(name));
        let matches = self.matches.iter().filter_map(|matcher| {
            let mut tests = matcher.tests().clone();
            tests.mistaken = None;
            prune(&mut tests);
            (is_protected || tests == *matcher.tests()).then(|| Match { tests: tests.boxed(), ..matcher.clone() })
        });
        Self { scope: self.scope.clone(), priority: self.priority, ..Self::new(matches.collect(), Action::Refuse) }
    }
}

/// A plain comparison, of anything but the body, whose JSON path only APISIX can judge.
fn is_surely_valid(var: &Value) -> bool {
    let Some([Value::String(name), operators @ .., operand]) = var.as_array().map(Vec::as_slice) else { return false };
    let operators: Vec<_> = operators.iter().map(|operator| operator.as_str().unwrap_or_default()).collect();
    let fits = match operators.strip_prefix(&["!"]).unwrap_or(&operators) {
        ["in"] => operand.is_array(),
        ["==" | "~=" | ">" | ">=" | "<" | "<=" | "~~" | "~*"] => operand.is_string(),
        _ => false,
    };
    fits && !name.starts_with("post_arg.")
}

/// The part of its route's bindings that a rule has. Rules of Ingresses and ApisixRoutes have hosts of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Unique within the route.
    pub name: Box<str>,
    pub bindings: Box<[Binding]>,
}

impl Scope {
    /// For HTTP and HTTPS; with no `hostnames`, for any host.
    pub fn web(name: &str, hostnames: &[&str]) -> Box<Self> {
        let hostnames = hostnames.iter().map(|name| Some(Box::from(*name))).chain(hostnames.is_empty().then_some(None));
        let bindings = hostnames.flat_map(|hostname| {
            WEB_PORTS.map(|(port, transport)| Binding { hostname: hostname.clone(), port, transport })
        });
        Self { name: name.into(), bindings: bindings.collect() }.into()
    }

    /// All that these rules have, as a route wants them.
    pub fn union(rules: &[Rule]) -> Box<[Binding]> {
        let all = rules.iter().flat_map(|rule| &rule.scope).flat_map(|scope| &scope.bindings);
        all.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// The listeners of an IngressClass.
pub const WEB_PORTS: [(u16, Transport); 2] = [(80, Transport::Http), (443, Transport::Https)];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// Shares requests by weight. With no weight at all, they get a 500.
    Forward(Box<[Backend]>),
    /// Answers 500: the rule asks for something that cannot be honoured, and must not be served without it.
    Refuse,
    Redirect(Box<Redirect>),
}

/// All of its parts must hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Match {
    pub path: Path,
    pub method: Option<Box<str>>,
    pub headers: Box<[(Box<str>, Text)]>,
    pub query: Box<[(Box<str>, Text)]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Box<Tests>>,
}

/// Further parts of a match, in APISIX's terms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tests {
    /// Any one of them.
    pub methods: Vec<Box<str>>,
    /// The client's, or their ranges.
    pub addresses: Vec<String>,
    pub vars: Vec<Value>,
    /// In Lua.
    pub function: Option<String>,
    /// What is left out because it is wrong, so that the match is wider than was meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mistaken: Option<Mistaken>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mistaken {
    Addresses,
    Other,
}

impl Tests {
    /// As a match has them.
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| self.into())
    }

    fn limits_addresses(&self) -> bool {
        !self.addresses.is_empty() || self.mistaken == Some(Mistaken::Addresses)
    }
}

impl Match {
    pub fn of(path: Path) -> Self {
        Self { path, method: None, headers: Box::default(), query: Box::default(), tests: None }
    }

    pub fn tests(&self) -> &Tests {
        static NONE: Tests =
            Tests { methods: Vec::new(), addresses: Vec::new(), vars: Vec::new(), function: None, mistaken: None };
        self.tests.as_deref().unwrap_or(&NONE)
    }

    /// What a [`NewPath::Prefix`](super::NewPath::Prefix) replaces.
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

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Path {
    Exact(Box<str>),
    /// Whole segments, with no final slash; so the empty prefix matches every path.
    Prefix(Box<str>),
    Regex(Box<str>),
    /// Characters, not segments.
    Starts(Box<str>),
    /// A gRPC method of any service.
    Method(Box<str>),
    /// Any one of them, as APISIX reads them.
    Uris(Box<[Box<str>]>),
    /// Every path, after all other rules.
    Fallback,
}

/// What a path cannot hold as it is.
const NOT_IN_A_PATH: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// A decoded path, as a request carries it.
pub fn encoded(path: &str) -> String {
    utf8_percent_encode(path, NOT_IN_A_PATH).to_string()
}

/// Proxies match against a path with its escapes undone.
pub fn decoded(path: &str) -> String {
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}

impl Path {
    /// What APISIX takes `uri` to mean, unless it has a `*` in the middle.
    pub fn of_uri(uri: &str) -> Self {
        match uri.strip_suffix('*') {
            Some("/") => Self::Prefix("".into()),
            Some(start) => Self::Starts(start.into()),
            None => Self::Exact(uri.into()),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(path) => f.write_str(path),
            Self::Prefix(prefix) => write!(f, "{prefix}/*"),
            Self::Regex(pattern) => write!(f, " ~ {pattern}"),
            Self::Starts(start) => write!(f, "{start}*"),
            Self::Method(method) => write!(f, "/*/{method}"),
            Self::Uris(uris) => f.write_str(&uris.join(" and ")),
            Self::Fallback => f.write_str("/*"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Text {
    Exact(Box<str>),
    Regex(Box<str>),
}
