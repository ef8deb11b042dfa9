//! Envoy, as a proxy that troupe runs.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::json;

use super::bootstrap::{self, ALIVE_PATH, Bootstrap, READY_PATH};
use super::drain;
use crate::gateway::ir::{
    FINISH_SECONDS, Globals, METRICS_PORT, MOUNT_PATH, ManagedProxy, PROBES_PORT, ProxyContainer,
};

pub fn container(proxy: &ManagedProxy<'_>) -> ProxyContainer {
    let ManagedProxy {
        data_plane,
        secret,
        keys_fingerprint,
        xds_server,
        has_ipv6,
        metrics,
        drain_seconds,
        settings,
        // These and all other settings come over xDS, so that a change to them restarts no pod.
        sockets: _,
        trusted_proxies: _,
    } = *proxy;
    let address: IpAddr = if has_ipv6 { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
    let data_plane = &data_plane.to_string();
    // Only those who may read the pod can know the path.
    let drain_path = format!("/drain/{keys_fingerprint}");
    let config = xds_server.map(|server| {
        // The socket is abstract, since the pod has no folder to write to. Only the pod itself can reach it.
        let (admin_socket, probes) = (json!({"path": "@troupe-admin"}), Some((address, PROBES_PORT).into()));
        let metrics = metrics.then(|| (address, METRICS_PORT).into());
        Bootstrap {
            server,
            data_plane,
            route_metrics: settings.route_metrics,
            admin_socket,
            probes,
            metrics,
            hook: drain::hook(&drain_path, drain_seconds),
        }
        .to_json()
    });
    // The kubelet fills in the variable, so that the token is in no object but its Secret.
    let subscription = bootstrap::subscription(data_plane, "$(TOKEN)", address);
    let arguments = [
        format!("--config-path {MOUNT_PATH}/config.yaml"),
        format!("--config-yaml {subscription}"),
        format!("--drain-time-s {FINISH_SECONDS}"),
        "--drain-strategy immediate".into(),
        "--log-level warn".into(),
    ];
    let arguments = arguments.iter().flat_map(|argument| argument.splitn(2, ' ')).chain(["--disable-hot-restart"]);
    let container = json!({
        "args": arguments.collect::<Vec<_>>(),
        "env": [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": secret, "key": "token"}}}],
        "lifecycle": {"preStop": {"httpGet": {"path": drain_path, "port": "probes"}}},
        "securityContext": {"readOnlyRootFilesystem": true},
    });
    ProxyContainer {
        name: "envoy",
        default_image: "envoyproxy/envoy:distroless-v1.40.0",
        user: 65532,
        probes: [ALIVE_PATH, READY_PATH],
        config: config.unwrap_or_default(),
        container,
        globals: Globals::default(),
    }
}
