//! Traefik, as a Gateway's own proxy.

use serde_json::json;

use super::entry_point::{ADMIN_ENTRY_POINT, METRICS_ENTRY_POINT, PROBES_ENTRY_POINT, READY_PATH};
use crate::gateway::ir::{
    ADMIN_PORT, FINISH_SECONDS, Globals, METRICS_PORT, MOUNT_PATH, ManagedProxy, PROBES_PORT, ProxyContainer,
    ProxySettings, Tracing, port_name,
};

const ALIVE_PATH: &str = "/alive";
/// As long as RFC 4787 has a NAT keep a session. Traefik's default is 3.
const UDP_IDLE_SECONDS: u32 = 120;

pub fn container(proxy: &ManagedProxy<'_>) -> ProxyContainer {
    let admin = |path, service| {
        let rule = format!("PathPrefix(`{path}`)");
        json!({"entryPoints": [ADMIN_ENTRY_POINT], "rule": rule, "service": service, "middlewares": ["admin"], "tls": {}})
    };
    let alive = json!({"entryPoints": [PROBES_ENTRY_POINT], "rule": format!("Path(`{ALIVE_PATH}`)"), "service": "ping@internal"});
    let mut config = json!({
        "http": {
            "routers": {"api": admin("/api", "api@internal"), "rest": admin("/api/providers", "rest@internal"), "alive": alive},
            "middlewares": {"admin": {"basicAuth": {"usersFile": format!("{MOUNT_PATH}/users")}}},
        },
        "tls": {"certificates": [{"certFile": format!("{MOUNT_PATH}/tls.crt"), "keyFile": format!("{MOUNT_PATH}/tls.key")}]},
    });
    if proxy.settings.compression {
        config["http"]["middlewares"]["compress"] = json!({"compress": {"encodings": ["gzip"]}});
    }
    ProxyContainer {
        name: "traefik",
        default_image: "traefik:v3.7.23",
        user: 65532,
        probes: [ALIVE_PATH, READY_PATH],
        config,
        container: json!({"args": arguments(proxy), "securityContext": {"readOnlyRootFilesystem": true}}),
        globals: Globals::default(),
    }
}

fn arguments(proxy: &ManagedProxy<'_>) -> Vec<String> {
    let ManagedProxy {
        sockets,
        trusted_proxies,
        settings,
        metrics,
        drain_seconds,
        data_plane,
        // These are for a proxy that subscribes to its configuration.
        secret: _,
        keys_fingerprint: _,
        xds_server: _,
        has_ipv6: _,
    } = *proxy;
    let ProxySettings {
        proxy_protocol,
        merge_slashes,
        ref access_log,
        idle_connection_timeout,
        max_request_headers_kib,
        compression,
        ref tracing,
        route_metrics,
        trusted_proxies: _,
        follows_nginx: _,
        client_header: _,
        // These are pushed with the other TLS options.
        tls_versions: _,
        // Traefik's only such time-outs cover a whole request, and would cut uploads.
        request_headers_timeout: _,
        idle_stream_timeout: _,
    } = *settings;
    let fixed = [
        "--api",
        "--api.dashboard=false",
        "--providers.rest",
        "--providers.file.watch=false",
        "--providers.providersthrottleduration=0",
        "--ping.manualrouting",
        // A pod that drains still serves, and must say so to be used as a last resort.
        "--ping.terminatingstatuscode=200",
        "--global.checknewversion=false",
        "--global.sendanonymoususage=false",
        "--log.format=json",
    ];
    let mut all = Vec::from(fixed.map(String::from));
    all.push(format!("--providers.file.filename={MOUNT_PATH}/config.yaml"));
    all.extend(access_log.as_ref().map(|_| "--accesslog.format=json".into()));
    all.extend(metrics.then(|| format!("--metrics.prometheus.entrypoint={METRICS_ENTRY_POINT}")));
    all.extend((metrics && !route_metrics).then(|| "--metrics.prometheus.addserviceslabels=false".into()));
    if let Some(Tracing { host, port, percent }) = tracing {
        let otlp = [format!("otlp.grpc.endpoint={host}:{port}"), "otlp.grpc.insecure=true".into()];
        let others = [format!("samplerate={}", percent / 100.0), format!("servicename={data_plane}")];
        all.extend(otlp.into_iter().chain(others).map(|setting| format!("--tracing.{setting}")));
    }

    let mut set = |entry_point: &str, setting: String| all.push(format!("--entrypoints.{entry_point}.{setting}"));
    let drain = || format!("transport.lifecycle.requestacceptgracetimeout={drain_seconds}s");
    set(ADMIN_ENTRY_POINT, format!("address=:{ADMIN_PORT}"));
    set(PROBES_ENTRY_POINT, format!("address=:{PROBES_PORT}"));
    set(PROBES_ENTRY_POINT, drain());
    if metrics {
        set(METRICS_ENTRY_POINT, format!("address=:{METRICS_PORT}"));
    }
    for socket @ (port, udp) in sockets.keys() {
        let (name, trusted) = (port_name(*socket), trusted_proxies.join(","));
        set(&name, format!("address=:{port}/{}", if *udp { "udp" } else { "tcp" }));
        if *udp {
            set(&name, format!("udp.timeout={UDP_IDLE_SECONDS}s"));
            continue;
        }
        set(&name, drain());
        set(&name, format!("transport.lifecycle.gracetimeout={FINISH_SECONDS}s"));
        // Traefik's default ends any request whose body takes over a minute.
        set(&name, "transport.respondingtimeouts.readtimeout=0".into());
        // It would otherwise turn each `;` in a query into `&`.
        set(&name, "http.encodequerysemicolons=true".into());
        if !merge_slashes {
            set(&name, "http.sanitizepath=false".into());
        }
        let optional = [
            idle_connection_timeout
                .map(|idle| format!("transport.respondingtimeouts.idletimeout={}ms", idle.as_millis())),
            max_request_headers_kib.map(|kib| format!("http.maxheaderbytes={}", u32::from(kib) << 10)),
            compression.then(|| "http.middlewares=compress@file".into()),
        ];
        optional.into_iter().flatten().for_each(|setting| set(&name, setting));
        if !trusted.is_empty() {
            let source = if proxy_protocol { "proxyprotocol" } else { "forwardedheaders" };
            set(&name, format!("{source}.trustedips={trusted}"));
        }
    }
    all
}
