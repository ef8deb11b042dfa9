//! The scripts, their filters, and the metadata that they read.

use envoy_types::pb::envoy::config::core::v3::Metadata;
use envoy_types::pb::envoy::extensions::filters::http::lua::v3::{Lua, LuaPerRoute, lua_per_route};
use envoy_types::pb::envoy::extensions::filters::network::http_connection_manager::v3::HttpFilter;
use envoy_types::pb::google::protobuf::{Any, value::Kind};
use serde_json::Value;

use crate::gateway::engine::envoy::lua::literal;
use crate::gateway::engine::xds::proto::{any, boolean, default, disabled, http_filter, inline, one_field};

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

/// The metadata from which the scripts read a route's `data`.
pub fn metadata(data: &Value) -> Option<Metadata> {
    let fields = one_field("plan", Kind::StringValue(literal(data)));
    Some(Metadata { filter_metadata: [("envoy.filters.http.lua".into(), fields)].into(), ..default() })
}
