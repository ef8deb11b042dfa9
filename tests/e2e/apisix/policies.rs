//! BackendTrafficPolicy, HTTPRoutePolicy and L4RoutePolicy.
//!
//! Policies are named in the order of their creation, because names break ties between timestamps of the same second.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, CONTROLLER, until};

use super::env::{ApisixEnv, apisix_rule, backends, rule, target};
use super::{elements, in_both_modes, in_mode};

impl ApisixEnv {
    fn policy(&self, kind: &str, name: &str, target: Value, mut spec: Value) -> Result<()> {
        spec["targetRefs"] = json!([target]);
        self.apply(kind, name, json!({"spec": spec})).map(drop)
    }

    fn wait_for_ancestors(&self, kind: &str, name: &str, expected: Value) -> Result<()> {
        until(&format!("the ancestors of {name}"), expected, || {
            let status = &self.api.get(&self.at(kind, name))?["status"];
            Ok(elements(&status["ancestors"])
                .iter()
                .map(|entry| json!([entry["controllerName"], entry["ancestorRef"]]))
                .collect::<Value>())
        })
    }
}

#[test]
fn a_backend_has_its_ports_policy_or_else_its_services_oldest() -> Result<()> {
    const KIND: &str = "BackendTrafficPolicy";
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.route("web")?;
        env.ingress("ingress", json!([]))?;
        env.route_with("GRPCRoute", "grpc", json!([{"backendRefs": backends(&["app"])}]))?;
        env.apply_apisix_route("native", &[apisix_rule("a", json!({}))])?;
        let service = |section| target("Service", "app", section);
        let check = json!({"active": {"timeout": "2s", "unhealthy": {"interval": "10ms", "timeouts": 2}}});
        env.policy(
            KIND,
            "a-older",
            service(None),
            json!({"retries": 1, "timeout": {"read": "5s"}, "healthCheck": check}),
        )?;
        env.policy(KIND, "b-younger", service(None), json!({"retries": 2}))?;
        env.policy(KIND, "c-no-target", service(Some("absent")), json!({"retries": 3}))?;
        let checks = json!({"active": {"type": "http", "timeout": 2.0, "https_verify_certificate": true, "unhealthy": {"interval": 1, "timeouts": 2}}});
        for (name, scheme) in [("web_0", "http"), ("ingress_0-0", "http"), ("grpc_0_grpc", "grpc")] {
            let timeout = json!({"connect": 60.0, "send": 60.0, "read": 5.0});
            env.wait_for_settings(name, json!({"type": "roundrobin", "scheme": scheme, "retries": 1, "pass_host": "pass", "timeout": timeout, "checks": checks}))?;
        }
        env.wait_for_settings("native_0", json!({"type": "roundrobin", "scheme": "http"}))?;
        for (name, state) in
            [("a-older", "True Accepted"), ("b-younger", "False Conflicted"), ("c-no-target", "False Invalid")]
        {
            env.wait_for(KIND, name, "Accepted", state)?;
        }

        env.policy(KIND, "d-port", service(Some("http")), json!({"retries": 4, "scheme": "https"}))?;
        for (name, scheme) in [("web_0", "https"), ("ingress_0-0", "https"), ("grpc_0_grpc", "grpcs")] {
            env.wait_for_settings(
                name,
                json!({"type": "roundrobin", "scheme": scheme, "retries": 4, "pass_host": "pass"}),
            )?;
        }
        let annotations = json!({"metadata": {"annotations": {"k8s.apisix.apache.org/upstream-retries": "0"}}});
        env.api.patch(&env.at("Ingress", "ingress"), &annotations)?;
        env.wait_for_settings(
            "ingress_0-0",
            json!({"type": "roundrobin", "scheme": "https", "retries": 0, "pass_host": "pass"}),
        )?;
        env.delete(KIND, "a-older")?;
        env.wait_for(KIND, "b-younger", "Accepted", "True Accepted")
    })
}

#[test]
fn a_policy_has_an_entry_for_each_ancestor_in_use_and_keeps_other_controllers_entries() -> Result<()> {
    const KIND: &str = "BackendTrafficPolicy";
    in_mode(AdminMode::Standalone, |env| {
        env.attach_proxy()?;
        env.policy(KIND, "app", target("Service", "app", None), json!({}))?;
        let gateway = json!({"group": "gateway.networking.k8s.io", "kind": "Gateway", "namespace": env.namespace, "name": "edge", "sectionName": "http"});
        let condition = json!({"type": "Accepted", "status": "True", "reason": "Accepted", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"});
        let foreign_entry = json!({"ancestors": [{"ancestorRef": gateway, "controllerName": "example.com/other", "conditions": [condition]}]});
        env.api
            .patch_status(&env.at(KIND, "app"), &json!([{"op": "add", "path": "/status", "value": foreign_entry}]))?;
        let foreign_entry = json!(["example.com/other", gateway]);

        env.route("web")?;
        env.route("more")?;
        env.wait_for_ancestors(KIND, "app", json!([foreign_entry, [CONTROLLER, gateway]]))?;
        env.ingress("web", json!([]))?;
        ["web", "more"].iter().try_for_each(|name| env.delete("HTTPRoute", name))?;
        let class = json!({"group": "networking.k8s.io", "kind": "IngressClass", "name": env.namespace});
        env.wait_for_ancestors(KIND, "app", json!([foreign_entry, [CONTROLLER, class]]))?;
        env.delete("Ingress", "web")?;
        env.wait_for_ancestors(KIND, "app", json!([foreign_entry]))
    })
}

#[test]
fn a_rejected_policy_stalls_no_other_route_even_on_a_second_backend() -> Result<()> {
    const KIND: &str = "BackendTrafficPolicy";
    in_both_modes(|env| {
        env.admin.reject(|_, item| item["retries"] == 13);
        env.attach_proxy()?;
        env.service("next", &["192.0.2.2"])?;
        env.route_with("HTTPRoute", "split", json!([rule("/split", &["app", "next"])]))?;
        env.wait_for_item("routes", &env.id("split_0-0"))?;
        env.wait_until_idle()?;
        env.policy(KIND, "next", target("Service", "next", None), json!({"retries": 13}))?;
        env.wait_for(KIND, "next", "Accepted", "False Invalid")?;
        env.wait_for_message("HTTPRoute", "split", "Fall Back")?;
        env.serve("other")?;
        env.wait_for("DataPlane", "edge", "Ready", "True")
    })
}

#[test]
fn the_oldest_policy_sets_the_priority_and_vars_add_up() -> Result<()> {
    const KIND: &str = "HTTPRoutePolicy";
    in_both_modes(|env| {
        env.attach_proxy()?;
        let mut named = rule("/named", &["app"]);
        named["name"] = "named".into();
        env.route_with("HTTPRoute", "web", json!([rule("/plain", &["app"]), named]))?;
        env.ingress("ingress", json!([]))?;
        let (route, test) = (|section| target("HTTPRoute", "web", section), |value| json!(["http_x_a", "~=", value]));
        env.policy(KIND, "a-older", route(Some("named")), json!({"priority": 10, "vars": [test("a")]}))?;
        env.policy(KIND, "b-younger", route(Some("named")), json!({"priority": 20, "vars": [test("b")]}))?;
        env.policy(KIND, "c-all", route(None), json!({"vars": [test("c")]}))?;
        env.policy(KIND, "d-no-target", route(Some("absent")), json!({"priority": 30}))?;
        env.policy(
            KIND,
            "e-ingress",
            target("Ingress", "ingress", None),
            json!({"priority": 40, "vars": [test("e")]}),
        )?;
        let expect = |name: &str, priority: i64, tests: &[&str]| {
            until(name, json!([priority, tests]), || {
                let route = env.admin.live("routes").remove(&env.id(name)).unwrap_or_default();
                let policy_tests =
                    elements(&route["vars"]).iter().filter(|test| test[0] == "http_x_a").map(|test| test[2].clone());
                Ok(json!([route["priority"], policy_tests.collect::<Value>()]))
            })
        };
        expect("web_0-0", 1_000_000, &["c"])?;
        expect("web_1-0", 10, &["a", "c"])?;
        expect("ingress_0-0", 40, &["e"])?;
        for (name, state) in [
            ("a-older", "True"),
            ("b-younger", "False Conflicted"),
            ("c-all", "True"),
            ("d-no-target", "False Invalid"),
            ("e-ingress", "True"),
        ] {
            env.wait_for(KIND, name, "Accepted", state)?;
        }
        env.delete(KIND, "a-older")?;
        expect("web_1-0", 20, &["b", "c"])
    })
}

#[test]
fn a_stream_has_the_plugins_of_its_oldest_policy_or_is_closed() -> Result<()> {
    const KIND: &str = "L4RoutePolicy";
    in_both_modes(|env| {
        env.attach_proxy()?;
        env.route_with("TCPRoute", "db", json!([{"backendRefs": backends(&["app"])}]))?;
        let only = |range| json!({"plugins": [{"name": "ip-restriction", "config": {"whitelist": [range]}}]});
        env.policy(KIND, "a-section", target("TCPRoute", "db", Some("a")), only("10.0.0.0/8"))?;
        env.policy(KIND, "b-older", target("TCPRoute", "db", None), only("10.1.0.0/16"))?;
        env.policy(KIND, "c-younger", target("TCPRoute", "db", None), only("10.2.0.0/16"))?;
        let id = env.id("db_0_TCP");
        env.wait_for_field(
            "stream_routes",
            &id,
            "/plugins",
            json!({"ip-restriction": {"whitelist": ["10.1.0.0/16"]}}),
        )?;
        for (name, state) in [("a-section", "False Invalid"), ("b-older", "True"), ("c-younger", "False Conflicted")] {
            env.wait_for(KIND, name, "Accepted", state)?;
        }

        env.patch(KIND, "b-older", json!({"plugins": [{"name": "ip-restriction", "config": "10.1.0.0/16"}]}))?;
        env.wait_for_message(KIND, "b-older", "not a map")?;
        until("no nodes", 0, || Ok(elements(&env.wait_for_item("upstreams", &id)?["nodes"]).len()))?;
        env.delete(KIND, "b-older")?;
        env.wait_for_field("stream_routes", &id, "/plugins/ip-restriction/whitelist/0", json!("10.2.0.0/16"))
    })
}
