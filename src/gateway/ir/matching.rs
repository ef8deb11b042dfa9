//! Which requests a rule takes.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use regex_syntax::hir::{Hir, HirKind};
use serde::{Deserialize, Serialize};

use super::extension::Conditions;

/// A request matches if it meets every part.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Match {
    pub path: Path,
    pub method: Option<Box<str>>,
    pub headers: Box<[(Box<str>, StringMatch)]>,
    pub query: Box<[(Box<str>, StringMatch)]>,
    pub conditions: Option<Box<Conditions>>,
    pub tests: Box<[Test]>,
}

/// Asks whether a part of the request holds a match of a regular expression. Last good rules hold tests, so these
/// names are a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Test {
    pub on: RequestPart,
    pub pattern: String,
    pub is_negated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RequestPart {
    /// In its [`canonical`] form.
    Path,
    /// The path and the query, as the client sent them.
    Uri,
    Method,
    /// The scheme that a trusted proxy in front reports, or else the connection's.
    ForwardedScheme,
    /// The port that the client connected to, which the PROXY protocol can report.
    Port,
    /// As the client sent it, and empty if it is absent. The name is in lower case.
    Header(String),
}

impl Test {
    pub fn new(on: RequestPart, pattern: impl Into<String>) -> Self {
        Self { on, pattern: pattern.into(), is_negated: false }
    }

    pub fn negated(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let on = match &self.on {
            RequestPart::Path => "path",
            RequestPart::Uri => "URI",
            RequestPart::Method => "method",
            RequestPart::ForwardedScheme => "forwarded scheme",
            RequestPart::Port => "port",
            RequestPart::Header(name) => &format!("header {name}"),
        };
        write!(f, "{on} {}~ {}", if self.is_negated { "!" } else { "" }, self.pattern)
    }
}

impl Match {
    pub fn of(path: Path) -> Self {
        Self {
            path,
            method: None,
            headers: Box::default(),
            query: Box::default(),
            conditions: None,
            tests: Box::default(),
        }
    }

    pub fn conditions(&self) -> &Conditions {
        static NONE: Conditions =
            Conditions { methods: Vec::new(), addresses: Vec::new(), vars: Vec::new(), function: None, invalid: None };
        self.conditions.as_deref().unwrap_or(&NONE)
    }

    /// The prefix that a [`NewPath::Prefix`](super::NewPath::Prefix) replaces.
    pub fn prefix(&self) -> &str {
        if let Path::Prefix(prefix) = &self.path { prefix } else { "" }
    }

    pub fn regexes(&self) -> impl Iterator<Item = &str> {
        let named = self.headers.iter().chain(&self.query);
        let patterns = named
            .filter_map(|(_, value)| if let StringMatch::Regex(pattern) = value { Some(&**pattern) } else { None });
        let patterns = patterns.chain(self.tests.iter().map(|test| &*test.pattern));
        patterns.chain(if let Path::Regex(pattern) = &self.path { Some(&**pattern) } else { None })
    }

    pub fn takes_every_request(&self) -> bool {
        let is_every_path = match &self.path {
            Path::Prefix(prefix) => prefix.is_empty(),
            Path::Uris(uris) => uris.iter().any(|uri| &**uri == "/*"),
            other => *other == Path::Fallback,
        };
        is_every_path && *self == Self::of(self.path.clone())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StringMatch {
    Exact(Box<str>),
    Regex(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Path {
    Exact(Box<str>),
    /// A prefix of whole segments. It has no final slash, so the empty prefix matches every path.
    Prefix(Box<str>),
    Regex(Box<str>),
    /// A prefix of characters, which may end within a segment.
    Starts(Box<str>),
    /// A gRPC method, of any service.
    Method(Box<str>),
    /// Any one of these patterns, in the proxy's own syntax. This is an extension.
    Uris(Box<[Box<str>]>),
    /// Every path, after all other rules.
    Fallback,
}

impl Path {
    /// Whether it may match a path under a prefix of whole segments.
    pub fn can_be_under(&self, prefix: &str) -> bool {
        match self {
            Self::Exact(path) => is_under(&decoded(path), prefix),
            Self::Prefix(own) => is_under(&decoded(own), prefix) || is_under(prefix, &decoded(own)),
            Self::Starts(start) => is_under(&decoded(start), prefix) || prefix.starts_with(&decoded(start)),
            Self::Regex(_) | Self::Method(_) | Self::Uris(_) | Self::Fallback => true,
        }
    }

    /// The meaning of one of the [`Uris`](Self::Uris), provided that it has no `*` in the middle.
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

/// Whether `path` is `prefix`, or continues it with further segments. `prefix` has no final slash.
pub fn is_under(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Further choices for a regular expression, each after a `|`: the escapes of the reserved characters that `pattern` spells.
/// A proxy does not decode those before it matches, and a backend does.
pub fn reserved_escapes(pattern: &str) -> String {
    fn spells(hir: &Hir, byte: u8) -> bool {
        matches!(hir.kind(), HirKind::Literal(literal) if literal.0.contains(&byte))
            || hir.kind().subs().iter().any(|part| spells(part, byte))
    }
    let parsed = regex_syntax::ParserBuilder::new().octal(true).build().parse(pattern).ok();
    let spelled = b":@!$&'()*+,=".iter().filter(|byte| parsed.as_ref().is_none_or(|hir| spells(hir, **byte)));
    spelled.map(|byte| format!("|(?i:%{byte:02X})")).collect()
}

/// The characters that must be percent-encoded in a path.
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

/// Percent-encodes a decoded path.
pub fn encoded(path: &str) -> String {
    utf8_percent_encode(path, NOT_IN_A_PATH).to_string()
}

/// Percent-encodes a decoded path as nginx does. A route that [follows nginx](super::Semantics) sees a request's path
/// in this form, with doubled slashes merged and dot segments resolved.
pub fn canonical(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NOT_IN_A_PATH.remove(b'[').remove(b']');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// Undoes a path's percent-encoding, as proxies do before they match it.
pub fn decoded(path: &str) -> String {
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// The one form of all the spellings of a path that mean the same: decoded, except for reserved characters, whose hex is
/// in upper case.
pub fn normalized(path: &str) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(path.len());
    let mut rest = path.as_bytes();
    while let [first, tail @ ..] = rest {
        let digits = tail.get(..2).filter(|digits| *first == b'%' && digits.iter().all(u8::is_ascii_hexdigit));
        let escaped = digits.and_then(|digits| u8::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok());
        match escaped {
            Some(byte) if b":/?#[]@!$&'()*+,;=%".contains(&byte) => decoded.extend(format!("%{byte:02X}").bytes()),
            _ => decoded.push(escaped.unwrap_or(*first)),
        }
        rest = if escaped.is_some() { &tail[2..] } else { tail };
    }
    decoded
}
