//! What Envoy needs for routes that follow nginx.
//!
//! Three scripts run around a route's policies. A route configuration holds one copy of each, and a route holds only
//! data for them, in its metadata.
//!
//! ```text
//! paths.lua ─► before.lua ─► the route's policies ─► after.lua ─► the router
//! ```
//!
//! The backend must get the client's own path, so such a proxy does not normalize paths as it reads them. `paths.lua`
//! does that for the few requests that need it, on every host, and has them routed again.

mod original;
mod paths;
mod plan;
mod scripts;

use envoy_types::pb::envoy::extensions::filters::http::compressor::v3::compressor::{
    CommonDirectionConfig, ResponseDirectionConfig,
};

use crate::gateway::engine::xds::proto::{default, uint};

pub use original::{header_matcher, internal_headers, save_headers};
pub use paths::{malformed_methods, normalizing_route};
pub use plan::{Plan, mirror_script};
pub use scripts::{AFTER, BEFORE, PATHS, filter, scripts, unused_scripts};

/// nginx passes any upgrade on, and Envoy only those that it is given. These are kubectl's, Docker's and Tailscale's.
pub const UPGRADES: [&str; 4] = ["spdy/3.1", "tcp", "tailscale-control-protocol", "derp"];
/// nginx limits only their size.
pub const MAX_HEADERS: u32 = 1000;

pub fn compression() -> ResponseDirectionConfig {
    let common_config = Some(CommonDirectionConfig { min_content_length: uint(256), ..default() });
    ResponseDirectionConfig { common_config, weaken_etag_on_compress: true, ..default() }
}
