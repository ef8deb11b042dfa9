//! Settings that are checked as they are read, so that an error has the field's path.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{is_dns_label, is_dns_name};

macro_rules! checked {
    ($name:ident, $expected:literal, $is_valid:expr) => {
        #[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(inline, extend("minLength" = 1, "maxLength" = 253))]
        pub struct $name(Arc<str>);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, &'static str> {
                let is_valid: fn(&str) -> bool = $is_valid;
                (text.len() <= 253 && is_valid(&text)).then(|| Self(text.into())).ok_or(concat!("expected ", $expected))
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    };
}

checked!(ControllerName, "DOMAIN/PATH, such as example.com/edge", |text| {
    // The characters that Gateway API allows in a `controllerName`.
    let allowed = |c: char| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c);
    text.split_once('/')
        .is_some_and(|(domain, path)| is_dns_name(domain) && !path.is_empty() && path.chars().all(allowed))
});
checked!(Name, "a Kubernetes name: lower-case letters, digits, '-' and '.'", is_dns_name);
checked!(Label, "a name of at most 63 lower-case letters, digits and '-'", is_dns_label);
checked!(ForeignCrd, "PLURAL.GROUP, the name of a CRD other than troupe's own OperatorConfig", |text| {
    is_dns_name(text) && text.contains('.') && text != super::CRD
});
checked!(UrlPath, "a path such as /convert, whose segments are Kubernetes names", |text| {
    text.strip_prefix('/').is_some_and(|rest| rest.split_terminator('/').all(is_dns_name))
});

checked!(SharedHostname, "a lower-case hostname, a wildcard such as *.example.com, * for all, or _ for none", |text| {
    ["*", "_"].contains(&text) || is_host_pattern(text)
});
checked!(ExternalName, "a lower-case name, a wildcard such as *.example.com, or * for all", |text| {
    text == "*" || is_host_pattern(text)
});

/// Accepts more than a DNS name, because APISIX's kinds and service registries do.
fn is_host_pattern(text: &str) -> bool {
    let name = text.strip_prefix('*').unwrap_or(text);
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-._:[]/@".contains(c);
    !name.is_empty() && name.chars().all(is_allowed) && !name.contains("//")
}

// No other annotations of an Ingress are cached.
checked!(AnnotationPrefix, "a domain with the word ingress in it", |text| is_dns_name(text)
    && text.contains("ingress"));
checked!(Word, "text with no space", |text| !text.is_empty() && text.chars().all(|c| c.is_ascii_graphic()));
checked!(Image, "the name of an image, with no space or comma", |text| {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_graphic() && c != ',')
});

impl Label {
    pub(super) fn of(text: &str) -> Self {
        Self(text.into())
    }
}

impl Word {
    pub(super) fn of(text: &str) -> Self {
        Self(text.into())
    }
}

impl ControllerName {
    pub fn shared(&self) -> &Arc<str> {
        &self.0
    }
}

impl Default for ControllerName {
    fn default() -> Self {
        Self("apisix.apache.org/apisix-ingress-controller".into())
    }
}

impl Default for UrlPath {
    fn default() -> Self {
        Self("/convert".into())
    }
}

// Who issues a webhook's certificate. `Secret` means the `ca.crt` in the certificate's Secret, whoever wrote that.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Ca {
    Secret,
    CertManager,
    OpenShift,
    #[serde(rename = "OLM")]
    Olm,
}

// A duration of at least a millisecond and under a year.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub struct Interval(pub Duration);

impl TryFrom<String> for Interval {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let sensible = Duration::from_millis(1)..Duration::from_secs(365 * 86400);
        humantime::parse_duration(&text)
            .ok()
            .filter(|span| sensible.contains(span))
            .map(Self)
            .ok_or("expected a duration, such as 90s or 3m")
    }
}

/// Formats the interval as Go does, because it goes into external-dns's arguments.
impl From<Interval> for String {
    fn from(Interval(span): Interval) -> Self {
        let (minutes, seconds) = (span.as_secs() / 60, (span.as_millis() % 60_000) as f64 / 1e3);
        match minutes {
            0 if seconds < 1.0 => format!("{}ms", span.as_millis()),
            0 => format!("{seconds}s"),
            1..60 => format!("{minutes}m{seconds}s"),
            _ => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
        }
    }
}
