//! ApisixRoute.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, CONTROLLER, until};

use super::plugins::closed;
use super::site::{Site, hosts, native_backend, native_rule};
use super::{in_both_modes, in_mode};

const KIND: &str = "ApisixRoute";

impl Site {
    pub fn native_route(&self, name: &str, rules: &[Value]) -> Result<()> {
        self.put(KIND, name, json!({"http": rules}))
    }
}

fn stream(name: &str, protocol: &str, matcher: Value) -> Value {
    json!({"name": name, "protocol": protocol, "match": matcher, "backend": native_backend("app")})
}

#[test]
fn a_rule_is_one_route_with_the_go_controllers_ids_and_all_that_it_asks_for() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        site.service("next", &["192.0.2.2"])?;
        site.plugins(
            "ApisixPluginConfig",
            "base",
            json!([{"name": "gzip"}, {"name": "cors", "config": {"max_age": 1}}]),
        )?;
        site.put("ApisixUpstream", "outside", json!({"externalNodes": [{"type": "Domain", "name": "a.example.org"}]}))?;
        let matcher = json!({
            "paths": ["/a", "/b/*", "/a"], "hosts": ["A.example.com", "*.b.example.com"], "methods": ["GET", "POST"],
            "remoteAddrs": ["10.0.0.0/8", "::1"], "filter_func": "function(vars) return true end",
            "exprs": [{"subject": {"scope": "Cookie", "name": "beta"}, "op": "NotIn", "set": ["no"]}],
        });
        let rule = json!({
            "name": "all", "priority": 7, "match": matcher, "websocket": true, "timeout": {"read": "1.5s"},
            "backends": [native_backend("app"), {"serviceName": "next", "servicePort": "http", "weight": 10}],
            "upstreams": [{"name": "outside", "weight": 5}],
            "plugin_config_name": "base",
            "plugins": [{"name": "cors"}, {"name": "key-auth", "config": {"query": "k"}}, {"name": "echo", "enable": false}],
            "authentication": {"enable": true, "type": "keyAuth", "keyAuth": {"header": "x-key"}},
        });
        let mut manifest = site.classed(KIND, "shop", json!({"http": [native_rule("first", json!({})), rule]}));
        manifest["metadata"]["labels"] = json!({"team": "a", "k8s/name": "forged"});
        site.api.apply(&manifest)?;
        site.wait_for(KIND, "shop", "Accepted", "True Accepted")?;
        site.wait_for_rest()?;

        let mut route = site.wait_for_item("routes", &site.id("shop_all"))?;
        let labels = route["labels"].take();
        assert_eq!(json!([labels["team"], labels["k8s/name"], labels["k8s/kind"]]), json!(["a", "shop", KIND]));
        let shares = json!([{"weight": 100}, {"upstream_id": site.id("shop_1_1"), "weight": 10}, {"upstream_id": site.id("outside"), "weight": 5}]);
        let plugins = json!({"gzip": {}, "cors": {}, "key-auth": {"header": "x-key"}, "traffic-split": {"rules": [{"weighted_upstreams": shares}]}});
        let expected = json!({
            "id": site.id("shop_all"), "name": format!("{}_shop_all", site.namespace), "labels": null,
            "service_id": site.id("shop_1"), "priority": 7, "enable_websocket": true,
            "uris": ["/a", "/b/*"], "hosts": ["*.b.example.com", "a.example.com"], "methods": ["GET", "POST"],
            "remote_addrs": matcher["remoteAddrs"], "filter_func": matcher["filter_func"],
            "vars": super::site::vars(json!(["cookie_beta", "!", "in", ["no"]])),
            "timeout": {"connect": 60.0, "send": 60.0, "read": 1.5}, "plugins": plugins,
        });
        assert_eq!(route, expected);
        for (name, host) in [("shop_1", "192.0.2.1"), ("shop_1_1", "192.0.2.2"), ("outside", "a.example.org")] {
            assert_eq!(hosts(&site.wait_for_item("upstreams", &site.id(name))?), [host]);
        }
        site.delete(KIND, "shop")?;
        site.wait_for_owners("services", &[])
    })
}

#[test]
fn each_type_of_authentication_has_its_plugin_and_an_unknown_one_closes_its_rule() -> Result<()> {
    in_mode(AdminMode::Standalone, |site| {
        site.open()?;
        let ldap = json!({"base_dn": "dc=a", "ldap_uri": "ldap.example.com"});
        for (kind, expected) in [
            ("basicAuth", json!({"basic-auth": {}})),
            ("keyAuth", json!({"key-auth": {}})),
            ("jwtAuth", json!({"jwt-auth": {"cookie": "token"}})),
            ("hmacAuth", json!({"hmac-auth": {}})),
            ("wolfRBAC", json!({"wolf-rbac": {}})),
            ("ldapAuth", json!({"ldap-auth": ldap})),
            ("oauth", closed()),
        ] {
            let asked = json!({"enable": true, "type": kind, "jwtAuth": {"cookie": "token"}, "ldapAuth": ldap});
            site.native_route("shop", &[native_rule("a", json!({"authentication": asked}))])?;
            site.wait_for_plugins("shop", expected)?;
        }
        site.wait_to_be_told(KIND, "shop", "oauth")
    })
}

#[test]
fn what_is_missing_is_named_and_hurts_only_its_rule() -> Result<()> {
    in_both_modes(|site| {
        site.open()?;
        let redirect = json!({"redirect": {"uri": "/elsewhere"}});
        let rules = [
            native_rule("sound", json!({})),
            native_rule("secret", json!({"plugins": [{"name": "key-auth", "secretRef": "late"}]})),
            native_rule("config", json!({"plugin_config_name": "late"})),
            native_rule("half", json!({"backends": [native_backend("app"), native_backend("late")]})),
            native_rule(
                "plugin",
                json!({"backends": null, "plugins": [{"name": "redirect", "config": redirect["redirect"]}]}),
            ),
        ];
        site.native_route("shop", &rules)?;
        site.wait_for(KIND, "shop", "Accepted", "False InvalidSpec")?;
        for kind in ["Secret", "ApisixPluginConfig", "Service"] {
            site.wait_to_be_told(KIND, "shop", &format!("{kind} {}/late", site.namespace))?;
        }
        let plugins = |rule: &str, expected| {
            site.wait_for_field("routes", &site.id(&format!("shop_{rule}")), "/plugins", expected)
        };
        plugins("secret", closed())?;
        plugins("config", closed())?;
        plugins("half", json!({"fault-injection": {"abort": {"http_status": 500, "percentage": 50}}}))?;
        plugins("plugin", redirect)?;
        site.wait_for_field("routes", &site.id("shop_sound"), "/uris", json!(["/sound"]))?;

        site.plugins("ApisixPluginConfig", "late", json!([{"name": "gzip"}]))?;
        site.service("late", &["192.0.2.2"])?;
        for header in ["first", "rotated"] {
            site.secret("late", json!({"header": header}))?;
            plugins("secret", json!({"key-auth": {"header": header}}))?;
        }
        plugins("config", json!({"gzip": {}}))?;
        site.wait_for(KIND, "shop", "Accepted", "True Accepted")
    })
}

#[test]
fn a_broken_edit_keeps_the_last_good_rules_unless_they_would_skip_its_authentication() -> Result<()> {
    in_both_modes(|site| {
        site.excuse("unknown plugin");
        site.admin.reject(|_, item| item["plugins"].get("key-auht").is_some());
        site.open()?;
        site.native_route("other", &[native_rule("other", json!({}))])?;
        site.native_route("shop", &[native_rule("a", json!({}))])?;
        site.wait_for(KIND, "shop", "Accepted", "True")?;
        site.wait_for_rest()?;

        let wrong = json!({"exprs": [{"subject": {"scope": "Path"}, "op": "Resembles", "value": "a"}]});
        site.native_route("shop", &[native_rule("a", json!({"match": wrong}))])?;
        site.wait_to_be_told(
            KIND,
            "shop",
            "Rule a has the unknown operator \\\"Resembles\\\". Its last good rules are served",
        )?;
        site.wait_for(KIND, "shop", "Accepted", "False InvalidSpec")?;
        site.service("app", &["192.0.2.9"])?;
        site.wait_for_field("upstreams", &site.id("shop_0"), "/nodes/0/host", json!("192.0.2.9"))?;
        site.wait_for_plugins("shop", Value::Null)?;

        let login = json!({"enable": true, "type": "keyAuth"});
        site.native_route("shop", &[native_rule("a", json!({"match": wrong, "authentication": login}))])?;
        site.wait_for_plugins("shop", closed())?;

        site.native_route("shop", &[native_rule("a", json!({"plugins": [{"name": "key-auht"}]}))])?;
        site.wait_for(KIND, "shop", "Accepted", "False SyncFailed")?;
        site.wait_for_plugins("shop", closed())?;

        site.native_route(
            "shop",
            &[native_rule("a", json!({"backends": [native_backend("app"), native_backend("app")]}))],
        )?;
        site.wait_to_be_told(KIND, "shop", "has Service app twice")?;
        site.put(
            KIND,
            "shop",
            json!({"http": [native_rule("a", json!({}))], "stream": [stream("a", "TCP", json!({"ingressPort": 1}))]}),
        )?;
        site.wait_to_be_told(KIND, "shop", "not the only one of its name")?;
        site.wait_for(KIND, "other", "Accepted", "True")?;
        site.wait_for_field("routes", &site.id("other_other"), "/uris", json!(["/other"]))
    })
}

#[test]
fn a_priority_counts_across_kinds_and_a_tie_has_one_winner() -> Result<()> {
    in_mode(AdminMode::Standalone, |site| {
        site.open()?;
        site.ingress("web", json!([]))?;
        let rule = |name, priority, more: Value| {
            let mut rule = native_rule(
                name,
                json!({"priority": priority, "match": {"hosts": ["ingress.example.com"], "paths": ["/web/*"]}}),
            );
            json_patch::merge(&mut rule, &json!({"match": more}));
            rule
        };
        site.native_route(
            "shop",
            &[rule("any", 10, json!({})), rule("some", 10, json!({"methods": ["GET"]})), rule("last", -5, json!({}))],
        )?;
        for (name, priority) in [("shop_some", 10), ("shop_any", 9), ("web_0-0", 8), ("shop_last", -5)] {
            site.wait_for_field("routes", &site.id(name), "/priority", json!(priority))?;
        }
        Ok(())
    })
}

#[test]
fn stream_rules_have_apisixs_own_ports_and_take_over_their_predecessors() -> Result<()> {
    in_both_modes(|site| {
        let inherited = json!({"k8s/kind": KIND, "k8s/controller-name": CONTROLLER});
        for name in ["db_raw_TCP", "gone_raw_TCP"] {
            let id = site.id(name);
            site.admin.put("services", json!({"id": id, "labels": inherited}));
            let labels = json!({"managed-by": "apisix-ingress-controller"});
            site.admin.put("stream_routes", json!({"id": id, "service_id": id, "server_port": 1, "labels": labels}));
        }
        let mut raw = stream("raw", "TCP", json!({"ingressPort": 80}));
        raw["plugins"] = json!([{"name": "ip-restriction", "config": {"whitelist": ["10.0.0.0/8"]}}]);
        let rules = [
            raw,
            stream("named", "TCP", json!({"ingressPort": 9300, "host": "DB.example.com"})),
            stream("dns", "UDP", json!({"ingressPort": 9400})),
        ];
        site.put(KIND, "db", json!({"stream": rules}))?;
        site.put(KIND, "younger", json!({"stream": [stream("raw", "TCP", json!({"ingressPort": 80})), stream("all", "TCP", json!({"ingressPort": 0}))]}))?;
        site.open()?;
        site.wait_for(KIND, "db", "Accepted", "True")?;
        site.wait_to_be_told(KIND, "younger", "an older rule has its port and host; Rule all has no port")?;
        until(
            "the stream routes",
            json!({site.id("db_raw_TCP"): [80, null, true], site.id("db_named_TCP"): [9300, "db.example.com", false], site.id("db_dns_UDP"): [9400, null, false]}),
            || {
                let live = site.admin.live("stream_routes").into_iter();
                Ok(Value::from_iter(live.map(|(id, route)| {
                    (id, json!([route["server_port"], route["sni"], route["plugins"]["ip-restriction"].is_object()]))
                })))
            },
        )?;
        site.wait_for_field("upstreams", &site.id("db_dns_UDP"), "/scheme", json!("udp"))?;

        site.delete(KIND, "db")?;
        site.wait_for_field("stream_routes", &site.id("younger_raw_TCP"), "/server_port", json!(80))
    })
}

#[test]
fn a_route_that_changes_its_class_leaves_the_proxy() -> Result<()> {
    in_mode(AdminMode::Etcd, |site| {
        site.open()?;
        site.native_route("shop", &[native_rule("a", json!({}))])?;
        site.wait_for_owners("routes", &["ApisixRoute/shop"])?;
        site.patch(KIND, "shop", json!({"ingressClassName": "another"}))?;
        site.wait_for_owners("routes", &[])
    })
}
