//! What a proxy that troupe runs must be started with.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde_json::Value;
use troupe_actors::Key;

use super::binding::{Socket, Transport};
use super::extension::Globals;
use super::settings::ProxySettings;

/// These are above the range from which Linux picks the ports of outgoing connections.
pub const ADMIN_PORT: u16 = 61001;
pub const PROBES_PORT: u16 = 61002;
pub const METRICS_PORT: u16 = 61003;
/// The three above, and two that an engine may use as it likes.
pub const RESERVED_PORTS: RangeInclusive<u16> = 61001..=61005;
/// The folder in which a pod finds its keys and its configuration.
pub const MOUNT_PATH: &str = "/etc/troupe";
/// How long requests in progress get, after a pod has stopped taking connections.
pub const FINISH_SECONDS: u32 = 30;

pub struct ManagedProxy<'a> {
    pub data_plane: &'a Key,
    /// The name of the Secret with its keys, and a hash of them.
    pub secret: &'a str,
    pub keys_fingerprint: &'a str,
    /// Present for a proxy that subscribes to its configuration.
    pub xds_server: Option<&'a XdsServer>,
    /// Whether its pods have IPv6 addresses.
    pub has_ipv6: bool,
    /// The ports to listen on.
    pub sockets: &'a BTreeMap<Socket, Transport>,
    pub settings: &'a ProxySettings,
    /// The settings' trusted proxies as they were written, so that a pod's arguments stay as its user spelled them.
    pub trusted_proxies: &'a [String],
    pub metrics: bool,
    /// How long a terminating pod goes on taking connections.
    pub drain_seconds: u16,
}

/// Where a proxy finds troupe, and the CA of troupe's certificate, as PEM.
pub struct XdsServer {
    pub host: String,
    pub port: u16,
    pub ca: String,
}

/// What an engine puts in a managed proxy's pod.
pub struct ProxyContainer {
    pub name: &'static str,
    pub default_image: &'static str,
    pub user: u32,
    /// The paths of the liveness probe and of the readiness probe.
    pub probes: [&'static str; 2],
    /// Mounted as `config.yaml`.
    pub config: Value,
    /// Merged over the fields that every engine's container has.
    pub container: Value,
    /// The plugins that the proxy must run for every request.
    pub globals: Globals,
}
