//! How ApisixUpstreams are translated.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, until};

use super::env::{ApisixEnv, apisix_backend, apisix_rule, hosts};
use super::{in_both_modes, in_mode};

const KIND: &str = "ApisixUpstream";

impl ApisixEnv {
    /// Waits until an upstream equals `expected`, ignoring its id, name, labels and nodes.
    pub fn wait_for_settings(&self, name: &str, expected: Value) -> Result<()> {
        until(&format!("the upstream {name}"), Some(expected), || {
            let mut upstream = self.admin.live("upstreams").remove(&self.id(name));
            let fields = upstream.as_mut().and_then(Value::as_object_mut);
            fields.into_iter().for_each(|fields| {
                fields.retain(|name, _| !["id", "name", "labels", "nodes"].contains(&name.as_str()))
            });
            Ok(upstream)
        })
    }

    fn wait_for_hosts(&self, name: &str, expected: &[&str]) -> Result<()> {
        let expected: Vec<_> = expected.iter().map(ToString::to_string).collect();
        until(&format!("the nodes of {name}"), Some(expected), || {
            Ok(self.admin.live("upstreams").get(&self.id(name)).map(hosts))
        })
    }
}

#[test]
fn settings_apply_to_the_service_of_that_name_and_a_port_inherits_only_some() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.apply_apisix_route("shop", &[apisix_rule("a", json!({}))])?;
        let unhealthy = json!({"httpCodes": [500], "httpFailures": 2, "tcpFailures": 3, "timeout": 4});
        let mut active = json!({
            "timeout": 2, "concurrency": 5, "host": "probe.example.com", "port": 81, "httpPath": "/up", "strictTLS": false,
            "requestHeaders": ["X-A: a"], "healthy": {"httpCodes": [200], "successes": 1, "interval": "2s"}, "unhealthy": unhealthy,
        });
        active["unhealthy"]["interval"] = "1m".into();
        env.put(KIND, "app", json!({
            "scheme": "https", "retries": 0, "timeout": {"connect": "500ms"}, "passHost": "rewrite", "upstreamHost": "a.example.com",
            "loadbalancer": {"type": "chash", "hashOn": "header", "key": "x-user"},
            "healthCheck": {"active": active, "passive": {"unhealthy": unhealthy}},
        }))?;
        let unhealthy = json!({"http_statuses": [500], "http_failures": 2, "tcp_failures": 3, "timeouts": 4});
        let mut active = json!({
            "type": "http", "timeout": 2.0, "concurrency": 5, "host": "probe.example.com", "port": 81, "http_path": "/up",
            "https_verify_certificate": false, "req_headers": ["X-A: a"],
            "healthy": {"http_statuses": [200], "successes": 1, "interval": 2}, "unhealthy": unhealthy,
        });
        active["unhealthy"]["interval"] = 60.into();
        let checks = json!({"active": active, "passive": {"type": "http", "unhealthy": unhealthy}});
        let timeout = json!({"connect": 0.5, "send": 60.0, "read": 60.0});
        env.wait_for_settings("shop_0", json!({
            "scheme": "https", "retries": 0, "timeout": timeout, "pass_host": "rewrite", "upstream_host": "a.example.com",
            "type": "chash", "hash_on": "header", "key": "x-user", "checks": checks,
        }))?;
        env.wait_for(KIND, "app", "Accepted", "True Accepted")?;

        env.patch(
            KIND,
            "app",
            json!({"portLevelSettings": [{"port": 81, "retries": 9}, {"port": 80, "loadbalancer": {"type": "ewma"}}]}),
        )?;
        let inherited = json!({"scheme": "http", "type": "ewma", "timeout": timeout, "checks": checks});
        env.wait_for_settings("shop_0", inherited.clone())?;

        env.patch(KIND, "app", json!({"timeout": {"read": "soon"}}))?;
        for (kind, name) in [(KIND, "app"), ("ApisixRoute", "shop")] {
            env.wait_for_message(kind, name, "soon")?;
        }
        env.wait_until_idle()?;
        env.wait_for_settings("shop_0", inherited)
    })
}

#[test]
fn nodes_can_be_outside_the_cluster_or_in_a_registry() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.apply_apisix_route(
            "shop",
            &[apisix_rule("a", json!({"backends": null, "upstreams": [{"name": "outside"}]}))],
        )?;
        env.wait_for_message("ApisixRoute", "shop", "outside does not exist")?;
        let nodes = json!([{"type": "Domain", "name": "a.example.org", "port": 8443}, {"type": "Service", "name": "alias", "weight": 5}]);
        env.put(KIND, "outside", json!({"scheme": "https", "externalNodes": nodes}))?;
        env.wait_for_message(KIND, "outside", "needs an ExternalName Service")?;
        env.apply("Service", "alias", json!({"spec": {"type": "ExternalName", "externalName": "b.example.org"}}))?;
        let nodes = json!([{"host": "a.example.org", "port": 8443, "weight": 100}, {"host": "b.example.org", "port": 443, "weight": 5}]);
        env.wait_for_field("upstreams", &env.id("shop_0"), "/nodes", nodes)?;

        env.put(
            KIND,
            "outside",
            json!({"discovery": {"type": "nacos", "serviceName": "shop.example.org", "args": {"group_name": "a"}}}),
        )?;
        let found = json!({"type": "roundrobin", "scheme": "http", "discovery_type": "nacos", "service_name": "shop.example.org", "discovery_args": {"group_name": "a"}});
        env.wait_for_settings("shop_0", found)?;
        env.wait_for_field("upstreams", &env.id("shop_0"), "/nodes", Value::Null)
    })
}

#[test]
fn each_subset_has_its_own_pods_and_follows_their_labels() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        env.attach_proxy()?;
        let pod = |name, track| {
            let spec = json!({"containers": [{"name": "app", "image": "app"}]});
            env.apply("Pod", name, json!({"metadata": {"labels": {"track": track, "app": "app"}}, "spec": spec}))
        };
        pod("old", "stable")?;
        pod("new", "canary")?;
        let endpoint = |name, address| json!({"addresses": [address], "targetRef": {"kind": "Pod", "name": name}});
        let endpoints = json!({"endpoints": [endpoint("old", "192.0.2.1"), endpoint("new", "192.0.2.2"), endpoint("late", "192.0.2.3")]});
        env.api.patch(&env.at("EndpointSlice", "app"), &endpoints)?;
        env.put(
            KIND,
            "app",
            json!({"subsets": (["stable", "canary"].map(|name| json!({"name": name, "labels": {"track": name}})))}),
        )?;
        let backend = |field: &str, value: &str| {
            let mut backend = apisix_backend("app");
            backend[field] = value.into();
            backend
        };
        env.apply_apisix_route(
            "shop",
            &[
                apisix_rule("split", json!({"backends": [backend("subset", "stable"), backend("subset", "canary")]})),
                apisix_rule("whole", json!({"backends": [backend("resolveGranularity", "service")]})),
                apisix_rule("unknown", json!({"backends": [backend("subset", "beta")]})),
            ],
        )?;
        env.wait_for_hosts("shop_0", &["192.0.2.1"])?;
        env.wait_for_hosts("shop_0_1", &["192.0.2.2"])?;
        let cluster_ip = env.api.get(&env.at("Service", "app"))?["spec"]["clusterIP"].take();
        env.wait_for_field(
            "upstreams",
            &env.id("shop_1"),
            "/nodes",
            json!([{"host": cluster_ip, "port": 80, "weight": 1}]),
        )?;
        env.wait_for_hosts("shop_2", &[])?;
        env.wait_for_message("ApisixRoute", "shop", "the subset beta")?;

        pod("new", "stable")?;
        pod("late", "canary")?;
        env.wait_for_hosts("shop_0", &["192.0.2.1", "192.0.2.2"])?;
        env.wait_for_hosts("shop_0_1", &["192.0.2.3"])
    })
}

#[test]
fn the_certificate_for_a_backend_follows_its_secret() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.apply_apisix_route("shop", &[apisix_rule("a", json!({}))])?;
        env.put(KIND, "app", json!({"scheme": "https", "tlsSecret": env.secret_name("client")}))?;
        env.wait_for_message("ApisixRoute", "shop", "client does not exist")?;
        env.wait_for_hosts("shop_0", &[])?;
        for name in ["first", "rotated"] {
            let pair = testbed::Authority::new("clients")?.issue(name, &[])?.secret(&env.namespace, "client");
            env.api.apply(&pair)?;
            env.wait_for_field(
                "upstreams",
                &env.id("shop_0"),
                "/tls/client_cert",
                pair["stringData"]["tls.crt"].clone(),
            )?;
        }
        env.wait_until_idle()
    })
}
