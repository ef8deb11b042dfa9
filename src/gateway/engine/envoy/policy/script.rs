//! The Lua that adapts Envoy's own filters. None of it admits a request, so a script that fails opens nothing.

use envoy_types::pb::envoy::extensions::filters::http::set_metadata::v3::{Config, Metadata};
use envoy_types::pb::google::protobuf::{Any, value::Kind};
use xxhash_rust::xxh3::xxh3_64;

use crate::gateway::engine::envoy::cluster::lua;
use crate::gateway::engine::envoy::lua::quote;
use crate::gateway::engine::xds::proto::{any, default, one_field};

/// Removes the cookies whose names begin with `start`.
pub fn remove_cookies(start: &str) -> Any {
    let script = format!(
        r#"function envoy_on_request(request)
  local headers, start, kept = request:headers(), {}, {{}}
  for cookie in (headers:get("cookie") or ""):gmatch("[^; ][^;]*") do
    if cookie:sub(1, #start) ~= start then kept[#kept + 1] = cookie end
  end
  if #kept > 0 then headers:replace("cookie", table.concat(kept, "; ")) else headers:remove("cookie") end
end"#,
        quote(start)
    );
    any(&lua(&script))
}

/// Removes a query parameter. Envoy's own filters would also decode and sort the others.
pub fn remove_parameter(name: &str) -> Any {
    let script = format!(
        r#"function envoy_on_request(request)
  local path, query = request:headers():get(":path"):match("^([^?]*)%?(.*)$")
  if not query then return end
  local kept = {{}}
  for parameter in (query .. "&"):gmatch("([^&]*)&") do
    if parameter:match("^[^=]*") ~= {} then kept[#kept + 1] = parameter end
  end
  request:headers():replace(":path", #kept > 0 and path .. "?" .. table.concat(kept, "&") or path)
end"#,
        quote(name)
    );
    any(&lua(&script))
}

/// Surrounds a filter, so that `action` runs when it answers 401, and not when a later one or the backend does. The
/// action is given the response's `headers` and the request's `url`.
pub fn on_401(filter: Any, action: &str) -> Vec<Any> {
    let namespace = format!("troupe.{:016x}", xxh3_64(action.as_bytes()));
    let script = format!(
        r#"function envoy_on_request(request)
  local headers = request:headers()
  local url = (headers:get("x-forwarded-proto") or "http") .. "://" .. headers:get(":authority") .. headers:get(":path")
  request:streamInfo():dynamicMetadata():set("{namespace}", "url", url)
end
function envoy_on_response(response)
  local headers, url = response:headers(), (response:streamInfo():dynamicMetadata():get("{namespace}") or {{}}).url
  if url and headers:get(":status") == "401" then
    {action}
  end
end"#
    );
    let value = Some(one_field("url", Kind::BoolValue(false)));
    let has_passed = Metadata { metadata_namespace: namespace, allow_overwrite: true, value, ..default() };
    vec![any(&lua(&script)), filter, any(&Config { metadata: vec![has_passed], ..default() })]
}
