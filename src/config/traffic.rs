//! How a proxy treats all of its traffic. Doc comments on the types become the CRDs' descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{is_dns_name, parse_duration, parse_range};

/// Settings for all of a proxy's traffic. The defaults are Envoy's. An Event names any that another engine cannot honour.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Traffic {
    /// How long a client may take to send a request's headers. `1m` by default, and `0s` for no limit.
    pub request_headers_timeout: Option<String>,
    /// How long a connection may have no request. `1h` by default, and `0s` for no limit.
    pub idle_connection_timeout: Option<String>,
    /// How long a request or a WebSocket may pass no byte. `1h` by default, and `0s` for no limit.
    pub idle_stream_timeout: Option<String>,
    /// The oldest version of TLS that clients may use. `1.2` by default.
    #[serde(rename = "minTLSVersion")]
    pub min_tls_version: Option<TlsVersion>,
    /// The newest version of TLS that clients may use. `1.3` by default.
    #[serde(rename = "maxTLSVersion")]
    pub max_tls_version: Option<TlsVersion>,
    /// A request whose headers are larger is answered with 431. 60 by default.
    #[serde(rename = "maxRequestHeadersKiB")]
    #[schemars(with = "Option<i32>", range(min = 1, max = 8192))]
    pub max_request_headers_kib: Option<u16>,
    /// The fields of the access log, each with a format string of Envoy's, in place of the default ones.
    pub access_log_fields: Option<BTreeMap<String, String>>,
    /// Compresses text with gzip, for clients that accept it.
    pub compression: Option<bool>,
    pub tracing: Option<Tracing>,
    /// Counts and times the requests of each route and each backend. On by default.
    pub route_metrics: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize, Serialize, JsonSchema)]
pub enum TlsVersion {
    #[serde(rename = "1.2")]
    V1_2,
    #[serde(rename = "1.3")]
    V1_3,
}

/// Sends spans of requests to a collector, by OTLP over gRPC without TLS.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tracing {
    /// The collector's DNS name or IPv4 address.
    pub host: String,
    /// The collector's port. 4317 by default.
    #[schemars(with = "Option<i32>", range(min = 1, max = 65535))]
    pub port: Option<u16>,
    /// The share of requests that is traced. 100 by default.
    #[schemars(range(min = 0, max = 100))]
    pub percent: Option<f64>,
}

impl Traffic {
    /// The first validation error. Its message begins with the field's name.
    pub fn validation_error(&self) -> Option<String> {
        let timeouts = [
            ("requestHeadersTimeout", &self.request_headers_timeout),
            ("idleConnectionTimeout", &self.idle_connection_timeout),
            ("idleStreamTimeout", &self.idle_stream_timeout),
        ];
        let timeout = timeouts.into_iter().find_map(|(name, text)| {
            let text = text.as_ref().filter(|text| parse_duration(text).is_none())?;
            Some(format!("{name} is {text:?}, which is no duration such as 90s"))
        });
        let tracing = self.tracing.as_ref();
        let rules = [
            (
                self.max_tls_version.is_some_and(|max| self.min_tls_version > Some(max)),
                "maxTLSVersion is below minTLSVersion",
            ),
            (
                self.max_request_headers_kib.is_some_and(|it| !(1..=8192).contains(&it)),
                "maxRequestHeadersKiB is not from 1 to 8192",
            ),
            (tracing.is_some_and(|tracing| !is_dns_name(&tracing.host)), "tracing.host is no DNS name or IPv4 address"),
            (
                tracing.and_then(|it| it.percent).is_some_and(|it| !(0.0..=100.0).contains(&it)),
                "tracing.percent is not from 0 to 100",
            ),
        ];
        let broken = rules.into_iter().find_map(|(is_broken, why)| is_broken.then(|| why.to_owned()));
        timeout.or(broken).map(|why| format!("traffic.{why}"))
    }
}

/// The first mistake in the fields that say whose word on the client's address is believed.
pub fn trusted_proxies_error(ranges: &[String], proxy_protocol: Option<bool>) -> Option<String> {
    if proxy_protocol == Some(true) && ranges.is_empty() {
        return Some("proxyProtocol needs trustedProxies".into());
    }
    let range = ranges.iter().find(|range| parse_range(range).is_none())?;
    Some(format!("trustedProxies has {range:?}, which is no IP address or range"))
}
