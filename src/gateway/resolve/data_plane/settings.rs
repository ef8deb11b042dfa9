//! Translates a data plane's settings for all of its traffic to the IR.

use crate::api::{parse_duration, parse_range};
use crate::config::{self, Managed, Traffic};
use crate::gateway::ir::{ProxySettings, TlsVersion, Tracing};

const OTLP_PORT: u16 = 4317;

/// A value that is not valid is left at its default. The data plane's status names it.
pub fn translate(spec: &Managed) -> ProxySettings {
    let (defaults, traffic) = (ProxySettings::default(), spec.traffic.clone().unwrap_or_default());
    let Traffic {
        request_headers_timeout,
        idle_connection_timeout,
        idle_stream_timeout,
        min_tls_version,
        max_tls_version,
        max_request_headers_kib,
        access_log_fields,
        compression,
        tracing,
        route_metrics,
    } = traffic;
    let duration = |text: Option<String>| text.as_deref().and_then(parse_duration);
    let version = |version| match version {
        config::TlsVersion::V1_2 => TlsVersion::V1_2,
        config::TlsVersion::V1_3 => TlsVersion::V1_3,
    };
    let ([oldest, newest], max_tls_version) =
        (defaults.tls_versions, max_tls_version.filter(|max| min_tls_version <= Some(*max)));
    let trusted_proxies: Vec<_> = spec.trusted().iter().filter_map(|range| parse_range(range)).collect();
    ProxySettings {
        proxy_protocol: spec.proxy_protocol == Some(true) && !trusted_proxies.is_empty(),
        trusted_proxies,
        merge_slashes: spec.merge_slashes.unwrap_or(defaults.merge_slashes),
        access_log: (spec.access_logs == Some(true)).then(|| access_log_fields.unwrap_or_default()),
        request_headers_timeout: duration(request_headers_timeout),
        idle_connection_timeout: duration(idle_connection_timeout),
        idle_stream_timeout: duration(idle_stream_timeout),
        tls_versions: [min_tls_version.map_or(oldest, version), max_tls_version.map_or(newest, version)],
        max_request_headers_kib,
        compression: compression.unwrap_or(defaults.compression),
        tracing: tracing.map(|it| Tracing {
            host: it.host,
            port: it.port.unwrap_or(OTLP_PORT),
            percent: it.percent.unwrap_or(100.0),
        }),
        route_metrics: route_metrics.unwrap_or(defaults.route_metrics),
        follows_nginx: false,
        client_header: None,
    }
}
