//! Traefik, as a Gateway's own proxy.

use serde_json::json;

use super::entry_point::{ADMIN_ENTRY_POINT, METRICS_ENTRY_POINT, PROBES_ENTRY_POINT, READY_PATH};
use crate::gateway::ir::{
    ADMIN_PORT, FINISH_SECONDS, Globals, METRICS_PORT, MOUNT_PATH, ManagedProxy, PROBES_PORT, ProxyContainer, port_name,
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
    let config = json!({
        "http": {
            "routers": {"api": admin("/api", "api@internal"), "rest": admin("/api/providers", "rest@internal"), "alive": alive},
            "middlewares": {"admin": {"basicAuth": {"usersFile": format!("{MOUNT_PATH}/users")}}},
        },
        "tls": {"certificates": [{"certFile": format!("{MOUNT_PATH}/tls.crt"), "keyFile": format!("{MOUNT_PATH}/tls.key")}]},
    });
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
    let ManagedProxy { sockets, trusted_proxies, proxy_protocol, merge_slashes, access_logs, metrics, drain_seconds } =
        *proxy;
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
    all.extend(access_logs.then(|| "--accesslog.format=json".into()));
    all.extend(metrics.then(|| format!("--metrics.prometheus.entrypoint={METRICS_ENTRY_POINT}")));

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
        if !trusted.is_empty() {
            let source = if proxy_protocol { "proxyprotocol" } else { "forwardedheaders" };
            set(&name, format!("{source}.trustedips={trusted}"));
        }
    }
    all
}
