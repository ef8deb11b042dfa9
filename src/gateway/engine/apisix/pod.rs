//! APISIX, standalone, as a Gateway's own proxy. The paths and the user are those of its official image.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::gateway::ir::{
    ADMIN_PORT, FINISH_SECONDS, Globals, METRICS_PORT, MOUNT_PATH, ManagedProxy, PROBES_PORT, ProxyContainer,
    ProxySettings, TlsVersion, Transport,
};
use crate::util::json::merged;
use crate::util::{NAME, literal};

/// APISIX wants a port of each sort in its own lists, where none can have the PROXY protocol. These stay on loopback.
const IDLE_PORTS: [u16; 2] = [61004, 61005];
const TOKEN: &str = "@TOKEN@";

pub fn container(proxy: &ManagedProxy<'_>) -> ProxyContainer {
    // The token is written into the file and not passed in the environment, because a plugin's settings can read any
    // environment variable.
    let fill_in = format!(
        r#"sed "s/{TOKEN}/$(cat {MOUNT_PATH}/token)/" {MOUNT_PATH}/config.yaml >/usr/local/apisix/conf/config.yaml"#
    );
    // APISIX would start a worker for each CPU of the node, and each holds the whole configuration.
    let workers = "export APISIX_WORKER_PROCESSES=$((CPUS > 2 ? CPUS : 2))";
    let container = json!({
        "env": [{"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "requests.cpu", "divisor": "1"}}}],
        "command": ["sh", "-c", literal(&format!("{fill_in} && {workers} && exec /docker-entrypoint.sh docker-start"))],
        "lifecycle": {"preStop": {"exec": {"command": ["sleep", proxy.drain_seconds.to_string()]}}},
    });
    ProxyContainer {
        name: "apisix",
        default_image: "apache/apisix:3.18.0-debian",
        user: 636,
        probes: ["/status", "/status/ready"],
        config: merged(merged(config(proxy), listeners(proxy)), traffic(proxy.settings)),
        container,
        // APISIX counts only the requests that this plugin runs for.
        globals: Globals {
            plugins: BTreeMap::from_iter(proxy.metrics.then(|| ("prometheus".into(), json!({})))),
            ..Globals::default()
        },
    }
}

fn config(proxy: &ManagedProxy<'_>) -> Json {
    let ManagedProxy {
        trusted_proxies,
        settings,
        metrics,
        sockets: _,
        drain_seconds: _,
        // These are for a proxy that subscribes to its configuration.
        data_plane: _,
        secret: _,
        keys_fingerprint: _,
        xds_server: _,
        has_ipv6: _,
    } = *proxy;
    let (proxy_protocol, access_logs) = (settings.proxy_protocol, settings.access_log.is_some());
    let everywhere = |port| json!({"ip": "0.0.0.0", "port": port});
    let header = if proxy_protocol { "proxy_protocol" } else { "X-Forwarded-For" };
    let metrics =
        json!({"enable_export_server": metrics, "export_addr": everywhere(METRICS_PORT), "export_uri": "/metrics"});
    // With no list at all, APISIX would pass on any client's `X-Forwarded-For`.
    let trusted = if trusted_proxies.is_empty() { json!(["255.255.255.255"]) } else { json!(trusted_proxies) };
    json!({
        "apisix": {"enable_control": false, "enable_ipv6": false, "status": everywhere(PROBES_PORT), "trusted_addresses": trusted},
        "deployment": {
            "role": "traditional",
            "role_traditional": {"config_provider": "yaml"},
            "admin": {
                "admin_listen": everywhere(ADMIN_PORT),
                "allow_admin": ["0.0.0.0/0"],
                "admin_key": [{"name": NAME, "role": "admin", "key": TOKEN}],
                "enable_admin_cors": false,
                "enable_admin_ui": false,
                "https_admin": true,
                "admin_api_mtls": {"admin_ssl_cert": format!("{MOUNT_PATH}/tls.crt"), "admin_ssl_cert_key": format!("{MOUNT_PATH}/tls.key")},
            },
        },
        "nginx_config": {
            "worker_shutdown_timeout": format!("{FINISH_SECONDS}s"),
            "http": {"enable_access_log": access_logs, "real_ip_header": header, "real_ip_recursive": "on", "real_ip_from": trusted},
            "stream": {"enable_access_log": access_logs, "real_ip_from": trusted},
        },
        "plugin_attr": {"prometheus": metrics},
    })
}

/// What is left at its default is `null`, which a merge leaves out.
fn traffic(settings: &ProxySettings) -> Json {
    let ProxySettings {
        request_headers_timeout,
        idle_connection_timeout,
        tls_versions,
        // `config` applies these.
        trusted_proxies: _,
        proxy_protocol: _,
        access_log: _,
        // APISIX forwards a path as the client wrote it, so it never merges slashes.
        merge_slashes: _,
        // APISIX has plugins for these, or nothing.
        idle_stream_timeout: _,
        max_request_headers_kib: _,
        compression: _,
        tracing: _,
        route_metrics: _,
        follows_nginx: _,
        client_header: _,
    } = settings;
    // To nginx, zero means at once. It takes at most 24 days.
    let time = |limit: &Option<Duration>| {
        limit.map(|it| if it.is_zero() { "24d".into() } else { format!("{}ms", it.as_millis()) })
    };
    let protocols = match tls_versions {
        [TlsVersion::V1_2, TlsVersion::V1_3] => None,
        [TlsVersion::V1_3, _] => Some("TLSv1.3"),
        [_, TlsVersion::V1_2] => Some("TLSv1.2"),
    };
    let http = json!({"client_header_timeout": time(request_headers_timeout), "keepalive_timeout": time(idle_connection_timeout)});
    json!({"apisix": {"ssl": {"ssl_protocols": protocols}}, "nginx_config": {"http": http}})
}

fn listeners(proxy: &ManagedProxy<'_>) -> Json {
    let of =
        |wanted| proxy.sockets.iter().filter(move |(_, transport)| **transport == wanted).map(|((port, _), _)| *port);
    let is_proxied = proxy.settings.proxy_protocol;
    let [plain, secure] =
        [(Transport::Http, IDLE_PORTS[0]), (Transport::Https, IDLE_PORTS[1])].map(|(transport, idle)| {
            let direct = of(transport).filter(|_| !is_proxied).map(|port| json!({"port": port}));
            direct.chain([json!({"ip": "127.0.0.1", "port": idle})]).collect::<Json>()
        });
    let proxied = [(Transport::Http, ""), (Transport::Https, " ssl")].into_iter().filter(|_| is_proxied);
    let proxied = proxied
        .flat_map(|(transport, ssl)| of(transport).map(move |port| format!("listen {port}{ssl} proxy_protocol;")));
    let mut settings = json!({
        // With no fallback, a client that sends no server name would not get the default certificate.
        "apisix": {"node_listen": plain, "ssl": {"listen": secure, "fallback_sni": "default.invalid"}},
        "nginx_config": {"http_server_configuration_snippet": proxied.collect::<String>()},
    });

    let stream = |transport| {
        of(transport)
            .map(move |port| json!({"addr": port, "tls": transport == Transport::Tls, "proxy_protocol": is_proxied}))
    };
    let tcp: Vec<_> = stream(Transport::Tcp).chain(stream(Transport::Tls)).collect();
    for (name, ports) in [("tcp", tcp), ("udp", of(Transport::Udp).map(Json::from).collect())] {
        if !ports.is_empty() {
            settings["apisix"]["proxy_mode"] = "http&stream".into();
            settings["apisix"]["stream_proxy"][name] = ports.into();
        }
    }
    settings
}
