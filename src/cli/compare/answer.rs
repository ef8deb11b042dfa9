//! The parts of an answer that a client would notice.

use std::collections::{BTreeMap, BTreeSet};

use http::response::Parts;
use rustls::pki_types::CertificateDer;
use serde::Serialize;

use crate::gateway::covers_by_one_label;
use crate::util::{digest, tls};

/// The headers that are about one connection, one moment or the proxy's make.
const UNIMPORTANT: &str =
    "age alt-svc connection content-length date expires keep-alive server transfer-encoding via x-request-id";

/// Values by the name of their field.
pub struct Answer(BTreeMap<String, String>);

/// Users' scripts read its JSON, so the field names are stable.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Difference {
    pub field: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Answer {
    pub fn none(why: &str) -> Self {
        Self([("status".into(), why.into())].into())
    }

    pub fn of(Parts { status, headers, .. }: &Parts) -> Self {
        let mut fields = BTreeMap::<String, String>::from([("status".into(), status.as_str().into())]);
        for (name, value) in headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            let parts = match name.as_str() {
                name if UNIMPORTANT.split(' ').any(|other| other == name) => Vec::new(),
                // Each proxy has its own pages for errors and redirects.
                "content-type" if !status.is_success() || *status == 204 => Vec::new(),
                "location" => location(&value),
                "set-cookie" => vec![cookie(&value)],
                name => {
                    vec![(format!("header {name}"), value.split(',').map(str::trim).collect::<Vec<_>>().join(", "))]
                }
            };
            for (field, value) in parts {
                fields.entry(field).and_modify(|earlier| *earlier += &format!(", {value}")).or_insert(value);
            }
        }
        Self(fields)
    }

    /// Any two certificates that are not for `host` are alike, since each proxy makes its own default.
    pub fn with_certificate(mut self, leaf: Option<&CertificateDer<'_>>, host: &str) -> Self {
        let described = leaf.and_then(|der| {
            let certificate = tls::parse(der)?;
            let name =
                tls::dns_names(&certificate).find(|name| covers_by_one_label(&name.to_ascii_lowercase(), host))?;
            Some(format!("for {name}, until {} ({})", tls::validity(&certificate)[1], &digest(&[der])[..8]))
        });
        self.0.insert("certificate".into(), described.unwrap_or("not for this host".into()));
        self
    }

    /// With another status, the headers would only be noise.
    pub fn differences(&self, other: &Self) -> Vec<Difference> {
        let has_same_status = self.0.get("status") == other.0.get("status");
        let fields = BTreeSet::from_iter(self.0.keys().chain(other.0.keys())).into_iter();
        let fields = fields.filter(|field| has_same_status || ["status", "certificate"].contains(&field.as_str()));
        let each = fields.map(|field| Difference {
            field: field.clone(),
            old: self.0.get(field).cloned(),
            new: other.0.get(field).cloned(),
        });
        // nginx leaves HSTS out of some answers of its own, which a browser has been told by the host's others.
        let is_harmless = |it: &Difference| {
            it.field == "header strict-transport-security" && it.old.is_none() && !self.0["status"].starts_with('2')
        };
        each.filter(|it| it.old != it.new && !is_harmless(it)).collect()
    }
}

/// The query is a field of its own, since a sign-in's changes with each request. A scheme's default port says nothing.
fn location(url: &str) -> Vec<(String, String)> {
    let (start, query) = url.split_once('?').map_or((url, None), |(start, query)| (start, Some(query)));
    let start = reqwest::Url::parse(start).map_or(start.into(), String::from);
    [("redirect".into(), start)]
        .into_iter()
        .chain(query.map(|query| ("redirect's query".into(), query.into())))
        .collect()
}

/// A cookie's value is left out: it differs by design, and may be a session.
fn cookie(header: &str) -> (String, String) {
    let mut parts = header.split(';').map(str::trim);
    let name = parts.next().and_then(|pair| pair.split('=').next()).unwrap_or_default();
    let attributes =
        parts.map(str::to_ascii_lowercase).map(|it| if it.starts_with("expires=") { "expires".into() } else { it });
    (format!("cookie {name}"), Vec::from_iter(BTreeSet::from_iter(attributes)).join("; "))
}
