//! Text that a proxy puts together for each request.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Last good rules hold templates, so these names are a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Template(pub Vec<Part>);

/// A part that the request lacks is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Text(String),
    Scheme,
    /// The scheme that a trusted proxy in front reports, or else the connection's.
    ForwardedScheme,
    /// In lower case, and without a port.
    Host,
    /// The host that a trusted proxy in front reports, or else the Host header.
    ForwardedHost,
    Port,
    Method,
    /// The path in its [canonical](super::canonical) form.
    Path,
    /// The path and the query, as the client sent them.
    Uri,
    /// The same, escaped for use as a value in a query.
    EscapedUri,
    /// This text and then the query, if there is one.
    Query(String),
    /// `?`, if there is a query.
    QueryMark,
    Parameter(String),
    /// As the client sent it. The name is in lower case.
    Header(String),
    Cookie(String),
    ClientAddress,
    /// The client's X-Forwarded-For, followed by its address.
    ForwardedFor,
    RequestId,
    /// In seconds since 1970, with three decimals.
    Time,
    /// A group of [`Processing::groups`](super::Processing), from 1 to 9.
    Group(u8),
    /// A header of the authorization service's answer.
    AuthHeader(String),
}

impl Template {
    pub fn text(text: &str) -> Self {
        Self::of([Part::Text(text.into())])
    }

    /// Joins neighbouring texts, so that equal templates compare equal.
    pub fn of(parts: impl IntoIterator<Item = Part>) -> Self {
        let mut all = Vec::new();
        for part in parts {
            match (all.last_mut(), part) {
                (Some(Part::Text(last)), Part::Text(text)) => *last += &text,
                (_, Part::Text(text)) if text.is_empty() => {}
                (_, part) => all.push(part),
            }
        }
        Self(all)
    }

    pub fn then(self, parts: impl IntoIterator<Item = Part>) -> Self {
        Self::of(self.0.into_iter().chain(parts))
    }

    /// Its text, if that is the same for every request.
    pub fn constant(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn has_groups(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Group(_)))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(text),
            Part::Group(number) => write!(f, "${number}"),
            Part::Query(_) => Ok(()),
            other => write!(f, "{{{}}}", format!("{other:?}").replace('"', "")),
        })
    }
}
