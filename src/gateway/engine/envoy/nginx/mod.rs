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

use envoy_types::pb::envoy::config::core::v3::Metadata;
use envoy_types::pb::envoy::extensions::filters::http::compressor::v3::compressor::{
    CommonDirectionConfig, ResponseDirectionConfig,
};
use envoy_types::pb::envoy::extensions::filters::http::lua::v3::{Lua, LuaPerRoute, lua_per_route};
use envoy_types::pb::envoy::extensions::filters::network::http_connection_manager::v3::HttpFilter;
use envoy_types::pb::google::protobuf::{Any, value::Kind};
use serde_json::Value;

use super::lua::literal;
use crate::gateway::engine::xds::proto::{any, boolean, default, disabled, http_filter, inline, one_field, uint};

pub use original::{header_matcher, internal_headers, save_headers};
pub use paths::{malformed_methods, normalizing_route};
pub use plan::{Plan, mirror_script};

/// nginx passes any upgrade on, and Envoy only those that it is given. These are kubectl's, Docker's and Tailscale's.
pub const UPGRADES: [&str; 4] = ["spdy/3.1", "tcp", "tailscale-control-protocol", "derp"];
/// nginx limits only their size.
pub const MAX_HEADERS: u32 = 1000;

const SHARED: &str = include_str!("shared.lua");
/// The name of each filter, and its script.
pub const PATHS: (&str, &str) = ("paths", include_str!("paths.lua"));
pub const BEFORE: (&str, &str) = ("before", include_str!("before.lua"));
pub const AFTER: (&str, &str) = ("after", include_str!("after.lua"));

/// A script would have a virtual machine for each filter chain if it stood here.
pub fn filter((name, _): (&str, &str)) -> HttpFilter {
    HttpFilter { disabled: true, ..http_filter(name, &Lua { clear_route_cache: boolean(false), ..default() }) }
}

/// The entries of a route configuration.
pub fn scripts() -> Vec<(String, Any)> {
    let each = [PATHS, BEFORE, AFTER].map(|(name, script)| {
        let source = inline(&[SHARED, script].concat()).map(lua_per_route::Override::SourceCode);
        (name.into(), any(&LuaPerRoute { r#override: source, ..default() }))
    });
    each.into()
}

/// The entries of a virtual host, which turn off the scripts that its routes do not need.
pub fn unused_scripts(has_nginx_routes: bool) -> Vec<(String, Any)> {
    let unused: &[_] = if has_nginx_routes { &[PATHS] } else { &[PATHS, BEFORE, AFTER] };
    unused.iter().map(|(name, _)| (name.to_string(), disabled())).collect()
}

pub fn compression() -> ResponseDirectionConfig {
    let common_config = Some(CommonDirectionConfig { min_content_length: uint(256), ..default() });
    ResponseDirectionConfig { common_config, weaken_etag_on_compress: true, ..default() }
}

/// The metadata from which the scripts read a route's `data`.
fn metadata(data: &Value) -> Option<Metadata> {
    let fields = one_field("plan", Kind::StringValue(literal(data)));
    Some(Metadata { filter_metadata: [("envoy.filters.http.lua".into(), fields)].into(), ..default() })
}
