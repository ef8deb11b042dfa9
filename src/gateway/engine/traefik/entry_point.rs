//! Traefik's entry points, which are its ports. They are fixed when it starts.

use std::collections::BTreeMap;

use crate::gateway::ir::Socket;

/// Traefik serves its own API on the entry point of this name, so no Gateway may listen there.
pub const ADMIN_ENTRY_POINT: &str = "traefik";
/// Only a Traefik that troupe runs has these two.
pub const PROBES_ENTRY_POINT: &str = "troupe-probes";
pub const METRICS_ENTRY_POINT: &str = "troupe-metrics";
/// The readiness probe's path. Its router comes with the first configuration, so until then the answer is 404.
pub const READY_PATH: &str = "/ready";

/// The entry points on which routes can be served.
pub type EntryPoints = BTreeMap<Socket, EntryPoint>;

#[derive(Clone, PartialEq)]
pub struct EntryPoint {
    pub name: String,
    /// Whether it resolves dot segments and merges slashes before it routes, as it does by default.
    pub sanitizes_paths: bool,
    /// Whether it passes on the forwarded headers of some clients.
    pub trusts_forwarded_headers: bool,
}
