//! One valid object of each of APISIX's kinds, for the tests that change troupe's CRDs, role or settings.

use anyhow::Result;
use serde_json::json;

use super::env::{ApisixEnv, apisix_rule, backends, target};

const WITH_ACCEPTED: [&str; 9] = [
    "ApisixRoute",
    "ApisixUpstream",
    "ApisixTls",
    "ApisixConsumer",
    "ApisixGlobalRule",
    "ApisixPluginConfig",
    "BackendTrafficPolicy",
    "HTTPRoutePolicy",
    "L4RoutePolicy",
];

impl ApisixEnv {
    /// Applies one object of each kind, and the routes that the policies target. All but the Consumer are named `all`.
    pub fn one_of_each(&self) -> Result<()> {
        for kind in ["PluginConfig", "ApisixPluginConfig", "ApisixGlobalRule"] {
            self.plugins(kind, "all", json!([{"name": "gzip"}]))?;
        }
        self.extended_route("all", Vec::new())?;
        self.route_with("TCPRoute", "all", json!([{"backendRefs": backends(&["app"])}]))?;
        self.put("ApisixRoute", "all", json!({"http": [apisix_rule("native", json!({"plugin_config_name": "all"}))]}))?;
        self.put("ApisixUpstream", "all", json!({"retries": 1}))?;
        self.put("ApisixTls", "all", json!({"hosts": ["native.example.com"], "secret": self.secret_name("cert")}))?;
        self.put("ApisixConsumer", "all", json!({"authParameter": {"keyAuth": {"value": {"key": "one"}}}}))?;
        let credentials = json!([{"type": "key-auth", "config": {"key": "another"}}]);
        self.apply(
            "Consumer",
            "client",
            json!({"spec": {"gatewayRef": {"name": "edge"}, "credentials": credentials}}),
        )?;
        for (kind, target) in [
            ("BackendTrafficPolicy", target("Service", "app", None)),
            ("HTTPRoutePolicy", target("HTTPRoute", "all", None)),
            ("L4RoutePolicy", target("TCPRoute", "all", None)),
        ] {
            self.apply(kind, "all", json!({"spec": {"targetRefs": [target]}}))?;
        }
        Ok(())
    }

    pub fn wait_for_one_of_each(&self) -> Result<()> {
        WITH_ACCEPTED.iter().try_for_each(|kind| self.wait_for(kind, "all", "Accepted", "True Accepted"))?;
        self.wait_for("Consumer", "client", "Available", "True ResourceSynced")?;
        self.wait_for_owners("routes", &["ApisixRoute/all", "HTTPRoute/all"])?;
        self.wait_for_owners("consumers", &["ApisixConsumer/all", "Consumer/client"])?;
        self.wait_for_item("global_rules", "gzip").map(drop)
    }
}
