//! How a proxy treats all of its traffic.

use std::collections::BTreeMap;
use std::time::Duration;

use ipnet::IpNet;

/// An engine without [`Capabilities::proxy_settings`](super::Capabilities) gets these only for a managed proxy.
#[derive(Clone, Debug, PartialEq)]
pub struct ProxySettings {
    /// The address ranges whose forwarded headers, or PROXY protocol, are believed.
    pub trusted_proxies: Vec<IpNet>,
    /// The header in which those name the client, if it is not X-Forwarded-For. It is in lower case.
    pub client_header: Option<String>,
    pub proxy_protocol: bool,
    pub merge_slashes: bool,
    /// The fields of a line of the access log, in the proxy's own syntax. With none, the engine picks them.
    pub access_log: Option<BTreeMap<String, String>>,
    /// How long a client may take to send a request's headers. For this and the next two, zero means no limit, and
    /// `None` the engine's default.
    pub request_headers_timeout: Option<Duration>,
    /// How long a connection may have no request.
    pub idle_connection_timeout: Option<Duration>,
    /// How long a request may pass no byte in either direction.
    pub idle_stream_timeout: Option<Duration>,
    /// The oldest and the newest version that clients may use.
    pub tls_versions: [TlsVersion; 2],
    pub max_request_headers_kib: Option<u16>,
    pub compression: bool,
    pub tracing: Option<Tracing>,
    /// Whether requests are counted for each route and each backend.
    pub route_metrics: bool,
    /// Whether it serves routes that [follow nginx](super::Semantics).
    pub follows_nginx: bool,
}

/// What a class of Ingresses asks of the proxy that it shares. The data plane's own settings come first.
#[derive(Debug, PartialEq)]
pub struct SettingsOverlay(pub ProxySettings);

impl SettingsOverlay {
    pub fn apply(&self, own: &mut ProxySettings) {
        let asked = &self.0;
        if own.trusted_proxies.is_empty() {
            (own.trusted_proxies, own.proxy_protocol) = (asked.trusted_proxies.clone(), asked.proxy_protocol);
            own.client_header.clone_from(&asked.client_header);
        }
        if own.tls_versions == ProxySettings::default().tls_versions {
            own.tls_versions = asked.tls_versions;
        }
        own.request_headers_timeout = own.request_headers_timeout.or(asked.request_headers_timeout);
        own.idle_connection_timeout = own.idle_connection_timeout.or(asked.idle_connection_timeout);
        own.max_request_headers_kib = own.max_request_headers_kib.or(asked.max_request_headers_kib);
        own.compression |= asked.compression;
        own.follows_nginx = true;
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TlsVersion {
    V1_2,
    V1_3,
}

/// Where the spans of requests are sent, by OTLP over gRPC.
#[derive(Clone, Debug, PartialEq)]
pub struct Tracing {
    pub host: String,
    pub port: u16,
    pub percent: f64,
}

impl Default for ProxySettings {
    fn default() -> Self {
        Self {
            trusted_proxies: Vec::new(),
            client_header: None,
            proxy_protocol: false,
            merge_slashes: true,
            access_log: None,
            request_headers_timeout: None,
            idle_connection_timeout: None,
            idle_stream_timeout: None,
            tls_versions: [TlsVersion::V1_2, TlsVersion::V1_3],
            max_request_headers_kib: None,
            compression: false,
            tracing: None,
            route_metrics: true,
            follows_nginx: false,
        }
    }
}
