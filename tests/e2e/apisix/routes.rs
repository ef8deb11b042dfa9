//! How ApisixRoutes are translated.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, CONTROLLER, until};

use super::env::{ApisixEnv, apisix_backend, apisix_rule, hosts};
use super::plugins::blocking_plugins;
use super::{in_both_modes, in_mode};

const KIND: &str = "ApisixRoute";

impl ApisixEnv {
    pub fn apply_apisix_route(&self, name: &str, rules: &[Value]) -> Result<()> {
        self.put(KIND, name, json!({"http": rules}))
    }
}

fn stream(name: &str, protocol: &str, matcher: Value) -> Value {
    json!({"name": name, "protocol": protocol, "match": matcher, "backend": apisix_backend("app")})
}

#[test]
fn a_rule_is_one_route_with_the_go_controllers_ids_and_all_that_it_asks_for() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.service("next", &["192.0.2.2"])?;
        env.plugins(
            "ApisixPluginConfig",
            "base",
            json!([{"name": "gzip"}, {"name": "cors", "config": {"max_age": 1}}]),
        )?;
        env.put("ApisixUpstream", "outside", json!({"externalNodes": [{"type": "Domain", "name": "a.example.org"}]}))?;
        let matcher = json!({
            "paths": ["/a", "/b/*", "/a"], "hosts": ["A.example.com", "*.b.example.com"], "methods": ["GET", "POST"],
            "remoteAddrs": ["10.0.0.0/8", "::1"], "filter_func": "function(vars) return true end",
            "exprs": [{"subject": {"scope": "Cookie", "name": "beta"}, "op": "NotIn", "set": ["no"]}],
        });
        let rule = json!({
            "name": "all", "priority": 7, "match": matcher, "websocket": true, "timeout": {"read": "1.5s"},
            "backends": [apisix_backend("app"), {"serviceName": "next", "servicePort": "http", "weight": 10}],
            "upstreams": [{"name": "outside", "weight": 5}],
            "plugin_config_name": "base",
            "plugins": [{"name": "cors"}, {"name": "key-auth", "config": {"query": "k"}}, {"name": "echo", "enable": false}],
            "authentication": {"enable": true, "type": "keyAuth", "keyAuth": {"header": "x-key"}},
        });
        let mut manifest = env.with_class(KIND, "shop", json!({"http": [apisix_rule("first", json!({})), rule]}));
        manifest["metadata"]["labels"] = json!({"team": "a", "k8s/name": "forged"});
        env.api.apply(&manifest)?;
        env.wait_for(KIND, "shop", "Accepted", "True Accepted")?;
        env.wait_until_idle()?;

        let mut route = env.wait_for_item("routes", &env.id("shop_all"))?;
        let labels = route["labels"].take();
        assert_eq!(json!([labels["team"], labels["k8s/name"], labels["k8s/kind"]]), json!(["a", "shop", KIND]));
        let shares = json!([{"weight": 100}, {"upstream_id": env.id("shop_1_1"), "weight": 10}, {"upstream_id": env.id("outside"), "weight": 5}]);
        let plugins = json!({"gzip": {}, "cors": {}, "key-auth": {"header": "x-key"}, "traffic-split": {"rules": [{"weighted_upstreams": shares}]}});
        let expected = json!({
            "id": env.id("shop_all"), "name": format!("{}_shop_all", env.namespace), "labels": null,
            "service_id": env.id("shop_1"), "priority": 7, "enable_websocket": true,
            "uris": ["/a", "/b/*"], "hosts": ["*.b.example.com", "a.example.com"], "methods": ["GET", "POST"],
            "remote_addrs": matcher["remoteAddrs"], "filter_func": matcher["filter_func"],
            "vars": super::env::vars(json!(["cookie_beta", "!", "in", ["no"]])),
            "timeout": {"connect": 60.0, "send": 60.0, "read": 1.5}, "plugins": plugins,
        });
        assert_eq!(route, expected);
        for (name, host) in [("shop_1", "192.0.2.1"), ("shop_1_1", "192.0.2.2"), ("outside", "a.example.org")] {
            assert_eq!(hosts(&env.wait_for_item("upstreams", &env.id(name))?), [host]);
        }
        env.delete(KIND, "shop")?;
        env.wait_for_owners("services", &[])
    })
}

#[test]
fn each_type_of_authentication_has_its_plugin_and_an_unknown_one_blocks_its_rule() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        env.attach_proxy()?;
        let ldap = json!({"base_dn": "dc=a", "ldap_uri": "ldap.example.com"});
        for (kind, expected) in [
            ("basicAuth", json!({"basic-auth": {}})),
            ("keyAuth", json!({"key-auth": {}})),
            ("jwtAuth", json!({"jwt-auth": {"cookie": "token"}})),
            ("hmacAuth", json!({"hmac-auth": {}})),
            ("wolfRBAC", json!({"wolf-rbac": {}})),
            ("ldapAuth", json!({"ldap-auth": ldap})),
            ("oauth", blocking_plugins()),
        ] {
            let authentication =
                json!({"enable": true, "type": kind, "jwtAuth": {"cookie": "token"}, "ldapAuth": ldap});
            env.apply_apisix_route("shop", &[apisix_rule("a", json!({"authentication": authentication}))])?;
            env.wait_for_plugins("shop", expected)?;
        }
        env.wait_for_message(KIND, "shop", "oauth")
    })
}

#[test]
fn a_missing_reference_is_reported_and_affects_only_its_rule() -> Result<()> {
    in_both_modes(|env| {
        env.attach_proxy()?;
        let redirect = json!({"redirect": {"uri": "/elsewhere"}});
        let rules = [
            apisix_rule("sound", json!({})),
            apisix_rule("secret", json!({"plugins": [{"name": "key-auth", "secretRef": "late"}]})),
            apisix_rule("config", json!({"plugin_config_name": "late"})),
            apisix_rule("half", json!({"backends": [apisix_backend("app"), apisix_backend("late")]})),
            apisix_rule(
                "plugin",
                json!({"backends": null, "plugins": [{"name": "redirect", "config": redirect["redirect"]}]}),
            ),
        ];
        env.apply_apisix_route("shop", &rules)?;
        env.wait_for(KIND, "shop", "Accepted", "False InvalidSpec")?;
        for kind in ["Secret", "ApisixPluginConfig", "Service"] {
            env.wait_for_message(KIND, "shop", &format!("{kind} {}/late", env.namespace))?;
        }
        let plugins =
            |rule: &str, expected| env.wait_for_field("routes", &env.id(&format!("shop_{rule}")), "/plugins", expected);
        plugins("secret", blocking_plugins())?;
        plugins("config", blocking_plugins())?;
        plugins("half", json!({"fault-injection": {"abort": {"http_status": 500, "percentage": 50}}}))?;
        plugins("plugin", redirect)?;
        env.wait_for_field("routes", &env.id("shop_sound"), "/uris", json!(["/sound"]))?;

        env.plugins("ApisixPluginConfig", "late", json!([{"name": "gzip"}]))?;
        env.service("late", &["192.0.2.2"])?;
        for header in ["first", "rotated"] {
            env.secret("late", json!({"header": header}))?;
            plugins("secret", json!({"key-auth": {"header": header}}))?;
        }
        plugins("config", json!({"gzip": {}}))?;
        env.wait_for(KIND, "shop", "Accepted", "True Accepted")
    })
}

#[test]
fn a_broken_edit_keeps_the_last_good_rules_unless_they_would_skip_its_authentication() -> Result<()> {
    in_both_modes(|env| {
        env.allow_violation("unknown plugin");
        env.admin.reject(|_, item| item["plugins"].get("key-auht").is_some());
        env.attach_proxy()?;
        env.apply_apisix_route("other", &[apisix_rule("other", json!({}))])?;
        env.apply_apisix_route("shop", &[apisix_rule("a", json!({}))])?;
        env.wait_for(KIND, "shop", "Accepted", "True")?;
        env.wait_until_idle()?;

        let wrong = json!({"exprs": [{"subject": {"scope": "Path"}, "op": "Resembles", "value": "a"}]});
        env.apply_apisix_route("shop", &[apisix_rule("a", json!({"match": wrong}))])?;
        env.wait_for_message(
            KIND,
            "shop",
            "Rule a has the unknown operator \\\"Resembles\\\". Its last good rules are served",
        )?;
        env.wait_for(KIND, "shop", "Accepted", "False InvalidSpec")?;
        env.service("app", &["192.0.2.9"])?;
        env.wait_for_field("upstreams", &env.id("shop_0"), "/nodes/0/host", json!("192.0.2.9"))?;
        env.wait_for_plugins("shop", Value::Null)?;

        let login = json!({"enable": true, "type": "keyAuth"});
        env.apply_apisix_route("shop", &[apisix_rule("a", json!({"match": wrong, "authentication": login}))])?;
        env.wait_for_plugins("shop", blocking_plugins())?;

        env.apply_apisix_route("shop", &[apisix_rule("a", json!({"plugins": [{"name": "key-auht"}]}))])?;
        env.wait_for(KIND, "shop", "Accepted", "False SyncFailed")?;
        env.wait_for_plugins("shop", blocking_plugins())?;

        env.apply_apisix_route(
            "shop",
            &[apisix_rule("a", json!({"backends": [apisix_backend("app"), apisix_backend("app")]}))],
        )?;
        env.wait_for_message(KIND, "shop", "has Service app twice")?;
        env.put(
            KIND,
            "shop",
            json!({"http": [apisix_rule("a", json!({}))], "stream": [stream("a", "TCP", json!({"ingressPort": 1}))]}),
        )?;
        env.wait_for_message(KIND, "shop", "not the only one of its name")?;
        env.wait_for(KIND, "other", "Accepted", "True")?;
        env.wait_for_field("routes", &env.id("other_other"), "/uris", json!(["/other"]))
    })
}

#[test]
fn a_priority_counts_across_kinds_and_a_tie_has_one_winner() -> Result<()> {
    in_mode(AdminMode::Standalone, |env| {
        env.attach_proxy()?;
        env.ingress("web", json!([]))?;
        let rule = |name, priority, more: Value| {
            let mut rule = apisix_rule(
                name,
                json!({"priority": priority, "match": {"hosts": ["ingress.example.com"], "paths": ["/web/*"]}}),
            );
            json_patch::merge(&mut rule, &json!({"match": more}));
            rule
        };
        env.apply_apisix_route(
            "shop",
            &[rule("any", 10, json!({})), rule("some", 10, json!({"methods": ["GET"]})), rule("last", -5, json!({}))],
        )?;
        for (name, priority) in [("shop_some", 10), ("shop_any", 9), ("web_0-0", 8), ("shop_last", -5)] {
            env.wait_for_field("routes", &env.id(name), "/priority", json!(priority))?;
        }
        Ok(())
    })
}

#[test]
fn stream_rules_have_apisixs_own_ports_and_take_over_their_predecessors() -> Result<()> {
    in_both_modes(|env| {
        let inherited = json!({"k8s/kind": KIND, "k8s/controller-name": CONTROLLER});
        for name in ["db_raw_TCP", "gone_raw_TCP"] {
            let id = env.id(name);
            env.admin.put("services", json!({"id": id, "labels": inherited}));
            let labels = json!({"managed-by": "apisix-ingress-controller"});
            env.admin.put("stream_routes", json!({"id": id, "service_id": id, "server_port": 1, "labels": labels}));
        }
        let mut raw = stream("raw", "TCP", json!({"ingressPort": 80}));
        raw["plugins"] = json!([{"name": "ip-restriction", "config": {"whitelist": ["10.0.0.0/8"]}}]);
        let rules = [
            raw,
            stream("named", "TCP", json!({"ingressPort": 9300, "host": "DB.example.com"})),
            stream("dns", "UDP", json!({"ingressPort": 9400})),
        ];
        env.put(KIND, "db", json!({"stream": rules}))?;
        env.put(KIND, "younger", json!({"stream": [stream("raw", "TCP", json!({"ingressPort": 80})), stream("all", "TCP", json!({"ingressPort": 0}))]}))?;
        env.attach_proxy()?;
        env.wait_for(KIND, "db", "Accepted", "True")?;
        env.wait_for_message(KIND, "younger", "an older rule has its port and host; Rule all has no port")?;
        until(
            "the stream routes",
            json!({env.id("db_raw_TCP"): [80, null, true], env.id("db_named_TCP"): [9300, "db.example.com", false], env.id("db_dns_UDP"): [9400, null, false]}),
            || {
                let live = env.admin.live("stream_routes").into_iter();
                Ok(Value::from_iter(live.map(|(id, route)| {
                    (id, json!([route["server_port"], route["sni"], route["plugins"]["ip-restriction"].is_object()]))
                })))
            },
        )?;
        env.wait_for_field("upstreams", &env.id("db_dns_UDP"), "/scheme", json!("udp"))?;

        env.delete(KIND, "db")?;
        env.wait_for_field("stream_routes", &env.id("younger_raw_TCP"), "/server_port", json!(80))
    })
}

#[test]
fn a_route_that_changes_its_class_leaves_the_proxy() -> Result<()> {
    in_mode(AdminMode::Etcd, |env| {
        env.attach_proxy()?;
        env.apply_apisix_route("shop", &[apisix_rule("a", json!({}))])?;
        env.wait_for_owners("routes", &["ApisixRoute/shop"])?;
        env.patch(KIND, "shop", json!({"ingressClassName": "another"}))?;
        env.wait_for_owners("routes", &[])
    })
}
