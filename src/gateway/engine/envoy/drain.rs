//! How a pod stops without losing a request.
//!
//! Envoy exits at once on SIGTERM, and its image has no shell. So the pod's preStop hook is a request to Envoy itself,
//! which is answered when the connections have gone. That works while troupe is down, or has moved on to another engine.

use serde_json::json;

use super::bootstrap::{ADMIN_CLUSTER, Hook, cluster, typed};
use crate::gateway::ir::FINISH_SECONDS;

const SELF_CLUSTER: &str = "troupe-self";

/// With its health check failed, Envoy still takes connections, and closes each after its next response. A script
/// cannot sleep, so it calls a route that is delayed.
const SCRIPT: &str = r#"function envoy_on_request(request)
  local function call(cluster, method, path)
    local _, body = request:httpCall(cluster, {[":method"] = method, [":path"] = path, [":authority"] = "_"}, "", 5000)
    return body or ""
  end
  call(ADMIN, "POST", "/healthcheck/fail")
  for second = 1, DRAIN + FINISH do
    call(SELF, "GET", PATH .. "/wait")
    local open = call(ADMIN, "GET", "/stats?filter=listener.tcp-.*downstream_cx_active")
    if second >= DRAIN and not open:find(": [1-9]") then break end
  end
end"#;

pub fn hook(path: &str, drain_seconds: u16) -> Hook {
    let constants = format!(
        "local ADMIN, SELF, PATH, DRAIN, FINISH = {ADMIN_CLUSTER:?}, {SELF_CLUSTER:?}, {path:?}, {drain_seconds}, {FINISH_SECONDS}"
    );
    let source = json!({"source_code": {"inline_string": format!("{constants}\n{SCRIPT}")}});
    let delay = json!({"delay": {"fixed_delay": "1s", "percentage": {"numerator": 100}}});
    let route = |path: &str, filters| json!({"match": {"path": path}, "direct_response": {"status": 200}, "typed_per_filter_config": filters});
    let filter = |name, config| json!({"name": name, "disabled": true, "typed_config": typed(config, json!({}))});
    let (fault, address) = ("extensions.filters.http.fault.v3.HTTPFault", json!({"pipe": {"path": "@troupe-self"}}));
    Hook {
        routes: vec![
            route(path, json!({"lua": typed("extensions.filters.http.lua.v3.LuaPerRoute", source)})),
            route(&format!("{path}/wait"), json!({"fault": typed(fault, delay)})),
        ],
        filters: vec![filter("lua", "extensions.filters.http.lua.v3.Lua"), filter("fault", fault)],
        clusters: vec![cluster(SELF_CLUSTER, &address)],
        address: Some(address),
    }
}
